"""Patient data in Spark's scratch files and errors, and our tables under a platform's Delta defaults."""

import os
import signal
import stat
import subprocess
import sys
import tempfile
import traceback
from functools import partial
from pathlib import Path

import psutil
import pytest
from deltalake import DeltaTable

from noterep.core.errors import InputError, InternalError, without_data
from noterep.engine.choice import engine_on
from tests.hospital import PATIENTS, Site

pytestmark = [pytest.mark.slow, pytest.mark.spark35]

NAME = "Zebulon"
BIN = Path(sys.executable).parent
STALLING_JOB = """
import sys, time
from noterep.cli import main
from noterep.warehouse.writer import Writer
Writer.publish = lambda *_: print("stalled", flush=True) or time.sleep(600)
sys.exit(main(sys.argv[1:]))
"""
FAILING_QUERY = f"""
from noterep.core.errors import without_data
from noterep.engine.choice import engine_on
from noterep.engine.session import spark_session
with without_data(), engine_on(spark_session({{"spark.sql.ansi.enabled": True}})) as engine:
    query = "cast(concat('{NAME}', id) AS int) AS number"
    engine.from_frame(engine.session.range(1).selectExpr(query)).collect()
"""


@pytest.mark.parametrize(
    "started_by", ["the command", pytest.param("spark-submit", marks=pytest.mark.exhaustive)]
)
def test_spark_s_scratch_is_private_and_the_next_job_sweeps_what_a_kill_leaves(
    site, tmp_path, monkeypatch, started_by
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    (script := tmp_path / "job.py").write_text(STALLING_JOB)
    disks = [tmp_path / "disks/one", tmp_path / "disks/two"]
    fresh, both = Site(tmp_path / "fresh").create(), ",".join(map(str, disks))
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    environment |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    if started_by == "spark-submit":
        command = [BIN / "spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false", script]
        environment["SPARK_LOCAL_DIRS"], settings = both, {}
    else:
        command, settings = [sys.executable, script], {"spark__spark__local__dir": both}
    command += fresh.arguments("ingest", engine="spark", **settings)
    (ids := tmp_path / "ids.txt").write_text(PATIENTS[0])

    def files():
        return [path for path in (tmp_path / "disks").rglob("*") if path.is_file()]

    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, start_new_session=True, umask=0o022
    ) as job:
        try:
            assert b"stalled\n" in job.stdout
            site.do("status")
            assert any(path.name.startswith("shuffle") for path in files())
            assert {stat.S_IMODE(folder.stat().st_mode) for disk in disks for folder in disk.iterdir()} == {
                0o700
            }
            java = [each for each in psutil.Process(job.pid).children() if each.name() == "java"]
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    psutil.wait_procs(java, timeout=5)
    assert files()
    site.do("erase", "--patients", ids)
    assert files() == []


def test_a_task_s_error_keeps_its_traceback_and_spark_s_its_class(spark, capfd, request):
    def kernel_at_fault(name, _):
        raise RuntimeError(name)

    def refuse(*_):
        raise InputError("One message.")

    with engine_on(spark) as engine:
        with (
            pytest.raises(InternalError, match=r"(?s)kernel_at_fault.*RuntimeError") as of_task,
            without_data(),
        ):
            engine.run_each(kernel_at_fault, NAME, [0], 1)
        with pytest.raises(InputError, match=r"^One message\.$"), without_data():
            engine.run_each(refuse, NAME, [0], 1)
        request.addfinalizer(partial(spark.conf.unset, "spark.sql.ansi.enabled"))
        spark.conf.set("spark.sql.ansi.enabled", "true")
        view = spark.range(1).selectExpr(f"cast(concat('{NAME}', id) AS int) AS number")
        with pytest.raises(InternalError, match="CAST_INVALID_INPUT") as of_java, without_data():
            engine.from_frame(view).collect()
    errors = [line for error in (of_task, of_java) for line in traceback.format_exception(error.value)]
    assert NAME not in "".join([*errors, *capfd.readouterr()])


def test_under_spark_submit_java_logs_no_value(tmp_path):
    (script := tmp_path / "job.py").write_text(FAILING_QUERY)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    environment |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [BIN / "spark-submit", "--master", "local[1]", "--conf", "spark.ui.enabled=false", script]
    job = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, check=False)
    logged = job.stdout + job.stderr
    assert ("CAST_INVALID_INPUT" in logged, NAME in logged) == (True, False)


def test_a_session_s_delta_defaults_never_reach_our_tables(spark, fitted, tmp_path):
    defaults = {
        "spark.databricks.delta.properties.defaults.enableDeletionVectors": "true",
        "spark.databricks.delta.properties.defaults.columnMapping.mode": "name",
        "spark.databricks.delta.properties.defaults.dataSkippingNumIndexedCols": "0",
        "spark.databricks.delta.stats.collect": "false",
    }
    site = Site(tmp_path / "site").create()
    (ids := tmp_path / "ids.txt").write_text(PATIENTS[5])
    for key, value in defaults.items():
        spark.conf.set(key, value)
    try:
        site.do("run", engine="spark")
        assert site.delta_tables() == fitted.delta_tables()
        site.do("erase", "--patients", ids, engine="spark")
        site.store.register_views(spark, prefix="defaults_")
        assert spark.table("defaults_notes").count() == len(site.store.table("notes")) == 110
    finally:
        for key in defaults:
            spark.conf.unset(key)
    assert site.files_with(PATIENTS[5]) == []
    versions = {
        DeltaTable(log.parent).protocol().min_reader_version for log in site.warehouse.rglob("_delta_log")
    }
    assert versions == {1}
