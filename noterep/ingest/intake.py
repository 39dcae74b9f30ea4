"""One run's deliveries of notes and events. Every source is read and judged before any is written."""

from collections.abc import Callable
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.arrival import Arrival
from noterep.ingest.identity import NOTE_RECORDS
from noterep.ingest.judging import expect_delivery
from noterep.ingest.load import Load, circumstances_of, read_load, refuse_if_shrunk, store_load
from noterep.ingest.log import write_log
from noterep.ingest.news import News, find_news
from noterep.ingest.outcomes import Outcome
from noterep.ingest.records import EVENTS, NOTES
from noterep.ingest.settings import IngestSettings
from noterep.ingest.twins import check_ids, distinct_ids, stored_ids
from noterep.job import Job

_IDS = pa.schema({"patient_id": pa.string()})


class Intake:
    def __init__(self, job: Job[IngestSettings], arrival: Arrival) -> None:
        """Finds the news, and tells the job how large that is, before it chooses its engine."""
        self._job, self._news = job, find_news(job, arrival)
        for news in self._deliveries:
            expect_delivery(job, news.pending, job.warehouse)

    @property
    def has_news(self) -> bool:
        return bool(self._deliveries)

    def patients_with_notes(self) -> pa.Array:
        """Gives the ids of the stored notes' patients and of the delivered ones'."""
        delivered = [self._ids_in(load) for load in self._loads if load.records is NOTE_RECORDS]
        return distinct_ids([self._stored_with_notes, *delivered])

    def prepare(self) -> Callable[[], None]:
        """Reads and judges the deliveries, refuses any that looks broken, and gives the function that stores them."""
        job = self._job
        remarks = [remark for load in self._loads for remark in self._check_ids(load)]

        def store() -> None:
            for load in self._loads:
                with job.progress.step(f"Storing {load.tally.source}"):
                    store_load(job.warehouse, load)
                job.counts[load.tally.source] = load.tally.counts
                job.progress.say(str(load.tally))
            write_log(job.warehouse, [entry for news in self._news for entry in news.entries])
            for remark in (*(remark for news in self._news for remark in _about(news)), *remarks):
                job.progress.say(remark)

        return store

    @property
    def _deliveries(self) -> list[News]:
        return [news for news in self._news if news.pending.fresh]

    @cached_property
    def _loads(self) -> list[Load]:
        job, loads = self._job, []
        for news in self._deliveries:
            with job.engine_step(f"Reading {news.source.name}"):
                loads.append(
                    read_load(
                        job, news.pending, circumstances_of(job.warehouse, news.source.name, news.arrival)
                    )
                )
            refuse_if_shrunk(job, loads[-1])
        return loads

    @cached_property
    def _stored_with_notes(self) -> pa.Array:
        return stored_ids(self._job.warehouse, NOTES)

    def _ids_in(self, load: Load) -> pa.Array:
        """Gives the patients of a delivery's new records."""

        def find() -> pa.Array:
            new = load.rows.select(["patient_id", "outcome"]).filter(
                pc.field("outcome").isin([Outcome.STORED, Outcome.EDIT])
            )
            found = new.map(lambda rows: pa.table({"patient_id": pc.unique(rows["patient_id"])}), _IDS)
            return distinct_ids([found.collect()["patient_id"]])

        return self._job.once(("ids", load.tally.source, load.arrival), find)

    def _check_ids(self, load: Load) -> list[str]:
        warehouse, name = self._job.warehouse, load.tally.source
        is_first = not warehouse.has(load.records.table)
        if load.records is not NOTE_RECORDS:
            return check_ids(name, self._ids_in(load), self.patients_with_notes(), "notes", is_whole=is_first)
        known, other = (
            (stored_ids(warehouse, EVENTS), "events")
            if is_first
            else (self._stored_with_notes, "stored notes")
        )
        return check_ids(name, self._ids_in(load), known, other, is_whole=is_first) if len(known) else []


def _about(news: News) -> list[str]:
    export, pending = news.source.export, news.pending
    remarks = [*export.remarks] if pending.fresh or not export.is_complete or export.has_skipped else []
    if moved := sum(bool(entry.digest) and entry.delivered != entry.run for entry in news.entries):
        remarks.append(f"{moved:,} files only moved, and are not read again")
    if pending.fresh and pending.reader.source.snapshot and export.is_complete and not pending.is_snapshot:
        remarks.append("some of the snapshot's files were undone, so nothing is retracted")
    return [f"{news.source.name}: {remark}" for remark in remarks]
