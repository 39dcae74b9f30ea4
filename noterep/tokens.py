"""A token is a concept id plus the flags that hold: `C0015967:family:negated`."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.arrays import Column, mask, whole

FLAGS = ("family", "negated", "uncertain")
# A note's tokens travel through shuffles as one string, which is several times faster than as an array.
SEPARATOR = "\x1f"
RESERVED = rf"[\x00-\x1f]|:({'|'.join(FLAGS)})$"

_SUFFIXES = ["".join(f":{flag}" for bit, flag in enumerate(FLAGS) if bits >> bit & 1) for bits in range(8)]


def make_tokens(concept_id: Column, family: Column, negated: Column, uncertain: Column) -> pa.Array:
    bits = mask(family).view("u1") | mask(negated).view("u1") << 1 | mask(uncertain).view("u1") << 2
    return pc.binary_join_element_wise(whole(concept_id).cast(pa.string()), pc.take(_SUFFIXES, bits), "")


def split_tokens(tokens: Column) -> pa.Table:
    """The inverse of `make_tokens`: `concept_id` and a column for each flag."""
    flags = {}
    for flag in reversed(FLAGS):
        flags[flag] = pc.ends_with(tokens, f":{flag}")
        tokens = pc.replace_substring_regex(tokens, f":{flag}$", "")
    return pa.table({"concept_id": tokens, **{flag: flags[flag] for flag in FLAGS}})
