"""An annotator as bytes: one Arrow record of plain arrays, which loads without a copy and runs no code."""

import hashlib

import pyarrow as pa

from noterep.core.arrays import string_bytes, to_bytes
from noterep.core.errors import InputError

# Raise it with any change to the code that can change a mention; a test fails until you do.
ENGINE_VERSION = 4

Arrays = dict[str, pa.Array]


def pack(arrays: Arrays) -> bytes:
    columns = {name: pa.LargeListArray.from_arrays([0, len(array)], array) for name, array in arrays.items()}
    return to_bytes(pa.table(columns, metadata={"engine": str(ENGINE_VERSION), "digest": digest(arrays)}))


def engine_of(data: bytes) -> int:
    """Tells which engine saved an annotator, from the start of its bytes."""
    return int(pa.ipc.open_stream(data).schema.metadata[b"engine"])


def unpack(data: bytes) -> Arrays:
    """Reads the arrays that this engine or an earlier one saved."""
    damaged = InputError("These bytes are not a saved annotator, or are damaged.")
    try:
        record = pa.ipc.open_stream(data).read_next_batch()
        record.validate(full=True)
        engine, expected = int(record.schema.metadata[b"engine"]), record.schema.metadata[b"digest"]
        arrays = {name: record[name].values for name in record.schema.names}
    except (OSError, ValueError, KeyError, TypeError, StopIteration, pa.ArrowException):
        raise damaged from None
    if engine > ENGINE_VERSION:
        raise InputError(
            f"This annotator was saved by annotation engine {engine}, and this noterep has engine {ENGINE_VERSION}. "
            "Upgrade noterep."
        )
    if digest(arrays, engine).encode() != expected:
        raise damaged
    return arrays


def digest(arrays: Arrays, engine: int | None = None) -> str:
    """Hashes the engine's version and the arrays' values into 16 hex characters."""
    state = hashlib.sha256(f"engine {engine or ENGINE_VERSION}".encode())
    for name, array in sorted(arrays.items()):
        state.update(f"{name} {len(array)}".encode())
        if not pa.types.is_integer(array.type):
            offsets, text = string_bytes(array.cast(pa.large_binary()).view(pa.large_string()))
            state.update((offsets - offsets[0]).data)
            state.update(text[offsets[0] : offsets[-1]].data)
        else:
            state.update(array.to_numpy())
    return state.hexdigest()[:16]
