"""The last night's scores as a ranked list, in memory or as files."""

import csv
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noterep.core.arrays import with_columns
from noterep.core.errors import InputError
from noterep.core.spreadsheets import guarded
from noterep.core.staging import new_file
from noterep.ingest.records import EVENT_REPLACEMENTS, EVENTS, NOTES
from noterep.models.reasons import MOST_REASONS, Reason, reasons_of
from noterep.models.scores import SCORE_FIELDS, last_night, read_night, scores_table
from noterep.models.trained import load_trained
from noterep.warehouse.reader import Warehouse

_REASONS = pa.list_(
    pa.struct(
        {
            "reason": pa.string(),
            "contribution": pa.float64(),
            "token": pa.string(),
            "note_ids": pa.list_(pa.string()),
        }
    )
)


def ranked_scores(
    warehouse: Warehouse,
    name: str,
    where: pc.Expression | None = None,
    most_reasons: int = MOST_REASONS,
    *,
    snippets: bool = False,
) -> tuple[pa.Table, list[list[Reason]]]:
    """Reads a model's last scores, highest first, and works out their reasons unless none are wanted."""
    model = load_trained(warehouse, name)
    if not (night := last_night(warehouse.state, name)):
        raise InputError(f"The model {name} has no scores yet. Run `noterep refresh`.")
    scores = read_night(warehouse, name, night, where).sort_by(
        [("risk", "descending"), ("patient_id", "ascending")]
    )
    if not (most_reasons and len(scores)):
        return scores, []
    read = warehouse.state.built_from[scores_table(name)].runs
    runs = read[NOTES], max(read[EVENTS], read[EVENT_REPLACEMENTS])
    return scores, reasons_of(warehouse, model, scores, runs, most_reasons, snippets=snippets)


def export_scores(warehouse: Warehouse, name: str, out: Path) -> str:
    """Writes a model's last scores for programs and for a spreadsheet, and says how many."""
    if not last_night(warehouse.state, name):
        return f"The model {name} has no scores to export yet. Run `noterep refresh`."
    scores, reasons = ranked_scores(warehouse, name)
    scores, zone = scores.select(list(SCORE_FIELDS)), ZoneInfo(warehouse.state.timezone)
    pq.write_table(
        with_columns(scores, reasons=pa.array(reasons, _REASONS)),
        new_file(out, f"models/{name}/scores.parquet"),
    )
    with new_file(out, f"models/{name}/scores.csv").open("w", encoding="utf-8-sig", newline="") as file:
        sheet = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        sheet.writerow(["rank", "patient_id", "as_of", "risk", "reasons"])
        for rank, (row, own) in enumerate(zip(scores.to_pylist(), reasons, strict=True), 1):
            as_of = f"{row['as_of'].astimezone(zone):%Y-%m-%d %H:%M}"
            sheet.writerow(
                [rank, guarded(row["patient_id"]), as_of, round(row["risk"], 4), guarded(in_a_line(own))]
            )
    return f"Exported {len(scores):,} scores of the model {name}."


def in_a_line(reasons: list[Reason]) -> str:
    return "; ".join(f"{each['reason']} ({each['contribution']:+.2f})" for each in reasons)
