"""The one rule of delivery, for one note or event: which of its rows are new versions, and what they replace.

A row *repeats* the stored versions that have its `available_time`, or all of them if it has none.

| the row                             | becomes                                                            |
|-------------------------------------|--------------------------------------------------------------------|
| repeats nothing                     | a version: at its own time, or if it has none at its arrival       |
| repeats a version, with its content | nothing                                                            |
| repeats one with other content      | an edit, which counts from its arrival                             |
| the same, in a backfill             | a correction, in place of what it repeats                          |

docs/time.md has an example of each, and those examples are this module's test.
"""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from noterep.core.arrays import NEVER
from noterep.ingest.outcomes import KEPT, Outcome

CONTRADICTED = "contradicts another row of this delivery"
OUTRANKED = "a later file has another row for it"
SUPERSEDED = "it changes a version that a later row replaces"


@dataclass(slots=True)
class Version:
    """A row of the delivery, or a stored version. Times are microseconds, and `NEVER` where there is none."""

    digest: int
    deleted: bool
    stated_time: int  # its own `available_time`
    available_time: int  # of a row: when it would be available if it were new
    replaced_at: int
    run: int  # that it is stored under
    # The rest is for rows alone.
    file: str | None = None
    file_run: int = 0  # the run that first read its file
    edited_time: int = NEVER  # when the source says that it last changed
    arrival: int = 0  # from when it would count as an edit
    is_backfill: bool = False
    outcome: Outcome | None = None
    reason: str | None = None
    ended_in: int = 0  # the run to which a new `replaced_at` is due

    @property
    def dated(self) -> bool:
        return self.stated_time != NEVER

    @property
    def stands(self) -> bool:
        """Whether any row sees it. One that ends as soon as it is available has been corrected."""
        return self.replaced_at > self.available_time

    def end_at(self, time: int, by: "Version") -> None:
        if max(time, self.available_time) < self.replaced_at:
            self.replaced_at, self.ended_in = max(time, self.available_time), max(self.run, by.run)


def settle(delivered: list[Version], stored: list[Version], *, last_file_wins: bool, snapshot: bool) -> None:
    """Gives each delivered row its outcome, and brings `replaced_at` forward on any version that is now replaced."""
    rivals = groupby(sorted(delivered, key=lambda row: row.stated_time), lambda row: row.stated_time)
    rows = [row for _, own in rivals if (row := _agree(list(own), stored, last_file_wins))]
    standing = sorted((each for each in stored if each.stands), key=lambda each: each.available_time)
    stated = {row.stated_time for row in delivered if row.dated}
    current = replace(standing[-1]) if standing else None  # as it was before this delivery
    for row in rows:
        repeated = _repeated(row, standing, stated)
        if row.is_backfill and _correct(row, repeated or _retimed(row, standing, stated), standing):
            continue
        if not repeated or not current:
            _add(row, standing, stored)
        elif not _is_news(row, repeated[-1], current, stored, snapshot):
            row.outcome = Outcome.UNCHANGED
        elif row.dated and row.stated_time < max(stated) and not row.deleted:
            row.outcome, row.reason = Outcome.SKIPPED, SUPERSEDED
        else:
            _edit(row, repeated)
    chain = [each for each in standing if each.stands] + [row for row in rows if row.outcome in KEPT]
    for earlier, later in pairwise(sorted(chain, key=_place_in_chain)):
        earlier.end_at(later.available_time, later)


def _agree(rows: list[Version], stored: list[Version], last_file_wins: bool) -> Version | None:
    """Picks the row that speaks for all that claim to be one version, if there is one, and marks the others."""
    if any(row.deleted for row in rows):  # a file may keep a stored row, and add its retraction below
        known = {each.digest for each in stored if not each.deleted}
        for row in rows:
            row.outcome = Outcome.UNCHANGED if row.digest in known else None
        rows = [row for row in rows if row.outcome is None]
    last_file = max(row.file or "" for row in rows)
    deciding = [row for row in rows if (row.file or "") == last_file] if last_file_wins else rows
    winner = deciding[0] if len({row.digest for row in deciding}) == 1 else None
    for row in rows:
        if winner is None:
            row.outcome, row.reason = Outcome.REJECTED, CONTRADICTED
        elif row.digest != winner.digest:
            row.outcome, row.reason = Outcome.SET_ASIDE, OUTRANKED
        elif row is not winner:
            row.outcome = Outcome.DUPLICATE
    return winner


def _repeated(row: Version, standing: list[Version], stated: set[int]) -> list[Version]:
    """Finds the versions that a row speaks of. Beside dated rows, an undated one speaks of those that they do not."""
    if not row.dated:
        return [each for each in standing if each.stated_time not in stated]
    return [
        each
        for each in standing
        if row.stated_time == (each.stated_time if each.dated else each.available_time)
    ]


def _retimed(row: Version, standing: list[Version], stated: set[int]) -> list[Version]:
    """Finds the versions that have a row's content under a time that the delivery no longer gives."""
    return [each for each in standing if each.digest == row.digest and each.stated_time not in stated]


def _add(row: Version, standing: list[Version], stored: list[Version]) -> None:
    if not row.dated and standing and not row.is_backfill:
        _edit(row, [])
    elif row.dated and any(
        (each.stated_time, each.digest) == (row.stated_time, row.digest) for each in stored
    ):
        row.outcome = Outcome.UNCHANGED  # a later version became available together with it
    else:
        row.outcome = Outcome.STORED
        for each in standing if row.dated else ():  # an edit that came late must not outlast a later version
            if (
                each.stated_time < row.stated_time
                and each.available_time > row.available_time
                and not each.deleted
            ):
                each.end_at(each.available_time, row)


def _is_news(
    row: Version, repeated: Version, current: Version, stored: list[Version], snapshot: bool
) -> bool:
    if current.replaced_at != NEVER:  # what replaced it went to another patient when a merge was withdrawn
        return True
    if row.digest == current.digest:
        return False
    if snapshot:
        if row.dated and current.deleted and not current.dated:  # it has come back
            return True
    elif row.file_run < current.run and any(each.digest == row.digest for each in stored):
        return False  # an old file that is read again must not undo a later one
    return row.digest != repeated.digest or current.available_time < row.edited_time < NEVER


def _edit(row: Version, repeated: list[Version]) -> None:
    row.outcome, row.available_time = Outcome.EDIT, max(_since_edited(row), row.arrival)
    for each in repeated:
        if row.dated or not each.dated:
            each.end_at(row.available_time, row)  # even one whose mistaken time is still to come


def _correct(row: Version, repeated: list[Version], standing: list[Version]) -> bool:
    """Puts a row in place of the versions that it repeats, and tells whether it did."""
    if not repeated:
        return False
    differs = any(each.digest != row.digest for each in repeated)
    time, last = _since_edited(row) if differs else row.available_time, repeated[-1]
    knows_better = last.dated and not row.dated and last.available_time > time
    if not differs and (last.available_time == time or knows_better):
        return False
    # A version that one of them ended could not be opened again, and would leave a gap.
    others = [each for each in standing if not any(each is own for own in repeated)]
    if any(
        min(time, repeated[0].available_time) < each.available_time < last.available_time for each in others
    ):
        return False
    row.outcome, row.available_time = Outcome.CORRECTION, time
    for each in repeated:
        each.end_at(each.available_time, row)
    return True


def _since_edited(row: Version) -> int:
    return row.available_time if row.edited_time == NEVER else max(row.available_time, row.edited_time)


def _place_in_chain(version: Version) -> tuple[int, bool, int]:
    """Orders versions. Of those that became available together an undated original is first, and an edit last."""
    return (
        version.available_time,
        version.outcome == Outcome.EDIT,
        version.stated_time if version.dated else -NEVER,
    )
