"""What became of a source's rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pyarrow as pa
import pyarrow.compute as pc

from noterep.errors import InputError

QUARANTINED = ("rejected", "set aside")

Group = tuple[str, str | None, int]  # an outcome, a reason, and how many rows had them


@dataclass
class Tally:
    source: str
    outcomes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)  # of the quarantined rows
    skips: Counter[str] = field(default_factory=Counter)  # the reasons for which a format wants no such row
    remarks: Counter[str] = field(default_factory=Counter)

    COLUMNS: ClassVar = ("outcome", "reason", "deleted")

    @classmethod
    def of(cls, source: str, groups: Iterable[Group]) -> "Tally":
        tally, values = cls(source), set()
        for outcome, reason, rows in groups:
            if outcome == "error":
                raise InputError(reason)
            tally.outcomes[outcome] += rows
            if outcome == "value":
                values.add(str(reason))
            elif reason and rows:
                {"skipped": tally.skips, "remark": tally.remarks}.get(outcome, tally.reasons)[reason] += rows
        if len(values) > 1:
            name = values.pop().split()[0]
            raise InputError(
                f"{source}: the column {name} has {len(values) + 1:,} values, whose rows would be counted "
                f"together. Set `{name}` to the one to read."
            )
        return tally

    @staticmethod
    def groups(counts: Iterable[dict[str, Any]]) -> Iterator[Group]:
        """From the sum of `rows`, and their number (`times`), for each of `COLUMNS` and `implied`.

        An implied row, such as a snapshot's retraction, stands for no row of a file.
        """
        for count in counts:
            outcome = count["outcome"] or "stored"
            if count["implied"] and outcome in ("stored", "correction"):
                yield "retraction" if count["deleted"] else "return", None, count["times"]
            else:
                yield outcome, count["reason"], count["times" if outcome == "replaced" else "rows"]

    @classmethod
    def groups_in(cls, rows: pa.Table) -> Iterator[Group]:
        keys = [name for name in cls.COLUMNS if name in rows.column_names]
        rows = rows.select([*keys, "rows"]).append_column("implied", pc.equal(rows["rows"], 0))
        counts = rows.group_by([*keys, "implied"]).aggregate([("rows", "sum"), ([], "count_all")])
        return cls.groups(counts.rename_columns({"rows_sum": "rows", "count_all": "times"}).to_pylist())

    @property
    def counts(self) -> dict[str, int]:
        outcomes = self.outcomes
        fates = {
            "stored": outcomes["stored"] + outcomes["correction"],
            "unchanged": outcomes["unchanged"],
            "duplicates": outcomes["duplicate"],
            "erased": outcomes["erased"],
            "skipped": outcomes["skipped"],
            "quarantined": self.reasons.total(),
        }
        return {
            "read": sum(fates.values()),
            **fates,
            "corrections": outcomes["correction"],
            "retractions": outcomes["retraction"],
            "returns": outcomes["return"],
        }

    def refuse_if_mostly_rejects(self, max_share: float) -> None:
        wanted = self.counts["read"] - self.outcomes["skipped"]
        if self.outcomes["rejected"] > max_share * wanted:
            raise InputError(
                f"{self.source}: {self.outcomes['rejected']:,} of {wanted:,} rows were rejected "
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
