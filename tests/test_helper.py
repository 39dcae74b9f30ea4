"""The second process, in which the command line imports and calls MLflow."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from noterep.core import helper
from noterep.core.errors import InputError
from noterep.core.locations import make_writable


def test_a_call_runs_in_the_helper_whatever_it_prints_and_raises_here(tmp_path, capfd):
    before = set(psutil.Process().children())
    with helper.helper_importing("absent_module"):
        helper.call(os.chdir, tmp_path)
        helper.call(print, "stray output", flush=True)
        helper.call(os.mkdir, "made")
        with pytest.raises(InputError, match="Cannot write"):
            helper.call(make_writable, tmp_path / os.devnull / "out")
    assert (tmp_path / "made").is_dir()
    assert capfd.readouterr().err == "stray output\n"
    assert set(psutil.Process().children()) == before


def test_a_command_has_recorded_its_run_when_it_exits(site):
    command = [sys.executable, "-m", "noterep", *site.arguments("refresh", tracking__enabled=True)]
    subprocess.run(command, env=os.environ | {"MLFLOW_TRACKING_URI": ""}, check=True)
    with closing(sqlite3.connect(site.warehouse / "mlflow/mlflow.db")) as database:
        assert database.execute("SELECT name, status FROM runs").fetchall() == [("refresh", "FINISHED")]
