"""The ids that a FHIR export's Patients say are one person's, so that an erasure covers them all."""

from collections.abc import Iterator

import pyarrow as pa

from noterep.core.errors import InputError
from noterep.ingest.arrival import Arrival
from noterep.ingest.canonical import Input
from noterep.ingest.inventory import look_at, path_key
from noterep.ingest.log import Entry, changes, digest_by, folder_after, read_log
from noterep.ingest.merges import Merges
from noterep.ingest.pending import open_export, plan_parts
from noterep.ingest.settings import IngestSettings, RecordSource
from noterep.ingest.source_settings import record_sources
from noterep.job import Job


def with_linked_patients(job: Job[IngestSettings], merges: Merges) -> Merges:
    """Adds to some merges those that the Patient files of the config's FHIR sources state. It needs no engine."""
    exports = {
        source.path: (kind, source) for kind, source in record_sources(job.config) if source.format == "fhir"
    }
    return merges.with_pairs(pair for export in exports.values() for pair in _links(job, *export))


def _links(job: Job[IngestSettings], kind: Input, source: RecordSource) -> Iterator[tuple[str, str]]:
    try:
        reader, export = open_export(job, kind, source)
    except InputError:  # an erasure must go on when the export is gone
        job.progress.say(
            f"{kind.name}: the export cannot be read, so the ids that its Patients link are not known"
        )
        return
    state, table = job.warehouse.state, len(reader.mapping.tables)
    files, log = export.files[table], read_log(job.warehouse, kind.name)
    seen = look_at(files, own.files if (own := state.sources.get(kind.name)) else {}, digest_by(log))
    folder = folder_after(log + changes(log, files, seen, Entry(kind.name, *Arrival.now(state), path="")))
    rows = [
        block
        for file in files
        if not (entry := folder[path_key(file)]).undone
        for part in plan_parts(reader, table, file, entry.delivered)
        for block in reader.read(part, reader.blocks(part))
    ]
    if rows:
        reader.learn(table, pa.concat_tables(rows))
        yield from zip(*reader.lookups["Patient"].select(["key", "new"]).to_pydict().values(), strict=True)
