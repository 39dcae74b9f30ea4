"""The committee's figures, and what they must not give away."""

import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import odds_ratio

from noterep.adr.committee.disclosure import Disclosure, Group
from noterep.adr.committee.figures import GRADES, count_figures
from noterep.adr.committee.groups import Breakdown
from noterep.adr.committee.odds import reporting_odds_ratio
from noterep.adr.committee.period import Period
from noterep.adr.committee.report import render_report
from noterep.core.errors import InputError
from tests.adr.planted import BLEED, Planted

DAY = pd.Timestamp("2024-03-15")
USUAL = {
    "drug_class": None,
    "first_time": DAY,
    "past": False,
    "status": "unreviewed",
    "days_waiting": 3,
    "is_stated": True,
}


def cases_of(*lots):
    """Each lot is a number of patients, a drug, an event, and any other columns."""
    rows = [
        USUAL
        | dict.fromkeys(GRADES)
        | {"patient_id": f"{lot}-{n}", "drug": drug, "event": event}
        | dict(*more)
        for lot, (count, drug, event, *more) in enumerate(lots)
        for n in range(count)
    ]
    return pd.DataFrame([{"is_waiting": row["status"] == "unreviewed"} | row for row in rows])


def figures_of(*lots, takers=(), period=(None, None), threshold=5):
    exposures = cases_of((1, "none", ""), *takers).assign(last_time=lambda rows: rows.first_time)
    return count_figures(cases_of(*lots), exposures, Period.parse(*period), threshold)


def told(rows, *columns):
    return [tuple(str(row[column]) for column in columns) for row in rows]


@pytest.mark.parametrize("cells", [(20, 80, 10, 890), (5, 5, 5, 5), (7, 1200, 300, 45000), (9, 0, 6, 40)])
def test_an_odds_ratio_and_its_interval_are_scipys(cells):
    if 0 in cells:  # SciPy takes whole numbers. Doubling keeps the ratio, and halves the variance.
        reference = odds_ratio(2 * np.reshape(cells, (2, 2)) + 1, kind="sample")
        limits = (
            reference.statistic * (np.array(reference.confidence_interval()) / reference.statistic) ** 2**0.5
        )
    else:
        reference = odds_ratio(np.reshape(cells, (2, 2)), kind="sample")
        limits = reference.confidence_interval()
    assert reporting_odds_ratio(*cells) == pytest.approx([reference.statistic, *limits])


def test_only_new_confirmed_or_unreviewed_cases_count_and_each_kind_apart():
    confirmed, statin = {"status": "confirmed"}, {"drug_class": "statin"}
    figures = figures_of(
        (20, "a", "rash", statin),
        (10, "a", "cough", statin),
        (6, "b", "rash", statin),
        (40, "b", "cough", statin | {"days_waiting": 100}),
        (8, "a", "rash", statin | confirmed),
        (7, "a", "rash", statin | {"past": True}),
        (9, "c", "rash", {"status": "dismissed"}),
        (5, "c", "rash", {"status": "duplicate"}),
        takers=[(100, "a", "", statin), (72, "a", "", statin)],
    )
    assert told(figures["totals"], "confirmed", "unreviewed") == [("8", "76"), ("0", "7")]
    assert told(figures["drugs"], "drug", "confirmed", "unreviewed") == [("b", "0", "46"), ("a", "8", "30")]
    assert told(figures["classes"], "drug_class", "unreviewed") == [("statin", "76")]
    assert told(figures["review"], "cases") == [("83",), ("8",), ("9",), ("5",)]
    assert told(figures["backlog"], "cases") == [("43",), ("0",), ("0",), ("40",), ("83",)]
    assert figures["drugs"][1]["exposed"].value == 200  # ten of the takers reacted
    assert figures["drugs"][1]["unreviewed_per_100"] == (15, True)
    (row,) = (row for row in figures["odds_ratios"] if (row["drug"], row["event"]) == ("a", "rash"))
    assert told([row], "basis", *"abcd", "signal") == [("unreviewed", "20", "10", "6", "40", "True")]
    assert row["odds_ratio"] == pytest.approx(20 * 40 / 60)


def test_cases_that_were_found_only_since_their_pair_is_known_make_no_signal():
    lots = [(10, drug, event) for drug in "ab" for event in ("rash", "bleeding")]
    figures = figures_of(*lots, (90, "a", "bleeding", {"is_stated": False}))
    assert told(figures["pairs"], "drug", "event", "unreviewed")[0] == ("a", "bleeding", "100")
    assert [row["odds_ratio"] for row in figures["odds_ratios"]] == [1] * 4


def test_a_patient_counts_once_and_many_cases_of_one_patient_are_a_small_count():
    figures = figures_of((9, "a", "rash", {"patient_id": "one"}))
    assert told(figures["totals"], "unreviewed")[0] == told(figures["backlog"], "cases")[-1] == ("<5",)
    assert figures["drugs"] == figures["months"] == figures["odds_ratios"] == []


def test_a_few_reopened_cases_cannot_be_told_from_the_backlog():
    confirmed = {"status": "confirmed"}
    reports = [
        figures_of(
            (20, "a", "rash"),
            (10 - few, "a", "rash", confirmed),
            (few, "a", "rash", confirmed | {"is_waiting": True}),
        )
        for few in (1, 3)
    ]
    assert reports[0] == reports[1]
    assert told(reports[0]["totals"], "confirmed", "unreviewed")[0] == ("10", "20")


def test_a_period_has_both_its_ends():
    lots = [
        (5 + n, "a", "rash", {"first_time": pd.Timestamp(day)})
        for n, day in enumerate(["2023-12-31 23:59", "2024-01-01", "2024-03-31 23:59", "2024-04-01"])
    ]
    figures = figures_of(*lots, period=("2024", "2024-03"))
    assert told(figures["months"], "month", "unreviewed") == [
        ("2024-01", "6"),
        ("2024-02", "0"),
        ("2024-03", "7"),
    ]
    assert str(figures["backlog"][-1]["cases"]) == "26"
    for ends in [("03/2024", None), ("2024-13", None), ("2025", "2024")]:
        with pytest.raises(InputError, match="--from"):
            Period.parse(*ends)


@pytest.mark.parametrize(
    "rare",
    [
        ("a", "a secret"),
        ("a secret", "rash"),
        ("a", "cough"),
        ("a", "rash", {"status": "confirmed"}),
        ("a", "rash", {"is_stated": False}),
    ],
)
def test_the_report_is_the_same_whatever_a_small_count_is(rare):
    def page(count):
        lots = [(30, "a", "rash"), (12, "a", "itch"), (10, "b", "rash"), (25, "b", "cough"), (count, *rare)]
        figures = figures_of(*lots, takers=[(50, "b", "")])
        return render_report(figures, Period(), 5, DAY), repr(figures)

    assert len({page(count) for count in range(1, 5)}) == 1
    assert "secret" not in page(2)[0]
    assert "b with cough" in page(2)[0]


def test_parts_that_must_each_be_as_small_or_large_as_they_can_be_are_not_given_away():
    for size, count in [(1, 6), (4, 2)]:
        parts = [Group(frozenset(range(size * n, size * n + size))) for n in range(count)]
        parts.append(Group(frozenset(range(size * count, size * count + 20))))
        total = Group(frozenset(range(size * count + 20)), [parts])
        assert str(Disclosure([total], range(100), 5).patients(total)) == "20+"


def test_no_small_count_is_a_sum_or_difference_of_what_is_told():
    rng, were_blurred = random.Random(0), 0
    for _ in range(60):
        cells = rng.sample([(drug, event) for drug in "abcd" for event in "wxyz"], rng.randint(4, 12))
        cases = cases_of(*((rng.choice([1, 2, 3, 4, 4, 9, 20]), *cell) for cell in cells))
        cases["drug_class"], cases["month"] = cases.drug < "c", rng.choices("jfm", (9, 9, 1), k=len(cases))
        breakdown = Breakdown(cases, ["month"])
        disclosure = Disclosure([breakdown.all], cases.patient_id.tolist(), 5)
        groups = [breakdown.all, *(group for own in breakdown.by.values() for group in own.values())]
        known = [cases.index.isin(disclosure.told(group)) for group in groups]
        rank = np.linalg.matrix_rank(known)
        for small in (group for group in groups if len(group.rows) < 5):
            assert disclosure.patients(small).value is None
            assert np.linalg.matrix_rank([*known, cases.index.isin(small.rows)]) > rank
        for one, other in combinations(map(disclosure.told, groups), 2):
            assert not (one > other and other and len(one - other) < 5)
        were_blurred += not disclosure.patients(breakdown.all).is_exact
    assert 0 < were_blurred < 60


def test_the_command_writes_no_patients_data_and_changes_nothing(tmp_path):
    ward, out = Planted(tmp_path).fill(), tmp_path / "report"
    ward.decide("rash", "confirmed", comment="Zebulon")
    before = ward.files()
    ward.adr("report", "--out", out)
    written = "".join(path.read_text() for path in out.iterdir())
    assert "confirmed a new reaction in <b>fewer than 5 patients" in written
    assert not any(secret in written for secret in ("warfarin", "bob", "Zebulon", "Ada", BLEED, "2024-01"))
    ward.adr("report", "--out", out, "--hide-below", 1, "--from", "2024-01-01")
    assert pd.read_csv(out / "pairs.csv").iloc[:, :5].values.tolist() == [
        ["amoxicillin", "rash", 1, 0, 1],
        ["warfarin", "melena", 0, 1, 1],
    ]
    assert ward.files() == before
    ward.adr("report", "--out", out, "--to", "2023")
    assert "no new reactions to report in this period" in (out / "report.html").read_text()
    ward.erase("bob")
    ward.plant().adr("report", "--out", out)
    assert "No case is waiting for review." in (out / "report.html").read_text()
