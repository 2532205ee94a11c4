"""Documents that are missing, or that have none of a model's words."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from linktopics import (
    LinkTopicModel,
    LinkTopicsError,
    LinkTopicsWarning,
    LPMRFMixture,
    LPMRFTopicModel,
    read_corpus,
)

TEXTS = ["bees make honey and wax"] * 4 + ["ants dig nests in soil"] * 4
ESTIMATORS = [
    LinkTopicModel(2, model="lda", n_sweeps=20, ranker=False, random_state=0),
    LPMRFMixture(2, method="multinomial"),
    LPMRFTopicModel(2, method="multinomial"),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda one: type(one).__name__)
def test_text_with_no_known_word_gets_zeros_which_a_pipeline_accepts(estimator):
    pipeline = make_pipeline(estimator, LogisticRegression()).fit(TEXTS, [0] * 4 + [1] * 4)
    new = ["honey wax", "quantum gravity", ""]
    with pytest.warns(LinkTopicsWarning, match="zeros: 2 of 3, such as row 1"):
        assert estimator.transform(new).sum(axis=1) == pytest.approx([1, 0, 0])
        assert pipeline.predict(new)[0] == 0


def test_a_mixture_puts_text_with_no_known_word_in_no_component():
    model = LPMRFMixture(2, method="multinomial").fit(TEXTS)
    with pytest.warns(LinkTopicsWarning):
        assert model.predict(["honey", "soil", "quantum"]).tolist() in ([0, 1, -1], [1, 0, -1])


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("container", [list, pd.Series, lambda texts: np.array(texts, object)])
def test_a_missing_text_is_named_with_a_remedy_that_works(container, missing):
    texts = container([TEXTS[0], missing, *TEXTS])
    with pytest.raises(LinkTopicsError, match=r'document 1 is missing.*fillna\(""\)'):
        ESTIMATORS[0].fit(texts)
    assert len(ESTIMATORS[0].fit(pd.Series(texts).fillna("")).ids_) == 10


def test_read_corpus_takes_a_missing_text_for_an_empty_one():
    corpus = read_corpus([TEXTS[0], float("nan"), None, TEXTS[-1]], language="en")
    assert corpus.texts == [TEXTS[0], "", "", TEXTS[-1]]
