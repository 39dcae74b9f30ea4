"""The ways in that start a Spark of their own."""

import os
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import psutil
import pytest

from tests.hospital import Site, assert_naive_features, assert_same_frames

BIN = Path(sys.executable).parent


@pytest.mark.slow
@pytest.mark.spark35
def test_spark_submit_on_one_core_in_another_zone_gives_the_same_vectors(fitted, tmp_path):
    site = Site(tmp_path / "site").create()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    environment |= {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "TZ": "Pacific/Auckland",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }
    job = Path(__file__).parents[2] / "jobs/run.py"
    command = [
        BIN / "spark-submit",
        "--master",
        "local[1]",
        "--conf",
        "spark.ui.enabled=false",
        job,
        site.folder / "config.yaml",
    ]
    subprocess.run(command, env=environment, cwd=tmp_path, check=True)
    assert_naive_features(site.store, site.glove(), timedelta(days=20))
    assert_same_frames(site.glove().features(), fitted.glove().features())


@pytest.mark.slow
def test_the_local_session_listens_on_loopback_only(fitted_by):
    fitted_by("spark")
    connections = [
        connection
        for process in psutil.Process().children(recursive=True)
        for connection in process.net_connections()
    ]
    addresses = {
        connection.laddr.ip.removeprefix("::ffff:")
        for connection in connections
        if connection.status == "LISTEN"
    }
    assert addresses
    assert addresses <= {"127.0.0.1", "::1"}


@pytest.mark.slow
def test_a_job_leaves_the_session_as_it_found_it(fitted_by, spark):
    fitted_by("spark")
    assert spark.conf.get("spark.sql.inMemoryColumnarStorage.batchSize") == "10000"
    assert spark._jsparkSession.sharedState().cacheManager().isEmpty()


def test_both_engines_write_the_same_tables(fitted_by):
    assert fitted_by("local").delta_tables() == fitted_by("spark").delta_tables()
