"""Scratch folders are private, and outlive their process only until the next job."""

import os
import stat
import subprocess
import sys
import tempfile

import pytest

from noterep.core.errors import InputError
from noterep.core.scratch import adopt_folders, scratch_folder, sweep_scratch

HOLDER = """
from noterep.core.scratch import scratch_folder
with scratch_folder() as folder:
    (folder / "note").write_text("text")
    print(flush=True)
    input()
"""


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    return tmp_path / f"noterep-{os.getuid()}"


@pytest.fixture
def holder(root):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        yield process
        process.kill()


def test_a_scratch_folder_is_private_and_goes_with_its_block(root):
    with scratch_folder() as folder:
        assert [stat.S_IMODE(each.stat().st_mode) for each in (root, folder)] == [0o700, 0o700]
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("seen_from", ["this machine", "another container"])
def test_a_job_sweeps_a_killed_job_s_files_and_not_a_live_one_s(site, root, holder, monkeypatch, seen_from):
    if seen_from == "another container":
        monkeypatch.setattr("noterep.core.processes._machine", lambda: "other")
    (ids := site.folder / "ids.txt").write_text("patient0")
    site.do("erase", "--patients", ids)
    assert len(list(root.rglob("note"))) == 1
    holder.kill()
    holder.wait()
    site.do("erase", "--patients", ids)
    assert list(root.iterdir()) == []


def test_another_process_s_folders_are_closed_and_go_once_it_has_ended(holder, tmp_path):
    (blocks := tmp_path / "blocks").mkdir(0o755)
    adopt_folders([blocks], holder.pid)
    sweep_scratch()
    assert stat.S_IMODE(blocks.stat().st_mode) == 0o700
    holder.kill()
    holder.wait()
    sweep_scratch()
    assert not blocks.exists()


def test_what_a_killed_export_had_written_is_swept_and_an_earlier_export_stays(root, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "earlier.csv").touch()
    export = f"""
import os, pathlib
from noterep.core.staging import staged
with staged(pathlib.Path({str(out)!r})) as folder:
    (folder / "notes.csv").write_text("text")
    os._exit(0)
"""
    subprocess.run([sys.executable, "-c", export], check=True)
    assert len(list(out.rglob("notes.csv"))) == 1
    sweep_scratch()
    assert list(out.iterdir()) == [out / "earlier.csv"]


@pytest.mark.parametrize("fault", ["link", "owner"])
def test_a_root_that_is_not_the_user_s_own_is_neither_used_nor_swept(root, tmp_path, monkeypatch, fault):
    (theirs := tmp_path / "noterep-54321/ended").mkdir(parents=True)
    (theirs / "in-use").touch()
    if fault == "link":
        root.symlink_to(theirs.parent)
    else:
        monkeypatch.setattr(os, "getuid", lambda: 54321)
    sweep_scratch()
    with pytest.raises(InputError, match="set TMPDIR"), scratch_folder():
        pass
    assert list(theirs.parent.iterdir()) == [theirs]
