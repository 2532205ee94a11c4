"""Each distributed step, against what one machine computes from the whole collection."""

import gzip
import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from linktopics import LinkTopicsError, read_corpus
from linktopics.base.threads import serial_map
from linktopics.communities.inference import TextWeighting, em_step, initial_state
from linktopics.communities.joint_model import ObservedData
from linktopics.communities.search import find_communities
from linktopics.files.context import Options
from linktopics.files.findings import Findings
from linktopics.partitioned import neighbourhoods, partitioned_chain, refinement
from linktopics.partitioned.neighbourhoods import gather_sample, sample_numbers
from linktopics.partitioned.partition_reading import Partitions, read_partitions
from linktopics.partitioned.partition_tables import as_corpus, column
from linktopics.topics.dask_workers import Workers
from linktopics.topics.settings import Settings
from tests.linked_texts import GROUPS, linked_texts


@pytest.fixture(scope="module")
def workers(dask_client):
    with dask_client.as_current(), dask.config.set({"dataframe.convert-string": False}):
        yield Workers(dask_client)


@pytest.fixture(scope="module")
def read(workers, collection, as_if_large):
    files = Partitions.of_files([collection / "docs"], [collection / "links.parquet"], Options())
    assert len(files.docs) == 4 and len(files.links) > 1
    return read_partitions(files, workers, Findings())


def whole(read, workers):
    return as_corpus(pa.concat_tables(workers.gather(read.tables)), read.lexicon)


def assert_same(found, wanted):
    assert (found.ids, found.titles) == (wanted.ids, wanted.titles)
    assert (found.vocabulary, found.tokeniser) == (wanted.vocabulary, wanted.tokeniser)
    assert not (found.counts != wanted.counts).nnz and not (found.links != wanted.links).nnz


def json_lines(folder, *parts):
    paths = [folder / f"part{number}.jsonl" for number in range(len(parts))]
    for path, rows in zip(paths, parts, strict=True):
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return paths


def test_parquet_gives_the_corpus_that_one_machine_reads(read, workers, collection):
    wanted = read_corpus(
        sorted(collection.glob("docs/*.parquet")), links=collection / "links.parquet"
    )
    assert_same(whole(read, workers), wanted)
    assert read.n_links == wanted.links.nnz
    assert np.array_equal(read.word_tokens, wanted.counts.sum(axis=0))


def test_untidy_links_are_merged_and_counted_as_on_one_machine(workers, tmp_path):
    rows = [{"id": id_, "text": "bees and honey", "links": []} for id_ in "abcd"]
    rows[0]["links"], rows[3]["links"] = ["d", "d", "gone"], ["a", "d"]
    docs, links = json_lines(tmp_path, rows[:2], [], rows[2:]), tmp_path / "links.csv"
    docs.pop(1)
    links.write_text("source,target,weight\nb,c,2\nb,c,3\nc,b,0\nc,a,\n")
    files, findings = Partitions.of_files(docs, [links], Options(links_given=True)), Findings()
    with pytest.warns(UserWarning):
        wanted = read_corpus(docs, links=links)
    assert_same(whole(read_partitions(files, workers, findings), workers), wanted)
    counted = {kind: tally["count"] for kind, tally in wanted.account["left_out"].items()}
    assert {kind: tally.count for kind, tally in findings.left_out.items()} == counted
    assert len(counted) == 4


def test_rows_without_ids_keep_their_positions_under_a_condition(workers, tmp_path):
    rows = [{"text": "Пчёлы собирают мёд, а пчела летит", "year": 2000 + n % 3} for n in range(9)]
    docs, options = json_lines(tmp_path, rows[:4], rows[4:]), {"where": "year>2000", "first_id": 1}
    files = Partitions.of_files(docs, [], Options.of(**options))
    found = whole(read_partitions(files, workers, Findings()), workers)
    assert_same(found, read_corpus(docs, **options))
    assert found.ids == ["2", "3", "5", "6", "8", "9"]


def test_a_dask_frame_gives_the_corpus_of_its_pandas_frame(workers):
    corpus = linked_texts()
    docs = pd.DataFrame({"text": corpus.texts}, 7 * np.arange(len(corpus)))
    links = pd.DataFrame(7 * np.transpose(corpus.links.nonzero()), columns=["source", "target"])
    frames = Partitions.of_frames(dd.from_pandas(docs, 3), dd.from_pandas(links, 2))
    found = whole(read_partitions(frames, workers, Findings()), workers)
    assert_same(found, read_corpus(docs, links=links))


@pytest.mark.parametrize("heading", ["ID", "paper_id", None])
def test_a_dask_frame_has_the_ids_of_its_pandas_frame(workers, heading):
    docs = pd.DataFrame({"text": ["bees and honey", "bees and wax", "wax and honey"]}, [0, 1, 2])
    docs = docs.assign(**{heading: [2, 0, 1]}) if heading else docs.set_axis([2, 0, 1])
    links = pd.DataFrame({"source": [2], "target": [0]})
    frames = Partitions.of_frames(dd.from_pandas(docs, 1, sort=bool(heading)), links)
    found = whole(read_partitions(frames, workers, Findings()), workers)
    assert_same(found, read_corpus(docs, links=links))


def test_what_cannot_be_partitioned_is_refused():
    docs = dd.from_pandas(pd.DataFrame({"text": ["bees"]}), 1)
    for given in ((docs.text, None), (docs, [(0, 0)])):
        with pytest.raises(LinkTopicsError, match="DataFrame"):
            Partitions.of_frames(*given)


def test_a_folder_is_read_as_spark_writes_it_with_its_settings_and_an_account(workers, tmp_path):
    def row(id_):
        return json.dumps({"id": id_, "text": "bees and honey and wax"})

    files = {
        "docs/part-0.json.gz": "",
        "docs/year=2020/part-1.json.gz": row(1),
        "docs/_year=2021/part-2.json.gz": row(2),
        "docs/secret.json.gz": row(3),
        "docs/_temporary/0/part-1.json.gz": row(1),
        "docs/m.ltm.tables/documents/part-00000.parquet": "",
        "docs/README.md": "# Bees",
        "docs/dataset_infos.json": "{}",
        "docs/linktopics.toml": 'stop-words = ["wax"]\nexclude = ["secret.*"]',
        "links/part-0.csv": "",
        "links/part-1.csv": "src,dst\n1,2\n",
    }
    for name, text in files.items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((gzip.compress if name.endswith(".gz") else bytes)(text.encode()))
    docs, findings = [tmp_path / "docs"], Findings()
    partitions = Partitions.of_files(docs, [tmp_path / "links"], Options())
    read = read_partitions(partitions, workers, findings)
    assert_same(whole(read, workers), partitions.read_whole(Findings()))
    assert (read.starts[-1], sorted(read.lexicon.words), read.n_links) == (2, ["bees", "honey"], 1)
    assert findings.left_out["excluded"].count == 1
    with pytest.raises(LinkTopicsError, match="does not leave it out"):
        Partitions.of_files(docs, [], Options(exclude=["PART-1.json.gz"]))


def test_empty_or_private_partitions_are_left_to_the_client(tmp_path):
    pd.DataFrame({"text": []}).to_parquet(tmp_path / "empty.parquet")
    assert Partitions.of_files([tmp_path], [], Options()) is None
    pd.DataFrame({"text": ["bees"]}).to_parquet(tmp_path / "private.parquet")
    (tmp_path / ".ignore").write_text("private.parquet")
    assert Partitions.of_files([tmp_path], [], Options(include_private=True)) is None


def test_a_condition_that_one_partition_cannot_meet_names_it(workers, tmp_path):
    docs = json_lines(tmp_path, [{"text": "bees", "year": 2020}], [{"text": "wax"}])
    files = Partitions.of_files(docs, [], Options.of(where="year>2000"))
    with pytest.raises(LinkTopicsError, match=r'part1.jsonl: no document has a "year"'):
        read_partitions(files, workers, Findings())


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"id": "", "text": "wax"}, r"part1.jsonl, row 2: it has no id"),
        ({"id": "a", "text": "wax"}, r"part1.jsonl, row 2: .*\"a\".*part0.jsonl"),
    ],
)
def test_a_bad_row_is_named_by_its_file_and_row(workers, tmp_path, last, message):
    first = [{"id": id_, "text": "bees and honey"} for id_ in "abc"]
    files = Partitions.of_files(json_lines(tmp_path, first[:2], [first[2], last]), [], Options())
    with pytest.raises(LinkTopicsError, match=message):
        read_partitions(files, workers, Findings())


def test_a_bad_weight_in_a_later_row_group_has_its_row_in_the_file(
    workers, collection, tmp_path, as_if_large
):
    links = pd.read_parquet(collection / "links.parquet").assign(weight=1.0)
    links.loc[3_100, "weight"] = 0.5
    links.to_parquet(path := tmp_path / "links.parquet", row_group_size=1_000)
    files = Partitions.of_files([collection / "docs"], [path], Options())
    with pytest.raises(LinkTopicsError, match=r"links.parquet, row 3101: the weight"):
        read_partitions(files, workers, Findings())


def test_the_sample_has_the_hubs_and_far_more_links_than_a_uniform_one(read, workers, monkeypatch):
    monkeypatch.setattr(neighbourhoods, "SAMPLE_DOCUMENTS", 80)
    corpus, numbers = whole(read, workers), sample_numbers(read, workers, np.random.default_rng(0))
    sample = as_corpus(gather_sample(read.tables, numbers, workers), read.lexicon)
    assert_same(sample, corpus[numbers])
    assert len(sample) == 80 and set(range(GROUPS)) <= set(numbers)
    assert sample.links.nnz > 3 * corpus.links.nnz * (80 / len(corpus)) ** 2


def test_a_sample_that_has_links_enough_takes_no_neighbourhood(read, workers, monkeypatch):
    monkeypatch.setattr(neighbourhoods, "SAMPLE_DOCUMENTS", 80)
    dense, rng = read._replace(n_links=100 * read.n_links), np.random.default_rng(0)
    numbers, links = sample_numbers(dense, workers, rng), whole(read, workers).links
    others, rest = numbers[numbers >= GROUPS], links[GROUPS:, GROUPS:]
    assert len(numbers) == 80 and set(range(GROUPS)) <= set(numbers)
    assert links[others][:, others].nnz < 2 * rest.nnz * (80 / rest.shape[0]) ** 2


def test_em_over_partitions_is_em_over_the_whole(read, workers, monkeypatch):
    monkeypatch.setattr(refinement, "_MAX_ITERATIONS", 2)
    monkeypatch.setattr(refinement, "_TOLERANCE", 0)
    corpus, rng = whole(read, workers), np.random.default_rng(0)
    links, n = (corpus.links + corpus.links.T).sign(), len(corpus)
    observed = ObservedData(corpus.counts, links, False)
    # Communities that cut across the true ones, so that every term of the E step has a say.
    found = find_communities(observed, 1, rng, serial_map)
    found.levels[:, 0] = np.where(rng.random(n) < 0.1, np.arange(n) % 5, rng.integers(5, size=n))
    tables, counts, _ = refinement.refine(read, observed, np.arange(n), found, workers, serial_map)

    start = initial_state(observed, found.labels, TextWeighting())
    measured = em_step(observed, start, serial_map)
    state = type(start)(
        **vars(start) | {"affinity": measured.affinity, "concentrations": measured.concentrations}
    )
    wanted = em_step(observed, em_step(observed, state, serial_map), serial_map).labels
    labels = column(pa.concat_tables(workers.gather(tables)), "community")
    assert np.mean(labels == wanted) > 0.99 and np.mean(labels == found.labels) < 0.7
    members = np.eye(5, dtype=int)[labels]
    assert np.array_equal(counts.links, members.T @ corpus.links @ members)
    assert np.array_equal(counts.pairs, members.T @ links @ members)


def test_a_shard_has_its_links_inside_and_into_the_sample_with_their_offsets(read, workers):
    corpus, rng = whole(read, workers), np.random.default_rng(0)
    labels, n_words = np.arange(len(corpus), dtype=np.int32) % 3, len(corpus.vocabulary)
    table = pa.concat_tables(workers.gather(read.tables)).append_column("community", [labels])
    own, sampled = np.arange(100, 400), np.arange(0, 800, 4)
    of = partitioned_chain.Dimensions(Settings(4, None), n_words, 3, len(sampled), 100)
    held, features, _ = partitioned_chain._loaded(table.take(own), 0, table.take(sampled), of)
    tau, terms = rng.normal(size=n_words), rng.normal(size=(3, 3))
    offsets = partitioned_chain._offsets(features, (tau, (terms := terms + terms.T).ravel()))

    ends, counts = held.shard.ends, corpus.counts.toarray()
    near, far = np.repeat(own, np.diff(ends.starts)), np.append(sampled, own)[ends.other]
    linked = (corpus.links + corpus.links.T).toarray() > 0
    assert np.array_equal(linked[near, far], ends.weight > 0) and (near != far).all()
    assert (ends.weight > 0).sum() == linked[np.ix_(own, np.union1d(own, sampled))].sum()
    assert (ends.weight < 0).mean() == pytest.approx(0.5, abs=0.02)
    assert np.allclose(abs(ends.weight), 1 / counts.sum(axis=1)[far])
    idf = 1 + np.log((1 + len(sampled)) / (1 + (counts[sampled] > 0).sum(axis=0)))
    words = (1 + np.log(counts.clip(1))) * (counts > 0) * idf
    words /= np.linalg.norm(words, axis=1, keepdims=True)
    wanted = words[near] * words[far] @ tau + terms[labels[near], labels[far]]
    assert np.allclose(offsets, wanted, atol=1e-5)
