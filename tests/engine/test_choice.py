"""Which engine a job gets."""

import os
import subprocess
import sys
from contextlib import ExitStack, nullcontext
from unittest.mock import MagicMock

import pytest

from noterep.core import threads
from noterep.core.errors import InputError
from noterep.core.progress import Reporter
from noterep.core.settings import JobSettings
from noterep.engine import choice
from noterep.engine.local import LocalEngine
from tests.hospital import Site
from tests.naive import Row, day

GIGABYTE = 1 << 30


@pytest.fixture
def started(monkeypatch):
    """A machine with 8 GB and no session, on which a stand-in takes Spark's place. Gives the list of its starts."""
    starts = []
    monkeypatch.setattr(choice, "available_memory", lambda: 8 * GIGABYTE)
    monkeypatch.setattr(choice, "running_session", lambda: None)
    monkeypatch.setattr("noterep.engine.session.spark_session", starts.append)
    monkeypatch.setattr(choice, "engine_on", lambda _: nullcontext(MagicMock()))
    return starts


def choosing(**settings):
    return choice.EngineChoice(JobSettings(**settings), Reporter(), ExitStack())


@pytest.mark.parametrize(
    ("settings", "environment", "gigabytes", "on_spark"),
    [
        ({}, {}, 3, False),
        ({}, {}, 5, True),
        ({"spark": {"spark.driver.memory": "8g"}}, {}, 0, False),
        ({"spark": {"spark.master": "yarn"}}, {}, 0, True),
        ({"spark": {"spark.remote": "sc://127.0.0.1"}}, {}, 0, True),
        ({}, {"SPARK_REMOTE": "sc://127.0.0.1"}, 0, True),
        ({}, {"PYSPARK_GATEWAY_PORT": "1"}, 0, True),
        ({"engine": "spark"}, {}, 0, True),
        ({"engine": "local"}, {"PYSPARK_GATEWAY_PORT": "1"}, 50, False),
    ],
)
def test_it_goes_by_what_it_was_given_and_then_by_size(
    started, monkeypatch, settings, environment, gigabytes, on_spark
):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    engines = choosing(**settings)
    engines.expect(gigabytes * GIGABYTE)
    first = engines.engine()
    engines.expect(100 * GIGABYTE)
    assert (engines.engine() is first, isinstance(first, LocalEngine), len(started)) == (
        True,
        not on_spark,
        on_spark,
    )


def test_a_notebook_s_session_is_used(spark):
    with ExitStack() as cleanup:
        assert choice.EngineChoice(JobSettings(), Reporter(), cleanup).engine().session is spark


def test_a_container_s_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text("1000\n")
    monkeypatch.setattr(
        threads, "_CONTAINER_LIMITS", [tmp_path / name for name in ("absent", "unlimited", "limited")]
    )
    assert threads.available_memory() == 1000


@pytest.mark.parametrize(
    ("command", "arguments"),
    [("run", []), ("fit", []), ("featurize", []), ("refresh", []), ("promote", ["glove", 1])],
)
def test_stored_tokens_that_would_not_fit_make_a_job_large(site, started, monkeypatch, command, arguments):
    site.write("notes/more.csv", [Row("new", "patient0", day(29), "fever")])
    site.do("ingest")
    monkeypatch.setattr(choice, "available_memory", lambda: 1000)
    monkeypatch.setattr("noterep.engine.session.spark_session", lambda _: sys.exit("Spark was started"))
    with pytest.raises(SystemExit, match="Spark was started"):
        site.do(command, *arguments, engine="auto")


def test_a_delivery_that_would_not_fit_makes_a_job_large(tmp_path, started, monkeypatch):
    monkeypatch.setattr(choice, "available_memory", lambda: 1000)
    monkeypatch.setattr("noterep.engine.session.spark_session", lambda _: sys.exit("Spark was started"))
    with pytest.raises(SystemExit, match="Spark was started"):
        Site(tmp_path).create().do("ingest", engine="auto")


def test_under_spark_submit_even_a_command_without_an_engine_starts_spark_at_once(
    fitted, started, monkeypatch
):
    fitted.do("status", engine="auto", spark="{spark.master: yarn}")
    assert not started
    monkeypatch.setenv("PYSPARK_GATEWAY_PORT", "1")
    fitted.do("status", engine="auto")
    assert started


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "local"}, "Horovod needs Spark. Remove `engine: local`"),
        ({"spark": {"spark.remote": "sc://127.0.0.1"}}, "Horovod cannot run through Spark Connect"),
    ],
)
def test_a_step_that_cannot_run_says_so_before_anything_starts(started, settings, message):
    with pytest.raises(InputError, match=message):
        choosing(**settings).spark("Horovod", classic=True)
    assert not started


def test_a_small_site_needs_neither_java_nor_spark(tmp_path):
    site = Site(tmp_path).create()
    commands = [site.arguments(name, engine="auto") for name in ("check", "run", "refresh")]
    small = "{sizes: [6], folds: 2, repeats: 1, prevalence: 0.5}"
    commands.append(site.arguments("evaluate", "--out", tmp_path / "out", engine="auto", evaluation=small))
    script = f"import sys, noterep.cli; sys.exit(any(map(noterep.cli.main, {commands})) or 'pyspark' in sys.modules)"
    environment = {name: value for name, value in os.environ.items() if "SPARK" not in name}
    subprocess.run(
        [sys.executable, "-c", script], env=environment | {"PATH": "", "JAVA_HOME": "none"}, check=True
    )
    assert len(site.glove().latest()) == 12
