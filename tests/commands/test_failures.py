"""Crashes, full disks, and what failures may say."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from deltalake import DeltaTable

from noterep.cli import main
from noterep.core.errors import InputError
from noterep.warehouse import purge, writer
from noterep.warehouse.reader import Warehouse
from tests.hospital import PATIENTS, Site, first_notes
from tests.marks import exhaustive_on_spark
from tests.naive import Row, day

NAME, ID = "Zebulon", "mrn-7431"


class Crash(BaseException):
    pass


class Commits:
    """Counts a job's changes to the warehouse, and keeps a copy of its folder after each: what a crash would leave."""

    def __init__(self, site, folder, monkeypatch):
        self.copies = []
        for owner, name in [
            (writer.Writer, "_commit"),
            (purge, "write_deltalake"),
            (DeltaTable, "delete"),
            (purge, "_delete_unlisted_files"),
        ]:
            monkeypatch.setattr(owner, name, self._copying(getattr(owner, name), site, folder))

    def _copying(self, commit, site, folder):
        def commit_and_copy(*arguments, **options):
            commit(*arguments, **options)
            self.copies.append(site.copy_to(folder / f"after{len(self.copies)}"))

        return commit_and_copy


def visible(site):
    if not (site.warehouse / "runs").exists():
        return None
    store, glove = site.store, site.glove()
    tables = [
        store.table(name, history=True)
        for name in ("notes", "note_tokens", "mentions", "events", "cohort", "quarantine")
    ]
    tables += [
        glove.features(),
        *([glove.latest()] if Warehouse(str(site.warehouse)).state.last_refresh else []),
    ]
    return [sorted(map(repr, table.values.tolist())) for table in tables]


def prepare(site, command):
    """The command's arguments, on a site where it has something to do to every table."""
    if command == "run":
        shutil.rmtree(site.warehouse)
        return []
    site.do("refresh", "--as-of", "2024-02-06")
    if command == "erase":
        (site.folder / "erase.txt").write_text(PATIENTS[0])
        return ["--patients", site.folder / "erase.txt"]
    site.write(
        "notes/night.csv",
        [
            Row("new", PATIENTS[0], day(36), "gout"),
            replace(first_notes()[1], text="rash"),
            Row("bad", "", day(1), "x"),
        ],
    )
    return ["--as-of", "2024-02-08"]


@pytest.mark.slow
@pytest.mark.parametrize("command", ["erase", "refresh", "run"])
@exhaustive_on_spark
def test_a_job_that_stops_at_any_commit_shows_all_or_nothing_and_can_be_run_again(
    engine, site, tmp_path, monkeypatch, command
):
    extra = prepare(site, command)
    before = visible(site)
    with monkeypatch.context() as patches:
        commits = Commits(site, tmp_path, patches)
        site.do(command, *extra)
    after, tables = visible(site), site.delta_tables()
    assert len(commits.copies) >= 7
    assert before != after
    for crashed in commits.copies:
        assert visible(crashed) in (before, after)
        crashed.do(command, *extra)
        assert crashed.delta_tables() == tables


def test_what_a_failed_job_wrote_never_shows_after_another_job(engine, site, monkeypatch):
    def crash(*_):
        raise Crash

    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout"), Row("bad", "", day(1), "x")])
    with monkeypatch.context() as patches, pytest.raises(Crash):
        patches.setattr(writer.Writer, "publish", crash)
        site.do("ingest")
    site.write("notes/night.csv", [Row("other", PATIENTS[0], day(36), "gout")])
    site.do("ingest")
    assert [note for note in site.store.table("notes", history=True)["note_id"] if "old" not in note] == [
        "other"
    ]
    assert len(site.store.table("quarantine")) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "table"),
    [
        pytest.param("run", "note_tokens", marks=pytest.mark.exhaustive),
        ("refresh", "notes"),
        ("erase", "erased"),
    ],
)
def test_kill_9(engine, site, tmp_path, command, table):
    extra = prepare(site, command)
    undisturbed = site.copy_to(tmp_path / "undisturbed")
    undisturbed.do(command, *extra)

    def commits():
        return len(list((site.warehouse / table).glob("_delta_log/*.json")))

    before = commits()
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYSPARK_")}
    process = subprocess.Popen(
        [sys.executable, "-m", "noterep", *site.arguments(command, *extra)],
        env=environment,
        start_new_session=True,
    )
    while commits() == before and process.poll() is None:
        time.sleep(0.005)
    os.killpg(process.pid, signal.SIGKILL)
    assert process.wait() == -signal.SIGKILL
    site.do(command, *extra)
    assert site.delta_tables() == undisturbed.delta_tables()


@pytest.mark.parametrize("is_first", [False, True])
def test_a_job_that_fails_leaves_no_rows_for_other_tools_to_see(site, monkeypatch, is_first):
    def refuse(*_):
        raise InputError("Refused.")

    if is_first:
        shutil.rmtree(site.warehouse)
    before = site.delta_tables()
    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout"), Row("bad", "", day(1), "x")])
    with monkeypatch.context() as patches:
        patches.setattr(writer.Writer, "publish", refuse)
        site.do("run", expect=2)
    after = site.delta_tables()
    assert after == {table: before.get(table, []) for table in after}
    site.do("run")
    assert "new" in set(site.store.table("notes")["note_id"])


def test_a_job_that_fails_just_after_its_last_commit_keeps_what_it_published(site, monkeypatch):
    def record_and_stop(*arguments):
        record(*arguments)
        raise KeyboardInterrupt

    record = writer.Writer._record_run
    monkeypatch.setattr(writer.Writer, "_record_run", record_and_stop)
    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout")])
    site.do("ingest", expect=130)
    assert "new" in set(site.store.table("notes")["note_id"])


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES])
def test_a_disk_that_refuses_a_task_is_one_message(engine, site, monkeypatch, capfd, code):
    def write_and_fail(*arguments):
        list(write_files(*arguments))
        raise OSError(code, os.strerror(code), NAME)

    write_files, before = writer.write_files, set(site.files())
    monkeypatch.setattr(writer, "write_files", write_and_fail)
    site.write("notes/night.csv", [Row("new", PATIENTS[0], day(36), "gout")])
    capfd.readouterr()
    site.do("ingest", expect=2)
    said = capfd.readouterr().err
    assert said.splitlines()[-1].startswith(("noterep: A disk is", "noterep: Permission was denied"))
    assert "Traceback" not in said
    assert NAME not in said
    assert set(site.files()) == before


@pytest.mark.parametrize("most_bytes", [0, 600])
def test_arrow_and_deltalake_tell_of_a_full_disk_in_the_same_words(tmp_path, most_bytes):
    """A file of one number fits in 600 bytes, and the first entry of Delta's log does not."""
    script = f"""
import resource, sys, pyarrow as pa
from noterep.core.errors import InputError, without_data
from noterep.warehouse.writer import open_writer
resource.setrlimit(resource.RLIMIT_FSIZE, ({most_bytes}, {most_bytes}))
try:
    with without_data(), open_writer(sys.argv[1]) as warehouse:
        warehouse.write("rows", pa.table({{"a": [1.0]}}), about_no_patient=True)
except InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-B", "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.stdout[:14], done.stderr) == ("A disk is full", "")
    assert bool(list(tmp_path.glob("rows/*.parquet"))) == bool(most_bytes)


def test_a_read_only_warehouse_can_be_read_and_refuses_a_job_at_once(site, monkeypatch, capsys):
    def refuse(*_):
        raise OSError(errno.EROFS, "Failed to open local file")

    monkeypatch.setattr("noterep.warehouse.lock._Lease._write", refuse)
    site.do("status")
    capsys.readouterr()
    site.do("refresh", expect=2)
    assert capsys.readouterr().err == (
        f"noterep: Cannot write to the warehouse {site.warehouse}: Read-only file system.\n"
    )


def test_a_newer_format_is_refused(site, monkeypatch, capsys):
    monkeypatch.setattr("noterep.warehouse.reader.FORMAT_VERSION", 0)
    site.do("status", expect=2)
    assert "Upgrade noterep" in capsys.readouterr().err


def test_no_failure_names_a_patient(engine, tmp_path, monkeypatch, capfd):
    site = Site(tmp_path / "site").create()
    planted = [Row(f"{ID}-{n}", ID, day(n), f"{NAME} has fever and rash") for n in range(20)]
    site.write(
        "notes/planted.csv", [*planted, replace(planted[0], note_time=NAME), replace(planted[1], text=NAME)]
    )
    site.write(
        "cohort.csv", [*site.cohort, {"patient_id": ID, "index_time": day(15), "split": "train", "sick": 1}]
    )
    site.do("run", tracking__enabled=True)
    site.do("status")
    assert site.files_with(ID)

    header = "note_id,patient_id,note_time,text\n"
    for text in [
        f"{NAME},{ID}\n",
        header + f"{NAME},{NAME},{ID},{ID}\n" * 20,
        f"{header}1,{ID},03/04/2024,{NAME}\n",
        f"{header}1,{ID},2024-01-01,{NAME}\xe9",
    ]:
        (site.folder / "notes/bad.csv").write_bytes(text.encode("latin-1"))
        site.do("refresh", expect=2)
    site.write("notes/bad.csv", [Row("late", ID, day(3), NAME)])
    errors = []
    for place, fault in [
        ("noterep.ingest.judging.resolve", lambda notes, _: int(str(notes))),  # in a task
        ("noterep.text.annotate.distinct_tokens", lambda _: int(NAME)),
        ("noterep.features.latest.vectors_of", lambda *given: {}[str(given)]),  # on the driver
    ]:
        with monkeypatch.context() as patches, pytest.raises(Exception, match="withheld") as error:
            patches.setattr(place, fault)
            main(site.arguments("refresh"))
        errors.append(str(error.getrepr(style="native")))

    said = "".join([*capfd.readouterr(), *errors])
    assert NAME not in said
    assert ID not in said
    assert [
        path
        for path in site.files_with(NAME, ID)
        if path.suffix != ".parquet" or {"_delta_log", "runs", "mlflow"} & set(path.parts)
    ] == []
