"""What else lies in a source's folder, and what its folders' names say."""

import gzip
import json

import pytest

from noterep.core.errors import InputError
from noterep.ingest.blocks import plan_pieces, read_piece
from noterep.ingest.canonical import NOTE_INPUT
from noterep.ingest.files import list_files
from noterep.ingest.flaws import Flaw
from noterep.ingest.formats.finding import find_export
from noterep.ingest.settings import Dialect, NoteSource
from noterep.ingest.sheets import list_sheets, read_sheets
from noterep.timeline.cohort_file import COHORT_COLUMNS, read_cohort
from tests.hospital import Site
from tests.ingest.exports import cells, sample, write

NOTE = {"note_id": "n", "patient_id": "p", "note_time": "2024-01-02 10:00", "text": "fever"}
OMOP_NOTE = {"note_id": 1, "note_date": "2024-01-02", "note_text": "fever"}


def export_of(folder, **settings):
    return find_export(NOTE_INPUT, NoteSource(path=str(folder), **settings), lambda _: False)


@pytest.mark.parametrize(
    ("name", "content", "is_complete"),
    [
        ("b.csv.part", b"note_id,pat", False),
        ("b.csv.CRDOWNLOAD", b"x", False),
        ("b.tmp", b"x", False),
        ("b.csv._COPYING_", b"x", False),
        ("b.csv", b"", False),
        ("b.parquet", b"", False),
        ("b.jsonl", b"\xef\xbb\xbf\r\n \n", False),
        ("b.csv.gz", gzip.compress(b"\n", mtime=0), False),
        ("README.md", b"Notes", True),
        ("README.txt", b"Notes", True),
        ("a.csv.md5", b"", True),
        ("dictionary.xlsx", b"PK", True),
    ],
)
def test_a_file_that_cannot_be_a_delivery_is_skipped_and_said(tmp_path, name, content, is_complete):
    write(tmp_path, "a.csv", [NOTE])
    (tmp_path / name).write_bytes(content)
    found = sample(tmp_path, "notes")
    assert cells(found, "note_id") == ["n"]
    assert name in found.remarks[0]
    assert export_of(tmp_path).is_complete == is_complete


def test_an_empty_part_of_a_finished_spark_job_is_not_waited_for(tmp_path):
    write(tmp_path, "part-00000.json", "")
    write(tmp_path, "part-00001.json", json.dumps(NOTE))
    write(tmp_path, "_SUCCESS", "")
    assert export_of(tmp_path).is_complete


def test_a_format_waits_for_an_unfinished_table_but_not_for_one_that_it_does_not_read(tmp_path):
    write(tmp_path, "NOTE.csv.part", "note_")
    write(tmp_path, "SPECIMEN.csv", "")
    export = export_of(tmp_path, format="omop")
    assert (export.distinct_files, export.is_complete) == ([], False)
    (tmp_path / "NOTE.csv.part").unlink()
    write(tmp_path, "NOTE.csv", [OMOP_NOTE | {"person_id": 1}])
    export = export_of(tmp_path, format="omop")
    assert (len(export.distinct_files), export.is_complete) == (1, True)


def test_an_unreadable_sheet_of_answers_is_skipped_until_it_is_mended(tmp_path, capsys):
    write(tmp_path, "notes.csv", [NOTE])
    write(tmp_path, "config.yaml", "sources: {notes: {path: notes.csv}, answers: {path: answers}}")
    write(tmp_path, "answers/a.csv", "note_id,question,answer\nn,1,yes")
    write(tmp_path, "answers/b.csv", 'note_id,question,answer\nn,2,no\nn,3,"SECRET')
    site = Site(tmp_path)
    for _ in range(2):
        site.do("ingest")
        said = "".join(capsys.readouterr())
        assert "b.csv" in said
        assert "SECRET" not in said
    assert site.store.table("answers")["question"].tolist() == [1]
    write(tmp_path, "answers/b.csv", "note_id,question,answer\nn,2,no")
    site.do("ingest")
    assert sorted(site.store.table("answers")["question"]) == [1, 2]


def test_half_an_emoji_quarantines_only_its_row_under_its_ids(tmp_path):
    rows = [NOTE | {"text": "fine 🙂", "unread": "\ud83d"}, NOTE | {"note_id": "cut", "text": "fine \ud83d"}]
    write(tmp_path, "notes.ndjson", rows)
    write(tmp_path, "config.yaml", "sources: {notes: {path: notes.ndjson}}")
    (site := Site(tmp_path)).do("ingest")
    assert site.store.table("notes")["text"].tolist() == ["fine 🙂"]
    (bad,) = site.store.table("quarantine").itertuples()
    assert (bad.patient_id, bad.reason) == ("p", Flaw.HALF_A_CHARACTER)
    assert json.loads(bad.row) == rows[1] | {"text": r"fine \ud83d"}


def rows_of(location, columns=NOTE_INPUT.columns):
    return [
        row
        for file in list_files(str(location))
        for piece in plan_pieces(file.path, columns, Dialect(), file.partition)
        for table, _ in read_piece(piece, columns, Dialect())
        for row in table.to_pylist()
    ]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "ndjson"])
def test_partitions_are_columns_unless_the_file_has_its_own(tmp_path, suffix):
    folders = "Deleted=true/available_time=2024-03-01 10%3A00/note_type=__HIVE_DEFAULT_PARTITION__"
    row = {name: NOTE[name] for name in ("note_id", "note_time")}
    write(tmp_path, f"{folders}/patient_id=a%2Fb+%25/note_time=2024-01-02/year=2024/0.{suffix}", [row])
    expected = {
        "deleted": "true",
        "available_time": "2024-03-01 10:00",
        "note_type": None,
        "patient_id": "a/b+%",
    }
    assert rows_of(tmp_path) == [row | expected]


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("in", "bc"),
        ("in/*/*/*.csv", "bc"),
        ("in/**/*.csv", "bc"),
        ("in/b=2/", "bc"),
        ("in/b=2/c=3", "c"),
    ],
)
def test_only_folders_at_or_below_the_path_count(tmp_path, path, names):
    write(tmp_path, "a=1/in/b=2/c=3/0.csv", "x")
    (file,) = list_files(f"{tmp_path}/a=1/{path}")
    assert "".join(dict(file.partition)) == names


def test_a_cohort_s_split_and_labels_may_be_partitions(tmp_path):
    write(tmp_path, "split=test/sick=1/0.csv", "patient_id,index_time\np,2024-01-02\n,\n")
    cohort = read_cohort(read_sheets(list_sheets(str(tmp_path)), COHORT_COLUMNS, Dialect()), "UTC", None)
    assert [(row["split"], row["sick"]) for row in cohort.rows.to_pylist()] == [("test", True)]
    assert len(cohort.rejected) == 0


def test_a_partition_names_no_table_and_a_message_shows_no_id_from_it(tmp_path):
    write(tmp_path, "NOTE/note_class_concept_id=1/person_id=SECRET/0.csv", "x,y\n1,2")
    write(tmp_path, "SPECIMEN/note_id=1/0.csv", "x")
    assert [file.name[:5] for file in export_of(tmp_path, format="omop").distinct_files] == ["NOTE/"]
    with pytest.raises(InputError, match="no column") as error:
        sample(tmp_path, "notes", "omop")
    assert "SECRET" not in str(error.value)


def test_a_hospital_format_reads_its_partitions(tmp_path):
    write(tmp_path, "NOTE/person_id=7/0.parquet", [OMOP_NOTE])
    assert cells(sample(tmp_path, "notes", "omop"), "patient_id", "text") == [("7", "fever")]
