"""What became of a source's rows."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from noterep.errors import InputError


@dataclass
class Tally:
    source: str
    outcomes: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, source: str, groups: Iterable[tuple[str, str | None, int]]) -> "Tally":
        """`groups` gives an outcome, a reason, and how many rows had them."""
        tally = cls(source)
        for outcome, reason, rows in groups:
            if outcome == "error":
                raise InputError(reason)
            tally.outcomes[outcome] += rows
            if reason:
                tally.reasons[reason] += rows
        return tally

    @property
    def counts(self) -> dict[str, int]:
        outcomes = self.outcomes
        fates = {
            "stored": outcomes["stored"] + outcomes["correction"],
            "unchanged": outcomes["unchanged"],
            "duplicates": outcomes["duplicate"],
            "erased": outcomes["erased"],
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
        if self.outcomes["rejected"] > max_share * self.counts["read"]:
            raise InputError(
                f"{self.source}: {self.outcomes['rejected']:,} of {self.counts['read']:,} rows were rejected "
                f"({self._reasons()}), so nothing was stored. Fix the extract, or raise `max_rejected_share`."
            )

    def __str__(self) -> str:
        shown = [
            f"{count:,} {name}" + (f" ({self._reasons()})" if name == "quarantined" and count else "")
            for name, count in self.counts.items()
            if count or name in ("read", "stored", "quarantined")
        ]
        return f"{self.source}: {', '.join(shown)}"

    def _reasons(self) -> str:
        return "; ".join(f"{reason}: {count:,}" for reason, count in self.reasons.most_common())
