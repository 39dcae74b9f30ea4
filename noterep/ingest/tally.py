"""What became of a source's rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import sums_by, with_columns
from noterep.core.errors import InputError
from noterep.engine.dataset import Dataset
from noterep.ingest.outcomes import KEPT, QUARANTINED, Outcome
from noterep.ingest.settings import Checked

_GROUPS = pa.schema({"outcome": pa.string(), "reason": pa.string(), "rows": pa.int64()})


class Group(NamedTuple):
    """How many rows had one outcome for one reason."""

    outcome: Outcome
    reason: str | None
    rows: int


def count_groups(rows: Dataset) -> list[Group]:
    return _as_groups(rows.select(_GROUPS.names).map(_counted, _GROUPS).collect())


def groups_in(rows: pa.Table) -> list[Group]:
    return _as_groups(_counted(rows))


def raise_errors(groups: Iterable[Group]) -> None:
    """Raises what stopped a task from reading a file."""
    if errors := [str(group.reason) for group in groups if group.outcome == Outcome.ERROR]:
        raise InputError(min(errors))


def _counted(rows: pa.Table) -> pa.Table:
    """Sums rows by outcome and reason. One that stands for no row of a file counts once."""
    is_implied = pc.is_in(rows["outcome"], pa.array([Outcome.RETRACTION, Outcome.REPLACED]))
    return sums_by(
        with_columns(rows, rows=pc.if_else(is_implied, 1, rows["rows"])), ["outcome", "reason"], "rows"
    )


def _as_groups(counts: pa.Table) -> list[Group]:
    return [Group(Outcome(row["outcome"]), row["reason"], row["rows"]) for row in counts.to_pylist()]


@dataclass
class Tally:
    source: str
    outcomes: Counter[Outcome] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)  # of the quarantined rows
    skips: Counter[str] = field(default_factory=Counter)  # the reasons for which a format wants no such row
    remarks: Counter[str] = field(default_factory=Counter)
    date_orders: set[str] = field(default_factory=set)  # that its files have shown

    @classmethod
    def of(cls, source: str, groups: Sequence[Group]) -> Self:
        raise_errors(groups)
        tally, values = cls(source), set()
        listed = {Outcome.SKIPPED: tally.skips, Outcome.REMARK: tally.remarks}
        listed |= dict.fromkeys(QUARANTINED, tally.reasons)
        for outcome, reason, rows in groups:
            tally.outcomes[outcome] += rows
            if outcome == Outcome.VALUE:
                values.add(str(reason))
            elif outcome == Outcome.DATE_ORDER:
                tally.date_orders.add(str(reason))
            elif outcome in listed and reason and rows:
                listed[outcome][reason] += rows
        if len(values) > 1:
            name = values.pop().split()[0]
            raise InputError(
                f"{source}: the column {name} has {len(values) + 1:,} values, whose rows would be counted "
                f"together. Set `{name}` to the one to read."
            )
        return tally

    @property
    def has_news(self) -> bool:
        """Whether any record is to be stored or retracted."""
        return any(self.outcomes[outcome] for outcome in KEPT)

    @property
    def counts(self) -> dict[str, int]:
        outcomes = self.outcomes
        read = {
            "stored": outcomes[Outcome.STORED] + outcomes[Outcome.EDIT] + outcomes[Outcome.CORRECTION],
            "unchanged": outcomes[Outcome.UNCHANGED],
            "duplicates": outcomes[Outcome.DUPLICATE],
            "erased": outcomes[Outcome.ERASED],
            "skipped": outcomes[Outcome.SKIPPED],
            "quarantined": self.reasons.total(),
        }
        return {
            "read": sum(read.values()),
            **read,
            "edits": outcomes[Outcome.EDIT],
            "corrections": outcomes[Outcome.CORRECTION],
            "retractions": outcomes[Outcome.RETRACTION],
        }

    def refuse_if_too_many_rejects(self, source: Checked) -> None:
        wanted = self.counts["read"] - self.outcomes[Outcome.SKIPPED]
        if self.outcomes[Outcome.REJECTED] > source.most_rejects(wanted):
            raise InputError(
                f"{self.source}: {self.outcomes[Outcome.REJECTED]:,} of {wanted:,} rows were rejected "
                f"({_listed(self.reasons)}), so nothing was stored. Fix the extract, or raise `max_rejected_share`."
            )

    def __str__(self) -> str:
        reasons = {"skipped": self.skips, "quarantined": self.reasons}
        shown = [
            f"{count:,} {name}" + (f" ({_listed(reasons[name])})" if name in reasons and count else "")
            for name, count in self.counts.items()
            if count or name in ("read", "stored", "quarantined")
        ]
        remarks = [f"{count:,} {remark}" for remark, count in sorted(self.remarks.items())]
        return "\n".join(f"{self.source}: {line}" for line in [", ".join(shown), *remarks])


def _listed(reasons: Counter[str]) -> str:
    return "; ".join(
        f"{reason}: {count:,}" for reason, count in sorted(reasons.items(), key=lambda item: (-item[1], item))
    )
