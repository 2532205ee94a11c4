import pandas as pd
import pytest

from linktopics.partitioned import neighbourhoods
from tests.linked_texts import linked_texts

N = 800


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """A folder with docs/ in four Parquet files, and links.parquet in several row groups."""
    corpus, folder = linked_texts(N), tmp_path_factory.mktemp("partitions")
    docs = pd.DataFrame({"id": corpus.ids, "title": corpus.titles, "text": corpus.texts})
    (folder / "docs").mkdir()
    (folder / "docs" / "_SUCCESS").touch()
    for part in range(4):
        docs[part * N // 4 : (part + 1) * N // 4].to_parquet(
            folder / "docs" / f"{part}.parquet", index=False
        )
    sources, targets = (docs.id[end].to_numpy() for end in corpus.links.nonzero())
    links = pd.DataFrame({"source": sources, "target": targets})
    links.to_parquet(folder / "links.parquet", row_group_size=1_500)
    return folder


@pytest.fixture(scope="module")
def as_if_large():
    """The sample has 200 documents, and there are three shards."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(neighbourhoods, "SAMPLE_DOCUMENTS", 200)
        patch.setattr(neighbourhoods, "_SHARD_TOKENS", (6_000, 6_000))
        patch.setattr("linktopics.partitioned.partition_reading._LINKS_PER_PARTITION", 2_000)
        yield
