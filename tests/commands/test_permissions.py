"""Who can read what the commands write."""

import os
import stat
import subprocess
import sys

import pytest

from noterep.core.permissions import current_umask, using_umask
from tests.hospital import PATIENTS, Site
from tests.naive import Row, day

PRIVATE = {0o700, 0o600}


@pytest.fixture(autouse=True)
def usual_umask():
    with using_umask(0o022):
        yield
        assert current_umask() == 0o022


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes_in(folder):
    return {mode(path) & 0o777 for path in folder.rglob("*")}


def make(folder, given):
    if given:
        folder.mkdir()
        folder.chmod(given)


@pytest.mark.parametrize(
    ("given", "left", "inside"),
    [
        (None, 0o700, PRIVATE),
        (0o755, 0o700, PRIVATE),
        (0o2770, 0o2770, {0o770, 0o660}),
        (0o2750, 0o2750, {0o750, 0o640}),
    ],
)
def test_a_new_warehouse_and_an_export_are_private_unless_their_folder_is_a_group_s(
    engine, tmp_path, given, left, inside
):
    site, out = Site(tmp_path / "site").create(), tmp_path / "out"
    make(site.warehouse, given)
    make(out, given)
    site.do("run")
    site.do("export", "--out", out)
    for folder in (site.warehouse, out):
        assert (mode(folder), modes_in(folder)) == (left, inside)


def test_a_folder_with_the_user_s_own_files_keeps_its_mode_and_gets_private_ones(tmp_path):
    site, out = Site(tmp_path / "site").create(), tmp_path / "out"
    for folder in (site.warehouse, out):
        make(folder, 0o755)
        (folder / "own").touch(0o600)
    site.do("ingest")
    site.do("run")
    site.do("export", "--out", out)
    for folder in (site.warehouse, out):
        assert (mode(folder), modes_in(folder)) == (0o755, PRIVATE)


def test_a_warehouse_that_all_can_read_stays_so_and_its_exports_are_private(site, tmp_path):
    for path in (site.warehouse, *site.warehouse.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout")])
    site.do("refresh")
    site.do("export", "--out", tmp_path / "out")
    assert (modes_in(site.warehouse), modes_in(tmp_path / "out")) == ({0o755, 0o644}, PRIVATE)


@pytest.mark.slow
def test_what_the_helper_records_is_as_private_as_the_warehouse(site):
    command = [sys.executable, "-m", "noterep", *site.arguments("refresh", tracking__enabled=True)]
    subprocess.run(command, env=os.environ | {"MLFLOW_TRACKING_URI": ""}, check=True)
    assert modes_in(site.warehouse / "mlflow") == PRIVATE
