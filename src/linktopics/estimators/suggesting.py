"""The estimator's methods that score and suggest links."""

from linktopics.estimators.fitted import FittedModel


class SuggestingMixin:
    _fitted: FittedModel
