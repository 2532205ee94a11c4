import os
import shutil
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.metrics import normalized_mutual_info_score

from linktopics import LinkTopicModel, LinkTopicsError, load
from linktopics.cli.app import main
from linktopics.partitioned import neighbourhoods, partitioned_fit
from linktopics.partitioned.result_tables import ResultTables
from linktopics.topics.sampler import Sampler
from tests.linked_texts import GROUPS, linked_texts

CORPUS = linked_texts(800)
GROUP = np.arange(len(CORPUS)) % GROUPS


@pytest.fixture(scope="module")
def command(collection, dask_client, as_if_large):
    files = [collection / "docs", "--links", collection / "links.parquet"]
    options = ["--topics", GROUPS, "--sweeps", 25, "--threads", 1]
    return ["fit", *files, *options, "--scheduler", dask_client.scheduler.address, "-o"]


@pytest.fixture(scope="module")
def path(command, collection):
    with pytest.raises(SystemExit) as stop:
        main([*map(str, command), str(collection / "model.ltm")])
    assert not stop.value.code
    return collection / "model.ltm"


def table(path, name):
    return pd.read_parquet(f"{path}.tables/{name}")


def assert_same_fit(path, other):
    assert path.read_bytes() == other.read_bytes()
    assert all(
        table(path, name).equals(table(other, name)) for name in ("documents", "suggestions")
    )
    assert sorted(file.name for file in other.parent.iterdir()) == ["m.ltm", "m.ltm.tables"]


def before_sweep(monkeypatch, number, action):
    step, actions = Sampler.step, {number: action}
    monkeypatch.setattr(
        Sampler, "step", lambda own: (actions.pop(own.state.sweeps, int)(), step(own))
    )


def test_every_document_gets_its_community_and_topics(path):
    documents, model = table(path, "documents").set_index("id").loc[CORPUS.ids], load(path)
    assert len(list(path.parent.glob("model.ltm.tables/documents/*"))) == 3
    assert normalized_mutual_info_score(GROUP, documents.community) > 0.98
    assert normalized_mutual_info_score(GROUP, documents.main_topic) > 0.9
    shares = documents.filter(regex=r"^topic_\d")
    assert np.allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert np.allclose(shares.loc[model.ids_], model.doc_topics_, atol=0.02)
    assert (model.transform(CORPUS.texts).argmax(axis=1) == documents.main_topic).mean() > 0.95


def test_the_model_holds_a_sample_but_counts_the_whole(path, cli):
    model, labels = load(path), table(path, "documents").set_index("id").community[CORPUS.ids]
    assert len(model.ids_) <= 200 + GROUPS
    tokens = dict(zip(CORPUS.vocabulary, CORPUS.counts.sum(axis=0), strict=True))
    counted = model._fitted.fit.topic_word.sum(axis=0)
    assert np.allclose(counted, [tokens[word] for word in model.vocabulary_], rtol=1e-4)
    linked = np.triu((CORPUS.links + CORPUS.links.T).toarray()) > 0
    for one in cli("communities", path, "--json").json["communities"]:
        members = (labels == one["community"]).to_numpy()
        assert (one["size"], one["links_inside"]) == (
            members.sum(),
            linked[members][:, members].sum(),
        )
    assert (
        cli("topics", path).code == cli("report", path, "-o", path.with_suffix(".html")).code == 0
    )


@pytest.mark.parametrize("job", [["suggest"], ["search", "aaword"], ["update", "--sync"]])
def test_a_command_that_needs_every_document_says_so(path, cli, job):
    refused = cli(job[0], path, *job[1:])
    assert refused.code == 1 and "needs every document" in refused.err


def test_missing_links_are_new_and_lead_to_the_hubs_that_the_text_cannot_find(path):
    found = table(path, "suggestions")
    sources, targets = (found[end].str[3:].astype(int).to_numpy() for end in ("source", "target"))
    linked = (CORPUS.links + CORPUS.links.T).toarray() > 0
    assert len(found) == 10 * len(CORPUS) and not linked[sources, targets].any()
    lacking = [row for row in range(GROUPS, len(CORPUS)) if not linked[row, GROUP[row]]]
    assert np.isin(lacking, sources[targets == GROUP[sources]]).mean() > 0.8


def test_a_lost_client_resumes_to_the_same_files(path, command, cli, tmp_path, monkeypatch):
    def die():
        raise KeyboardInterrupt

    output = tmp_path / "m.ltm"
    before_sweep(monkeypatch, 23, die)
    assert cli(*command, output, "--checkpoint-every", 0).code == 130
    assert "began with n_sweeps" in cli(*command, output, "--resume", "--sweeps", 9).err
    assert "began with --scheduler" in cli(*command[:-3], "-o", output, "--resume").err
    monkeypatch.setattr(partitioned_fit, "read_partitions", None)
    before_sweep(monkeypatch, 22, pytest.fail)
    assert cli(*command, output, "--resume").code == 0
    assert_same_fit(path, output)


@pytest.mark.slow
def test_a_killed_worker_changes_nothing(path, command, cli, dask_client, tmp_path, monkeypatch):
    victim = psutil.Process(max(dask_client.run(os.getpid).values()))
    before_sweep(monkeypatch, 13, victim.kill)
    outcome = cli(*command, tmp_path / "m.ltm", "--checkpoint-every", 0)
    assert outcome.code == 0 and "goes back to its checkpoint" in outcome.err
    assert_same_fit(path, tmp_path / "m.ltm")


def test_a_dask_frame_fits_a_model_without_blocks(
    collection, dask_client, as_if_large, tmp_path, cli
):
    docs, links = (dd.read_parquet(collection / name) for name in ("docs", "links.parquet"))
    seeds = [["caword", "cbword"]]
    model = LinkTopicModel(GROUPS, model="rtm", n_sweeps=25, seed_words=seeds, ranker=False)
    model.set_params(random_state=0).fit(
        docs, links=links, client=dask_client, tables=tmp_path / "t"
    )
    model.save(tmp_path / "m.ltm")
    assert load(tmp_path / "m.ltm").predict("ccword cdword ceword").tolist() == [0]
    assert "has no communities" in cli("communities", tmp_path / "m.ltm").err
    assert cli("report", tmp_path / "m.ltm", "-o", tmp_path / "m.html").code == 0
    with pytest.raises(LinkTopicsError, match="Compute it first"):
        model.transform(docs)
    documents = pd.read_parquet(tmp_path / "t/documents").set_index("id").loc[CORPUS.ids]
    assert documents.community.isna().all()
    assert normalized_mutual_info_score(GROUP, documents.main_topic) > 0.9
    with pytest.raises(LinkTopicsError, match="one machine must hold every document"):
        model.set_params(form="published").fit(docs, client=dask_client)


def test_a_small_collection_gives_the_whole_model_of_threads(command, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(neighbourhoods, "SAMPLE_DOCUMENTS", len(CORPUS))
    with_cluster, local = tmp_path / "cluster.ltm", tmp_path / "local.ltm"
    assert cli(*command, with_cluster, "--json").json["tables"] == f"{with_cluster}.tables"
    assert cli(*command[:-3], "-o", local).code == 0
    assert np.array_equal(load(with_cluster).doc_topics_, load(local).doc_topics_)
    offered = table(with_cluster, "suggestions").query("source == 'doc9'").target
    assert list(offered) == [one.target for one in load(local).suggest("doc9")]
    # It remembers the folder, so that a sync finds new partitions.
    assert with_cluster.read_bytes() == local.read_bytes()


def test_a_refused_collection_leaves_nothing_behind(command, cli, tmp_path):
    assert "meets --where" in cli(*command, tmp_path / "m.ltm", "--where", "id=none").err
    assert not list(tmp_path.iterdir())


def test_a_collection_that_the_workers_cannot_read_says_so(command, cli, tmp_path):
    pd.DataFrame({"text": CORPUS.texts[:20]}).to_csv(docs := tmp_path / "docs.csv")
    outcome = cli("fit", docs, "--sweeps", 1, *command[-3:], tmp_path / "m.ltm")
    assert outcome.code == 0 and "this machine reads every document" in outcome.err


@pytest.mark.parametrize("name", ["notes.txt", ".env", "documents/part-00000.parquet"])
def test_a_folder_of_someone_else_is_not_replaced(command, cli, tmp_path, name):
    tables = ResultTables(tmp_path / "m.ltm.tables")
    tables.begin()
    (kept := tables.path / name).parent.mkdir(parents=True)
    kept.write_bytes(mine := pd.DataFrame({"id": ["mine"]}).to_parquet())
    assert "did not write" in cli(*command, tmp_path / "m.ltm").err
    with pytest.raises(LinkTopicsError, match="did not write"):
        tables.finish()
    assert kept.read_bytes() == mine


def test_earlier_tables_are_replaced_through_a_symbolic_link(path, tmp_path):
    shutil.copytree(f"{path}.tables", real := tmp_path / "real")
    (link := tmp_path / "link").symlink_to(real)
    tables = ResultTables(link)
    tables.begin()
    tables.finish()
    assert link.is_symlink() and sorted(real.rglob("*")) == [
        real / "documents",
        real / "suggestions",
    ]


@pytest.mark.parametrize("led", [False, True])
def test_the_texts_weight_in_the_sample_is_carried_to_all_the_links(
    command, cli, monkeypatch, tmp_path, led
):
    def search(*arguments, real=partitioned_fit.fit_communities):
        return replace(real(*arguments), text_weight=16.0 if led else 2.0)

    def refine(read, sample, numbers, found, *rest):
        raise LinkTopicsError(f"weight {found.text_weight:.2f}")

    monkeypatch.setattr(partitioned_fit, "fit_communities", search)
    monkeypatch.setattr(partitioned_fit, "refine", refine)
    # Where the text leads, all of a typical document's links weigh as a quarter of one.
    wanted = 4 * (2 * CORPUS.links.nnz / len(CORPUS)) if led else 1
    assert f"weight {wanted:.2f}" in cli(*command, tmp_path / "m.ltm").err
