"""`FeatureSet.explain` and `FeatureSet.nearest`."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.features.base import Representation, encodings_read_by
from noterep.features.explain import contributions, vector_of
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
            notes_with.setdefault(token, []).append(note_ids[note].as_py())
    ids = np.fromiter(notes_with, np.int64)
    table = {
        "token": model.tokens.take(ids).to_pandas(),
        "contribution": contributions(model, history, weights)[ids],
        "note_ids": pd.Series(list(notes_with.values()), dtype=object),
    }
    return pd.DataFrame(table).sort_values(
        "contribution", key=np.abs, ascending=False, kind="stable", ignore_index=True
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
