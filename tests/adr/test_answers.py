import csv
import io
from collections import Counter
from operator import itemgetter

import pytest

from noterep.adr.answers.reading import ANSWER_COLUMNS, read_answers
from noterep.adr.answers.versions import Stored, settle_answers
from noterep.adr.exporting.entries import Entry
from noterep.adr.exporting.sheet import write_sheet
from noterep.adr.settings import Adr
from noterep.adr.tables import KEY, WORKLIST
from noterep.ingest.blocks import Piece, read_piece
from noterep.ingest.settings import Dialect

TEXT = "🙂 Melena on warfarin.\nIt stopped when\nwarfarin was held." + " Well." * 300
HEADER = "note_id,question,answer,start,end\n"


class Desk:
    """Deliveries of sheets, without a warehouse."""

    def __init__(self, folder, note_ids=("n",), text=TEXT):
        self.folder, self.stored, self.current, self.said = folder, [], {}, {}
        self.notes = {name: {"patient_id": "p", "version": 1, "text": text} for name in note_ids}

    def deliver(self, last_file_wins=False, **sheets):
        for name, content in sheets.items():
            (self.folder / f"{name}.csv").write_bytes(content.encode())
        files = [
            (name, read_piece(Piece(f"{self.folder}/{name}.csv"), ANSWER_COLUMNS, Dialect()))
            for name in sheets
        ]
        rows = read_answers(files, Adr().names())
        current = [row for own in self.current.values() for row in own]
        new, said = settle_answers(
            rows, Stored(self.notes, current, self.said), last_file_wins=last_file_wins
        )
        self.stored += new
        self.said |= {row["place"]: row["cells"] for row in said}
        key = itemgetter(*KEY)
        self.current |= {key(row): [each for each in new if key(each) == key(row)] for row in new}
        return Counter(row["reason"] or row["outcome"] for row in rows)

    def values(self, *names):
        return [tuple(row[name] for name in names) for row in self.stored]


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_a_sheet_as_people_save_it(desk):
    desk.deliver(
        sheet="\ufeffReviews, May\r\n\r\nNote ID;Drug;EVENT;Question;Answer;Start;End;Reviewer\r\n"
        " n ;COUMADIN;Coffee-ground emesis.;Q2; Yes ;2,0;2.2E+01;AB\r\n;;;;;;;\r\n"
        "n;Lasix;;3.0;Don't know;;;AB\r\n"
        "n;;;10;N;1.002;1 008;AB\r\n"
    )
    assert desk.values("drug", "event", "question", "answer", "start", "end", "evidence") == [
        ("warfarin", "gastrointestinal bleeding", 2, "yes", 2, 21, "Melena on warfarin."),
        ("lasix", None, 3, "unknown", None, None, None),
        (None, None, 10, "no", 1002, 1008, TEXT[1002:1008]),
    ]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",2,yes,,", "missing note_id"),
        ("n,11,yes,,", "unreadable question"),
        ("n,2.5,yes,,", "unreadable question"),
        ("n,2,1,,", "unreadable answer"),
        ("n,2,yes,-1,4", "unreadable start"),
        ("n,2,yes,0,99999999999", "unreadable end"),
        ("n,2,yes,3,", "a span needs a start and an end"),
        ("n,2,yes,9,3", "the span is not in the note"),
        ("n,2,yes,3,9000", "the span is not in the note"),
        ("other,2,yes,,", "no stored note has this id and a text"),
        ("n,2,yes,1,2,3", "not the header's columns"),
        ("n,2,,,", "no answer"),
    ],
)
def test_a_bad_row_is_counted_by_its_reason(desk, row, reason):
    assert desk.deliver(sheet=f"{HEADER}{row}\nn,3,no,,\n") == {reason: 1, "stored": 1}


def test_a_quotation_places_the_evidence_whatever_the_offsets_say(desk):
    outcomes = desk.deliver(
        sheet="note_id,question,answer,evidence,start,end\n"
        "n,2,yes,melena,3,9\nn,3,yes,stopped when warfarin was held,,\nn,4,no,warfarin,40,48\nn,7,no,INR 2,0,5\n"
    )
    assert desk.values("start", "end") == [(2, 8), (25, 55), (38, 46)]
    assert outcomes["the evidence is not in the note"] == 1


def test_rows_of_one_question_add_up_unless_they_disagree(desk):
    outcomes = desk.deliver(
        sheet=HEADER + "n,2,yes,2,8\nn,2,yes,2,8\nn,2,yes,12,20\nn,2,unknown,,\nn,3,yes,2,8\nn,3,no,,\n"
    )
    assert outcomes == {"stored": 2, "duplicate": 2, "contradicts another row of this delivery": 2}
    assert desk.values("question", "start") == [(2, 2), (2, 12)]


def test_with_order_by_name_the_last_sheet_wins(desk):
    desk.deliver(last_file_wins=True, b=HEADER + "n,2,no,,\n", a=HEADER + "n,2,yes,,\n")
    assert desk.values("answer") == [("no",)]


def test_a_correction_stands_until_someone_changes_the_answer_again(desk):
    yes, no = (f"{HEADER}n,2,{answer},,\n" for answer in ("yes", "no"))
    assert desk.deliver(first=yes) == {"stored": 1}
    assert desk.deliver(copy=yes) == {"unchanged": 1}
    assert desk.deliver(second=no) == {"correction": 1}
    assert desk.deliver(first=yes + "n,3,no,,\n", copy=yes) == {"unchanged": 2, "stored": 1}
    assert desk.deliver(second=yes) == {"correction": 1}
    assert desk.values("question", "answer") == [(2, "yes"), (2, "no"), (3, "no"), (2, "yes")]


@pytest.mark.parametrize("other", ["n,2,yes,2,8\n", "n,2,no,2,8\n"])
def test_an_old_row_undoes_no_correction_though_it_was_outranked_or_its_note_amended(desk, other):
    first = HEADER + "n,2,yes,2,8\nn,2,yes,0,9000\n"
    desk.deliver(last_file_wins=True, a=first, b=HEADER + other)
    desk.deliver(c=HEADER + "n,2,unknown,,\nn,4,yes,2,8\n")
    desk.notes["n"] |= {"text": f"Addendum. {TEXT}", "version": 2}
    before = desk.values("question", "answer", "evidence")
    desk.deliver(a=first + "n,3,no,,\n", b=HEADER + other, c=HEADER + "n,2,unknown,,\nn,4,yes,2,8\n")
    assert desk.values("question", "answer", "evidence") == [*before, (3, "no", None)]


def test_a_new_export_under_an_old_name_is_news(desk):
    desk.deliver(worklist=saved(exported("n", TEXT), {2: "yes"}))
    desk.deliver(other=saved(exported("n", TEXT), {2: "no"}))
    desk.deliver(worklist=saved(exported("n", TEXT), {2: "yes", 3: "yes"}))
    desk.deliver(worklist=saved(exported("n", TEXT, q2="no", q2_source="reviewer"), {2: "yes"}))
    assert desk.values("question", "answer") == [(2, "yes"), (2, "no"), (3, "yes"), (2, "yes")]


def exported(note_id, text, **columns):
    row = dict.fromkeys(WORKLIST.schema.names) | {f"q{number}": "unknown" for number in range(1, 11)}
    row |= {"note_id": note_id, "patient_id": "p", "drug": "warfarin", "event": "bleeding"}
    for number in (2, 3):
        guess = {"": "yes", "_start": 0, "_end": len(text), "_confidence": 0.9, "_source": "model"}
        row |= {f"q{number}{part}": value for part, value in guess.items()}
    file = io.StringIO(newline="")
    write_sheet(file, [Entry(row | columns, text)])
    return list(csv.DictReader(io.StringIO(file.getvalue(), newline="")))


def saved(rows, answers):
    file = io.StringIO(newline="")
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows(row | {"answer": answers.get(int(row["question"]), row["answer"])} for row in rows)
    return file.getvalue()


def test_an_untouched_sheet_gives_no_answers(desk):
    assert desk.deliver(sheet=saved(exported("n", TEXT, q3_source="reviewer"), {})) == {"no answer": 10}


@pytest.mark.parametrize(
    "risky",
    ["=1+1", "+A1", "-2+3", "@SUM(A1)", "'quoted", "007", "1234567890123456", "1E5", "3-4", "MAR1", "TRUE"],
)
def test_what_a_spreadsheet_would_run_or_rewrite_is_guarded_and_comes_back(tmp_path, risky):
    rows, desk = exported(risky, risky), Desk(tmp_path, [risky], risky)
    assert rows[1]["note_id"] == rows[1]["evidence"] == f"'{risky}"
    desk.deliver(sheet=saved(rows, {2: "yes"}))
    assert desk.values("note_id", "evidence") == [(risky, risky)]


def test_ordinary_ids_are_left_as_they_are():
    assert [exported(name, "x")[0]["note_id"] for name in ("42", "N01-3", "100-DS-2")] == [
        "42",
        "N01-3",
        "100-DS-2",
    ]


def test_a_review_is_partial_until_each_suggestion_is_judged(tmp_path):
    rows = exported("n", TEXT)
    for sheet, expected in [
        (saved(rows, {2: "yes"}), [("yes", 0, True)]),
        (saved(rows[1:2], {2: "no"}), [("no", 0, True)]),
        (saved(rows, {2: "yes", 3: "unknown"}), [("yes", 0, False), ("unknown", None, False)]),
    ]:
        desk = Desk(tmp_path)
        desk.deliver(sheet=sheet)
        assert desk.values("answer", "start", "partial") == expected


def test_two_reviewers_halves_make_a_whole_review_and_a_rejected_row_does_not(desk):
    rows = exported("n", TEXT)
    desk.deliver(one=saved(rows, {2: "yes"}), other=saved(rows, {3: "no"}))
    desk.deliver(third=HEADER + "n,2,yes,2,8\nn,3,yes,0,9000\n")
    assert desk.values("partial") == [(False,), (False,), (True,)]
