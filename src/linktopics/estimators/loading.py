"""From a saved file to an estimator, and from an estimator to the model inside it.

Importing this module does not import scikit-learn.
"""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from linktopics.base.container import checked_contents, read_model
from linktopics.base.errors import LinkTopicsError, file_error

if TYPE_CHECKING:
    from linktopics.model.fitted import FittedModel

# A file names its kind, never a module: only these classes can be built from one.
_HOMES = {
    "BlockModel": "wsbm",
    "LinkTopicModel": "link_topic_model",
    "LPMRFMixture": "word_models",
    "LPMRFTopicModel": "word_models",
}


def load(path: str | PathLike[str], *, collection: str | PathLike[str] | None = None) -> Any:
    """Open a model that `save` or the command line wrote. Nothing is unpickled.

    `path` is the file. The result is a fitted estimator of the class that was saved.
    `collection` is the folder of a model's notes, if one has moved without the other.

    >>> from tempfile import TemporaryDirectory
    >>> from linktopics import BlockModel
    >>> with TemporaryDirectory() as folder:
    ...     BlockModel(1).fit([[0, 1], [1, 0]]).save(f"{folder}/pair.ltm")
    ...     load(f"{folder}/pair.ltm").labels_.tolist()
    [0, 0]
    """
    kind, tree = read_model(path)
    with checked_contents(path):
        if kind not in _HOMES:
            raise file_error(path, f"models of the kind {kind!r} are unknown. Upgrade linktopics.")
        module = import_module(f"linktopics.estimators.{_HOMES[kind]}")
        model = getattr(module, kind)._from_tree(tree)
    if kind == "LinkTopicModel":
        model._fitted.find_collection(path, collection)
    return model


def fitted_of(model: Any) -> "FittedModel":
    """The fit inside a `LinkTopicModel`, for the public functions that take an estimator."""
    from linktopics.estimators.link_topic_model import LinkTopicModel

    if not isinstance(model, LinkTopicModel):
        raise LinkTopicsError(f"this takes a fitted LinkTopicModel, not a {type(model).__name__}.")
    return model._fitted
