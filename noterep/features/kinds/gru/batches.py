"""Histories laid out for the network, with almost no padding.

Padded to its longest history, most of a batch would be empty. So histories share lanes, end to end, and the state is
cleared where one follows another.
"""

import numpy as np
import pyarrow as pa
from numba import njit

from noterep.nn.learner import Batch
from noterep.timeline.histories import Histories


def to_batch(histories: Histories) -> Batch:
    """Lays histories out in lanes, as the arrays that the network takes. Every row must have a note."""
    lengths = histories.n_notes
    steps, lanes, first_slots = _share_lanes(lengths)
    age = np.arange(len(histories.row_notes)) - np.repeat(histories.row_offsets[:-1], lengths)
    slots = np.repeat(first_slots, lengths) + age * lanes
    notes, carried = np.zeros(steps * lanes, np.int32), np.zeros(steps * lanes, np.float32)
    notes[slots], carried[slots] = histories.row_notes, age > 0
    words = pa.array(histories.token_ids, pa.int32()).dictionary_encode()
    sizes = np.diff(histories.token_offsets)
    return {
        "words": words.dictionary.to_numpy(),  # the batch's distinct tokens
        "mention_words": words.indices.to_numpy(),
        "mention_notes": np.repeat(np.arange(len(sizes), dtype=np.int32), sizes),
        "notes": notes.reshape(steps, lanes),
        "carried": carried.reshape(steps, lanes, 1),  # 0 where a history begins
        "ends": slots[histories.row_offsets[1:] - 1].astype(np.int32),
    }


@njit(cache=True, nogil=True)
def _share_lanes(lengths: np.ndarray) -> tuple[int, int, np.ndarray]:
    """Packs histories into lanes, and gives the numbers of steps and lanes, and each history's first slot.

    The longest goes first, each into the first lane with room. A slot's number is step * lanes + lane.
    """
    steps = lengths.max()
    filled, lane_of, step_of = np.zeros_like(lengths), np.zeros_like(lengths), np.zeros_like(lengths)
    for row in np.argsort(-lengths, kind="mergesort"):
        lane = 0
        while filled[lane] + lengths[row] > steps:
            lane += 1
        lane_of[row], step_of[row] = lane, filled[lane]
        filled[lane] += lengths[row]
    lanes = lane_of.max() + 1
    return steps, lanes, step_of * lanes + lane_of
