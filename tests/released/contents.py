"""All that a notebook can read from a warehouse, as plain values."""

import numpy as np
import pandas as pd

from noterep import InputError

TABLES = ("notes", "mentions", "note_tokens", "events", "cohort", "quarantine", "answers", "adr_worklist")


def contents(store):
    frames = {name: store.table(name) for name in TABLES}
    frames |= {f"{name} history": store.table(name, history=True) for name in TABLES}
    for name, number in [*((name, 1) for name in store.feature_sets), ("glove", 2)]:
        version = store.feature_set(name, number)
        frames[f"{name} v{number} at"] = version.at(frames["cohort"])
        for call in (version.features, version.latest, version.training_rows, version.concept_vectors):
            try:
                frames[f"{name} v{number} {call.__name__}"] = call()
            except InputError:  # such as the concept vectors of a bag of words
                continue
    return {name: _rows(frame) for name, frame in frames.items()}


def _rows(frame):
    rows = [{name: _plain(cell) for name, cell in row.items()} for row in frame.to_dict("records")]
    return sorted(rows, key=lambda row: [str(cell) for cell in row.values() if not _is_measured(cell)])


def _is_measured(cell):
    return isinstance(cell, float) or (isinstance(cell, list) and cell and isinstance(cell[0], float))


def _plain(cell):
    if hasattr(cell, "toarray"):
        cell = cell.toarray()
    if isinstance(cell, np.ndarray):
        return cell.tolist()
    if pd.isna(cell):
        return None
    return cell.isoformat() if isinstance(cell, pd.Timestamp) else cell
