"""What differs in a warehouse of format 1. This is the only code that knows it.

It tells in another way what each table was built from, its events have no versions, and it has no table `deliveries`.
A reader makes up for the first two in memory, and `migrating.py` stores all three.
"""

import json
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import ALWAYS, TIME, with_columns
from noterep.core.hashing import fingerprint, quick_digest
from noterep.core.settings import DEFAULT_COHORT
from noterep.warehouse.state import DELIVERIES, State
from noterep.warehouse.tables import BUCKET, RUN

if TYPE_CHECKING:
    from noterep.warehouse.reader import Warehouse

_SOURCES = ("notes", "mentions", "events")
_EVENT = ("patient_id", "event_time", "kind", "code_system", "code")
_NO_VALUES = {
    "encounter_id": pa.string(),
    "value": pa.float64(),
    "value_text": pa.string(),
    "flag": pa.string(),
    "event_id": pa.string(),
    "slot": pa.int32(),
    "stated_time": TIME,
    "filed_under": pa.string(),
}


def is_outdated(state: State, table: str) -> bool:
    """Tells whether a table's stored rows need `upgraded`."""
    return state.format_version == 1 and table == "events" and table in state.tables


def upgraded(events: pa.Table) -> pa.Table:
    """Makes each event a first version, which was available at its own time."""
    events = with_columns(
        events.select([*_EVENT, "date_only", RUN, BUCKET]),
        available_time=events["event_time"].fill_null(ALWAYS),
        deleted=False,
        delivered=events[RUN],
        **{name: pa.nulls(len(events), kind) for name, kind in _NO_VALUES.items()},
    )
    content = (*_EVENT, "value", "value_text", "flag", "deleted")
    return with_columns(events, version=quick_digest(events, _EVENT), digest=quick_digest(events, content))


def new_tables(warehouse: "Warehouse") -> Iterator[tuple[str, Iterator[pa.Table]]]:
    """Gives the rows of each table that must be written for today's format."""
    log = pa.Table.from_pylist(list(_deliveries(warehouse)), DELIVERIES.schema)
    yield DELIVERIES, iter([log])
    if warehouse.has("events"):
        # A snapshot wrote all its events again. They count as the first delivery's, so that `undo` leaves them.
        since, first = (
            warehouse.state.tables["events"].since,
            pc.min(log.filter(pc.field("source") == "events")["run"]),
        )
        schema = warehouse.schema("events")
        parts = chain([schema.empty_table()], warehouse.stream("events", schema.names))
        yield (
            "events",
            (
                with_columns(rows, delivered=pc.if_else(pc.equal(rows[RUN], since), first, rows[RUN]))
                for rows in parts
            ),
        )


def _deliveries(warehouse: "Warehouse") -> Iterator[dict[str, Any]]:
    """Finds the deliveries again, from the files that each run's state lists."""
    before: dict[str, Any] = {"sources": {}, "as_of": None}
    first_read: dict[tuple[str, str, int], int] = {}
    for run in warehouse.every_row("runs").to_table().sort_by("run").to_pylist():
        state = json.loads(run["state"])
        for source in set(_SOURCES) & set(state["sources"]):
            now, earlier = state["sources"][source], before["sources"].get(source, {"files": {}})
            if earlier.get("dialect", now["dialect"]) != now["dialect"]:
                warehouse.state.sources[
                    source
                ].reader = -1  # it has records from other settings, so name `reload`
            changed = [
                path
                for path in sorted({*now["files"], *earlier["files"]})
                if now["files"].get(path, {}).get("digest") != earlier["files"].get(path, {}).get("digest")
            ]
            entry = {
                "source": source,
                "run": run["run"],
                "delivered": 0,
                "size": 0,
                "modified": 0,
                "undone": False,
            }
            entry |= _arrival(warehouse, run, state, before) if changed else {}
            for path in changed:
                if file := now["files"].get(path):
                    copy = (source, file["digest"], file["modified"])
                    moved_from = (
                        run["run"] if path in earlier["files"] else first_read.setdefault(copy, run["run"])
                    )
                    file = file | {"delivered": moved_from, "name": path}
                yield entry | (file or {}) | {"path": path}
        before = state


def _arrival(
    warehouse: "Warehouse", run: dict[str, Any], state: dict[str, Any], before: dict[str, Any]
) -> dict[str, Any]:
    clock, as_of = run["started"], state["as_of"] and datetime.fromisoformat(state["as_of"])
    if run["command"] == "refresh":
        return {"arrival": as_of, "clock": clock, "mode": "nightly"}
    mode = "history"
    if before[
        "as_of"
    ]:  # no run recorded `--backfill`, but only that made an undated note available before it
        is_early = (pc.field(RUN) == run["run"]) & pc.field("stated_time").is_null()
        is_early &= pc.field("available_time") < pa.scalar(clock, TIME)
        mode = (
            "backfill"
            if warehouse.has("notes") and warehouse.dataset("notes", is_early).count_rows()
            else "nightly"
        )
    return {"arrival": max(clock, as_of or clock), "clock": clock, "mode": mode}


def migrated(state: dict[str, Any]) -> dict[str, Any]:
    """Gives a stored state in today's form. Its `format_version` still says what is on the disk."""
    return _from_format_1(state) if state["format_version"] == 1 else state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Derives each `BuiltFrom`. The cohort and the worklist get none, and are cheap to build again."""

    def last_written(table: str) -> int:
        return state["tables"].get(table, {}).get("until", 0)

    built: dict[str, dict[str, Any]] = {
        f"annotations/{annotator}": {"runs": {"notes": run}} for annotator, run in state["annotated"].items()
    }
    state["sources"].pop("cohort", None)
    if events := state["sources"].get("events"):
        events["has_ids"] = False
    if worklist := state["worklist"]:
        built["adr/readings"] = {"runs": {"notes": worklist["run"]}, "settings": worklist["read_by"]}
    notes, cohort = last_written("notes"), last_written("cohort")
    for name, feature_set in state["feature_sets"].items():
        for number, version in feature_set["versions"].items():
            folder = f"feature_sets/{name}/v{number}"
            built[folder] = {"settings": version["definition"]}
            if last_written(f"{folder}/features") >= max(cohort, 1):
                is_current = version["featurized"] == fingerprint(notes, cohort)
                built[f"{folder}/features"] = {
                    "runs": {"notes": notes if is_current else 0, "cohort": cohort}
                }
            if refreshed := version["refreshed"]:
                built[f"{folder}/latest"] = {"runs": {"notes": refreshed["run"]}, "as_of": refreshed["as_of"]}
    labels = state["cohort"]["labels"] if state["cohort"] else []
    cohorts = {DEFAULT_COHORT: {"table": "cohort", "labels": labels}} if cohort else {}
    return state | {"built_from": built, "cohorts": cohorts}
