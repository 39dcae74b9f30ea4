"""Exact co-occurrence counts, in compact sorted stripes.

The vocabulary is cut into blocks of 256 tokens, and the matrix into tiles, one for each pair of blocks. It is
symmetric, so only cells above the diagonal are kept. Stripe `s` holds the tiles whose block numbers add up to
`s`, modulo the number of blocks. Each block therefore occurs in one tile of each stripe: stripes are about
equal in size, and the tiles of a stripe share no token, so GloVe can train on them at the same time.

A cell's key is its row's block (12 bits), its row within that block (8) and its column within the other (8).
Counts are whole multiples of 1 / lcm(1..window), so they add up exactly in any order.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numba import njit

from noterep.core.arrays import offsets_of
from noterep.core.hashing import mix

BLOCK = 256
MAX_TOKENS = BLOCK << 12
ORDERINGS = 2


class Cells(NamedTuple):
    keys: np.ndarray  # uint32, ascending
    counts: np.ndarray  # int64

    def pack(self) -> bytes:
        return _pack(self.keys, self.counts).tobytes()

    @staticmethod
    def unpack(packed: bytes | memoryview) -> "Cells":
        return Cells(*_unpack(np.frombuffer(packed, np.uint8)))

    def coordinates(self, stripe: int, n_tokens: int) -> tuple[np.ndarray, np.ndarray]:
        keys = self.keys.astype(np.int32)
        return keys >> 8, (stripe - (keys >> 16)) % n_stripes(n_tokens) * BLOCK + (keys & 255)


def n_stripes(n_tokens: int) -> int:
    return -(-n_tokens // BLOCK)


def count_unit(window: int) -> int:
    """Gives what two neighbouring tokens add to their cell."""
    return math.lcm(*range(1, window + 1))


@njit(cache=True, nogil=True)
def shuffle_notes(offsets: np.ndarray, token_ids: np.ndarray, seeds: np.ndarray, ordering: int) -> np.ndarray:
    """Puts each note's tokens in a random order that depends on its own seed alone."""
    shuffled = token_ids.copy()
    for note in range(len(seeds)):
        tokens = shuffled[offsets[note] : offsets[note + 1]]
        state = mix(seeds[note] ^ mix(ordering))
        for last in range(len(tokens) - 1, 0, -1):
            state = mix(state)
            other = ((state >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
            tokens[last], tokens[other] = tokens[other], tokens[last]
    return shuffled


def count_pairs(
    offsets: np.ndarray, token_ids: np.ndarray, seeds: np.ndarray, n_tokens: int, window: int
) -> Iterator[tuple[int, Cells]]:
    """Counts the co-occurrences in some notes, and gives them stripe by stripe. It needs 4 bytes for each pair."""
    orderings = [shuffle_notes(offsets, token_ids, seeds, ordering) for ordering in range(ORDERINGS)]
    sizes = np.zeros(n_stripes(n_tokens), np.int64)
    for ordering in orderings:
        _scatter_pairs(offsets, ordering, window, sizes, None)
    starts = offsets_of(sizes)
    pairs, cursors = np.empty(starts[-1], np.uint32), starts[:-1].copy()
    for ordering in orderings:
        _scatter_pairs(offsets, ordering, window, cursors, pairs)
    weights = count_unit(window) // np.arange(1, window + 1)
    for stripe in np.flatnonzero(sizes):
        in_stripe = pairs[starts[stripe] : starts[stripe + 1]]
        in_stripe.sort()
        yield int(stripe), Cells(*_sum_runs(in_stripe, weights))


def add_cells(parts: Iterable[Cells]) -> Cells:
    """Adds up the partial counts of one stripe.

    Parts of about equal size are added first, so that few are held and each cell is copied few times.
    """
    held: list[Cells] = []
    for part in parts:
        while held and len(held[-1].keys) < 1.5 * len(part.keys):
            part = Cells(*_merge(*held.pop(), *part))
        held.append(part)
    while len(held) > 1:
        held.append(Cells(*_merge(*held.pop(), *held.pop())))
    return held[0]


@njit(cache=True, nogil=True)
def _scatter_pairs(
    offsets: np.ndarray, token_ids: np.ndarray, window: int, cursors: np.ndarray, pairs: np.ndarray | None
) -> None:
    """Files each pair (a key, then 4 bits of distance) under its stripe. Without `pairs` it only counts them."""
    stripes = len(cursors)
    for note in range(len(offsets) - 1):
        end = offsets[note + 1]
        for position in range(offsets[note], end):
            token = token_ids[position]
            for gap, neighbour in enumerate(token_ids[position + 1 : min(position + 1 + window, end)]):
                row, column = min(token, neighbour), max(token, neighbour)
                stripe = (row >> 8) + (column >> 8)
                slot = np.uint64(stripe - stripes * (stripe >= stripes))
                if pairs is not None:
                    pairs[np.uint64(cursors[slot])] = row << 12 | (column & 255) << 4 | gap
                cursors[slot] += 1


@njit(cache=True, nogil=True)
def _sum_runs(pairs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys, counts = np.empty(len(pairs), np.uint32), np.empty(len(pairs), np.int64)
    last, previous, total = -1, np.int64(-1), 0
    for pair in pairs:
        key = np.int64(pair >> 4)
        last += key != previous
        total = total * (key == previous) + weights[pair & 15]
        keys[last], counts[last], previous = key, total, key
    return keys[: last + 1], counts[: last + 1]


@njit(cache=True, nogil=True)
def _merge(
    left_keys: np.ndarray, left_counts: np.ndarray, right_keys: np.ndarray, right_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    most = len(left_keys) + len(right_keys)
    keys, counts = np.empty(most, np.uint32), np.empty(most, np.int64)
    left = right = size = np.uint64(0)
    while left < len(left_keys) and right < len(right_keys):
        # No branches: which side comes next is a coin toss.
        from_left = left_keys[left] <= right_keys[right]
        from_right = right_keys[right] <= left_keys[left]
        keys[size] = min(left_keys[left], right_keys[right])
        counts[size] = left_counts[left] * from_left + right_counts[right] * from_right
        left, right, size = left + np.uint64(from_left), right + np.uint64(from_right), size + np.uint64(1)
    for rest_keys, rest_counts in (
        (left_keys[left:], left_counts[left:]),
        (right_keys[right:], right_counts[right:]),
    ):
        end = size + np.uint64(len(rest_keys))
        keys[size:end], counts[size:end], size = rest_keys, rest_counts, end
    return keys[:size], counts[:size]


@njit(cache=True, nogil=True)
def _pack(keys: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Packs each cell as two LEB128 numbers: the step from the previous key, and the count."""
    packed = np.empty(14 * len(keys), np.uint8)
    size, previous = 0, np.int64(0)
    for cell in range(len(keys)):
        for number in (np.int64(keys[cell]) - previous, counts[cell]):
            while number >= 128:
                packed[size] = number & 127 | 128
                size, number = size + 1, number >> 7
            packed[size] = number
            size += 1
        previous = np.int64(keys[cell])
    return packed[:size]


@njit(cache=True, nogil=True)
def _unpack(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.empty(len(packed), np.int64)
    size = number = shift = np.int64(0)
    for byte in packed:
        number |= (byte & 127) << shift
        numbers[np.uint64(size)] = number
        continues = np.int64(byte >> 7)
        size, number, shift = size + 1 - continues, number * continues, (shift + 7) * continues
    return np.cumsum(numbers[0:size:2]).astype(np.uint32), numbers[1:size:2].copy()
