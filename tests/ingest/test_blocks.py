import gzip
import json
import random
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from noterep.core.errors import InputError
from noterep.ingest import delimited, limits
from noterep.ingest.blocks import Piece, plan_pieces, read_piece, read_table
from noterep.ingest.canonical import EVENT_INPUT, NOTE_INPUT
from noterep.ingest.checking import Checker, checking
from noterep.ingest.files import list_files
from noterep.ingest.patient_list import read_patient_list
from noterep.ingest.settings import Dialect
from noterep.ingest.times import TimeReader
from noterep.timeline.cohort_file import COHORT_COLUMNS, read_cohort

CLEAN = 'note_id,text\n007,"one, ""two""\nthree \\"\n8,café\n'
ROWS = [{"note_id": "007", "text": 'one, "two"\nthree \\'}, {"note_id": "8", "text": "café"}]
SPELLINGS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "semicolons.csv": 'note_id;text\n007;"one, ""two""\nthree \\"\n8;café',
    "tabs.txt": '"Note ID"\t TEXT \r\n007\t"one, ""two""\nthree \\"\r\n8\tcafé\r\n',
    "typed.csv": CLEAN.replace("id,", "id, ").replace("7,", "7, ").replace("8,", "8, "),
    "title.csv": "Notes, by note_id\n\nsep=,\n" + CLEAN,
    "empty rows.CSV": CLEAN.replace("\n8", "\n\n,\n  \n,,,\nnote_id,text\n8") + ",\n",
    "lines.jsonl": f'{json.dumps(ROWS[0])}\n\n{{"note_id": 8, "text": "café", "more": [1]}}\n',
}


def write(folder, name, text, encoding="utf-8"):
    data = text.encode(encoding)
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return str(folder / name)


def checked(path, kind, zone="UTC", **settings):
    dialect = Dialect(**settings)
    columns, times, rows = replace(kind.columns, renamed=dialect.columns), TimeReader(zone), []
    for piece in plan_pieces(path, columns, dialect):
        for table, malformed in read_piece(piece, columns, dialect):
            with checking("file"):
                rows += pa.concat_tables(kind.judged(Checker(table, times), malformed, "file")).to_pylist()
    return rows


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", SPELLINGS)
def test_files_as_people_save_them(tmp_path, name, suffix):
    assert (
        read_table(write(tmp_path, name + suffix, SPELLINGS[name]), ["note_id", "text"]).to_pylist() == ROWS
    )


@pytest.mark.parametrize("seed", range(5))
def test_blocks_may_end_anywhere(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    rows = [
        {"note_id": f"n{n}", "text": "".join(rng.choices('ab ,"\n\ré', k=rng.randint(0, 30)))}
        for n in range(60)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "notes.csv", index=False, lineterminator="\r\n")
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", rng.randint(3, 50))
    assert read_table(str(tmp_path / "notes.csv"), ["note_id", "text"]).to_pylist() == rows


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(tmp_path, encoding):
    path = write(tmp_path, "notes.csv", CLEAN, encoding)
    with pytest.raises(InputError, match="set `encoding`"):
        read_table(path, ["note_id", "text"])
    assert read_table(path, ["note_id", "text"], dialect=Dialect(encoding=encoding)).to_pylist() == ROWS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("open quote.csv", 'note_id,text\n1,ok\n2,"SECRET\n3,"another patient"\n', "line 3 has a quote"),
        ("cut short.csv", 'note_id,text\n1,"SECRET', "line 2 has a quote"),
        ("no header.csv", "1,SECRET\n", "no column note_id, text"),
        ("empty.csv", "", "no column note_id, text"),
        ("twice.csv", "note_id,text,Text\n1,SECRET,b\n", "2 columns are named text"),
        ("array.json", '[\n{"note_id": "SECRET",\n"text": 1}]', "not JSON Lines"),
        ("fake.parquet", "SECRET", "damaged"),
        ("notes.xlsx", "SECRET", "damaged"),
        ("notes.xls", "SECRET", "not a .csv"),
    ],
)
def test_bad_files_get_their_cause_and_quote_no_data(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message) as error:
        read_table(write(tmp_path, name, text), ["note_id", "text"])
    assert "SECRET" not in str(error.value)


def test_a_row_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    with pytest.raises(InputError, match="line 2 is longer"):
        read_table(write(tmp_path, "notes.csv", "note_id,text\n1," + "x" * 500), ["note_id", "text"])


def test_quotes_as_plain_text(tmp_path):
    path = write(tmp_path, "notes.tsv", 'note_id\ttext\n1\t"dizzy" today\n')
    assert read_table(path, ["text"], dialect=Dialect(quoted=False))["text"].to_pylist() == ['"dizzy" today']


def test_every_row_is_good_or_rejected_with_its_reason(tmp_path):
    lines = [
        "id,patient_id,note_time,text,deleted",
        "1, p ,2024-01-02 10:00, kept ,no",
        "2,p,2024-01-02,,YES",
    ]
    lines += ["3,NULL,2024-01-02,t,", "4,p,soon,t,", "5,p,2024-01-02,,", "6,p,2024-01-02,t,maybe", "7,p"]
    rows = checked(write(tmp_path, "notes.csv", "\n".join(lines)), NOTE_INPUT, columns={"note_id": "ID"})
    assert [(row["patient_id"], row["text"], row["deleted"]) for row in rows[:2]] == [
        ("p", " kept ", False),
        ("p", "", True),
    ]
    assert [row["reason"] for row in rows[2:]] == [
        "missing patient_id",
        "unreadable note_time",
        "missing text",
        "unreadable deleted",
        "not the header's columns",
    ]
    assert json.loads(rows[3]["row"])["note_time"] == "soon"
    assert rows[-1]["row"] == "7,p"


def test_events_keep_their_zeros_and_say_which_are_dates(tmp_path):
    text = "patient_id,event_time,kind,code_system,code\nA,2024-01-02,Diagnosis,ICD-9-CM,042\n"
    text += "B,2024-01-02 08:00,diagnosis,icd9cm,0042\nB,2024-01-02,ER visit,,\n"
    text += "B,2024-01-02,wedding,,\nB,2024-01-02,diagnosis,,\n"
    rows = checked(write(tmp_path, "events.csv", text), EVENT_INPUT)
    assert [(row["kind"], row["code_system"], row["code"], row["date_only"]) for row in rows[:3]] == [
        ("diagnosis", "icd9cm", "042", True),
        ("diagnosis", "icd9cm", "0042", False),
        ("er_visit", None, None, True),
    ]
    assert [row["reason"] for row in rows[3:]] == ["unreadable kind", "missing code"]


def test_parquet_s_own_types(tmp_path):
    frame = pd.DataFrame(
        {"note_id": [1, 2], "patient_id": [12345678901.0, None], "text": pd.Categorical(["a", "b"])}
    )
    frame.assign(
        note_time=pd.Timestamp("2024-01-02 10:00", tz="Europe/Paris"), available_time=None, deleted=False
    ).to_parquet(tmp_path / "n.parquet")
    good, bad = checked(str(tmp_path / "n.parquet"), NOTE_INPUT)
    assert (good["note_id"], good["patient_id"], good["text"], good["note_time"].hour) == (
        "1",
        "12345678901",
        "a",
        9,
    )
    assert bad["reason"] == "missing patient_id"


@pytest.mark.parametrize("int96", [True, False])
def test_parquet_as_spark_and_databases_write_it(tmp_path, int96):
    times = pa.array([datetime(2024, 1, 2, 8), datetime(2024, 1, 2)], pa.timestamp("us", "UTC"))
    ids = pa.array([Decimal(70), Decimal(0)], pa.decimal128(38, 10))
    table = pa.table({"note_id": ids, "patient_id": ids, "note_time": times, "text": ["a", "b"]})
    pq.write_table(table, tmp_path / "n.parquet", use_deprecated_int96_timestamps=int96, store_schema=False)
    rows = checked(str(tmp_path / "n.parquet"), NOTE_INPUT, "Asia/Tokyo")
    assert [(row["patient_id"], f"{row['note_time']:%d %H:%M}") for row in rows] == [
        ("70", "02 08:00"),
        ("0", "02 23:59"),
    ]


def test_retractions_need_no_text(tmp_path):
    line = '{"note_id": 1, "patient_id": "p", "note_time": "2024-01-02", "deleted": true}'
    (row,) = checked(write(tmp_path, "notes.jsonl", line), NOTE_INPUT)
    assert (row["deleted"], row["reason"]) == (True, None)


def test_a_cohort_s_other_columns_may_have_any_name_and_type():
    table = pa.table(
        {"patient_id": ["a"], "index_time": ["2024-01-02"], "file": [1], "photo": [b"\xff"], "codes": [[1]]}
    )
    cohort = read_cohort([("cohort.parquet", [(table, [])])], "UTC", None)
    assert (cohort.rows["file"].to_pylist(), cohort.ignored) == ([True], ["photo", "codes"])


def test_the_cohort_s_labels_splits_and_rejects(tmp_path):
    text = "Patient_ID,index_time,split,Long Stay,age\na,2024-01-02,Training,yes,70\na,2024-01-02,train,1.00E+00,70\n"
    text += "b,2024-01-02,,,1\nc,2024-01-02,test,0,0\nc,2024-01-02,test,1,0\nd,never,test,1,3\n"
    blocks = list(read_piece(Piece(write(tmp_path, "cohort.csv", text)), COHORT_COLUMNS, Dialect()))
    cohort = read_cohort([("cohort.csv", blocks)], "UTC", None)
    assert (cohort.labels, cohort.others, cohort.duplicates) == (["long_stay"], ["age"], 1)
    rows = cohort.rows.sort_by("patient_id").to_pylist()
    assert [(row["split"], row["long_stay"], row["index_time"].hour) for row in rows] == [
        ("train", True, 0),
        (None, None, 0),
    ]
    assert sorted(cohort.rejected["patient_id"].to_pylist()) == ["c", "c", "d"]


def test_folders_and_globs(tmp_path):
    for name in ["a.csv", "b.txt", "_SUCCESS", ".a.csv.crc", "2024/c.csv", "_temporary/d.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = {
        pattern: [file.name for file in list_files(f"{tmp_path}{pattern}")]
        for pattern in ("", "/*.csv", "/**/*.csv", "/*/c.csv")
    }
    assert list(found.values()) == [
        ["2024/c.csv", "a.csv", "b.txt"],
        ["a.csv"],
        ["2024/c.csv", "a.csv"],
        ["2024/c.csv"],
    ]
    assert list_files(f"{tmp_path}/*/c.csv")[0].path == str(tmp_path / "2024/c.csv")
    with pytest.raises(InputError, match="no such file"):
        list_files(f"{tmp_path}/*.parquet")


@pytest.mark.parametrize(
    "text",
    [
        "007\n8",
        '\ufeff "007"\r\n\r\n8,\r\n8\r\n'.replace(' "', '"'),
        "To erase\nname;Patient ID\nx;007\ny;8\n",
    ],
)
def test_patient_lists(tmp_path, text):
    assert read_patient_list(write(tmp_path, "ids", text)).to_pylist() == ["007", "8"]


@pytest.mark.parametrize("text", ["007,8\n", "\n"])
def test_a_patient_list_in_doubt_is_refused(tmp_path, text):
    with pytest.raises(InputError):
        read_patient_list(write(tmp_path, "ids.txt", text))
