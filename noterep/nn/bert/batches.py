"""Encoded pairs as the network takes them: their tokens end to end, with no padding."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, offsets_of
from noterep.nn.learner import Batch

ENCODED = pa.schema({"token_ids": pa.list_(pa.int32()), "first_tokens": pa.int32()})


def lengths_of(encoded: pa.Table) -> np.ndarray:
    return pc.list_value_length(encoded["token_ids"]).to_numpy()


def pack(encoded: pa.Table) -> Batch:
    """Packs encoded pairs into one batch, with their tokens end to end.

    Only attention needs a row for each pair: `grid` gathers the tokens into rows, and `cells` gathers them back.
    """
    lengths = lengths_of(encoded)
    starts = offsets_of(lengths)[:-1]
    present = np.arange(lengths.max()) < lengths[:, None]
    pairs, positions = np.nonzero(present)
    indexes = {
        "token_ids": as_array(encoded["token_ids"]).flatten().to_numpy(),
        "positions": positions,
        "token_types": positions >= encoded["first_tokens"].to_numpy()[pairs],
        "grid": starts[:, None] + present * np.arange(lengths.max()),
        "cells": np.flatnonzero(present),
    }
    return {name: values.astype(np.int32) for name, values in indexes.items()} | {"present": present}


def of_like_length(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """Groups pairs of like length into batches, and yields the rows of each, longest first.

    A batch has one pair, or as many as fit in so many tokens.
    """
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        rows, order = np.split(order, [max(1, tokens // lengths[order[0]])])
        yield rows
