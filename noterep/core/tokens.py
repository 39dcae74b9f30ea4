"""A token is a concept id plus the flags that hold: `C0015967:family:negated`.

An allergy and a level stand before those flags, since they say what the thing is: `lab/inr:high:uncertain`.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask, offsets_of

FLAGS = ("family", "negated", "uncertain")
TOKEN_PARTS = ("concept_id", *FLAGS, "allergy", "level")  # the columns of a mention that make its token
# A note's tokens travel through shuffles as one string, which is several times faster than as an array.
SEPARATOR = "\x1f"
RESERVED = rf"[\x00-\x1f]|:({'|'.join(FLAGS)})"

_SUFFIXES = [
    mark + "".join(f":{flag}" for bit, flag in enumerate(FLAGS) if bits >> bit & 1)
    for mark in ("", ":allergy", ":high", ":low")
    for bits in range(1 << len(FLAGS))
]


def make_tokens(
    concept_id: Column,
    family: Column,
    negated: Column,
    uncertain: Column,
    allergy: Column | None = None,
    level: Column | None = None,
) -> pa.Array:
    bits = mask(family).view("u1") | mask(negated).view("u1") << 1 | mask(uncertain).view("u1") << 2
    if allergy is not None and level is not None:
        marks = mask(allergy), mask(pc.equal(level, "high")), mask(pc.equal(level, "low"))
        bits |= np.select(marks, [1, 2, 3]).astype("u1") << len(FLAGS)
    return pc.binary_join_element_wise(as_array(concept_id).cast(pa.string()), pc.take(_SUFFIXES, bits), "")


def split_tokens(tokens: Column) -> pa.Table:
    """Splits tokens into `concept_id` and a column for each flag, which undoes `make_tokens`."""
    flags = {}
    for flag in reversed(FLAGS):
        flags[flag] = pc.ends_with(tokens, f":{flag}")
        tokens = pc.replace_substring_regex(tokens, f":{flag}$", "")
    return pa.table({"concept_id": tokens, **{flag: flags[flag] for flag in FLAGS}})


def distinct_sorted(lists: Column) -> pa.ListArray:
    """Gives each list's distinct strings, in the order of their bytes."""
    lists = as_array(lists)
    encoded = lists.flatten().dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    owners = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    keys = np.sort(owners << 32 | np.argsort(order)[encoded.indices.to_numpy()])
    keys = keys[np.diff(keys, prepend=-1) > 0]
    offsets = offsets_of(np.bincount(keys >> 32, minlength=len(lists))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, encoded.dictionary.take(order[keys & 0xFFFFFFFF]))


def look_up(lists: Column, vocabulary: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Turns lists of tokens into offsets and positions in a vocabulary. Tokens that it lacks are dropped."""
    lists = as_array(lists)
    positions = pc.index_in(lists.flatten(), vocabulary).fill_null(-1).to_numpy()
    known = positions >= 0
    offsets = offsets_of(pc.list_value_length(lists).fill_null(0).to_numpy())
    return offsets_of(known)[offsets], positions[known]


def unjoin(joined: Column) -> pa.ListArray:
    """Splits strings back into the lists that were joined with `SEPARATOR`. A note without tokens gets null."""
    joined = as_array(joined)
    return pc.split_pattern(pc.if_else(pc.equal(joined, ""), pa.scalar(None, joined.type), joined), SEPARATOR)
