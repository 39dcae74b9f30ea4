"""What the server holds in memory, and how it keeps up with jobs and other reviewers."""

import threading
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, TypeVar
from zoneinfo import ZoneInfo

from noterep.adr.decisions import CaseBook
from noterep.adr.review.records import PatientRecords
from noterep.core.errors import InputError
from noterep.ingest.records import NOTES
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.migration import is_outdated
from noterep.warehouse.reader import Warehouse

Result = TypeVar("Result")


class Published(NamedTuple):
    """One run's cases and records."""

    book: CaseBook
    records: PatientRecords

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.book.warehouse.state.timezone)

    def local(self, time: datetime | None) -> str | None:
        """Writes a time as the hospital's clocks showed it, whatever the browser's zone is."""
        return None if time is None else f"{time.astimezone(self.zone):%Y-%m-%d %H:%M}"


class Desk:
    """Answers one request at a time, from the run that is published at that moment."""

    def __init__(self, location: str) -> None:
        self._location, self._one_at_a_time = location, threading.Lock()
        self._published = read_consistently(location, lambda warehouse: _opened(warehouse, None))

    def answer(self, work: Callable[[Published], Result]) -> Result:
        """Calls `work`, and once more if a job has removed a file that it was reading."""
        with self._one_at_a_time:
            if not self._published.book.warehouse.is_current():
                self._reopen()
            self._published.book.catch_up()
            try:
                return work(self._published)
            except FileNotFoundError:
                self._reopen()
                return work(self._published)

    def _reopen(self) -> None:
        earlier = self._published.records
        self._published = read_consistently(self._location, lambda warehouse: _opened(warehouse, earlier))


def _opened(warehouse: Warehouse, earlier: PatientRecords | None) -> Published:
    if is_outdated(warehouse.state, NOTES):
        raise InputError(
            "The warehouse is from an earlier release, and has no cases yet. Run `noterep adr score`."
        )
    records = PatientRecords(warehouse, earlier)
    return Published(CaseBook(warehouse, records.read_notes), records)
