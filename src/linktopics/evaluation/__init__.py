"""Measuring a model on held-out data, and choosing its size.

evaluate         `evaluate`, and the scoring of communities against known classes.
link_ranking     The protocols that hold links out, and where each method ranks those links.
baselines        Simple rankers and clusterings to compare with.
coherence        `topic_coherence` and its measures.
choice           `choose_numbers`, with its plot.
model_selection  Scoring one number of topics or blocks, and searching among numbers.
"""
