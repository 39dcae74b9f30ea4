"""The rules of delivery for one note: which of its rows are new versions, and what they replace."""

from dataclasses import dataclass
from itertools import groupby, pairwise

from noterep.core.arrays import NEVER
from noterep.ingest.outcomes import KEPT, Outcome

CONTRADICTED = "contradicts another row of this delivery"
OUTRANKED = "a later file has another row for it"
ALREADY_OTHERWISE = "contradicts a stored version"
_UNDATED = NEVER


@dataclass(slots=True)
class Version:
    """A row of the delivery, or a stored version. Times are microseconds."""

    digest: int
    stated_time: int  # `NEVER` for a row without an `available_time`
    available_time: int
    replaced_at: int = NEVER
    file: str | None = None
    outcome: Outcome | None = None
    reason: str | None = None

    @property
    def dated(self) -> bool:
        return self.stated_time != _UNDATED

    def end_at(self, time: int) -> None:
        self.replaced_at = min(self.replaced_at, max(time, self.available_time))


def settle(
    delivered: list[Version],
    stored: list[Version],
    *,
    history: bool,
    last_file_wins: bool,
    edits: bool = False,
) -> None:
    """Gives each delivered row its outcome, and brings `replaced_at` forward on any version that is now replaced."""
    delivered = sorted(delivered, key=lambda row: row.stated_time)
    rivals = [list(rows) for _, rows in groupby(delivered, lambda row: row.stated_time)]
    candidates = [row for rows in rivals if (row := _agree(rows, last_file_wins))]
    repeated = {row.stated_time for row in delivered if row.dated}
    # A version that was replaced as soon as it was available has been corrected, and no row ever sees it.
    standing = [version for version in stored if version.replaced_at > version.available_time]
    for row in candidates:
        if row.dated:
            _settle_dated(row, stored, corrects=history and edits)
        else:
            _settle_undated(row, standing, repeated, history)
    chain = [version for version in standing if version.replaced_at > version.available_time]
    chain += [row for row in candidates if row.outcome in KEPT]
    chain.sort(key=lambda version: (version.available_time, _tie_breaker(version, history)))
    for earlier, later in pairwise(chain):
        earlier.end_at(later.available_time)


def _agree(rows: list[Version], last_file_wins: bool) -> Version | None:
    """Picks the row that speaks for all that claim to be one version, if there is one, and marks the others."""
    last_file = max(row.file or "" for row in rows)
    deciding = [row for row in rows if row.file == last_file] if last_file_wins else rows
    winner = deciding[0] if len({row.digest for row in deciding}) == 1 else None
    for row in rows:
        if winner is None:
            row.outcome, row.reason = Outcome.REJECTED, CONTRADICTED
        elif row.digest != winner.digest:
            row.outcome, row.reason = Outcome.SET_ASIDE, OUTRANKED
        elif row is not winner:
            row.outcome = Outcome.DUPLICATE
    return winner


def _settle_dated(row: Version, stored: list[Version], corrects: bool) -> None:
    same_time = [
        version
        for version in stored
        if row.stated_time == (version.stated_time if version.dated else version.available_time)
    ]
    if not same_time:
        row.outcome = Outcome.STORED
    elif any(version.digest == row.digest for version in same_time):
        row.outcome = Outcome.UNCHANGED
    elif corrects:
        row.outcome = Outcome.CORRECTION
        for version in same_time:
            version.end_at(version.available_time)
    else:
        row.outcome, row.reason = Outcome.SET_ASIDE, ALREADY_OTHERWISE


def _settle_undated(row: Version, standing: list[Version], repeated: set[int], history: bool) -> None:
    # Beside dated rows of its note, an undated row is the original that they amend, not a return to it.
    rivals = [version for version in standing if version.stated_time not in repeated]
    newest = max(rivals, key=lambda version: version.available_time, default=None)
    # History is also corrected by the news that a note could not be read as early as was thought.
    if (
        newest
        and newest.digest == row.digest
        and not (history and row.available_time > newest.available_time)
    ):
        row.outcome = Outcome.UNCHANGED
        return
    row.outcome = Outcome.CORRECTION if history and rivals else Outcome.STORED
    for version in rivals:
        if history:
            version.end_at(version.available_time)
        elif not version.dated:
            version.end_at(row.available_time)  # even one whose mistaken `note_time` is still to come


def _tie_breaker(version: Version, history: bool) -> int:
    """Orders versions that became available together: by their stated times, with an undated original first."""
    if version.dated:
        return version.stated_time
    return NEVER if version.outcome and not history else -NEVER
