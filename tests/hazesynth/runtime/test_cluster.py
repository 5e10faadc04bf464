import pytest

from hazesynth._runtime.parallel import map_in_order


def test_dask_sends_the_function_once_to_each_worker(tmp_path):
    distributed = pytest.importorskip("distributed")
    arrivals = tmp_path / "arrivals"

    class Doubler:
        def __init__(self):
            self.factor = 2

        def __setstate__(self, state):
            vars(self).update(state)
            with arrivals.open("a") as file:
                file.write("x")

        def __call__(self, number):
            return self.factor * number

    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        doubled = list(map_in_order(Doubler(), range(60), workers=client.get_executor(), batch=2))
    assert doubled == list(range(0, 120, 2))
    assert len(arrivals.read_text()) in (1, 2)
