import random
from collections import Counter
from dataclasses import asdict, replace
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from noterep.core.arrays import TIME, conform, with_columns
from noterep.ingest.canonical import MENTION_INPUT, NOTE_INPUT, NOTE_ROWS
from noterep.ingest.checking import Checker
from noterep.ingest.delivery import Delivery, resolve
from noterep.ingest.times import TimeReader
from noterep.timeline.windows import Windows
from tests.naive import Hospital, Row, day, random_delivery

LOOKBACK = timedelta(days=20)


class Notes:
    """The kernels of ingest, over a table in memory."""

    def __init__(self):
        self.stored, self.run = NOTE_ROWS.empty_table(), 0

    def deliver(self, *files, as_of=None, kind=NOTE_INPUT, **options):
        self.run += 1
        parts = [with_columns(self.stored, outcome="held")]
        for number, rows in enumerate(filter(None, files)):
            table = pa.Table.from_pylist([row if isinstance(row, dict) else asdict(row) for row in rows])
            parts += kind.judged(Checker(table, TimeReader("UTC")), [], f"{number}.csv")
        delivery = Delivery(self.run, pa.scalar(as_of, TIME).value, **options)
        rows = resolve(
            pa.concat_tables(conform(part, NOTE_ROWS) for part in parts).sort_by("note_id"), delivery
        )
        stored = pa.concat_tables(
            [self.stored, rows.filter(pc.field("outcome").isin(["stored", "correction"]))]
        )
        ends = rows.filter(pc.field("outcome") == "replaced")
        moved = ends["replaced_at"].take(pc.index_in(stored["version"], ends["version"].combine_chunks()))
        self.stored = with_columns(stored, replaced_at=pc.coalesce(moved, stored["replaced_at"]))
        return +Counter(
            {
                o: pc.sum(rows.filter(pc.field("outcome") == o)["rows"]).as_py()
                for o in set(rows["outcome"].to_pylist())
            }
        )

    def seen(self, patient_id, now):
        notes = self.stored.filter(~pc.field("deleted"))
        rows = pa.table({"patient_id": [patient_id], "index_time": pa.array([now], TIME)})
        seen = Windows(rows, notes, LOOKBACK).seen_notes()
        return sorted(pc.coalesce(seen["text"], seen["tokens"]).to_pylist())


@pytest.mark.parametrize("seed", range(25))
def test_any_deliveries_match_the_naive_rules(seed):
    rng, notes, naive, patients = random.Random(seed), Notes(), Hospital(), ["a", "b", "c"]
    for step in range(8):
        today = 30 + 4 * step
        rows = random_delivery(rng, naive, today, patients)
        as_of = None if step < 2 or rng.random() < 0.15 else day(today - rng.choice([0, 0, 9]))
        naive.deliver(rows, as_of)
        outcomes = notes.deliver(rows, as_of=as_of and naive.clock)
        assert outcomes.total() == len(rows)
        for patient in patients:
            for now in (day(rng.randint(5, 70)), day(today)):
                assert notes.seen(patient, now) == sorted(
                    row.text for row in naive.seen(patient, now, LOOKBACK)
                )


A = Row("n", "p", day(0), "a")
B = replace(A, text="b")


def test_a_then_b_then_a_ends_at_a_and_each_is_seen_in_its_time():
    notes = Notes()
    for number, row in enumerate([A, B, A, A], 1):
        outcomes = notes.deliver([row], as_of=day(number))
    assert outcomes == {"unchanged": 1}
    assert [notes.seen("p", day(number)) for number in range(5)] == [[], ["a"], ["b"], ["a"], ["a"]]


def test_history_corrects_and_keeps_the_old_row():
    notes = Notes()
    notes.deliver([replace(A, note_time=day(3))])
    assert notes.deliver([B]) == {"correction": 1}
    assert notes.seen("p", day(0)) == notes.seen("p", day(4)) == ["b"]
    assert len(notes.stored) == 2


def test_the_window_includes_the_index_time_and_not_its_own_start():
    notes = Notes()
    notes.deliver([A])
    tick = timedelta(microseconds=1)
    times = [day(0) - tick, day(0), day(0) + LOOKBACK - tick, day(0) + LOOKBACK]
    assert [notes.seen("p", now) for now in times] == [[], ["a"], ["a"], []]


def test_contradictions_are_rejected_unless_the_last_file_wins():
    assert Notes().deliver([A], [B]) == {"rejected": 2}
    notes = Notes()
    assert notes.deliver([A], [B], last_file_wins=True) == {"stored": 1, "set aside": 1}
    assert notes.seen("p", day(1)) == ["b"]
    assert Notes().deliver([A, B], last_file_wins=True) == {"rejected": 2}


def test_other_text_for_a_stored_version_changes_nothing():
    notes = Notes()
    notes.deliver([replace(A, available_time=day(1))])
    assert notes.deliver([replace(B, available_time=day(1))]) == {"set aside": 1}
    assert notes.seen("p", day(2)) == ["a"]


@pytest.mark.parametrize("as_of", [None, day(9)])
def test_an_original_delivered_again_beside_its_amendment_does_not_undo_it(as_of):
    notes, rows = Notes(), [A, replace(B, available_time=day(5))]
    notes.deliver(rows)
    assert notes.deliver(rows, as_of=as_of) == {"unchanged": 2}
    assert [notes.seen("p", day(number)) for number in (1, 10)] == [["a"], ["b"]]


def test_versions_within_a_note_s_undated_day_keep_their_order():
    notes, note = Notes(), {"note_id": "n", "patient_id": "p", "note_time": "2024-01-01"}
    rows = [
        note | {"text": text, "available_time": f"2024-01-01 {hour}:00"}
        for text, hour in [("b", 15), ("a", 10)]
    ]
    assert notes.deliver(rows) == {"stored": 2}
    assert notes.seen("p", day(0) + timedelta(hours=10)) == []
    assert notes.seen("p", day(1)) == ["b"]


def test_a_mistyped_future_date_does_not_come_back():
    notes = Notes()
    notes.deliver([replace(A, note_time=day(10))], as_of=day(1))
    notes.deliver([B], as_of=day(2))
    assert notes.seen("p", day(11)) == ["b"]


def test_a_snapshot_retracts_what_it_lacks_but_not_what_it_garbles():
    notes, other, third = Notes(), Row("m", "p", day(0), "m"), Row("k", "p", day(0), "k")
    notes.deliver([A, other, third])
    notes.deliver([A, replace(third, text="")], as_of=day(2), snapshot=True)
    assert notes.seen("p", day(1)) == ["a", "k", "m"]
    assert notes.seen("p", day(2)) == ["a", "k"]


def test_a_dated_note_that_missed_a_snapshot_returns_once():
    notes, rows = (
        Notes(),
        [replace(A, available_time=day(1)), replace(B, available_time=day(2)), Row("m", "q", day(0), "m")],
    )
    for number, snapshot in enumerate([rows, rows[2:], rows, rows], 3):
        notes.deliver(snapshot, as_of=day(number), snapshot=True)
    assert [notes.seen("p", day(number)) for number in range(1, 7)] == [["a"], ["b"], ["b"], [], ["b"], ["b"]]
    assert len(notes.stored) == 5


def test_a_dated_row_does_not_overwrite_history_of_the_same_time():
    notes = Notes()
    notes.deliver([A])
    assert notes.deliver([replace(B, available_time=A.note_time)], as_of=day(5)) == {"set aside": 1}
    assert notes.deliver([replace(A, available_time=A.note_time)], as_of=day(5)) == {"unchanged": 1}


def test_an_annotated_note_s_rows_add_up_across_files():
    notes, note = Notes(), {"note_id": "n", "patient_id": "p", "note_time": day(0)}
    first = [note | {"concept_id": "C2", "negated": "yes"}, note | {"concept_id": "C1", "negated": ""}]
    second = [note | {"concept_id": "C1", "family": "0"}, note | {"concept_id": "C3", "family": "1"}]
    assert notes.deliver(first, second, kind=MENTION_INPUT) == {"stored": 4}
    assert notes.seen("p", day(0)) == ["C1\x1fC2:negated\x1fC3:family"]
    assert notes.deliver(second, first[::-1], kind=MENTION_INPUT) == {"unchanged": 4}
    assert Notes().deliver(first, [second[0] | {"patient_id": "q"}], kind=MENTION_INPUT) == {"rejected": 3}


def test_a_note_edited_in_place_is_a_new_version_from_its_arrival():
    notes, first = Notes(), Row("n", "p", day(1), "a", available_time=day(2))
    texts = {3: "a", 5: "b", 7: "b", 9: "a"}
    outcomes = [
        notes.deliver([replace(first, text=text)], as_of=day(night), edits_in_place=True)
        for night, text in texts.items()
    ]
    assert outcomes == [{"stored": 1}, {"stored": 1}, {"unchanged": 1}, {"stored": 1}]
    assert [notes.seen("p", day(now)) for now in (1, 2, 4, 5, 8, 9)] == [
        [],
        ["a"],
        ["a"],
        ["b"],
        ["b"],
        ["a"],
    ]


def test_an_edit_neither_undoes_a_later_version_nor_revives_a_replaced_note():
    notes, first = Notes(), Row("n", "p", day(1), "a", available_time=day(2))
    notes.deliver([first, replace(first, text="b", available_time=day(3))])
    assert notes.deliver([first], edits_in_place=True) == {"unchanged": 1}
    notes.deliver([replace(first, deleted=True, available_time=day(4))])
    assert notes.deliver([replace(first, text="c")], as_of=day(5), edits_in_place=True) == {"set aside": 1}
    assert [notes.seen("p", day(now)) for now in (2, 3, 4)] == [["a"], ["b"], []]


def test_history_is_corrected_when_a_note_turns_out_to_have_been_available_later():
    dated, lagged, row = Notes(), Notes(), Row("n", "p", day(1), "a")
    for available, outcome in [(2, "stored"), (4, "correction"), (4, "unchanged")]:
        assert dated.deliver([replace(row, available_time=day(available))], edits_in_place=True) == {
            outcome: 1
        }
        assert lagged.deliver([row], lag=(available - 1) * 86_400_000_000) == {outcome: 1}
    for notes in (dated, lagged):
        assert [notes.seen("p", day(now)) for now in (3, 4)] == [[], ["a"]]


@pytest.mark.parametrize("as_of", [None, day(9)])
def test_a_note_with_several_versions_moves_to_another_patient(as_of):
    notes, first = Notes(), Row("n", "wrong", day(1), "a", available_time=day(2))
    versions = [first, replace(first, text="b", available_time=day(4))]
    notes.deliver(versions, edits_in_place=True)
    for _ in range(2):
        notes.deliver([replace(row, patient_id="p") for row in versions], as_of=as_of, edits_in_place=True)
        seen = {patient: [notes.seen(patient, day(now)) for now in (3, 5, 9)] for patient in ("wrong", "p")}
        before, after = (["a"], ["b"]), ([], [])
        assert seen == {
            "wrong": [*(before if as_of else after), []],
            "p": [*(after if as_of else before), ["b"]],
        }
