"""Examples in files, of which each rank streams its own.

An example's file and place follow from its hash, so they do not depend on Spark's partitions. Every rank knows every
file's size, and so they agree on the number of steps without asking each other.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask, to_bytes
from noterep.nn.folder import Folder

BLOCKS = pa.schema(
    [("validation", pa.bool_()), ("number", pa.int64()), ("size", pa.int64()), ("digest", pa.string())]
)
_EXAMPLES_PER_BLOCK = 2048


@dataclass(frozen=True, order=True)
class Block:
    validation: bool
    number: int
    size: int
    digest: str


def count_blocks(examples: int, ranks: int) -> int:
    return ranks * max(1, -(-examples // (ranks * _EXAMPLES_PER_BLOCK)))


def write_blocks(folder: Folder, examples: pa.Table, blocks: int) -> Iterator[Block]:
    """Writes examples into one file for each block, and yields the blocks.

    `examples` must hold the whole of each block that it holds any of.
    """
    numbers = examples["example"].to_numpy() % blocks
    keys = 2 * numbers + mask(examples["validation"])
    for key in np.unique(keys).tolist():
        rows = examples.filter(keys == key)
        rows = rows.take(pc.sort_indices(rows["example"])).combine_chunks()
        content = to_bytes(rows)
        block = Block(bool(key % 2), key // 2, len(rows), hashlib.sha256(content).hexdigest()[:32])
        folder.write(block.digest, content)
        yield block


@dataclass(frozen=True)
class Shards:
    """The training examples, or the validation ones."""

    folder: Folder
    blocks: tuple[Block, ...]
    ranks: int
    batch_size: int

    @property
    def size(self) -> int:
        return sum(block.size for block in self.blocks)

    @property
    def steps(self) -> int:
        return -(-self.size // self.batch_size)

    def sizes(self) -> np.ndarray:
        """Counts the examples that each rank takes at each step. A smaller shard gives smaller shares, not fewer."""
        own = [sum(block.size for block in self._of(rank)) for rank in range(self.ranks)]
        return np.diff(np.outer(own, np.arange(self.steps + 1)) // max(self.steps, 1))

    def batches(self, rank: int, seed: tuple[int, int]) -> Iterator[pa.Table]:
        """Yields a rank's batch for each step, in an order that the seed sets. Some may be empty."""
        random, own = np.random.default_rng([*seed, rank]), self._of(rank)
        waiting = (self._read(own[position]) for position in random.permutation(len(own)))
        held = self.any_example()[:0] if self.steps and not own else None
        for size in self.sizes()[rank].tolist():
            while held is None or len(held) < size:
                rows = next(waiting)
                rows = rows.take(random.permutation(len(rows)))
                held = rows if held is None else pa.concat_tables([held, rows])
            yield held[:size]
            held = held[size:]

    def any_example(self) -> pa.Table:
        return self._read(self.blocks[0]).take([0])

    def _of(self, rank: int) -> list[Block]:
        return [block for block in self.blocks if block.number % self.ranks == rank]

    def _read(self, block: Block) -> pa.Table:
        return pa.ipc.open_stream(self.folder.read(block.digest)).read_all()
