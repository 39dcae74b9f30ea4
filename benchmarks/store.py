"""Every call of the Python API, warm. Where deltalake alone can read the same rows, it is the peer."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from deltalake import DeltaTable
from pyarrow import fs

import noterep as api
from benchmarks.commands import noterep, time_command
from benchmarks.harness import Comparison, Measurement, Options, hospital, measure

NOTES = {"small": 20_000, "large": 400_000}
# Fitting is not timed, so it is made as short as it can be. The vectors keep their size.
SETTINGS = (
    "warehouse=store-warehouse",
    "cohort={}",
    "feature_sets={glove: {kind: glove, window: 1, iterations: 1}, bow: {kind: bow}}",
    "tracking.enabled=false",
)
_FROM_COLD = "import sys, noterep; noterep.open(sys.argv[1]).feature_set('glove').features(sys.argv[2])"


def run(options: Options) -> Iterator[Comparison]:
    for size in options.sizes:
        warehouse = Path(
            hospital(options, NOTES[size], annotated=size == "large", settings=SETTINGS).warehouse
        )
        config = warehouse.with_name("config.yaml")
        time_command(options, noterep("run", config, SETTINGS))
        last_note = api.open(warehouse).table("notes", columns=["note_time"])["note_time"].max()
        time_command(options, noterep("refresh", config, SETTINGS, "--as-of", last_note.isoformat()))
        yield from _calls(
            options, warehouse, f"{NOTES[size]:,} {'annotated' if size == 'large' else 'prose'} notes"
        )


def _calls(options: Options, warehouse: Path, described: str) -> Iterator[Comparison]:
    store = api.open(warehouse)
    glove, bow = store.feature_set("glove"), store.feature_set("bow")
    cohort = store.table("cohort").sample(500, random_state=0)
    patient, time = cohort.iloc[0][["patient_id", "index_time"]]
    one, many = [("patient_id", "=", patient)], [("patient_id", "in", list(cohort["patient_id"]))]
    commonest = store.table("mentions", filters=many)["concept_id"].mode()[0]

    def plain(table: str, filters: Any = None) -> Callable[[], pd.DataFrame]:
        folder = str(warehouse / table)
        system = fs.SubTreeFileSystem(folder, fs.LocalFileSystem())
        return lambda: DeltaTable(folder).to_pandas(filesystem=system, filters=filters)

    features, latest = "feature_sets/glove/v1/features", "feature_sets/glove/v1/latest"
    calls: dict[str, tuple[Callable[[], Any], ...]] = {
        "open, feature_set": (lambda: api.open(warehouse).feature_set("glove"),),
        "info": (lambda: glove.info,),
        "tokens, loading the model": (lambda: store.feature_set("glove").tokens,),
        "features": (glove.features, plain(features)),
        "features, sparse": (bow.features, plain("feature_sets/bow/v1/features")),
        "features, 1 patient": (lambda: glove.features(patient), plain(features, one)),
        "features, 500 patients": (lambda: glove.features(cohort["patient_id"]), plain(features, many)),
        "latest": (glove.latest, plain(latest)),
        "latest, 1 patient": (lambda: glove.latest(patient), plain(latest, one)),
        "at, 1 row": (lambda: glove.at(cohort[:1]),),
        "at, 500 rows": (lambda: glove.at(cohort),),
        "explain": (lambda: glove.explain(patient, time),),
        "nearest": (lambda: glove.nearest(glove.tokens[0]),),
        "concept_vectors": (glove.concept_vectors,),
        "cooccurrence": (glove.cooccurrence,),
        "training_rows": (glove.training_rows,),
        "find, the commonest concept": (lambda: store.find(commonest),),
        "find, 100 rows of it": (lambda: store.find(commonest, limit=100),),
        **{
            f"table {name}": (lambda name=name: store.table(name), plain(name))
            for name in ("cohort", "events", "notes")
        },
        **{
            f"table {name}, 1 patient": (lambda name=name: store.table(name, filters=one), plain(name, one))
            for name in ("notes", "mentions", "note_tokens")
        },
    }
    if not (warehouse / "mentions").exists():  # those that came annotated have no table of their own
        calls["table mentions, 1 patient"] = calls["table mentions, 1 patient"][:1]
    for name, (ours, *theirs) in calls.items():
        peer = ("deltalake", _best(*theirs)) if theirs else ()
        yield Comparison(name, described, _best(ours), *peer)
    cold = time_command(options, [sys.executable, "-c", _FROM_COLD, str(warehouse), patient]).whole
    yield Comparison("features, 1 patient, in a new process", described, cold)


def _best(call: Callable[[], Any]) -> Measurement:
    return replace(measure(call, repeats=2), peak_bytes=None, result=None)
