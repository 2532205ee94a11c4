"""Communities: groups of documents that use the same words and link alike.

The default model joins words, cited works, sentence embeddings and links. Start with
`search.find_communities`.

    search               the number of communities, the search itself, and updates
    candidates           starts by consensus k-means, the text's weight, and the choice among them
    stubs                the documents that say too little to shape a community
    joint_model          the data, and the likelihood of a document's text
    belief_propagation   the likelihood of its links
    inference            EM over both, and each document's confidence
    evidence             the marginal likelihood, by which partitions are compared
    merging              its change when two groups merge, and the tree of merges
    levels               the result: its number of communities, and the levels above and below

The published model reads only the links (Yang, Boyd-Graber and Resnik 2016, supplement).

    block_model          its counts, its joint (eq 6 and 16) and its estimate of Ω
    block_sampler        its conditional (eq 13 and 22), and the chain
"""
