"""The relational topic models of Yang, Boyd-Graber and Resnik, and their sampler.

The paper is "A Discriminative Topic Model using Document Network Structure" (ACL 2016). Every
equation number in this package refers to the derivation in its supplement.

Each document d belongs to a block y_d of a weighted stochastic block model. Its topic proportions
θ_d are Dirichlet around those of its block, απ_l, and its words follow as in LDA. Each link, and
each of a sample of unlinked pairs, has the score R = ηᵀ(z̄∘z̄′) + τᵀ(w̄∘w̄′) + ρΩ, which enters the
joint through a sigmoid or a hinge loss.

Start at `training.fit_topic_model`. It runs a `sampler.Sampler` and returns a `fit.LinkFit`.

Where each equation lives
-------------------------
`literal.py` transcribes the algorithms line by line, and is the easier place to read a conditional.
The last column is what every other fit runs.

Equations     What                      In literal.py        In the fast sampler
6, 16         the blocks' joint                              block_model.log_joint
7, 17         S_e                       possible_pairs       block_model.possible_links
13            a block, undirected       log_undirected       block_sampler.log_conditional
22            a block, directed         log_directed         block_sampler.log_conditional
27            P(w | z)                                       priors.word_log_likelihood
31            a token's topic           topic_conditional    sweep._sweep
32            a block's topics, π       _pi                  priors.document_prior
34, 37        the sigmoid loss                               link_score.log_sigmoid
39            its link factor           _log_sigmoid_ratio   sweep.log_link_ratio
43, 51        the hinge's link factor   _log_hinge_ratio     sweep.log_link_ratio
52            the link score R          regression_value     sweep.load_links
53 to 55      R's derivatives                                link_regression.LinkRegression
58 to 61      the weights, sigmoid      _lbfgs               link_score.SigmoidLoss
66, 70 to 72  the weights, hinge        _lbfgs               link_score.HingeLoss
77            λ                         visit_documents      link_score.draw_lambda
Algorithms    the order of the steps    LiteralSampler       sampler.Sampler.step

`block_model` and `block_sampler` are in `linktopics.communities`. The other equations are steps in
deriving these.

Symbols
-------
D, V, K, L    the numbers of documents, words, topics and blocks
w, z, y       a token's word, its topic, and a document's block (`labels`)
N_dk, N_kv    the tokens in topic k: of document d (`doc_topic`), of word v (`word_topic`)
N_d, N_k, N_l the tokens of a document and of a topic; the documents of a block
θ, φ, π       the topics of a document, the words of a topic, the topics of a block
α, β, α′      their Dirichlet priors
z̄, w̄          a document's topic shares and its word vector
B             1 for a link, and -1 for a sampled unlinked pair (`sign`)
Ω             the Poisson rate of links between two blocks, whose prior is Gamma(a, b)
η, τ, ρ       the weights of R, whose prior is N(0, ν²)
λ, c          the hinge loss's auxiliary variable and its weight

Modules
-------
parameters, settings            what the user chooses, and what follows from it
training, initialisation        a whole fit, and where its chain starts
sampler, link_steps, literal    one step of the chain
seeds                           words that steer topics, as pseudo-counts
state, priors, sweep            the counts, the Dirichlet priors, and the token kernel
link_score, link_regression     R and its losses, and fitting its weights
shards, cluster, dask_workers   sweeping in parallel, on threads or on Dask
checkpoints                     saving and resuming a chain
fit, fold_in, patching          the result, new documents, and small updates
"""
