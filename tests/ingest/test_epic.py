import random

import pytest

from noterep.core.errors import InputError
from tests.ingest.exports import cells, sample, write

LINES = "NOTE_ID,NOTE_CSN_ID,LINE,NOTE_TEXT\n"
INFO = "NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM,UNSIGNED_YN,DELETE_INSTANT_DTTM\n"
CONTACTS = "NOTE_ID,CONTACT_SERIAL_NUM,CONTACT_DATE_REAL,NOTE_STATUS_C,ENTRY_INSTANT_DTTM\n"


def read(folder, lines, info, contacts, **settings):
    write(folder, "HNO_NOTE_TEXT.csv", LINES + "\n".join(lines))
    write(folder, "HNO_INFO.csv", INFO + "\n".join(info))
    write(folder, "NOTE_ENC_INFO.csv", CONTACTS + "\n".join(contacts))
    return sample(folder, "notes", "epic", **settings)


@pytest.mark.parametrize("seed", range(5))
def test_lines_in_any_order_and_files_give_back_each_text(tmp_path, seed):
    rng = random.Random(seed)
    texts = {f"n{n}": "x" + "".join(rng.choices('ab ,"\né', k=rng.randint(0, 60))) for n in range(20)}
    lines = [
        {"id": name, "mrn": "Z1", "line": line, "note_text": text[start : start + 3], "entered": "2024-01-02"}
        for name, text in texts.items()
        for line, start in enumerate(range(0, len(text), 3), 1)
    ]
    lines += rng.sample(lines, 10)
    rng.shuffle(lines)
    for part in range(3):
        write(tmp_path, f"{part}.csv", lines[part::3])
    columns = {"NOTE_ID": "id", "pat_id": "mrn", "hno_note_text.entry_instant_dttm": "entered"}
    found = sample(tmp_path / "*.csv", "notes", "epic", columns=columns, joiner="")
    assert (dict(cells(found, "note_id", "text")), found.tally.counts["read"]) == (texts, len(lines))


def test_each_contact_is_a_version_and_a_deletion_the_last(tmp_path):
    lines = [
        "1,a,1,no ",
        "1,a,2,NULL",
        "1,a,3,fever",
        "1,b,1,fever",
        "1,c,1,cough",
        "1,d,1,rash",
        "1,e,1,gout",
    ]
    contacts = ["1,a,,2,2024-01-02 15:00", "1,b,,2,2024-01-03 15:00", "1,c,66843,2,", "1,d,66843.01,2,"]
    found = read(
        tmp_path,
        lines,
        ["1,Z1,2024-01-02 09:00,N,2024-01-04 12:00"],
        [*contacts, "1,e,,1,2024-01-03 16:00"],
        timezone="Etc/GMT+5",
        timezones={"DELETE_INSTANT_DTTM": "Etc/GMT+5"},
        statuses=[2],
        joiner="^",
    )
    assert cells(found, "available_time", "text", "deleted") == [
        ("01-02 15:00", "no ^^fever", False),
        ("01-03 15:00", "fever", False),
        ("01-05 04:59", "rash", False),
        ("01-05 05:00", None, True),
    ]
    assert found.tally.skips == {"another status": 1, "a later version has the same time": 1}


def test_a_version_that_is_not_whole_is_quarantined(tmp_path):
    lines = [
        "1,a,1,x",
        "1,a,3,x",
        "2,b,1,x",
        "2,b,1,y",
        "3,c,2,x",
        "4,d,1,x",
        "4,d,two,x",
        "5,z,1,x",
        "9,i,1,x",
    ]
    info = [f"{n},Z1,2024-01-02,{'Y' if n == 6 else 'N'}," for n in range(1, 8)]
    contacts = [f"{n},{name},,,2024-01-03" for n, name in enumerate("abcdefghi", 1)]
    found = read(tmp_path, [*lines, "6,f,1,x", "7,g,1,whole"], info, contacts)
    assert (cells(found, "text"), found.tally.skips) == (["whole"], {"unsigned": 1})
    assert found.tally.reasons == {
        "a line is missing": 5,
        "a line has two texts": 2,
        "NOTE_ENC_INFO does not tell its version's time": 1,
        "its note is not in HNO_INFO, or is there twice": 1,
    }


def test_text_that_names_no_version_waits_for_the_note_s_last(tmp_path):
    contacts = ["1,b,,,2024-01-09 10:00", "1,a,,,2024-01-02 10:00"]
    found = read(tmp_path, ["1,,1,x"], ["1,Z1,2024-01-02 09:00,,"], contacts)
    assert cells(found, "note_time", "available_time") == [("01-02 09:00", "01-09 10:00")]


@pytest.mark.parametrize("last", [["1,b,,,"], ["1,b,,,soon"], ["1,b,,,2024-03-01", "1,b,,,2024-03-02"]])
@pytest.mark.parametrize("contact", ["", "b"])
def test_a_contact_of_unknown_time_never_borrows_an_earlier_one(tmp_path, last, contact):
    found = read(
        tmp_path, [f"1,{contact},1,x"], ["1,Z1,2024-01-02 09:00,,"], ["1,a,,,2024-01-02 10:00", *last]
    )
    assert (len(found.rows), found.tally.reasons["NOTE_ENC_INFO does not tell its version's time"]) == (0, 1)


def test_without_times_the_last_serial_number_is_the_note(tmp_path):
    write(tmp_path, "HNO_NOTE_TEXT.csv", LINES + "1,10,1,final\n1,9,1,draft")
    write(
        tmp_path,
        "HNO_INFO.csv",
        "NOTE_ID,PAT_ID,DATE_OF_SERVIC_DTTM,CREATE_INSTANT_DTTM\n1,Z1,2024-01-02,2024-01-05",
    )
    found = sample(tmp_path, "notes", "epic")
    assert cells(found, "text", "stated_time", "available_time") == [("final", None, "01-05 23:59")]


def ehi(folder, lines=("No fever.",), **tables):
    """Writes an EHI export of one note. Each table is its lines, with `|` for a tab."""
    text = [f"71|{number}|9|{line}" for number, line in enumerate(lines, 1)]
    tables = {
        "HNO_PLAIN_TEXT": ["NOTE_CSN_ID|LINE|NOTE_ID|NOTE_TEXT", *text],
        "HNO_INFO": ["NOTE_ID|PAT_ID|CREATE_INSTANT_DTTM", "9|Z1|3/25/2024 3:05:00 AM"],
        "NOTE_ENC_INFO": ["NOTE_ID|CONTACT_SERIAL_NUM|NOTE_FILE_TIME_DTTM", "9|71|3/25/2024 3:30:00 AM"],
    } | tables
    for name, rows in tables.items():
        write(folder, f"{name}.tsv", "".join(f"{row}\r\n" for row in rows).replace("|", "\t"))
    return folder


@pytest.mark.parametrize(
    ("times", "settings", "available"),
    [
        ("3/25/2024 3:30:00 AM|3/25/2024 2:30:00 PM", {"timezone": "Australia/Melbourne"}, "03-25 03:30"),
        ("3/25/2024 3:30:00 AM|3/25/2024 2:30:00 PM", {}, "03-25 03:30"),
        ("|3/25/2024 2:30:00 PM", {}, "03-25 19:30"),
        ("3/25/2024 3:30:00 AM|", {"timezones": {"NOTE_FILE_TIME_DTTM": "Etc/GMT+1"}}, "03-25 04:30"),
        ("|3/25/2024 2:30:00 PM", {"columns": {"NOTE_FILE_TIME_DTTM": "NOT_FILETM_LOC_DTTM"}}, "03-25 19:30"),
    ],
)
def test_instants_are_in_utc_and_their_twins_are_local(tmp_path, times, settings, available):
    contacts = ["NOTE_ID|CONTACT_SERIAL_NUM|NOTE_FILE_TIME_DTTM|NOT_FILETM_LOC_DTTM", f"9|71|{times}"]
    settings = {"timezone": "America/Chicago"} | settings
    found = sample(ehi(tmp_path, NOTE_ENC_INFO=contacts), "notes", "epic", **settings)
    assert cells(found, "note_time", "available_time") == [("03-25 03:05", available)]


def test_text_that_names_no_version_waits_until_the_note_was_last_filed(tmp_path):
    write(tmp_path, "HNO_NOTE_TEXT.csv", LINES + "1,,1,x")
    columns = "NOTE_ID,PAT_ID,CREATE_INSTANT_DTTM,LST_FILED_INST_DTTM\n"
    write(tmp_path, "HNO_INFO.csv", columns + "1,Z1,2024-01-02 09:00,2024-01-05 10:00")
    assert cells(sample(tmp_path, "notes", "epic"), "available_time") == ["01-05 10:00"]


@pytest.mark.parametrize("table", ["V_EHI_HNO_LINKED_PATS", "HNO_LINKED_PATS"])
@pytest.mark.parametrize(
    ("own", "linked", "patients"),
    [
        (None, ["Z1", "Z1"], ["Z1"]),
        ("", ["Z1"], ["Z1"]),
        ("Z3", ["Z1", "Z2"], ["Z3"]),
        (None, ["Z1", "Z2"], []),
    ],
)
def test_a_note_without_a_patient_is_its_one_linked_patient_s(tmp_path, table, own, linked, patients):
    info = ["NOTE_ID|UNSIGNED_YN", "9|N"] if own is None else ["NOTE_ID|PAT_ID", f"9|{own}"]
    links = ["NOTE_ID|LINE|LINKED_PAT_ID", *(f"9|{line}|{name}" for line, name in enumerate(linked, 1))]
    found = sample(ehi(tmp_path, HNO_INFO=info, **{table: links}), "notes", "epic")
    assert (cells(found, "patient_id"), found.tally.counts["read"]) == (patients, 1)


def test_an_overflow_table_is_no_part_of_its_table(tmp_path):
    ehi(
        tmp_path,
        HNO_INFO=["NOTE_ID|MRN", "9|Z1"],
        HNO_INFO_2=["NOTE_ID|LETTER_FINAL_UTC_DTTM", "9|"],
        NOTE_ENC_INFO_2=["NOTE_ID|NOTE_CSN_ID|CONTACT_DATE_REAL", "9|71|66923"],
    )
    found = sample(tmp_path, "notes", "epic", columns={"PAT_ID": "MRN"})
    assert cells(found, "patient_id", "available_time") == [("Z1", "03-25 03:30")]
    with pytest.raises(InputError, match=r"HNO_INFO\.tsv: no column pat_id"):
        sample(ehi(tmp_path, HNO_INFO=["NOTE_ID|UNSIGNED_YN", "9|N"]), "notes", "epic")


def test_a_category_may_come_as_its_name(tmp_path):
    ehi(
        tmp_path,
        HNO_INFO=["NOTE_ID|PAT_ID|IP_NOTE_TYPE_C_NAME", "9|Z1|Progress Notes"],
        NOTE_ENC_INFO=[
            "NOTE_ID|CONTACT_SERIAL_NUM|CONTACT_DATE_REAL|NOTE_STATUS_C_NAME",
            "9|71|66923|Signed",
        ],
    )
    assert cells(sample(tmp_path, "notes", "epic", statuses=["signed"]), "note_type") == ["Progress Notes"]
    assert sample(tmp_path, "notes", "epic", statuses=["Addendum"]).tally.skips == {"another status": 1}


@pytest.mark.parametrize(
    "marked",  # `+` is a cut
    [
        "Reason for call - cough\n" + "hyperten".rjust(430, ".") + "+sion is stable.",
        "takes ".rjust(1950, ".") + "+Lasix\n\nPlan",
        "A" * 421 + "+" + "b" * 430 + "+C",
        "A" * 415 + "\n" + "B" * 430 + "+C",
        "Denies fever".rjust(415, ".") + "\nCough",
        "Denies fever".rjust(415, ".") + "\nmetformin",
        "Denies fever".rjust(300, ".") + "\nmetformin",
        "CO".rjust(2000, ".") + "+PD.",
        "é CO".rjust(429, ".") + "+PD.",
        "A" * 254 + "+" + "B" * 254 + "+C",
        "hyperten".rjust(1000, ".") + "+sion",
        "no fever".rjust(600, ".") + "\nCough",
        "no fever".rjust(430, ".") + "\n" + "A" * 1950 + "+B",
        "fever: no\ncough: no\nrash: no",
        '"I feel fine\nmostly", he said\n"and well"',
    ],
)
def test_a_short_line_ends_a_line_and_a_full_one_is_a_cut(tmp_path, marked):
    lines = marked.replace("+", "\n").split("\n")
    assert cells(sample(ehi(tmp_path, lines), "notes", "epic"), "text") == [marked.replace("+", "")]
    assert cells(sample(tmp_path, "notes", "epic", joiner=""), "text") == ["".join(lines)]


@pytest.mark.parametrize(
    ("lines", "text"),
    [(["no fev", "er"], "no fever"), (["Fever: no", "Cough: no", "Rash"], "Fever: no\nCough: no\nRash")],
)
def test_clarity_s_lines_may_be_cut_at_any_width(tmp_path, lines, text):
    rows = [f"1,a,{number},{line}" for number, line in enumerate(lines, 1)]
    assert cells(read(tmp_path, rows, ["1,Z1,,,"], ["1,a,,,2024-01-03"]), "text") == [text]


@pytest.mark.parametrize("text", ['He said "no"', 'He said "no"\nand left'])
def test_a_tsv_that_quotes_its_fields_is_read_so(tmp_path, text):
    quoted = '"' + text.replace('"', '""') + '"'
    assert cells(sample(ehi(tmp_path, [quoted]), "notes", "epic"), "text") == [text]
