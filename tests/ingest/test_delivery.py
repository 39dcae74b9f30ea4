import random
import re
from collections import Counter
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from noterep.core.arrays import TIME, conform, with_columns
from noterep.ingest.arrival import Arrival, Arrivals, Mode
from noterep.ingest.canonical import EVENT_INPUT, MENTION_INPUT, NOTE_INPUT
from noterep.ingest.checking import Checker
from noterep.ingest.delivery import Delivery, resolve
from noterep.ingest.identity import records_of
from noterep.ingest.outcomes import KEPT
from noterep.ingest.times import TimeReader
from noterep.timeline.windows import Windows
from tests.naive import Hospital, Row, day, random_delivery

LOOKBACK = timedelta(days=20)


class Notes:
    """The kernels of ingest, over a table in memory."""

    def __init__(self, kind=NOTE_INPUT):
        self.kind, self.records = kind, records_of(kind.name)
        self.stored, self.run = kind.schema.empty_table(), 0

    def as_written(self, row):
        return row if isinstance(row, dict) else asdict(row)

    def deliver(self, *files, as_of=None, mode=None, **options):
        self.run += 1
        parts = [with_columns(self.stored, outcome="held")]
        for number, rows in enumerate(filter(None, files)):
            table = pa.Table.from_pylist(list(map(self.as_written, rows)))
            parts += self.kind.judged(Checker(table, TimeReader("UTC")), [], f"{number}.csv")
        now, mode = datetime.now(UTC), mode or (Mode.NIGHTLY if as_of else Mode.HISTORY)
        delivery = Delivery(self.records, Arrivals(Arrival(self.run, as_of or now, now, mode)), **options)
        rows = self.records.keyed(pa.concat_tables(conform(part, self.kind.schema) for part in parts))
        rows = rows.filter(pc.field(self.records.key).is_valid()).sort_by(self.records.key)
        rows = resolve(rows, delivery)
        stored = pa.concat_tables([self.stored, rows.filter(pc.field("outcome").isin(KEPT))])
        ends = rows.filter(pc.field("outcome") == "replaced")
        moved = ends["replaced_at"].take(pc.index_in(stored["version"], ends["version"].combine_chunks()))
        self.stored = with_columns(stored, replaced_at=pc.coalesce(moved, stored["replaced_at"]))
        outcomes = Counter()
        for row in rows.filter(pc.field("outcome") != "remark").to_pylist():
            outcomes[row["outcome"]] += row["rows"]
        return +outcomes

    def seen(self, patient_id, now):
        notes = self.stored.filter(~pc.field("deleted"))
        rows = pa.table({"patient_id": [patient_id], "index_time": pa.array([now], TIME)})
        seen = Windows(rows, notes, LOOKBACK).seen_notes()
        return sorted(pc.coalesce(seen["text"], seen["tokens"]).to_pylist())


class Events(Notes):
    """The same for events: a `Row` is a lab result, with its text as the value."""

    def __init__(self, has_ids=False):
        super().__init__(EVENT_INPUT)
        self.has_ids = has_ids

    def as_written(self, row):
        if isinstance(row, dict):
            return row
        own = {"event_time": row.note_time, "kind": "lab", "code": row.note_id, "value": row.text}
        return asdict(row) | own | ({"event_id": row.note_id} if self.has_ids else {})

    def seen(self, patient_id, now):
        return sorted(
            row["value_text"] or row["value"]
            for row in self.stored.to_pylist()
            if (row["patient_id"], row["deleted"]) == (patient_id, False)
            and row["available_time"] <= now < (row["replaced_at"] or day(99999))
            and now - LOOKBACK < row["event_time"]
        )


def documented_cases():
    lines = (Path(__file__).parents[2] / "docs/time.md").read_text().splitlines()
    cases = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in lines
        if re.search(r"\| `run \d", line)
    ]
    assert len(cases) > 8
    return cases


@pytest.mark.parametrize("make", [Notes, Events, lambda: Events(has_ids=True)])
@pytest.mark.parametrize(("what", "deliveries", "sights"), documented_cases())
def test_the_table_of_the_docs(make, what, deliveries, sights):
    records, modes = make(), {"run": Mode.HISTORY, "refresh": Mode.NIGHTLY, "backfill": Mode.BACKFILL}
    for command, arrival, written in re.findall(r"(\w+) (\d): ([^`]+)", deliveries):
        rows = [
            Row("n", "p", day(1), text, day(int(stated)) if stated else None, deleted=bool(deleted))
            for deleted, text, stated in re.findall(r"(deleted )?([A-Z])(?:@(\d))?", written)
        ]
        records.deliver(rows, as_of=day(int(arrival)), mode=modes[command])
    assert " ".join("".join(records.seen("p", day(number))) or "-" for number in range(1, 9)) == sights


@pytest.mark.parametrize("make", [Notes, lambda: Events(has_ids=True)])
@pytest.mark.parametrize("seed", range(25))
def test_any_deliveries_match_the_naive_rules(seed, make):
    rng, notes, naive, patients = random.Random(seed), make(), Hospital(), ["a", "b", "c"]
    for step in range(8):
        today = 30 + 4 * step
        rows = random_delivery(rng, naive, today, patients)
        as_of = day(today - rng.choice([0, 0, 9])) if step else None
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


def test_a_backfill_corrects_and_keeps_the_old_row():
    notes = Notes()
    notes.deliver([replace(A, note_time=day(3))])
    assert notes.deliver([B], mode=Mode.BACKFILL) == {"correction": 1}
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
    assert notes.deliver(rows) == {"unchanged": 2}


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


def test_a_dated_row_repeats_history_of_the_same_time():
    notes = Notes()
    notes.deliver([A])
    assert notes.deliver([replace(A, available_time=A.note_time)], as_of=day(5)) == {"unchanged": 1}
    assert notes.deliver([replace(B, available_time=A.note_time)], as_of=day(5)) == {"edit": 1}
    assert [notes.seen("p", day(number)) for number in (4, 5)] == [["a"], ["b"]]


def test_an_annotated_note_s_rows_add_up_across_files():
    notes, note = Notes(MENTION_INPUT), {"note_id": "n", "patient_id": "p", "note_time": day(0)}
    first = [note | {"concept_id": "C2", "negated": "yes"}, note | {"concept_id": "C1", "negated": ""}]
    second = [note | {"concept_id": "C1", "family": "0"}, note | {"concept_id": "C3", "family": "1"}]
    assert notes.deliver(first, second) == {"stored": 4}
    assert notes.seen("p", day(0)) == ["C1\x1fC2:negated\x1fC3:family"]
    assert notes.deliver(second, first[::-1]) == {"unchanged": 4}
    assert Notes(MENTION_INPUT).deliver(first, [second[0] | {"patient_id": "q"}]) == {"rejected": 3}


def test_a_backfill_corrects_a_note_that_turns_out_to_have_been_available_later():
    dated, lagged, row = Notes(), Notes(), Row("n", "p", day(1), "a")
    for available, outcome in [(2, "stored"), (4, "correction"), (4, "unchanged")]:
        assert dated.deliver([replace(row, available_time=day(available))], mode=Mode.BACKFILL) == {
            outcome: 1
        }
        assert lagged.deliver([row], lag=timedelta(days=available - 1), mode=Mode.BACKFILL) == {outcome: 1}
    for notes in (dated, lagged):
        assert [notes.seen("p", day(now)) for now in (3, 4)] == [[], ["a"]]


@pytest.mark.parametrize("mode", [Mode.BACKFILL, Mode.NIGHTLY])
def test_a_note_with_several_versions_moves_to_another_patient(mode):
    notes, first = Notes(), Row("n", "wrong", day(1), "a", available_time=day(2))
    versions = [first, replace(first, text="b", available_time=day(4))]
    notes.deliver(versions)
    for _ in range(2):
        notes.deliver([replace(row, patient_id="p") for row in versions], as_of=day(9), mode=mode)
        seen = {patient: [notes.seen(patient, day(now)) for now in (3, 5, 9)] for patient in ("wrong", "p")}
        before, after = (["a"], ["b"]), ([], [])
        assert seen == {
            "wrong": [*(before if mode == Mode.NIGHTLY else after), []],
            "p": [*(after if mode == Mode.NIGHTLY else before), ["b"]],
        }


def test_results_that_come_together_are_several_events_and_each_keeps_its_place():
    events, results = Events(), {name: replace(A, text=name) for name in "xyz"}
    for night, (names, outcomes, seen) in enumerate(
        [
            ("xyy", {"stored": 2, "duplicate": 1}, "xy"),
            ("y", {"unchanged": 1}, "xy"),
            ("zy", {"edit": 1, "unchanged": 1}, "yz"),
            ("yzx", {"unchanged": 2, "stored": 1}, "xyz"),
        ],
        1,
    ):
        assert events.deliver([results[name] for name in names], as_of=day(night)) == outcomes
        assert "".join(events.seen("p", day(night))) == seen
    events.deliver([replace(results["y"], deleted=True)], as_of=day(5))
    assert ["".join(events.seen("p", day(night))) for night in (1, 5)] == ["xy", "xz"]


@pytest.mark.parametrize("seed", range(5))
def test_each_event_without_an_id_is_stored_once_and_a_snapshot_retracts_what_it_lacks(seed):
    rng, events = random.Random(seed), Events()
    for night in range(3, 8):
        rows = [Row(rng.choice("mn"), "p", day(rng.randint(0, 1)), rng.choice("xyz")) for _ in range(9)]
        events.deliver(rows, as_of=day(night), snapshot=True)
        assert events.seen("p", day(night)) == sorted(row.text for row in set(rows))
