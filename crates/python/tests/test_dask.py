"""The Dask example, on clusters that only this machine can reach."""

import os
import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import Client
from support import HERE, run

EXAMPLE = HERE.parent / "examples/dask_zarr.py"


@pytest.fixture(scope="module")
def example():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLE.parent)
        yield __import__(EXAMPLE.stem)


@pytest.fixture(scope="module")
def client(example):
    with example.local_cluster() as cluster, Client(cluster) as client:
        yield client


def test_the_cluster_is_separate_processes_that_listen_only_on_loopback(client):
    pids = {os.getpid(), *client.run(os.getpid).values()}
    assert len(pids) == 3
    sockets = [socket for pid in pids for socket in psutil.Process(pid).net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}


def test_a_store_larger_than_a_worker_survives_the_death_of_one(example, client, tmp_path):
    store, field = tmp_path / "field.zarr", example.make_field(example.N_CHUNKS)
    victim, *_ = client.run(os.getpid).values()

    def n_written():
        return len(list(store.glob("c/*/0/0")))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(example.write, field, str(store))
        while n_written() < 8 and not writing.done():
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        assert n_written() < example.N_CHUNKS
        writing.result(timeout=300)

    assert 0 < example.max_error(field, str(store)) <= example.BOUND
    assert victim not in client.run(os.getpid).values()
    limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit)
    assert sum(chunk.stat().st_size for chunk in store.glob("c/*/0/0")) > max(limits.values()) > 0


def test_the_example_joins_a_running_cluster(client, tmp_path):
    options = ("--scheduler", client.scheduler.address, "--chunks", 3)
    printed = run(sys.executable, EXAMPLE, tmp_path / "field.zarr", *options)
    assert re.match(r"25,165,824 bytes stored in [\d,]+; the greatest error is", printed)
