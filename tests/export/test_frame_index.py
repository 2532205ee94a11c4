"""A column of `to_frame` can be assigned back to the frame that the model was fitted on."""

import datetime
import uuid

import numpy as np
import pandas as pd
import pytest

from linktopics import LinkTopicModel, load, read_corpus, to_frame

LENGTHS = list(range(2, 10))
SHUFFLED = [5, 2, 7, 0, 3, 6, 1, 4]
INDEXES = {
    "plain": pd.RangeIndex(8),
    "shuffled": pd.Index(SHUFFLED),
    "strings": pd.Index(list("hgfedcba"), name="letter"),
    "duplicates": pd.Index([1, 1, 0, 0, 2, 2, 1, 0]),
    "fractions": pd.Index([*(n / 2 for n in SHUFFLED[1:]), np.nan]),
    "levels": pd.MultiIndex.from_arrays([list("abababab"), SHUFFLED], names=["kind", "number"]),
    "times": pd.date_range("2024-01-01", periods=8, freq="30D", tz="Europe/Paris")[SHUFFLED],
    "dates": pd.Index([datetime.date(2024, 1, n + 1) for n in SHUFFLED]),
    "periods": pd.period_range("2024-01", periods=8, freq="M")[SHUFFLED],
    "durations": pd.to_timedelta(SHUFFLED, "h"),
    "intervals": pd.interval_range(0, 8)[SHUFFLED],
    "uuids": pd.Index([uuid.UUID(int=n) for n in SHUFFLED]),
}
INPUTS = {
    "series": lambda frame: frame.text,
    "counts": lambda frame: pd.DataFrame({"bees": LENGTHS, "wax": 0}, frame.index),
    "corpus": lambda frame: read_corpus(frame[["text"]], language="en", max_share=1),
    "ids": lambda frame: read_corpus(frame, language="en", max_share=1),
}


def frame_with(index):
    texts = [f"{'bees ' if n % 2 else 'wax '}" * n for n in LENGTHS]
    return pd.DataFrame({"id": [f"d{n}" for n in LENGTHS], "text": texts}, index)


def fitted(documents):
    return LinkTopicModel(2, model="lda", n_sweeps=1, ranker=False, random_state=0).fit(documents)


@pytest.mark.parametrize("form", INPUTS)
@pytest.mark.parametrize("index", INDEXES)
def test_a_column_is_assigned_back_to_its_own_rows_after_saving(tmp_path, index, form):
    frame = frame_with(INDEXES[index])
    fitted(INPUTS[form](frame)).save(tmp_path / "m.ltm")
    documents = to_frame(load(tmp_path / "m.ltm"), "documents")
    frame["tokens"] = documents.tokens
    assert frame.tokens.tolist() == LENGTHS
    assert documents.index.names == frame.index.names


def test_rows_that_were_not_fitted_get_no_value():
    frame = frame_with(INDEXES["plain"])
    frame.iloc[2] = ["Total", ""]
    with pytest.warns(UserWarning, match="rows that hold no document"):
        corpus = INPUTS["ids"](frame)
    frame["tokens"] = to_frame(fitted(corpus[1:]), "documents").tokens
    assert frame.tokens.fillna(0).tolist() == [0, 3, 0, *LENGTHS[3:]]


def test_the_index_follows_its_documents_through_an_update():
    frame = frame_with(INDEXES["shuffled"])
    model = fitted(INPUTS["ids"](frame[:6])).update(INPUTS["ids"](frame[6:]), remove=["d3"])
    frame["found"] = to_frame(model, "documents").id
    assert frame.found.fillna("d3").tolist() == frame.id.tolist() and frame.found.isna().sum() == 1
