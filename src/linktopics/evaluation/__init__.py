"""Measuring a model on held-out data, and choosing its size.

evaluate      `evaluate`, and the scoring of communities against known classes.
protocols     The ways to hold links out, and the ranks of the hidden links.
link_ranking  Fitting each fold, and comparing the model with the baselines.
baselines     Simple rankers and clusterings to compare with.
coherence     `topic_coherence` and its measures.
choice        `choose_numbers`, with its plot.
trials        Scoring one number of topics or blocks, and searching among numbers.
"""
