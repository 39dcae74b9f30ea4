"""One training: everything that its ranks need, and where they leave what they have done."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import joblib

from noterep.core.errors import InputError, InternalError
from noterep.nn.folder import Folder
from noterep.nn.learner import Learner, Schedule, Trained
from noterep.nn.shards import Block, Shards

CHECKPOINT, BEST, PROGRESS = "checkpoint.safetensors", "best.safetensors", "progress.json"


@dataclass
class Progress:
    steps: int = 0
    loss_so_far: float = 0  # summed over this epoch's examples
    losses: list[float] = field(default_factory=list)
    validation_losses: list[float] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        losses = self.validation_losses
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


@dataclass(frozen=True)
class Plan:
    learner: Learner
    schedule: Schedule
    training: Shards
    validation: Shards
    folder: Folder  # named by all the above, so that only the same training finds its checkpoint

    @classmethod
    def of(
        cls, learner: Learner, schedule: Schedule, folder: Folder, blocks: Iterable[Block], ranks: int
    ) -> Self:
        ordered = sorted(blocks)
        training, validation = (
            Shards(
                folder,
                tuple(block for block in ordered if block.validation == held_out),
                ranks,
                schedule.batch_size,
            )
            for held_out in (False, True)
        )
        # Unlike a pickle, this is the same in every process.
        identity = joblib.hash((learner, schedule, ordered, ranks))
        return cls(learner, schedule, training, validation, folder / f"run-{identity}")

    @property
    def ranks(self) -> int:
        return self.training.ranks

    @property
    def steps(self) -> int:
        return self.schedule.epochs * self.training.steps

    def progress(self) -> Progress:
        return Progress(**self.folder.read_json(PROGRESS) or {})

    def result(self) -> Trained:
        progress = self.progress()
        curves = {"loss": progress.losses, "validation_loss": progress.validation_losses}
        return Trained(
            self.folder.read_arrays(BEST), {name: curve for name, curve in curves.items() if curve}
        )

    def record_failure(self, rank: int, cause: str, *, is_input: bool = False) -> None:
        """Writes why a rank failed to a file, since its peers fail with it and Spark reports only the first."""
        (self.folder / "failures").write_json(str(rank), {"cause": cause, "is_input": is_input})

    def take_failure(self) -> Exception | None:
        """Gives the failure that a rank recorded, or None if no rank is to blame, as when its machine was lost."""
        folder = self.folder / "failures"
        found = [(rank, failure) for rank in range(self.ranks) if (failure := folder.read_json(str(rank)))]
        folder.remove()
        if not found:
            return None
        rank, failure = found[0]
        if failure["is_input"]:
            return InputError(failure["cause"])
        return InternalError(f"Rank {rank} of {self.ranks} failed:\n{failure['cause']}")
