"""Ranking the documents that a query should link to.

A query retrieves candidates, signals turn each pair into features, and a small network scores them.

search_index, queries     what is searched, and what is searched for
retrieval                 the candidates for each query
signals, scorer           the features of a pair, and a score from them
network, ranker           the learned scorer, and all that a model stores of it
projection                dense vectors of documents, from their words and links
encoder, embeddings       the sentence encoder, and the vectors that a model keeps of it
mention_index             where documents' names occur in the texts
ranker_training           training, on held-out links
link_graph                random walks on the links
sparse_products           the kernels that the signals share
"""
