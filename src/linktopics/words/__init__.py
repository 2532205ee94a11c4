"""Which words go together: the fixed-length Poisson MRF (LPMRF), its mixtures and its topics.

The paper is Inouye, Ravikumar and Dhillon, "Fixed-Length Poisson MRF", NIPS 2015. Equation numbers
are those of its appendix. A document is a vector x of counts with the total L. There are two
families of P(x | L): in the paper's, pairs act on counts; in the default, they act on which words
are present, and repeats are modelled apart. A fit starts at `mixture.fit_mixture`.

    lpmrf                   `LPMRF`, the public face of one distribution, and its input checks
    distribution            θ, Φ and ω(L); the unnormalised probability (eq 4 to 6); the interface

Pairs on counts (the methods "capped" and "published"):

    count_distribution      P(x | L), its samplers (eq 9), and A_L: bounds (eq 10 to 13), estimates
    modes                   the lower bound on A_L, whose local maxima are the modes
    annealing               annealed importance sampling from every mode

Pairs on presence (the default, "polya"):

    presence_distribution   P(x | L), with P(n | L) for the number n of distinct words
    presence_normaliser     A_n, by sequential Monte Carlo over sets of words
    polya                   the Dirichlet-multinomial, which deals the repeats

Fitting one distribution:

    component               the choice of method, and of its settings by held-out validation
    pseudolikelihood        the default loss (eq 7 to 9), and its solver
    poisson_regression      the paper's fit, by one regression for each word

Combining several, and reading the result:

    mixture                 one component a document, by hard EM
    admixture               the paper's topic model, and each document's best split
    polya_admixture         the default topic model, which sums over splits
    word_graph              Φ as a graph of words, and the evidence for each pair
    unusualness             a document's surprise, against others of its length
"""
