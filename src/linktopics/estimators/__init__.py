"""The scikit-learn estimators. They hold parameters, and the packages below do the work.

frames             data frames of texts and of links
link_topic_model   `LinkTopicModel`: topics, communities and link suggestions
wsbm               `BlockModel`: the weighted stochastic block model of a graph alone
word_models        `LPMRFMixture` and `LPMRFTopicModel`: which words attract or exclude each other
loading            `load`, which opens a saved model of any of these kinds
"""
