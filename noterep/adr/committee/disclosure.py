"""Decides how much of each count can be told, so that no small count can be read or worked out.

Say that 32 patients reacted to a drug, 30 with a cough and 2 with a rash, and that counts below 5 are small.

1. The rash's count is small, and is not told.
2. The drug's 32 would give it away, so that count leaves the two out, and is told as "30+".
3. The months might still add up to 32. Where any sum or difference of told counts equals a hidden one, its rows are
   left out of the detailed counts, and if that is not enough out of all. Each count that they were in gets a "+".
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

Rows = frozenset[int]
_PROBES, _NEARLY_ZERO = 2, 1e-4


@dataclass(eq=False)
class Group:
    """Some rows of a table, such as one drug's cases. Each of its `splits` divides it into smaller groups."""

    rows: Rows
    splits: list[list["Group"]] = field(default_factory=list)
    is_listed: bool = True  # or else a reader cannot see that it exists
    is_detail: bool = (
        False  # such as a drug's cases, and unlike a month's, so it is the first to leave rows out
    )


@dataclass(frozen=True)
class Count:
    """A number as it may be told. A small one has no `value`, and one that is not exact is a lower bound."""

    value: int | None
    is_exact: bool
    threshold: int

    def __str__(self) -> str:
        return format(self)

    def __format__(self, spec: str) -> str:
        return (
            f"<{self.threshold}" if self.value is None else f"{self.value:{spec}}{'+' * (not self.is_exact)}"
        )

    @property
    def estimate(self) -> int:
        """The value, with half the threshold in place of what is hidden."""
        return (self.value or 0) + (0 if self.is_exact else self.threshold // 2)


class Disclosure:
    """What can be told of some groups, and of all that they split into.

    `patients` has each row's patient. A group is small if it has some patients, but fewer than `threshold`.
    """

    def __init__(self, groups: Iterable[Group], patients: Sequence[object], threshold: int) -> None:
        self._patients, self._threshold = patients, threshold
        self._withheld: set[int] = set()
        self._withheld_from_details: set[int] = set()
        groups, found = list(groups), list[Rows]()
        while True:
            self._told: dict[Group, Rows] = {}
            self._secrets = {rows for each in found if (rows := each - self._withheld)}
            for group in groups:
                self._tell(group)
            if not (given_away := _derivable(self._secrets, set(self._told.values()), len(patients))):
                break
            self._withheld.update(*(rows for rows in given_away if rows <= self._withheld_from_details))
            self._withheld_from_details.update(*given_away)
            found += given_away

    def patients(self, group: Group) -> Count:
        """Counts a group's patients."""
        return self._count(group, self._size(self._told[group]))

    def rows(self, group: Group) -> Count:
        """Counts a group's rows. Many rows of a few patients are a small count too."""
        return self._count(group, len(self._told[group]))

    def told(self, group: Group) -> Rows:
        """Gives the rows that a group's count includes."""
        return self._told[group]

    def _count(self, group: Group, told: int) -> Count:
        if self._is_small(group.rows):
            return Count(None, False, self._threshold)
        is_exact = len(self._told[group]) == len(group.rows)
        return Count(told if is_exact else max(told, self._threshold), is_exact, self._threshold)

    def _tell(self, group: Group) -> Rows:
        """Finds the rows that a group's count may include, after doing so for its parts."""
        if group not in self._told:
            rows = group.rows - (self._withheld_from_details if group.is_detail else self._withheld)
            rests = {rest for parts in group.splits if (rest := self._telling_rest(rows, parts))}
            hidden = {rows} if self._is_small(rows) else rests
            self._secrets |= hidden
            if self._is_small(whole := group.rows - self._withheld):
                self._secrets.add(whole)
            # Counts that are told beside this one would give away what two rests do not share.
            self._secrets |= {one - other for one in hidden for other in hidden if one - other}
            self._told[group] = rows.difference(*hidden)
        return self._told[group]

    def _telling_rest(self, rows: Rows, parts: list[Group]) -> Rows | None:
        """Gives what a total has beyond its told parts, if its size would give a small count away.

        So it would if it is small itself, or if each hidden part must be as small, or as large, as it can be.
        """
        rest = rows.difference(*map(self._tell, parts))
        hidden = sum(part.is_listed and not rest.isdisjoint(part.rows) for part in parts)
        is_extreme = self._size(rest) in (hidden, hidden * (self._threshold - 1))
        return rest if self._is_small(rest) or is_extreme else None

    def _size(self, rows: Rows) -> int:
        return len({self._patients[row] for row in rows})

    def _is_small(self, rows: Rows) -> bool:
        return 0 < self._size(rows) < self._threshold


def _derivable(secrets: Iterable[Rows], told: Iterable[Rows], width: int) -> list[Rows]:
    """Finds the secrets whose size is a linear combination of the sizes of the told sets of rows.

    Give the rows random weights that sum to zero in every told set. They then sum to zero in just those secrets.
    """
    secrets, told = list(secrets), [rows for rows in told if rows]
    if not secrets or not told:
        return []
    known = _indicators(told, width).T @ sparse.diags_array([len(rows) ** -0.5 for rows in told])
    weights = np.random.default_rng(0).normal(size=(_PROBES, width))
    for each in weights:
        each -= known @ lsqr(known, each, atol=1e-13, btol=1e-13, conlim=0, iter_lim=50 * len(told))[0]
    sums = np.abs(_indicators(secrets, width) @ weights.T).max(axis=1)
    return [rows for rows, total in zip(secrets, sums, strict=True) if total < _NEARLY_ZERO]


def _indicators(sets: list[Rows], width: int) -> sparse.csr_array:
    columns = np.fromiter(chain.from_iterable(sets), np.int64)
    starts = np.cumsum([0, *map(len, sets)])
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(sets), width))
