"""A warehouse that release 0.1.0 wrote must open, whole, and go on taking nights.

`format1.tar.xz` is a synthetic site. Its warehouse has every table and every kind of feature set, files from both of
that release's writers, amendments, answers, a version that waits, three refreshes and an erasure. `before.json` is
what that release read from it, and `after.json` what it read after refreshing with the files of `night/`.
Never write it again.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.hospital import Site
from tests.naive import WORDS
from tests.released.contents import contents


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Site(tmp_path)


def assert_reads_as_it_did(site, name):
    found, expected = contents(site.store), json.loads((site.folder / name).read_text())
    assert found.keys() == expected.keys()
    for table, rows in expected.items():
        assert len(found[table]) == len(rows) > 0, table
        for ours, theirs in zip(found[table], rows, strict=True):
            assert ours == {column: pytest.approx(cell, abs=1e-4) for column, cell in theirs.items()}, table


def test_it_opens_whole_and_takes_a_night(engine, released):
    assert_reads_as_it_did(released, "before.json")
    for file in (released.folder / "night").iterdir():
        shutil.copy(file, released.folder / file.stem / "night.csv")
    released.do("refresh", "--as-of", "2024-02-11")
    assert_reads_as_it_did(released, "after.json")


def test_what_it_built_is_not_built_again_and_a_job_that_writes_migrates_it(released, capsys):
    released.write(
        "lexicon.csv", [{"concept_id": word, "term": word} for word in WORDS[:8]]
    )  # the first versions' own
    released.do("status")
    assert "format 1," in capsys.readouterr().out
    released.do("run")
    assert capsys.readouterr().err.startswith("Published run")  # with no step before it
    released.do("status")
    assert "format 2," in capsys.readouterr().out
