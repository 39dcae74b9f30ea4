"""GloVe by AdaGrad over stripes of co-occurrence counts, streamed from a scratch file.

It minimises Pennington et al.'s loss, from their starting point and with their step sizes, but for three
savings: one AdaGrad accumulator for each vector; cells taken tile by tile, so that their vectors stay in the
cache; and light cells visited in only some iterations, at a weight raised to match. The tiles of a stripe share
no token, so the result does not depend on the number of threads.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np
from numba import njit

from noterep.core.hashing import mix
from noterep.core.threads import available_cores, map_in_threads
from noterep.features.cooccurrence import BLOCK, Cells, count_unit, n_stripes

LEARNING_RATE = 0.05
LIGHTEST_WEIGHT = 0.05
# A cell is 32 bits: its place in its tile, and log(count) in steps of 1/2048 from -3.
_LOG_STEPS, _LOG_FLOOR = 2048, -3
_LANES = 64  # a vector's width is a multiple of this, so that its loops run in whole registers
_SHARES_PER_THREAD = 8
_CELLS_PER_SHARE = 4096  # below this, handing work to a thread costs more than doing it
_BIAS, _BIAS_SQUARES, _VECTOR_SQUARES, _NORM = range(4)


class Side(NamedTuple):
    """The words' half of the model, or the contexts'."""

    vectors: np.ndarray
    scalars: np.ndarray

    @property
    def biases(self) -> np.ndarray:
        return self.scalars[:, _BIAS]


@dataclass(frozen=True)
class Trained:
    words: Side
    contexts: Side
    vectors: np.ndarray
    losses: list[float]


def train_glove(
    stripes: Iterable[tuple[int, bytes]],
    n_tokens: int,
    *,
    dim: int,
    window: int,
    iterations: int = 25,
    x_max: float = 100.0,
    alpha: float = 0.75,
    seed: int = 0,
    threads: int | None = None,
    on_iteration: Callable[[], None] = lambda: None,
) -> Trained:
    """Fits a vector for each token. `stripes` gives each stripe's number and packed cells, in any order."""
    random = np.random.default_rng(seed)
    words, contexts = _start(n_tokens, dim, random), _start(n_tokens, dim, random)
    weights, chances = _weigh(x_max, alpha)
    threads = threads or available_cores()
    losses = []
    with tempfile.TemporaryFile() as scratch, ThreadPoolExecutor(threads) as pool:
        cells, tile_starts = _spill(stripes, n_stripes(n_tokens), count_unit(window), scratch)
        shares = [_share_out(starts, _SHARES_PER_THREAD * threads) for starts in tile_starts]
        for iteration in range(iterations):
            tile_losses = np.zeros(len(tile_starts))
            for stripe in random.permutation(len(tile_starts)):
                work = (
                    cells,
                    tile_starts[stripe],
                    stripe,
                    iteration,
                    weights,
                    chances,
                    *words,
                    *contexts,
                    tile_losses,
                )
                queue = iter(shares[stripe])  # shared, so that a slower core takes less
                others = [pool.submit(_drain, queue, work) for _ in shares[stripe][1:threads]]
                _drain(queue, work)
                for other in others:
                    other.result()
            losses.append(float(tile_losses.sum()) / (2 * len(cells)))
            on_iteration()
    return Trained(words, contexts, words.vectors[:, :dim] + contexts.vectors[:, :dim], losses)


def _drain(shares: Iterator[tuple[int, int]], work: tuple[Any, ...]) -> None:
    for first, last in shares:
        _train_tiles(first, last, *work)


def _start(n_tokens: int, dim: int, random: np.random.Generator) -> Side:
    """Draws the first vectors. They are padded with zeros, which stay zero, and aligned to cache lines."""
    width = -(-dim // _LANES) * _LANES
    memory = np.zeros(n_tokens * width + _LANES, np.float32)
    vectors = memory[-memory.ctypes.data % 64 // 4 :][: n_tokens * width].reshape(n_tokens, width)
    vectors[:, :dim] = (random.random((n_tokens, dim), np.float32) - 0.5) / dim
    scalars = np.ones((n_tokens, 4), np.float32)
    scalars[:, _BIAS] = (random.random(n_tokens, np.float32) - 0.5) / dim
    scalars[:, _NORM] = np.square(vectors).sum(axis=1, dtype=np.float64)
    return Side(vectors, scalars)


def _weigh(x_max: float, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Tabulates, for each log count, the weight of a visit, and the chance of one in 65,536ths."""
    counts = np.exp(np.arange(1 << 16) / _LOG_STEPS + _LOG_FLOOR)
    weights = np.minimum(counts / x_max, 1) ** alpha
    chances = np.ceil(np.minimum(weights / LIGHTEST_WEIGHT, 1) * 65536)
    return (weights * 65536 / chances).astype(np.float32), chances.astype(np.uint32)


def _spill(
    stripes: Iterable[tuple[int, bytes]], blocks: int, unit: int, scratch: IO[bytes]
) -> tuple[np.ndarray, np.ndarray]:
    """Writes the cells to the scratch file, and gives them as mapped from it, with where each tile starts."""

    def shrink(stripe: tuple[int, bytes]) -> tuple[int, np.ndarray, np.ndarray]:
        keys, counts = Cells.unpack(stripe[1])
        logs = np.rint((np.log(counts / unit) - _LOG_FLOOR) * _LOG_STEPS).astype(np.uint32)
        return stripe[0], keys << 16 | logs, np.searchsorted(keys, np.arange(blocks + 1) << 16)

    tile_starts = np.zeros((blocks, blocks + 1), np.int64)
    for stripe, cells, starts in map_in_threads(shrink, stripes):
        tile_starts[stripe] = starts + scratch.tell() // 4
        scratch.write(cells.data)
    scratch.flush()
    return np.asarray(np.memmap(scratch, np.uint32, "r")), tile_starts


def _share_out(starts: np.ndarray, most: int) -> list[tuple[int, int]]:
    """Divides a stripe's tiles into ranges with about equal numbers of cells."""
    parts = int(np.clip((starts[-1] - starts[0]) // _CELLS_PER_SHARE, 1, most))
    middles = (starts[:-1] + starts[1:]) / 2
    cuts = np.searchsorted(middles, np.linspace(starts[0], starts[-1], parts + 1)[1:-1]).tolist()
    return list(zip([0, *cuts], [*cuts, len(middles)], strict=True))


@njit(cache=True, nogil=True, error_model="numpy")
def _train_tiles(
    first: int,
    last: int,
    cells: np.ndarray,
    starts: np.ndarray,
    stripe: int,
    iteration: int,
    weights: np.ndarray,
    chances: np.ndarray,
    words: np.ndarray,
    word_scalars: np.ndarray,
    contexts: np.ndarray,
    context_scalars: np.ndarray,
    tile_losses: np.ndarray,
) -> None:
    visits = np.empty(BLOCK * BLOCK + 1, np.uint32)
    for block in range(first, last):
        tile = cells[starts[block] : starts[block + 1]]
        rows, columns = block * BLOCK, (stripe - block) % (len(starts) - 1) * BLOCK
        # The tile stands for its mirror image too, in which words and contexts change places.
        chosen = _choose(tile, chances, iteration, mix(rows << 32 | columns), visits)
        tile_losses[block] += _visit(
            chosen, weights, rows, words, word_scalars, columns, contexts, context_scalars
        )
        chosen = _choose(tile, chances, iteration, mix(~(rows << 32 | columns)), visits)
        tile_losses[block] += _visit(
            chosen, weights, rows, contexts, context_scalars, columns, words, word_scalars
        )


@njit(cache=True, nogil=True)
def _choose(
    tile: np.ndarray, chances: np.ndarray, iteration: int, salt: int, visits: np.ndarray
) -> np.ndarray:
    """Picks this iteration's cells. A light cell's visits are evenly spaced, from a random start."""
    size = np.uint64(0)
    for cell in tile:
        chance = chances[np.uint16(cell)]
        phase = np.uint32((np.uint32(salt) ^ cell) * np.uint32(0x9E3779B1)) >> np.uint32(16)
        visits[size] = cell
        size += np.uint64(np.uint16(phase + chance * np.uint32(iteration)) < chance)
    return visits[:size]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _visit(
    cells: np.ndarray,
    weights: np.ndarray,
    rows: int,
    left: np.ndarray,
    left_scalars: np.ndarray,
    columns: int,
    right: np.ndarray,
    right_scalars: np.ndarray,
) -> float:
    loss = 0.0
    per_dimension = np.float32(1 / left.shape[1])
    half = (len(cells) + 1) // 2
    for turn in range(len(cells)):
        # Neighbouring cells share a row. Alternating between the halves lets the processor overlap two.
        cell = cells[np.uint64((turn >> 1) + (turn & 1) * half)]
        i, j = np.uint64(rows + (cell >> 24)), np.uint64(columns + (cell >> 16 & 255))
        log_count = np.float32(np.uint16(cell)) * np.float32(1 / _LOG_STEPS) + np.float32(_LOG_FLOOR)
        word, other, product = left[i], right[j], np.float32(0)
        for k in range(len(word)):
            product += word[k] * other[k]
        left_norm, right_norm = left_scalars[i, _NORM], right_scalars[j, _NORM]
        error = product + left_scalars[i, _BIAS] + right_scalars[j, _BIAS] - log_count
        gradient = weights[np.uint16(cell)] * error
        loss += np.float32(0.5) * gradient * error
        step = np.float32(LEARNING_RATE) * gradient
        left_step = _descend(left_scalars, i, gradient, step, right_norm * per_dimension)
        right_step = _descend(right_scalars, j, gradient, step, left_norm * per_dimension)
        for k in range(len(word)):
            word[k], other[k] = word[k] - left_step * other[k], other[k] - right_step * word[k]
        # The squared lengths follow from the step, which is cheaper than measuring them.
        left_scalars[i, _NORM] += left_step * (left_step * right_norm - product - product)
        right_scalars[j, _NORM] += right_step * (right_step * left_norm - product - product)
    return loss


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _descend(
    scalars: np.ndarray, token: np.uint64, gradient: float, step: float, mean_square: float
) -> float:
    """Moves a token's bias, and gives the size of its vector's step."""
    scalars[token, _BIAS] -= gradient / np.sqrt(scalars[token, _BIAS_SQUARES])
    scalars[token, _BIAS_SQUARES] += gradient * gradient
    scaled = step / np.sqrt(scalars[token, _VECTOR_SQUARES])
    scalars[token, _VECTOR_SQUARES] += step * step * mean_square
    return scaled
