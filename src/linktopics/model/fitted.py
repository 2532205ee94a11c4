"""A fit with the names of its documents and words: all that a model file holds.

The command line reads models through this class alone, because importing scikit-learn takes longer
than answering.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from linktopics.base.arrays import Sparse
from linktopics.base.container import Tree, checked_contents, read_model, write_container
from linktopics.base.errors import LinkTopicsError, file_error
from linktopics.base.fields import from_tree, require, to_tree
from linktopics.corpus.corpus import Origin
from linktopics.corpus.references import References
from linktopics.corpus.table import DocumentTable
from linktopics.corpus.tokeniser import Tokeniser
from linktopics.corpus.training_data import Lexicon
from linktopics.corpus.word_counts import HashedCounts
from linktopics.model.source_record import Sources
from linktopics.naming.names import Names
from linktopics.ranking.embeddings import StoredEmbeddings
from linktopics.ranking.ranker import Ranker, VersionedRanker, index_of
from linktopics.ranking.search_index import Index
from linktopics.topics.fit import LinkFit
from linktopics.topics.patching import Backlog

KIND = "LinkTopicModel"


@dataclass(eq=False)
class FittedModel:
    """A link topic model with its documents, vocabulary, names and ranker, all of them stored."""

    fit: LinkFit
    documents: DocumentTable  # its ids are row numbers as text, after a fit on bare counts
    lexicon: Lexicon
    spare: HashedCounts  # of the words that are too rare or too common for the vocabulary
    names: Names
    ranker: Annotated[Ranker | None, VersionedRanker()]
    parameters: dict[str, Any]  # the estimator's, as they were given
    sources: Sources
    evaluation: dict[str, Any] | None = None  # held-out results, where they were measured
    references: References | None = None  # where the documents came from citation exports
    origin: Origin | None = None  # where they are notes or pages
    backlog: Backlog | None = None  # where updates have patched the fit since it was sampled
    embedded: StoredEmbeddings | None = None

    @property
    def ids(self) -> list[str]:
        return self.documents.ids

    @property
    def titles(self) -> list[str]:
        return self.documents.titles

    @property
    def rows(self) -> dict[str, int]:
        return self.documents.rows

    @property
    def vocabulary(self) -> list[str]:
        return self.lexicon.words

    @property
    def columns(self) -> dict[str, int]:
        return self.lexicon.columns

    @property
    def tokeniser(self) -> Tokeniser | None:
        """None after a fit on bare counts."""
        return self.lexicon.tokeniser

    @cached_property
    def index(self) -> Index:
        """What `suggest` searches. The first query builds it."""
        return index_of(self.fit, self.ranker, self.embedded, self.references)

    def check_whole(self, job: str) -> None:
        """Refuse a `job`, such as "Searching", that a sample of the documents would get wrong."""
        if census := self.fit.census:
            raise LinkTopicsError(
                f"{job} needs every document, and this model holds {len(self.ids):,} of the "
                f"{census.n_documents:,} that were fitted on a cluster. Their topics, communities "
                "and missing links are in the Parquet tables that the fit wrote."
            )

    def count_titles(self, titles: list[str]) -> Sparse | None:
        """The word counts of titles, or None if no title has a known word.

        A title that is a number is only a position, and counts as empty.
        """
        if self.tokeniser is None:
            return None
        counts = self.tokeniser.count(("" if t.isdigit() else t for t in titles), self.columns)
        return counts if counts.nnz else None

    def save(self, path: str | PathLike[str]) -> None:
        """Write atomically. Paths are stored relative to the file, which can so move with them."""
        write_container(path, KIND, self._with_paths(partial(_relative, _folder(path))).to_tree())

    @classmethod
    def open(cls, path: str | PathLike[str], collection: str | PathLike[str] | None = None) -> Self:
        """Read a model file. `collection` is the folder of its notes, if that has moved."""
        kind, tree = read_model(path)
        if kind != KIND:
            remedy = "Use `linktopics words`." if "LPMRF" in kind else "Open it with load()."
            raise file_error(path, f"this is a saved {kind}, not a link topic model. {remedy}")
        with checked_contents(path):
            fitted = cls.from_tree(tree)
        fitted.find_collection(path, collection)
        return fitted

    def find_collection(self, path: str | PathLike[str], moved: str | PathLike[str] | None) -> None:
        """Resolve the stored paths against the model's `path`, and follow notes that `moved`."""
        folder = _folder(path)
        found = self._with_paths(lambda stored: Path(os.path.normpath(folder / stored)))
        self.origin, self.sources = found.origin, found.sources
        if moved is None:
            return
        if self.origin is None:
            raise file_error(path, "this model knows of no folder of notes. Fit it on the folder.")
        if not (root := Path(moved).expanduser().resolve()).is_dir():
            raise file_error(moved, "there is no such folder. Give the one that holds the notes.")
        self.sources = self.sources.moved(self.origin.root, root)
        self.origin = replace(self.origin, root=root)

    def _with_paths(self, change: Callable[[Path], Path]) -> Self:
        origin = self.origin and replace(self.origin, root=change(self.origin.root))
        return replace(self, origin=origin, sources=self.sources.with_paths(change))

    def to_tree(self) -> Tree:
        return to_tree(self, ids=self.ids)

    def check_stored(self) -> None:
        settings, network = self.fit.settings, self.ranker and self.ranker.network
        require(len(self.vocabulary) == self.fit.counts.shape[1], "each column has a word")
        require(not network or len(network.bias) == 1 + settings.directed, "each way has a score")
        self.names.check_against(self.fit)
        # The parameters' ranges are checked when they are next used, as any estimator's are.
        for name in ("n_topics", "n_blocks", "model", "form"):
            require(self.parameters[name] in (None, getattr(settings, name)), "the fit had these")
        others = {"directed", "n_sweeps", "random_state", "ranker", "embeddings", "seed_words"}
        require(others <= self.parameters.keys(), "no parameter is missing")
        if self.evaluation is not None:
            json.dumps(self.evaluation, allow_nan=False)  # No array, NaN or infinity.
            for protocol in self.evaluation["protocols"]:
                names = [protocol["protocol"], *(one["method"] for one in protocol["methods"])]
                from_tree(list[str], names)

    @classmethod
    def from_tree(cls, tree: Tree) -> Self:
        """Read a checked model. If its ranker is outdated, train that again."""
        fitted = from_tree(cls, tree, ids=tree["documents"]["ids"])
        if fitted.ranker and fitted.ranker.is_outdated:
            from linktopics.ranking.ranker_training import train_ranker  # Late: seldom needed.

            fitted.ranker = train_ranker(
                fitted.fit,
                vocabulary=fitted.vocabulary,
                titles=fitted.count_titles(fitted.titles),
                embedded=fitted.embedded,
                references=fitted.references,
                mentions=fitted.ranker.mentions,
                n_jobs=-1,
            )
        return fitted


def _folder(model: str | PathLike[str]) -> Path:
    return Path(model).expanduser().resolve().parent


def _relative(folder: Path, path: Path) -> Path:
    """A file keeps its own name, even if it is a symbolic link: the name tells its format."""
    real = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(real, folder))
    except ValueError:  # On another drive.
        return real
