"""The estimator's methods that describe and export a fitted model."""

from linktopics.estimators.fitted import FittedModel


class DescribingMixin:
    _fitted: FittedModel
