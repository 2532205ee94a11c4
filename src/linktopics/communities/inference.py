"""Fitting the joint model by expectation-maximisation, and judging each document's place in it.

The M step estimates each community's size and mean direction, the concentrations and the
affinities. The E step is one iteration of belief propagation, in which every document moves at once
by its text and its links. `joint_model` gives the formula.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linktopics.base import lanes
from linktopics.base.arrays import BoolArray, FloatArray, IntArray
from linktopics.base.threads import Map
from linktopics.communities.belief_propagation import (
    MAX_BELIEFS,
    Affinity,
    Beliefs,
    IncomingMessages,
    estimate_affinity,
    link_scores,
    send_messages,
    update_beliefs,
)
from linktopics.communities.evidence import count_links
from linktopics.communities.joint_model import (
    Embeddings,
    MeanDirections,
    ObservedData,
    View,
    add_moments,
    concentration,
)
from linktopics.communities.stubs import MIN_STUB_CONFIDENCE

MAX_ITERATIONS = 25
_TOLERANCE = 0.002  # EM stops once no more than this share of the documents move.
# Documents × communities × iterations. A search refines a dozen starts, so in a huge collection
# each gets only the first iterations, which move the most documents.
_BUDGET, _MIN_ITERATIONS = 80_000_000, 2
_CONCENTRATION_SAMPLE = 10_000  # documents, which is plenty for one number
_ROWS_PER_CHUNK = 1024  # so that a chunk's scores stay in the cache
_MAX_TASKS = 16  # Each holds its own L × L sums.

_CONFIDENCE_ITERATIONS = 3  # Labels are certain, and doubt takes a few to spread over the links.
_STRAY_SIMILARITY = 1 / 3  # of the members' mean cosine with their community


class TextWeighting(NamedTuple):
    """The settings of the text's likelihood that the search chooses."""

    text_weight: float = 1.0  # w of the words and the cited works
    embedding_weight: float = 1.0  # w of the sentence embeddings
    centred: bool = True  # whether communities are directions from the mean document, or from zero

    def of(self, view: View) -> float:
        return self.embedding_weight if isinstance(view, Embeddings) else self.text_weight


@dataclass(frozen=True, eq=False)
class EMState:
    """The beliefs and the parameters between two iterations."""

    n_groups: int
    weighting: TextWeighting
    beliefs: Beliefs
    messages: FloatArray  # (n_half_edges, the width of `beliefs`)
    affinity: Affinity
    prior_strength: float  # of the affinity, as the evidence chose it for the first labels
    concentrations: list[float] | None  # κ of each view, once it is measured

    @property
    def labels(self) -> IntArray:
        return self.beliefs.labels


class Estimates(NamedTuple):
    """What the M step gives the E step. The lists have an item for each view."""

    sizes: FloatArray  # (L,)
    directions: list[MeanDirections]
    concentrations: list[float]
    weighting: TextWeighting


class Expectations(NamedTuple):
    """What the E step gives. Its statistics add up over any parts of a collection."""

    beliefs: Beliefs
    messages: FloatArray
    moments: FloatArray  # (views, 4, L, L), for `concentration`
    weights: FloatArray  # (directions, L, L), for `estimate_affinity`


class Diagnostics(NamedTuple):
    """The fields of `levels.Communities` that judge each document's place."""

    confidence: FloatArray
    by_text: BoolArray
    strays: BoolArray
    placed: BoolArray


def run_em(
    observed: ObservedData,
    labels: IntArray,
    weighting: TextWeighting,
    iterations: int,
    map_: Map,
    keep_number: bool,
) -> EMState:
    """Improve on `labels` (n_documents,), in which -1 marks a document that has no community yet.

    With `keep_number`, stop before an iteration that would empty a community.
    """
    state = initial_state(observed, labels, weighting)
    affordable = _BUDGET // (observed.n_documents * state.n_groups)
    before = state.labels
    for _ in range(min(iterations, max(affordable, _MIN_ITERATIONS))):
        earlier, before, after = before, state.labels, em_step(observed, state, map_)
        if keep_number and _n_used(after.labels) < _n_used(before):
            break
        state = after
        # Two documents may swap back and forth for ever, so a move back does not count.
        if np.mean((after.labels != before) & (after.labels != earlier)) <= _TOLERANCE:
            break
    return state


def initial_state(observed: ObservedData, labels: IntArray, weighting: TextWeighting) -> EMState:
    """Certainty of `labels`, with the affinities of the links between them."""
    beliefs, n_groups = Beliefs.from_labels(labels), int(labels.max()) + 1
    messages = np.repeat(beliefs.probabilities, np.diff(observed.edges.starts), axis=0)
    unlabelled_apart = np.where(labels < 0, n_groups, labels).astype(np.int32)
    counts, prior, _ = count_links(observed, unlabelled_apart, n_groups + 1)
    weight = observed.edges.unit * counts.weight[:-1, :-1]
    weights = [weight.T, weight] if observed.directed else [weight + np.diag(np.diag(weight))]
    affinity = estimate_affinity(np.array(weights), prior.a)
    return EMState(n_groups, weighting, beliefs, messages, affinity, prior.a, None)


def em_step(observed: ObservedData, state: EMState, map_: Map, soft: bool = False) -> EMState:
    """Estimate the communities from the beliefs, then move every document at once.

    The concentration is measured in each document's likeliest community. That overstates it where
    communities overlap, which keeps them from collapsing into one. With `soft` it is measured over
    the beliefs, as calibrated probabilities need.
    """
    views, n_groups, weighting = observed.views, state.n_groups, state.weighting
    shaping = _without_stubs(observed, state.beliefs)
    directions = [view.directions(shaping, n_groups, weighting.centred, map_) for view in views]
    kappas = state.concentrations or list(map(initial_concentration, views, directions))
    estimates = Estimates(shaping.expected_sizes(n_groups), directions, kappas, weighting)
    incoming = IncomingMessages(
        observed.edges, state.beliefs.groups, state.messages, state.affinity
    )
    found = e_step(views, observed.stubs.is_stub, incoming, estimates, map_, soft)
    return replace(
        state,
        beliefs=found.beliefs,
        messages=found.messages,
        affinity=estimate_affinity(found.weights, state.prior_strength),
        concentrations=list(map(concentration, found.moments)),
    )


def e_step(
    views: Sequence[View],
    is_stub: BoolArray,
    incoming: IncomingMessages,
    estimates: Estimates,
    map_: Map,
    soft: bool = False,
) -> Expectations:
    """Move every document at once, by its text and the messages along its links."""
    sizes, directions, kappas, weighting = estimates
    n_groups, n_directions = len(sizes), len(incoming.affinity.table)
    log_prior = np.full(lanes.padded(n_groups), -np.inf, np.float32)
    log_prior[:n_groups] = np.log(sizes + 1.0) / weighting.text_weight
    shape = len(is_stub), min(MAX_BELIEFS, n_groups)
    beliefs = Beliefs(np.zeros(shape, np.int32), np.empty(shape, np.float32))
    messages = np.empty((len(incoming.edges.other), shape[1]), np.float32)

    def fill(chunks: list[IntArray]) -> tuple[FloatArray, FloatArray]:
        """Fill these rows of `beliefs` and `messages`, and return their sufficient statistics."""
        moments = np.zeros((len(views), 4, n_groups, n_groups), np.float32)
        weights = np.zeros((n_directions, n_groups, n_groups))
        for rows in chunks:
            scores = link_scores(incoming, rows)
            cosines = [
                view.similarities(rows, mu) for view, mu in zip(views, directions, strict=True)
            ]
            for view, kappa, cosine in zip(views, kappas, cosines, strict=True):
                scale = np.float32(weighting.of(view) * kappa)
                scores += scale * view.length_weight[rows, None] * cosine
            update_beliefs(scores, log_prior, rows, beliefs)
            send_messages(incoming, rows, beliefs, messages, weights)
            members = Beliefs(beliefs.groups[rows], beliefs.probabilities[rows])
            members = members if soft else Beliefs.from_labels(members.labels)
            for view, cosine, sums in zip(views, cosines, moments, strict=True):
                add_moments(cosine, members, view.length_weight[rows] * ~is_stub[rows], sums)
        return moments, weights

    chunks = row_chunks(len(is_stub))
    tasks = [chunks[first::_MAX_TASKS] for first in range(min(len(chunks), _MAX_TASKS))]
    moments, weights = (sum(parts[1:], parts[0]) for parts in zip(*map_(fill, tasks), strict=True))
    weights = (weights + weights[::-1].transpose(0, 2, 1)) / 2  # the mean of a link's two ends
    return Expectations(beliefs, messages, moments, weights)


def diagnose(
    observed: ObservedData, labels: IntArray, weighting: TextWeighting, map_: Map
) -> Diagnostics:
    """Each document's confidence in its label, and the flags that go with it.

    A text weight above 1 would overstate the confidence, so the links are tempered by it instead.
    A stray is far less like its community than the members usually are, and has no link whose
    affinity is as high as chance. A stub is placed only if its text points clearly to one.
    """
    edges, scale = observed.edges, weighting.text_weight
    relative = TextWeighting(1.0, weighting.embedding_weight / scale, weighting.centred)
    state = initial_state(observed, labels, relative)
    affinities = state.affinity.table
    for _ in range(_CONFIDENCE_ITERATIONS):
        tempered = Affinity(*(part ** (1 / scale) for part in state.affinity))
        state = em_step(observed, replace(state, affinity=tempered), map_, soft=True)
    confidence = np.minimum(state.beliefs.probability_of(labels), np.float32(1))

    degrees = np.diff(edges.starts)
    near = np.repeat(np.arange(len(labels), dtype=np.int32), degrees)
    is_expected = (affinities > 0.999)[edges.direction, labels[edges.other], labels[near]]
    has_expected_link = np.bincount(near[is_expected], minlength=len(labels)) > 0
    resembles = np.zeros(len(labels), bool)
    for view in observed.views:
        resembles |= _resembles_community(observed, view, labels, map_)
    by_text = degrees == 0
    if observed.references:
        by_text &= ~observed.references.has_vector
    is_stub, is_blank = observed.stubs
    placed = ~is_stub | (~is_blank & resembles & (confidence > MIN_STUB_CONFIDENCE))
    return Diagnostics(confidence, by_text, ~(has_expected_link | resembles), placed)


def row_chunks(n: int) -> list[IntArray]:
    """Runs of documents. They depend on their number alone, so the threads change no result."""
    return [np.arange(at, min(at + _ROWS_PER_CHUNK, n)) for at in range(0, n, _ROWS_PER_CHUNK)]


def _without_stubs(observed: ObservedData, beliefs: Beliefs) -> Beliefs:
    """The beliefs from which the communities are estimated, in which a stub is in none."""
    return beliefs._replace(probabilities=beliefs.probabilities * ~observed.stubs.is_stub[:, None])


def initial_concentration(view: View, directions: MeanDirections) -> float:
    """κ for the first iteration, from a sample. Later ones measure it during the E step."""
    members = directions.members
    rows = np.flatnonzero(view.has_vector & (members.probabilities[:, 0] > 0))
    rows = rows[:: len(rows) // _CONCENTRATION_SAMPLE + 1].copy()
    n_groups, cosines = int(members.groups.max()) + 1, view.similarities(rows, directions)
    moments = np.zeros((4, n_groups, n_groups), np.float32)
    sample = Beliefs.from_labels(members.groups[rows, 0])
    add_moments(cosines, sample, view.length_weight[rows], moments)
    return concentration(moments)


def _resembles_community(
    observed: ObservedData, view: View, labels: IntArray, map_: Map
) -> BoolArray:
    members = _without_stubs(observed, Beliefs.from_labels(labels))
    directions = view.directions(members, int(labels.max()) + 1, False, map_)

    def own_cosines(rows: IntArray) -> FloatArray:
        return view.similarities(rows, directions)[np.arange(len(rows)), labels[rows]]

    cosines = np.concatenate(map_(own_cosines, row_chunks(observed.n_documents)))
    counted = view.has_vector & ~observed.stubs.is_stub
    mean = np.bincount(labels, cosines * counted) / np.maximum(np.bincount(labels, counted), 1)
    expected = mean[labels] * np.minimum(view.length_weight, 1)  # Short texts have low cosines.
    return cosines > np.maximum(_STRAY_SIMILARITY * expected, 1e-4)


def _n_used(labels: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(labels)))
