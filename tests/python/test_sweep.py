import csv
import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client
from support import COMMAND, DIGITS

import tenon

VARY = {"cores": [0, 1, 4], "dram.bytes_per_cycle": [16, 512]}


def sweep(executor=None):
    rows = tenon.sweep(DIGITS, "npu", VARY, executor=executor, shapes={"image": "16x1x8x8"})
    return [
        (*map(str, row.point.values()), row.status, str(row.stats.get("cycles", "")))
        for row in rows
    ]


@pytest.fixture(scope="module")
def expected():
    varied = [f"--vary={key}={','.join(map(str, values))}" for key, values in VARY.items()]
    command = [COMMAND, "sweep", DIGITS, "--target=npu", "--shape=image=16x1x8x8", *varied]
    rows = csv.DictReader(subprocess.check_output(command, text=True).splitlines())
    found = [tuple(row[key] for key in (*VARY, "status", "cycles")) for row in rows]
    assert {"failed", "pareto"} <= {row[2] for row in found}
    return found


def test_threads_give_the_rows_of_the_command(expected):
    assert sweep() == expected


def test_forked_processes_do(expected):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        assert sweep(pool) == expected


def test_a_dask_cluster_does(expected):
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        assert sweep(client.get_executor()) == expected


def test_an_unknown_key_is_an_error():
    with pytest.raises(tenon.Error, match=r"every row failed.*corse"):
        tenon.sweep(DIGITS, "npu", {"corse": [1, 2]})
