"""The recommender: missing links, related documents, and what a draft should cite."""
