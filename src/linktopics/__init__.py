"""Topics, communities and link suggestions for documents that link to one another.

`read_corpus` reads notes, tables or citation exports. `LinkTopicModel` fits them, and then lists
`topics` and `communities` and can `suggest` links. `make_report` and `export_files` share the
results, and `evaluate` measures them. docs/architecture.md maps the packages.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from linktopics.base.errors import LinkTopicsError, LinkTopicsWarning

if TYPE_CHECKING:
    from linktopics.checking.check import check
    from linktopics.corpus.corpus import Corpus
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.estimators.loading import load
    from linktopics.estimators.word_models import LPMRFMixture, LPMRFTopicModel
    from linktopics.estimators.wsbm import BlockModel
    from linktopics.evaluation.choice import Choice, choose_numbers
    from linktopics.evaluation.coherence import topic_coherence
    from linktopics.evaluation.evaluate import evaluate
    from linktopics.output.bibliography import export_bibliography
    from linktopics.output.export import export_files
    from linktopics.output.figures import plot_map, plot_topics, plot_trends
    from linktopics.output.model_tables import to_frame, to_pyldavis
    from linktopics.output.report.html_page import Report
    from linktopics.output.report.making import make_report
    from linktopics.reading.read import read_corpus
    from linktopics.words.lpmrf import LPMRF

__all__ = [
    "LPMRF",
    "BlockModel",
    "Choice",
    "Corpus",
    "LPMRFMixture",
    "LPMRFTopicModel",
    "LinkTopicModel",
    "LinkTopicsError",
    "LinkTopicsWarning",
    "Report",
    "check",
    "choose_numbers",
    "evaluate",
    "export_bibliography",
    "export_files",
    "load",
    "make_report",
    "plot_map",
    "plot_topics",
    "plot_trends",
    "read_corpus",
    "to_frame",
    "to_pyldavis",
    "topic_coherence",
]

# Imported on first use, so that `linktopics --help` loads neither Numba nor scikit-learn.
_HOMES = {
    "BlockModel": "estimators.wsbm",
    "Choice": "evaluation.choice",
    "Corpus": "corpus.corpus",
    "LPMRF": "words.lpmrf",
    "LPMRFMixture": "estimators.word_models",
    "LPMRFTopicModel": "estimators.word_models",
    "LinkTopicModel": "estimators.link_topic_model",
    "Report": "output.report.html_page",
    "check": "checking.check",
    "choose_numbers": "evaluation.choice",
    "evaluate": "evaluation.evaluate",
    "export_bibliography": "output.bibliography",
    "export_files": "output.export",
    "load": "estimators.loading",
    "make_report": "output.report.making",
    "plot_map": "output.figures",
    "plot_topics": "output.figures",
    "plot_trends": "output.figures",
    "read_corpus": "reading.read",
    "to_frame": "output.model_tables",
    "to_pyldavis": "output.model_tables",
    "topic_coherence": "evaluation.coherence",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linktopics' has no attribute {name!r}")
    return getattr(import_module(f"linktopics.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
