"""One writer at a time, also where `flock` does not reach the other job, as on NFS."""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from noterep.core.errors import InputError
from noterep.warehouse import lock, writer
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.upkeep import sweep
from noterep.warehouse.writer import open_writer


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A warehouse's place on a file system whose locks do nothing."""
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    return tmp_path / "warehouse"


def let_lapse(folder):
    for lease in (folder / "_leases").iterdir():
        os.utime(lease, (time.time() - 300,) * 2)


def write(warehouse, patient):
    warehouse.write("notes", pa.table({"patient_id": [patient]}))


def job(folder, patient):
    with open_writer(str(folder)) as warehouse:
        sweep(warehouse)
        write(warehouse, patient)
        warehouse.publish(patient, {}, {})


def published(folder):
    return sorted(Warehouse(str(folder)).read("notes")["patient_id"].to_pylist())


def test_a_second_job_stops_with_a_message_while_readers_go_on(site, capsys):
    with open_writer(str(site.warehouse)):
        site.do("refresh", expect=2)
        site.do("status")
        assert len(site.glove().features()) == 26
    assert "Another job is writing" in capsys.readouterr().err


@pytest.mark.parametrize("machine", ["this", "another"])
def test_the_lease_excludes_a_job_that_flock_lets_in(folder, monkeypatch, machine):
    with open_writer(str(folder)) as first:
        if machine == "another":
            monkeypatch.setattr("noterep.core.processes._machine", lambda: machine)
        with pytest.raises(InputError, match="Another job is writing"):
            job(folder, "second")
        write(first, "first")
        first.publish("first", {}, {})
    job(folder, "third")
    assert published(folder) == ["first", "third"]
    assert list((folder / "_leases").iterdir()) == []


def test_a_job_killed_on_this_machine_holds_nobody_up_and_leaves_no_rows(folder):
    script = f"""
import os, pyarrow as pa
from noterep.warehouse.writer import open_writer
with open_writer({str(folder)!r}) as warehouse:
    warehouse.write("events", pa.table({{"patient_id": ["killed"]}}))
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    job(folder, "next")
    assert published(folder) == ["next"]
    assert Warehouse(str(folder)).runs()["command"].to_pylist() == ["next"]
    assert DeltaTable(folder / "events").file_uris() == []


def test_a_lease_that_was_copied_with_its_warehouse_holds_nobody_up(folder, tmp_path):
    with open_writer(str(folder)):
        job(shutil.copytree(folder, tmp_path / "copy"), "copy")
    assert published(tmp_path / "copy") == ["copy"]


def test_a_paused_job_goes_on_if_nobody_took_its_lease(folder, monkeypatch):
    with open_writer(str(folder)) as paused:
        let_lapse(folder)
        monkeypatch.setattr(lock.time, "time", lambda now=time.time: now() + 300)
        write(paused, "paused")
        paused.publish("paused", {}, {})
    assert published(folder) == ["paused"]


@pytest.mark.parametrize("earlier", [[], ["earlier"]])
@pytest.mark.parametrize("stalls_at", ["write", "publish"])
@pytest.mark.parametrize("wakes", ["before the next writes", "before the next publishes", "afterwards"])
def test_a_commit_that_outlives_its_lease_is_never_published(folder, monkeypatch, earlier, stalls_at, wakes):
    def overtake():
        let_lapse(folder)
        sweep(following := jobs.enter_context(open_writer(str(folder))))
        steps.extend([lambda: write(following, "next"), lambda: following.publish("next", {}, {})])
        for _ in range(["before the next writes", "before the next publishes", "afterwards"].index(wakes)):
            steps.pop(0)()

    for patient in earlier:
        job(folder, patient)
    steps = []
    with ExitStack() as jobs:
        stalled = jobs.enter_context(open_writer(str(folder)))
        if stalls_at == "publish":
            write(stalled, "stalled")
        stall_at_commit(monkeypatch, overtake)
        with pytest.raises(InputError, match="Another job"):
            write(stalled, "stalled") if stalls_at == "write" else None
            stalled.publish("stalled", {}, {})
        for step in steps:
            step()
    assert published(folder) == [*earlier, "next"]
    assert Warehouse(str(folder)).runs()["command"].to_pylist() == [*earlier, "next"]


def test_a_sweep_that_outlives_its_lease_leaves_the_next_job_s_rows(folder, monkeypatch):
    job(folder, "earlier")
    with open_writer(str(folder)) as failed:
        write(failed, "failed")
    with open_writer(str(folder)) as stalled:
        stall_at_commit(monkeypatch, lambda: (let_lapse(folder), job(folder, "next")))
        with pytest.raises(InputError, match="Another job"):
            sweep(stalled)
    assert published(folder) == ["earlier", "next"]


def test_a_job_that_fails_while_it_takes_over_leaves_that_to_the_next(folder):
    def fail(_):
        raise InputError("Failed.")

    taken = []
    with lock.lease(str(folder)) as is_held:
        let_lapse(folder)
        with pytest.raises(InputError, match="Failed"), lock.lease(str(folder), take_over=fail):
            pass
        with lock.lease(str(folder), take_over=taken.append):
            assert (len(taken), is_held()) == (1, False)


def stall_at_commit(monkeypatch, meanwhile):
    """Lets something happen in the next commit, after the job has last asked whether it holds the lock."""
    pending = [meanwhile]

    def stalling(commit):
        def stall_and_commit(*arguments, **options):
            if pending:
                pending.pop()()
            return commit(*arguments, **options)

        return stall_and_commit

    for owner, name in [
        (DeltaTable, "create_write_transaction"),
        (DeltaTable, "delete"),
        (writer, "create_table_with_add_actions"),
    ]:
        monkeypatch.setattr(owner, name, stalling(getattr(owner, name)))
