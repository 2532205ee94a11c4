from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from linktopics import BlockModel
from tests.planted_links import plant


def test_a_block_models_file_is_the_same_on_any_threads(tmp_path):
    for n_jobs in (1, 3):
        model = BlockModel(4, random_state=0, n_jobs=n_jobs).fit(plant().corpus.links)
        model.save(tmp_path / f"{n_jobs}.ltm")
    assert (tmp_path / "1.ltm").read_bytes() == (tmp_path / "3.ltm").read_bytes()


def test_fits_from_several_threads_give_blas_its_threads_back():
    links = plant().corpus.links
    with threadpool_limits(3), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        list(pool.map(lambda n: BlockModel(4, n_sweeps=n).fit(links), (5, 20, 40)))
        assert threadpool_info() == before
