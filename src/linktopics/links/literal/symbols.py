"""The symbols of Yang et al. 2016, supplement, as the arrays that hold them."""

from typing import NamedTuple

from linktopics.base.arrays import FloatArray, IntArray
from linktopics.links.blocks.counts import BlockCounts, BlockPrior, Graph
from linktopics.links.topics.state import Tokens
from linktopics.links.topics.weights.pairs import Ends, Pairs


class Given(NamedTuple):
    """What no step changes."""

    graph: Graph  # A
    pairs: Pairs  # B: the positive and negative links
    ends: Ends  # the same, by document
    length: IntArray  # N_d
    n_topics: int  # K
    alpha: float  # the α of eq 31: the sum over the topics
    alpha_prime: float
    beta: float
    c: float
    block_prior: BlockPrior  # a, b and γ
    hinge: bool  # Algorithm 2; else Algorithm 1
    has_blocks: bool  # else π is uniform, as in LDA
    draws_blocks: bool  # else any blocks are fixed


class Latent(NamedTuple):
    """What a sweep draws, and its counts."""

    tokens: Tokens  # w and z
    labels: IntArray  # y
    lambdas: FloatArray  # λ of each pair; none under the sigmoid loss
    doc_topic: IntArray  # N_dk
    word_topic: IntArray  # N_kv, by word and then topic
    topic_total: IntArray  # N_k
    block_topic: IntArray  # Σ N_dk over the documents of each block
    block_total: IntArray  # Σ N_d, likewise
    blocks: BlockCounts  # N_l and S_w, where the blocks are drawn


class Optimised(NamedTuple):
    """What line 3 found, which holds for one sweep."""

    eta: FloatArray
    rho: FloatArray  # blocks × blocks, where the blocks are drawn
    fixed: FloatArray  # for each pair τᵀ(w̄∘w̄′), and ρΩ too where the blocks are fixed
