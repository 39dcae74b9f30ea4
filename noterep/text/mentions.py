"""A mention, as a Python object and as Arrow."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import offsets_of
from noterep.core.tokens import distinct_sorted, make_tokens

MENTION = pa.struct(
    {
        "concept_id": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
        "negated": pa.bool_(),
        "family": pa.bool_(),
        "uncertain": pa.bool_(),
        "cue": pa.string(),
    }
)


@dataclass(frozen=True, slots=True)
class Mention:
    """A concept at text[start:end]. `cue` names the phrases that set its flags, and is None without any."""

    concept_id: str
    start: int
    end: int
    negated: bool = False
    family: bool = False
    uncertain: bool = False
    cue: str | None = None


def mention_lists(
    offsets: np.ndarray, concept_ids: pa.Array, spans: np.ndarray, cues: np.ndarray, phrases: pa.Array
) -> pa.ListArray:
    """Builds each note's list of mentions from flat arrays, which `offsets` divides into notes.

    `spans` has a row of starts and one of ends. The rows of `cues` (family, negated, uncertain) index `phrases`.
    """
    flags = cues >= 0
    cue = pa.nulls(len(concept_ids), pa.string())
    for row, flag in zip(cues, flags, strict=True):
        if flag.any():
            phrase = phrases.take(pa.array(row, mask=~flag))
            both = pc.if_else(pc.equal(cue, phrase), cue, pc.binary_join_element_wise(cue, phrase, "; "))
            cue = pc.coalesce(both, cue, phrase)
    family, negated, uncertain = flags
    columns = [concept_ids, *spans, negated, family, uncertain, cue]
    return pa.ListArray.from_arrays(
        offsets.astype(np.int32), pa.StructArray.from_arrays(columns, fields=list(MENTION))
    )


def distinct_tokens(mentions: pa.ListArray) -> pa.ListArray:
    """Gives each note's distinct tokens (a concept id with its flags), sorted by bytes."""
    flat = mentions.flatten()
    tokens = make_tokens(*(flat.field(name) for name in ("concept_id", "family", "negated", "uncertain")))
    bounds = offsets_of(mentions.value_lengths().to_numpy()).astype(np.int32)
    return distinct_sorted(pa.ListArray.from_arrays(bounds, tokens))
