"""Missing links, related documents, and what a draft should cite.

recommender     `Recommender`, behind `suggest`, `related`, `search` and the scores of pairs
text_search     the scores and passages for a typed query
questions       from a caller's ids, texts and links to rows and matrices
suggestion      the `Suggestion` record, with its place in a note and its reasons
shortlist       which links to leave out of a list for a whole collection
dismissals      the links that the user turned down
drafts          `draft`: training its scorer, and ranking works with it
draft_signals   the features and reasons of that scorer

The search index, the ranker's signals and its loss are in `linktopics.ranking`.
"""
