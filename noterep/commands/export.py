"""`export`: features with their labels, concept vectors, scores and tables, as files for other tools."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from noterep.config import Config
from noterep.core.errors import InputError
from noterep.core.staging import emptied, new_file, staged
from noterep.evaluation.export import export_promoted
from noterep.job import Job
from noterep.models.ranking import export_scores
from noterep.public_tables import public_tables
from noterep.warehouse.consistent import read_consistently
from noterep.warehouse.reader import Warehouse, open_published


def export(job: Job[Config], out: Path, formats: Sequence[str], feature_sets: Sequence[str]) -> None:
    """Writes the files of one published run. It only reads the warehouse, so it takes no lock and needs no engine."""
    names, of_features = (
        list(dict.fromkeys(feature_sets or job.config.expected_in(Warehouse(job.config.warehouse).state))),
        set(formats) - {"tables", "scores"},
    )
    if of_features and not names:
        raise InputError("feature_sets: there is none to export.")
    open_published(job.config.warehouse)

    def write(warehouse: Warehouse, folder: Path) -> list[str]:
        remarks = export_promoted(job.config, warehouse, names, folder, formats) if of_features else []
        if "scores" in formats:
            remarks += [export_scores(warehouse, name, folder) for name in warehouse.state.models]
        return [*remarks, _export_tables(warehouse, folder)] if "tables" in formats else remarks

    with staged(out) as folder:
        remarks = read_consistently(job.config.warehouse, lambda warehouse: write(warehouse, emptied(folder)))
    for remark in remarks:
        job.progress.say(remark)
    held = "patient ids and note text" if "tables" in formats else "patient ids"
    job.progress.say(f"The files hold {held}, and erasure does not reach them.")


def _export_tables(warehouse: Warehouse, out: Path) -> str:
    """Writes each public table's current rows, and says how many."""
    counts = {}
    for name, table in public_tables(warehouse.state).items():
        batches, counts[name] = table.stream(warehouse), 0
        with pq.ParquetWriter(new_file(out, f"tables/{name}.parquet"), batches.schema) as file:
            for batch in batches:
                file.write_batch(batch)
                counts[name] += len(batch)
    return (
        f"Exported the current rows of {', '.join(f'{name} ({count:,})' for name, count in counts.items())}."
    )
