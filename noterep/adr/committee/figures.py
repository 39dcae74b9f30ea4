"""The report's tables. Every number in them is a `Count`, or is computed from those alone."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from noterep.adr.committee.disclosure import Count, Disclosure, Group
from noterep.adr.committee.groups import EMPTY, Breakdown, grouped, split_into, whole
from noterep.adr.committee.odds import reporting_odds_ratio
from noterep.adr.committee.period import Period
from noterep.adr.decisions.overlay import CONFIRMED, DISMISSED, DUPLICATE
from noterep.adr.tables import Row

UNREVIEWED = "unreviewed"
BASES = (CONFIRMED, UNREVIEWED)
STATUSES = (UNREVIEWED, CONFIRMED, DISMISSED, DUPLICATE)
GRADES = ("seriousness", "preventability", "outcome")  # which a reviewer may give a confirmed case
WAITS = {"up to 7 days": 7, "8 to 30 days": 30, "31 to 90 days": 90, "over 90 days": np.inf}
NO_CLASS, NOT_STATED = "", "not stated"
FEWEST_FOR_A_SIGNAL = 3  # patients

_RATES = (*BASES, "exposed", *(f"{basis}_per_100" for basis in BASES))
# Each table's columns. The counts under `BASES` are patients.
COLUMNS = {
    "totals": ("reactions", *BASES),
    "drugs": ("drug", *_RATES),
    "classes": ("drug_class", *_RATES),
    "events": ("event", *BASES),
    "pairs": ("drug", "event", *_RATES),
    "months": ("month", *BASES),
    "odds_ratios": ("basis", "drug", "event", *"abcd", "odds_ratio", "low", "high", "exact", "signal"),
    "grades": ("grade", "value", CONFIRMED),
    "old_reactions": ("drug", *BASES),
    "review": ("status", "cases"),
    "backlog": ("waiting", "cases"),
}

Figures = dict[str, list[Row]]  # the tables of `COLUMNS`


class Rate(NamedTuple):
    per_100: float
    is_exact: bool


def count_figures(cases: pd.DataFrame, exposures: pd.DataFrame, period: Period, threshold: int) -> Figures:
    """Counts everything that the report tells, and hides the counts below `threshold`.

    `cases` has `patient_id`, `drug`, `drug_class`, `event`, `first_time`, `past`, `status` (one of `STATUSES`),
    `is_stated`, `is_waiting`, `days_waiting` and the `GRADES`.
    `exposures` has `patient_id`, `drug`, `drug_class`, `first_time` and `last_time`. Times are local.
    """
    counter = _Counter(cases, period, threshold)
    exposed = counter.exposed(exposures[period.overlaps(exposures["first_time"], exposures["last_time"])])

    def with_rates(rows: list[Row], column: str) -> list[Row]:
        return [
            row
            | {"exposed": (takers := exposed[column][row[column]])}
            | {f"{basis}_per_100": _rate(row[basis], takers) for basis in BASES}
            for row in rows
        ]

    return {
        "totals": counter.totals(),
        "drugs": with_rates(counter.named(counter.new, "drug"), "drug"),
        "classes": with_rates(counter.named(counter.new, "drug_class"), "drug_class"),
        "events": counter.named(counter.new, "event"),
        "pairs": with_rates(counter.named(counter.new, "pair"), "drug"),
        "months": counter.months(),
        "odds_ratios": [row for basis in BASES for row in counter.odds_ratios(basis)],
        "grades": counter.grades(),
        "old_reactions": counter.named(counter.old, "drug"),
        "review": counter.review(),
        "backlog": counter.backlog(),
    }


def _rate(patients: Count, exposed: Count) -> Rate | None:
    if patients.value is None or not exposed.value:
        return None
    if not patients.value:
        return Rate(0, is_exact=True)
    return Rate(min(100 * patients.estimate / exposed.estimate, 100), patients.is_exact and exposed.is_exact)


class _Counter:
    """Holds every group of cases at once, since a count in one table can give away one in another."""

    def __init__(self, cases: pd.DataFrame, period: Period, threshold: int) -> None:
        cases = cases.reset_index(drop=True)
        self._cases = cases = cases.assign(
            drug_class=cases.groupby("drug")["drug_class"].transform("first").fillna(NO_CLASS),
            month=cases["first_time"].dt.strftime("%Y-%m"),
            wait=np.array(list(WAITS))[
                np.searchsorted(list(WAITS.values()), cases["days_waiting"].fillna(0))
            ],
            **{grade: cases[grade].fillna(NOT_STATED) for grade in GRADES},
        )
        self._threshold, self._patients = threshold, cases["patient_id"].tolist()
        is_inside = period.overlaps(cases["first_time"], cases["first_time"])
        of_status = {status: cases[is_inside & (cases["status"] == status)] for status in STATUSES}
        self.new, self.old = {}, {}
        for basis in BASES:
            own, listed = of_status[basis], ("month", *GRADES * (basis == CONFIRMED))
            self.new[basis], self.old[basis] = (
                Breakdown(own[~own["past"]], listed),
                Breakdown(own[own["past"]]),
            )
        # A case that no note states was found since its pair is a known one, which would make that pair a signal.
        stated = of_status[UNREVIEWED].query("is_stated and not past")
        self._compared = {CONFIRMED: self.new[CONFIRMED], UNREVIEWED: Breakdown(stated)}
        self.new[UNREVIEWED].include(self._compared[UNREVIEWED], self._is_large)
        self._statuses = {status: whole(own) for status, own in of_status.items()}
        for basis in BASES:
            self._statuses[basis].splits.append([self.new[basis].all, self.old[basis].all])
        waiting = cases[cases["is_waiting"]]
        # Confirmed cases that have reopened wait too, but a few of them would blur every confirmed count.
        if not self._is_large(whole(reopened := waiting[waiting["status"] == CONFIRMED])):
            waiting = waiting.drop(reopened.index)
        self._waits = grouped(waiting, "wait", is_listed=True)
        self._waiting = whole(waiting, self._waits.values(), [self._statuses[UNREVIEWED]])
        for breakdowns in (self.new, self.old):
            self._list_the_named(breakdowns)
        groups = [EMPTY, *self._statuses.values(), self._waiting, *self._small_backgrounds()]
        self._disclosure = Disclosure(groups, self._patients, threshold)

    def _is_large(self, group: Group) -> bool:
        return len({self._patients[row] for row in group.rows}) >= self._threshold

    def _list_the_named(self, breakdowns: dict[str, Breakdown]) -> None:
        """A drug, class, event or pair has a row only if it has enough patients in one of the columns."""
        for column in ("drug", "drug_class", "event", "pair"):
            for key in {key for each in breakdowns.values() for key in each.by[column]} - {NO_CLASS}:
                groups = [each.by[column][key] for each in breakdowns.values() if key in each.by[column]]
                is_named = any(map(self._is_large, groups))
                for group in groups:
                    group.is_listed = is_named

    def _small_backgrounds(self) -> Iterator[Group]:
        """Finds the odds ratios' fourth cells that may be small, which they are only where one pair has most cases."""
        most = self._threshold * self._cases["patient_id"].value_counts().max() if self._patients else 0
        for each in self._compared.values():
            for (drug, event), pair in each.by["pair"].items():
                inside = (
                    len(each.get("drug", drug).rows) + len(each.get("event", event).rows) - len(pair.rows)
                )
                if len(each.all.rows) - inside < most and self._is_large(pair):
                    others = Group(each.others(drug, event))
                    yield from () if self._is_large(others) else [others]

    def _columns(self, breakdowns: dict[str, Breakdown], column: str, key: Hashable) -> Row:
        return {basis: self._disclosure.patients(each.get(column, key)) for basis, each in breakdowns.items()}

    def totals(self) -> list[Row]:
        return [
            {"reactions": name} | {basis: self._disclosure.patients(each.all) for basis, each in own.items()}
            for name, own in (("new", self.new), ("old", self.old))
        ]

    def named(self, breakdowns: dict[str, Breakdown], column: str) -> list[Row]:
        """Gives the patients of each drug, class, event or pair that may be named, most first."""
        keys = {
            key for each in breakdowns.values() for key, group in each.by[column].items() if group.is_listed
        }
        rows = [
            (dict(zip(("drug", "event"), key, strict=True)) if column == "pair" else {column: key})
            | self._columns(breakdowns, column, key)
            for key in sorted(keys)
        ]
        return sorted(rows, key=lambda row: -sum(row[basis].estimate for basis in BASES))

    def months(self) -> list[Row]:
        """Gives the patients of each month, unless they are so few in all that a month would date one."""
        if not any(self._is_large(each.all) for each in self.new.values()):
            return []
        seen = [month for each in self.new.values() for month in each.by["month"]]
        months = pd.period_range(min(seen), max(seen), freq="M").strftime("%Y-%m")
        return [{"month": month} | self._columns(self.new, "month", month) for month in months]

    def grades(self) -> list[Row]:
        """Gives the patients with each grade of confirmed reaction, unless they are few in all."""
        confirmed = self.new[CONFIRMED]
        return [
            {
                "grade": grade,
                "value": value,
                CONFIRMED: self._disclosure.patients(confirmed.get(grade, value)),
            }
            for grade in GRADES * self._is_large(confirmed.all)
            for value in sorted(confirmed.by[grade], key=lambda value: (value == NOT_STATED, value))
        ]

    def review(self) -> list[Row]:
        return [{"status": name, "cases": self._disclosure.rows(own)} for name, own in self._statuses.items()]

    def backlog(self) -> list[Row]:
        groups = {name: self._waits.get(name, EMPTY) for name in WAITS} | {"all": self._waiting}
        return [{"waiting": name, "cases": self._disclosure.rows(own)} for name, own in groups.items()]

    def odds_ratios(self, basis: str) -> list[Row]:
        """Gives each large pair's ratio among the cases of one basis, the highest lower limit first."""
        breakdown, rows = self._compared[basis], []
        for (drug, event), pair in breakdown.by["pair"].items():
            if not self._is_large(pair):
                continue
            margins = (pair, breakdown.get("drug", drug), breakdown.get("event", event), breakdown.all)
            a, of_drug, of_event, total = counts = [self._disclosure.rows(group) for group in margins]
            b, c = of_drug.estimate - a.estimate, of_event.estimate - a.estimate
            cells = [max(cell, 0) for cell in (a.estimate, b, c, total.estimate - a.estimate - b - c)]
            if not (odds := reporting_odds_ratio(*cells)):
                continue
            is_exact = all(count.is_exact for count in counts)
            rows.append(
                {"basis": basis, "drug": drug, "event": event, "a": a}
                | {
                    "b": b if a.is_exact and of_drug.is_exact else None,
                    "c": c if a.is_exact and of_event.is_exact else None,
                    "d": cells[3] if is_exact else None,
                }
                | {"odds_ratio": odds.ratio, "low": odds.low, "high": odds.high, "exact": is_exact}
                | {"signal": odds.low > 1 and self._disclosure.patients(pair).estimate >= FEWEST_FOR_A_SIGNAL}
            )
        return sorted(rows, key=lambda row: (-row["low"], row["drug"], row["event"]))

    def exposed(self, exposures: pd.DataFrame) -> dict[str, dict[str, Count]]:
        """Counts the patients who took each drug and class. Whoever has a new reaction to a drug took it."""
        reacted = self._cases.loc[[row for each in self.new.values() for row in each.all.rows]]
        columns = ["patient_id", "drug", "drug_class"]
        takers = pd.concat([reacted[columns], exposures[columns]]).drop_duplicates(columns[:2])
        takers["drug_class"] = takers.groupby("drug")["drug_class"].transform("first").fillna(NO_CLASS)
        names = {column: {row[column] for row in self.named(self.new, column)} for column in columns[1:]}
        takers = takers[takers["drug"].isin(names["drug"]) | takers["drug_class"].isin(names["drug_class"])]
        takers = takers.reset_index(drop=True)
        patients = takers["patient_id"].tolist()
        groups = {column: grouped(takers, column) for column in names}
        classes = dict(zip(takers["drug"], takers["drug_class"], strict=True))
        split_into(groups["drug_class"], ((classes[drug], groups["drug"][drug]) for drug in names["drug"]))
        # Those who took a drug and did not react are a count as well.
        for column, keys in names.items():
            for key in keys:
                group, own = groups[column][key], (each.get(column, key) for each in self.new.values())
                told = {self._patients[row] for each in own for row in self._disclosure.told(each)}
                group.splits.append([Group(frozenset(row for row in group.rows if patients[row] in told))])
        wanted = [groups[column][key] for column, keys in names.items() for key in keys]
        disclosure = Disclosure(wanted, patients, self._threshold)
        return {
            column: {key: disclosure.patients(groups[column][key]) for key in keys}
            for column, keys in names.items()
        }
