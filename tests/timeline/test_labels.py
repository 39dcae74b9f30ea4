from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pytest

from noterep.core.arrays import ALWAYS
from noterep.ingest import ccs, records
from noterep.timeline.coverage import Span, last_before_strays, spans_of
from noterep.timeline.labels import PAPER_TASKS, Labels, Timeline, built_in_task, kind_of

DAY = timedelta(days=1)
TICK = timedelta(microseconds=1)
INDEX = datetime(2020, 6, 10, 12, tzinfo=UTC)
TIME = pa.timestamp("us", "UTC")
EVENTS = records.EVENTS.schema.append(pa.field("replaced_at", TIME))


def event(patient, when, kind, system=None, code=None, date_only=False, **more):
    given = dict(zip(EVENTS.names, (patient, when, date_only, kind, system, code, when), strict=False))
    return given | {"deleted": False} | more


def end_of_day(when, zone=UTC):
    return datetime.combine(when.astimezone(zone).date(), time.max, zone)


def timeline(rows, events, zone="UTC", at=None):
    patients, times = zip(*rows, strict=True)
    cohort = pa.table({"patient_id": patients, "index_time": pa.array(times, TIME)})
    return Timeline(cohort, pa.Table.from_pylist(events, EVENTS), zone, at)


def outcomes(line, task, horizon=182 * DAY, data_end=INDEX + 999 * DAY):
    events = built_in_task(task).events
    spans = {kind_of(events[0]): Span(ALWAYS, pa.scalar(data_end, TIME).value)} if data_end else {}
    labels = line.labels(events, horizon, spans)
    unknown = np.any(list(labels.unknown.values()), axis=0)
    return [None if null else bool(value) for value, null in zip(labels.outcome, unknown, strict=True)]


def test_the_window_is_open_at_the_index_and_closed_at_the_horizon():
    offsets = {"a": 0 * DAY, "b": TICK, "c": 182 * DAY, "d": 182 * DAY + TICK}
    events = [event(patient, INDEX + offset, "admission") for patient, offset in offsets.items()]
    assert outcomes(timeline([(p, INDEX) for p in "abcde"], events), "admission") == [
        False,
        True,
        True,
        False,
        False,
    ]


def test_a_later_death_changes_the_label_and_not_the_inputs():
    events = [event(patient, INDEX - DAY, "diagnosis", "icd10cm", "I10") for patient in "ab"]
    line = timeline([("a", INDEX), ("b", INDEX)], [*events, event("a", INDEX + 40 * DAY, "death")])
    codes = line.prior_codes(365 * DAY).toarray()
    assert outcomes(line, "mortality") == [True, False]
    assert codes[0].tolist() == codes[1].tolist()
    assert codes.sum() == 2


def test_a_death_dated_on_the_index_day_makes_every_label_null():
    line = timeline([("a", INDEX)], [event("a", end_of_day(INDEX), "death", date_only=True)])
    assert [outcomes(line, task) for task in PAPER_TASKS] == [[None]] * 9


def test_a_horizon_past_the_data_is_null_even_if_the_event_was_seen():
    line = timeline([("a", INDEX)], [event("a", INDEX + DAY, "death")])
    assert outcomes(line, "mortality", data_end=INDEX + 182 * DAY) == [True]
    assert outcomes(line, "mortality", data_end=INDEX + 182 * DAY - TICK) == [None]


def test_codes_keep_their_zeros_and_unmapped_ones_are_counted():
    codes = [
        ("a", "icd9cm", "042"),
        ("b", "icd9cm", "0042"),
        ("b", None, "E8342"),
        ("b", "snomed", "86406008"),
    ]
    events = [event(patient, INDEX + DAY, "diagnosis", system, code) for patient, system, code in codes]
    line = timeline([("a", INDEX), ("b", INDEX)], events)
    assert outcomes(line, "ccs_5") == [True, False]
    assert line.code_counts() == {"mapped": 2, "unmapped": 1, "ambiguous": 1}


def test_diagnoses_that_cannot_be_mapped_might_be_any():
    line = timeline(
        [("a", INDEX), ("b", INDEX)], [event("a", INDEX + DAY, "diagnosis", "SNOMED", "38341003")]
    )
    assert outcomes(line, "ccs_98") == [None, False]


def test_inputs_are_what_was_known_then_and_outcomes_what_is_known_now():
    def coded(patient, **times):
        return [
            event(patient, INDEX + days * DAY, "diagnosis", "icd10cm", "I10", **times) for days in (-2, 2)
        ]

    events = [
        *coded("late", available_time=INDEX + 5 * DAY),
        *coded("retracted", replaced_at=INDEX + 5 * DAY),
    ]
    events += coded("retracted", available_time=INDEX + 5 * DAY, deleted=True)
    line = timeline([("late", INDEX), ("retracted", INDEX)], events)
    assert line.prior_codes(9 * DAY).sum(axis=1).tolist() == [0, 1]
    assert outcomes(line, "ccs_98") == [True, False]


@pytest.mark.parametrize("date_only", [False, True])
def test_a_row_s_own_stay_is_never_its_outcome(date_only):
    index = end_of_day(INDEX) if date_only else INDEX
    events = [event(patient, index, "admission", date_only=date_only, encounter_id="1") for patient in "ab"]
    events += [
        event(p, INDEX + DAY, "diagnosis", "icd10cm", "I10", encounter_id=stay) for p, stay in ("a1", "b2")
    ]
    events += [event("a", INDEX + DAY, "death", encounter_id="1")]
    line = timeline([("a", index), ("b", index)], events, at="admission")
    found = [outcomes(line, task) for task in ("ccs_98", "admission", "mortality")]
    assert found == [[False, True], [False, False], [True, False]]


@pytest.mark.parametrize(
    ("tail", "end"),
    [
        ([], 999),
        ([27_000], 999),
        ([1100, 9000, 9001, 27_000], 999),
        (range(1000, 1400, 20), 1380),  # thin, and continuous
        (range(1060, 1700, 60), 1660),
        ([*range(1060, 1700, 60), 2500], 1660),
        ([1120, 1240, 1360, 1480], 999),
    ],
)
def test_strays_do_not_move_the_end_of_the_data_and_a_thin_tail_does(tail, end):
    days = np.array([*range(1000), *tail])
    assert days[last_before_strays(days, np.where(days < 1000, 20, 1))] == end


def test_a_rare_event_years_after_the_rest_is_a_stray():
    assert last_before_strays(np.array([0, 120, 240, 360, 1247]), np.ones(5)) == 3


@pytest.mark.parametrize("placeholder", [19_900, 47_000])  # in 2024 and 2098
@pytest.mark.parametrize("count", [6, 1000])
@pytest.mark.parametrize("first", [19_000, 66_000])  # in 2022, and shifted to 2150
def test_any_number_of_events_on_one_far_day_are_strays(first, count, placeholder):
    days, length = np.array([*range(first, first + 365), placeholder]), DAY // TICK
    counted = pa.table(
        {"kind": ["death"] * 366, "day": days, "events": [1] * 365 + [count], "last": days * length}
    )
    assert spans_of(counted)["death"] == Span(first * length, (first + 364) * length)


def test_rare_events_are_no_strays():
    days = np.array([0, 40, 130, 150, 290, 500])
    assert last_before_strays(days, np.ones(6)) == 5


def test_no_events_give_no_labels_and_no_codes():
    line = timeline([("a", INDEX)], [])
    assert outcomes(line, "ccs_98", data_end=None) == [None]
    assert line.prior_codes(DAY).nnz == 0


def test_a_cohort_column_is_taken_as_it_is():
    labels = Labels.from_column(pa.chunked_array([[True, None, False]]))
    assert labels.outcome.tolist() == [True, False, False]
    assert [rows.tolist() for rows in labels.unknown.values()] == [[False, True, False]]


def test_task_names():
    assert all(map(built_in_task, (*PAPER_TASKS, "ccs_2603")))
    assert not any(map(built_in_task, ("death", "ccs_0", "ccs_999", "ccs_049", "ccs_")))


@pytest.mark.parametrize(
    ("seed", "zone", "year"), [(0, "UTC", 2020), (1, "America/New_York", 2150), (2, "Asia/Tokyo", 1965)]
)
def test_agrees_with_a_loop_over_rows(seed, zone, year):
    random, tz = np.random.default_rng(seed), ZoneInfo(zone)
    start = datetime(year, 6, 1, tzinfo=UTC)
    kinds = [
        ("death",),
        *[("admission",), ("diagnosis", "icd9cm", "4019"), ("diagnosis", "icd10cm", "E119")] * 6,
    ]

    def moment():
        return start + timedelta(hours=int(random.integers(24 * 20)))

    rows = [(f"p{random.integers(40)}", moment()) for _ in range(300)]
    events = []
    for _ in range(400):
        when, undated = moment(), bool(random.random() < 0.4)
        what = kinds[random.integers(len(kinds))]
        events.append(
            event(
                f"p{random.integers(45)}", end_of_day(when, tz) if undated else when, *what, date_only=undated
            )
        )
    line, horizon, data_end = timeline(rows, events, zone), 4 * DAY, start + 21 * DAY

    def naive(patient, index, wanted):
        own = [e for e in events if e["patient_id"] == patient and (wanted(e) or e["kind"] == "death")]
        dead = any(e["kind"] == "death" and e["event_time"] <= index for e in own)
        undated = any(e["date_only"] and e["event_time"] == end_of_day(index, tz) for e in own)
        if dead or undated or index + horizon > data_end:
            return None
        return any(wanted(e) and index < e["event_time"] <= index + horizon for e in own)

    for task, column, value in [
        ("mortality", "kind", "death"),
        ("admission", "kind", "admission"),
        ("ccs_98", "code", "4019"),
    ]:
        expected = [naive(*row, lambda e, column=column, value=value: e[column] == value) for row in rows]
        assert outcomes(line, task, horizon, data_end) == expected
        assert set(expected) == {True, False, None}

    numbers = np.array(list(ccs.names()))
    for (patient, index), found in zip(rows, line.prior_codes(3 * DAY).toarray(), strict=True):
        seen = [
            e for e in events if e["patient_id"] == patient and index - 3 * DAY < e["event_time"] <= index
        ]
        assert set(numbers[found == 1]) == {
            ccs.category(e["code_system"], e["code"]) for e in seen if e["code"]
        }


def test_a_task_of_several_kinds_is_unknown_where_any_of_them_is():
    line = timeline(
        [("a", INDEX), ("b", INDEX), ("c", INDEX)],
        [event("a", INDEX + DAY, "admission"), event("b", INDEX + DAY, "er_visit")],
    )
    end = pa.scalar(INDEX + 9 * DAY, TIME).value
    covered = {"admission": Span(ALWAYS, end * 2), "er_visit": Span(ALWAYS, end)}
    near, far = (line.labels(["admission", "er_visit"], days * DAY, covered) for days in (9, 10))
    assert list(near.outcome) == [True, True, False] and not near.is_unknown.any() and far.is_unknown.all()


def test_a_stays_own_codes_are_no_outcome_even_without_an_encounter():
    stay = [(INDEX, "admission"), (INDEX + 3 * DAY, "discharge")]
    events = [event(patient, when, kind) for patient in "ab" for when, kind in stay]
    events += [
        event(patient, INDEX + days * DAY, "diagnosis", "icd10cm", "E11.9")
        for patient, days in (("a", 3), ("b", 4))
    ]
    assert outcomes(timeline([("a", INDEX), ("b", INDEX)], events, at="admission"), "ccs_49") == [False, True]
