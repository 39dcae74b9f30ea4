"""Sorts the cases into the groups that the report counts, and says which of them add up to which."""

from collections.abc import Callable, Collection, Hashable, Iterator
from itertools import chain
from typing import Any

import pandas as pd

from noterep.adr.committee.disclosure import Group, Rows

EMPTY = Group(frozenset())
Groups = dict[Any, Group]


def grouped(table: pd.DataFrame, *columns: str, is_listed: bool = False) -> Groups:
    """Groups rows by the values of some columns. The table's index has their numbers."""
    keys: Any = list(columns) if len(columns) > 1 else columns[0]
    numbers = table.index.to_numpy()
    return {
        key: Group(frozenset(numbers[places].tolist()), is_listed=is_listed, is_detail=not is_listed)
        for key, places in table.groupby(keys).indices.items()
    }


def whole(table: pd.DataFrame, *splits: Collection[Group]) -> Group:
    """Makes one group of all of a table's rows."""
    return Group(frozenset(table.index.tolist()), [list(parts) for parts in splits])


def split_into(totals: Groups, parts: Iterator[tuple[Hashable, Group]]) -> None:
    """Records that each total is the sum of the parts that come with its key."""
    own: dict[Hashable, list[Group]] = {key: [] for key in totals}
    for key, part in parts:
        own[key].append(part)
    for key, total in totals.items():
        total.splits.append(own[key])


class Breakdown:
    """Some reactions, such as the confirmed new ones, by each thing that the report counts them by."""

    def __init__(self, cases: pd.DataFrame, listed: Collection[str] = ()) -> None:
        """`listed` are further columns, of whose values the report has each one."""
        self.by: dict[str, Groups] = {
            **{column: grouped(cases, column) for column in ("drug_class", "drug", "event")},
            **{column: grouped(cases, column, is_listed=True) for column in listed},
            "pair": grouped(cases, "drug", "event"),
        }
        pairs, classes = self.by["pair"].items(), dict(zip(cases["drug"], cases["drug_class"], strict=True))
        split_into(self.by["drug"], ((drug, group) for (drug, _), group in pairs))
        split_into(self.by["event"], ((event, group) for (_, event), group in pairs))
        split_into(self.by["drug_class"], ((classes[drug], group) for drug, group in self.by["drug"].items()))
        self.all = whole(cases, *(groups.values() for groups in self.by.values()))

    def get(self, column: str, key: Hashable) -> Group:
        return self.by[column].get(key, EMPTY)

    def include(self, part: "Breakdown", is_told: Callable[[Group], bool]) -> None:
        """Records that the groups behind the odds ratios of some of these cases lie within this breakdown's own."""
        pairs = [pair for pair, group in part.by["pair"].items() if is_told(group)]
        keys = {"pair": pairs, "drug": {drug for drug, _ in pairs}, "event": {event for _, event in pairs}}
        for column, own in keys.items():
            for key in own:
                self.by[column][key].splits.append([part.by[column][key]])
        part.all.splits = [
            [part.by[column][key] for key in own] for column, own in keys.items()
        ]  # no more is told
        if pairs:
            self.all.splits.append([part.all])

    def others(self, drug: str, event: str) -> Rows:
        """Gives the cases that have neither the drug nor the event."""
        return self.all.rows.difference(chain(self.by["drug"][drug].rows, self.by["event"][event].rows))
