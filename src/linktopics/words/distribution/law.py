"""What every family of distributions over counts of a given length can do."""

from typing import Protocol

import numpy as np

from linktopics.base.arrays import FloatArray, IntArray, Sparse
from linktopics.base.threads import Map
from linktopics.words.distribution.graph import PairEvidence
from linktopics.words.normaliser.table import NormaliserTable


class Law(Protocol):
    """The mathematics behind one `LPMRF`. Its arguments have been checked already."""

    @property
    def theta(self) -> FloatArray: ...
    @property
    def phi(self) -> Sparse: ...
    @property
    def length_scale(self) -> float | None: ...
    @property
    def urn(self) -> FloatArray | None: ...
    @property
    def evidence(self) -> PairEvidence | None: ...
    @property
    def is_local(self) -> bool:
        """Whether the normaliser is the published local estimate."""

    def log_probabilities(self, counts: Sparse, run: Map, rough: bool = False) -> FloatArray:
        """log P(x | L). `rough` is within about 0.01 a token, for the inner loops of a fit."""

    def log_partition(self, lengths: IntArray) -> tuple[FloatArray, FloatArray]:
        """A_L and its standard error."""

    def bounds(self, lengths: IntArray, upper: str) -> tuple[FloatArray, FloatArray]:
        """On A_L. The upper one is from Φ's largest "entry" or its largest "eigenvalue"."""

    def table(self, mean_length: float, run: Map) -> NormaliserTable: ...
    def draw(self, lengths: IntArray, random: np.random.Generator) -> Sparse:
        """A document of each length. There is at least one."""

    def gibbs(self, counts: Sparse, n_sweeps: int, seed: int) -> Sparse: ...
