"""`FeatureSet.explain` and `FeatureSet.nearest`."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.features.base import Representation, encodings_read_by
from noterep.features.describing import names_of, quotes_of
from noterep.features.explain import contributions, vector_of
from noterep.timeline.join import Join
from noterep.timeline.windows import Windows


def explain_row(model: Representation, windows: Windows, weights: Any) -> pd.DataFrame:
    if encodings_read_by(model):
        raise InputError(
            "An encoder reads a note whole, so its vector cannot be traced to tokens. "
            "`explain` is for feature sets that have no encoder, such as one of kind `lsa`."
        )
    _, history, note_ids = next(windows.histories(model.tokens))
    vector = vector_of(model, history)
    if weights is None:
        weights = vector / (vector @ vector or 1)
    weights = np.asarray(weights, np.float64).ravel()
    if len(weights) != len(vector) or not np.isfinite(weights).all():
        raise InputError(
            f"`weights` needs {len(vector):,} finite numbers, one for each of the vector's; it has {len(weights):,}."
        )
    tokens_of = np.split(history.token_ids, history.token_offsets[1:-1])
    notes_with: dict[int, list[str]] = {}
    for note in history.row_notes:
        for token in tokens_of[note].tolist():
            notes_with.setdefault(token, []).extend(filter(None, [note_ids[note].as_py()]))
    ids = np.fromiter(notes_with, np.int64)
    table = {
        "token": model.tokens.take(ids).to_pandas(),
        "contribution": contributions(model, history, weights)[ids],
        "note_ids": pd.Series(list(notes_with.values()), dtype=object),
    }
    return pd.DataFrame(table).sort_values(
        "contribution", key=np.abs, ascending=False, kind="stable", ignore_index=True
    )


def with_snippets(explained: pd.DataFrame, join: Join, row: pa.Table) -> pd.DataFrame:
    """Adds each token's `name` in plain words, and a `snippet` of the newest note that has it."""
    patient, as_of = row["patient_id"][0].as_py(), row["index_time"][0].as_py()
    tokens = explained["token"].tolist()
    seen = [
        (patient, token, ids, join.annotator)
        for token, ids in zip(tokens, explained["note_ids"], strict=True)
    ]
    names, quoted = names_of(join.warehouse, seen), quotes_of(join.warehouse, seen, as_of)
    return explained.assign(
        name=[names[token] for token in tokens], snippet=[quoted.get((patient, token)) for token in tokens]
    )


def nearest_tokens(model: Representation, token: str, k: int) -> pd.DataFrame:
    position = pc.index(model.tokens, token).as_py()
    if position < 0:
        raise InputError("That token is not in the vocabulary; `concept_vectors()` lists those that are.")
    vectors = model.concept_vectors()
    lengths = np.maximum(np.linalg.norm(vectors, axis=1), np.finfo(np.float32).tiny)
    similarity = vectors @ (vectors[position] / lengths[position]) / lengths
    order = np.argsort(-similarity, kind="stable")
    order = order[order != position][: max(k, 0)]
    return pd.DataFrame({"token": model.tokens.take(order).to_pandas(), "similarity": similarity[order]})
