"""Topics, communities and link suggestions for documents that link to one another."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from linktopics.base.errors import LinkTopicsError, LinkTopicsWarning

if TYPE_CHECKING:
    from linktopics.checking.check import check
    from linktopics.corpus.corpus import Corpus
    from linktopics.estimators.block_model import BlockModel
    from linktopics.estimators.link_topic_model import LinkTopicModel
    from linktopics.estimators.loading import load
    from linktopics.estimators.lpmrf import LPMRFMixture, LPMRFTopicModel
    from linktopics.evaluation.choosing.choice import Choice, choose_numbers
    from linktopics.evaluation.coherence import topic_coherence
    from linktopics.evaluation.links.evaluating import evaluate
    from linktopics.export.bibliography import export_bibliography
    from linktopics.export.files import export_files
    from linktopics.export.frames import to_frame, to_pyldavis
    from linktopics.reading.read import read_corpus
    from linktopics.report.making import make_report
    from linktopics.report.page import Report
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
    "read_corpus",
    "to_frame",
    "to_pyldavis",
    "topic_coherence",
]

# Imported on first use, so that `linktopics --help` loads neither Numba nor scikit-learn.
_HOMES = {
    "BlockModel": "estimators.block_model",
    "Choice": "evaluation.choosing.choice",
    "Corpus": "corpus.corpus",
    "LPMRF": "words.lpmrf",
    "LPMRFMixture": "estimators.lpmrf",
    "LPMRFTopicModel": "estimators.lpmrf",
    "LinkTopicModel": "estimators.link_topic_model",
    "Report": "report.page",
    "check": "checking.check",
    "choose_numbers": "evaluation.choosing.choice",
    "evaluate": "evaluation.links.evaluating",
    "export_bibliography": "export.bibliography",
    "export_files": "export.files",
    "load": "estimators.loading",
    "make_report": "report.making",
    "read_corpus": "reading.read",
    "to_frame": "export.frames",
    "to_pyldavis": "export.frames",
    "topic_coherence": "evaluation.coherence",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linktopics' has no attribute {name!r}")
    return getattr(import_module(f"linktopics.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
