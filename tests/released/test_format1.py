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

import pandas as pd
import pytest

from noterep.warehouse.reader import Warehouse
from tests.commands.test_failures import Commits
from tests.hospital import Site
from tests.ingest.exports import write, write_hospital
from tests.released.contents import contents


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("format1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    site = Site(tmp_path)
    site.cohort = None
    return site


def without_gaps(pair):
    """Leaves out the questions that nobody answered, which the first stage now may, and so the sums too."""
    gaps = [f"q{number}" for number in range(1, 11) if pair[f"q{number}_source"] is None]
    left_out = (*gaps, "total", "category", "lowest", "highest")
    return {column: cell for column, cell in pair.items() if column.split("_")[0] not in left_out}


def assert_reads_as_it_did(site, name):
    found, expected = contents(site.store), json.loads((site.folder / name).read_text())
    assert found.keys() == expected.keys()
    for table, rows in expected.items():
        assert len(found[table]) == len(rows) > 0, table
        for ours, theirs in zip(found[table], rows, strict=True):
            if table.startswith("adr_worklist") and name == "after.json":
                theirs = without_gaps(theirs)
            ours = {column: ours[column] for column in theirs}  # today there are more
            if (
                "version" in theirs and name == "after.json"
            ):  # a hash of the run, and the migration is a run too
                ours["version"] = theirs["version"]
            assert ours == {column: pytest.approx(cell, abs=1e-4) for column, cell in theirs.items()}, table


def test_it_opens_whole_and_takes_a_night(engine, released):
    assert_reads_as_it_did(released, "before.json")
    for file in (released.folder / "night").iterdir():
        shutil.copy(file, released.folder / file.stem / "night.csv")
    released.do("refresh", "--as-of", "2024-02-11")
    assert_reads_as_it_did(released, "after.json")


def test_status_says_that_a_newer_engine_reads_for_its_versions(released, capsys):
    released.do("status")
    assert "v1 was fitted under annotation engine 3. New notes are read by engine" in capsys.readouterr().out


def test_run_fits_anew_and_status_names_only_what_changed(released, capsys):
    released.do("run", feature_sets="{bow: {kind: bow}}")
    released.do("status")
    said = capsys.readouterr().out
    assert "as v1, but annotator: " in said and "tokens: none" not in said


def test_its_mentions_can_be_found(released):
    mentions = released.store.table("mentions")
    concept_id = mentions["concept_id"].mode()[0]
    found = released.store.find(concept_id, allergy=False)
    assert len(found) == (mentions["concept_id"] == concept_id).sum()
    assert found["snippet"].notna().equals(found["start"].notna())  # the others came annotated
    first = found.dropna(subset="start").iloc[0]
    text = released.store.table("notes").set_index("note_id")["text"][first["note_id"]]
    assert len(released.store.find(text[int(first["start"]) : int(first["end"])])) == len(found)
    assert released.store.concepts()["parents"].map(len).sum() == 0


@pytest.mark.slow
def test_it_reads_the_same_after_a_migration_that_is_killed_at_any_commit(
    released, tmp_path_factory, monkeypatch
):
    before = contents(released.store)
    with monkeypatch.context() as patches:
        commits = Commits(released, tmp_path_factory.mktemp("crashes"), patches)
        released.do("ingest")  # which has nothing new, and so only migrates
    assert len(commits.copies) >= 4
    assert contents(released.store) == before
    for crashed in commits.copies:
        assert contents(crashed.store) == before
        crashed.do("ingest")
        assert crashed.delta_tables() == released.delta_tables()


def test_its_events_are_known_when_they_come_again_and_can_be_retracted(released, capsys):
    (file,) = (released.folder / "events").iterdir()
    rows, before = pd.read_csv(file, dtype=str), released.store.table("events")
    rows.assign(event_id=rows.index, deleted=rows.index == len(rows) - 1).to_csv(file, index=False)
    released.do("ingest")
    assert "0 quarantined, 1 edits" in capsys.readouterr().err
    assert len(released.store.table("events")) == len(before) - 1


@pytest.mark.slow
def test_its_deliveries_can_be_undone_and_reloaded(released):
    def current():
        tables = [released.store.table(name) for name in ("notes", "events", "answers")]
        return [sorted(map(repr, table.values.tolist())) for table in tables]

    before = current()
    released.do("reload")  # four of its notes came from a source that the config no longer has
    assert current() == before
    runs = Warehouse(str(released.warehouse)).runs().to_pylist()
    released.do("undo", min(run["run"] for run in runs if run["command"] == "refresh"))
    notes, *others = current()
    assert (notes != before[0], others) == (True, before[1:])


def test_jobs_and_status_name_reload_where_a_reader_has_been_mended(tmp_path, monkeypatch, capsys):
    site = Site(tmp_path)
    write(tmp_path, "config.yaml", json.dumps({"sources": write_hospital(tmp_path / "export", "omop")}))
    with monkeypatch.context() as patches:
        patches.setattr("noterep.ingest.source_settings._READERS", {})
        site.do("ingest")
    for command in ("status", "ingest", "reload", "status"):
        capsys.readouterr()
        site.do(command)
        is_named = "noterep reload CONFIG events" in "".join(capsys.readouterr())
        assert is_named == (command != "reload" and Warehouse(str(site.warehouse)).state.run == 1)


def test_what_it_built_is_not_built_again_and_a_job_that_writes_migrates_it(released, capsys):
    released.do("status")
    assert "format 1," in capsys.readouterr().out
    released.do("featurize")
    steps = [line.split()[0] for line in capsys.readouterr().err.splitlines()]
    assert steps == ["cohort:", "Published"]  # the file is read again for its other columns
    released.do("status")
    assert "format 2," in capsys.readouterr().out
