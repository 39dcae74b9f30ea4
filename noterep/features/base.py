"""What a representation is given and what it must do. Every command is written against this."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, TypeVar, runtime_checkable
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from noterep.nn.learner import Learner, Schedule, Trained
from noterep.timeline.histories import Histories

Result = TypeVar("Result")


@dataclass(frozen=True)
class Vocabulary:
    """The tokens that pass the filter, in an order that is random but set by the seed."""

    tokens: pa.Array
    n_notes: np.ndarray
    total_notes: int


class NoteEncoder(Protocol):
    """What gives each note a vector: a sentence encoder, or a site's files."""

    @property
    def fingerprint(self) -> str: ...

    @property
    def width(self) -> int: ...

    def files(self) -> dict[str, bytes]: ...


class Corpus(Protocol):
    """What the training rows see, and nothing else. Nothing here depends on partitioning."""

    seed: int

    def reading(self, spec: Any) -> "Corpus":
        """Gives the corpus of the tokens that a feature set's settings ask for."""

    def vocabulary(self) -> Vocabulary: ...

    def cooccurrence(self, window: int) -> Iterator[tuple[int, bytes]]:
        """Gives the tokens' co-occurrence counts, as each stripe's number and packed cells."""

    def notes(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Gives batches of notes, each note once, as offsets and positions in the vocabulary."""

    def histories(self, tokens: pa.Array) -> Iterator[Histories]: ...

    def learn_codes(
        self, learner: Callable[[np.ndarray], Learner], max_notes: int, schedule: Schedule
    ) -> Trained:
        """Trains a network to tell the CCS categories of each row's window from its newest notes.

        `learner` is given the share of training rows with each category. The validation rows say when to stop.
        """

    def keep_encoder(self, encoder: NoteEncoder) -> str:
        """Stores an encoder, and names its encoding.

        A representation that lists the name in `encodings` finds the notes' vectors in `Histories.encoded`.
        """

    def step(self, name: str, total: int | None = None) -> AbstractContextManager[Callable[..., None]]:
        """Shows a progress bar, and gives the function that advances it."""

    def log_curve(self, name: str, values: list[float]) -> None: ...

    def log_network(self, trained: Trained) -> None: ...

    def say(self, message: str) -> None:
        """Shows the user a message."""


class Representation(Protocol):
    sparse: ClassVar[bool]

    @property
    def tokens(self) -> pa.Array:
        """The tokens that it knows. `transform` never sees another."""

    @classmethod
    def fit(cls, spec: Any, corpus: Corpus) -> Self: ...

    def tables(self) -> dict[str, pa.Table]:
        """Gives the tables to store, which hold all that `load` needs. Rows come back in this order."""

    @classmethod
    def load(cls, spec: Any, tables: dict[str, pa.Table]) -> Self: ...

    def transform(self, histories: Histories) -> np.ndarray | csr_array:
        """Makes a float32 vector for each row. Whatever it gives a row without notes is dropped."""

    def concept_vectors(self) -> np.ndarray:
        """Gives a vector for each of `tokens`."""


@runtime_checkable
class Additive(Protocol):
    """A representation whose score, `weights @ vector`, is a sum of one term for each token."""

    def attribute(self, histories: Histories, weights: np.ndarray) -> csr_array:
        """Gives those terms, by row and token."""


def width_of(model: Representation) -> int:
    """Tells how many numbers a representation's vectors have."""
    notes = min(len(model.tokens), 1)
    zeros = np.zeros(notes, np.int32)
    return model.transform(Histories(np.arange(notes + 1), zeros, np.array([0, notes]), zeros)).shape[1]


def encodings_read_by(model: Representation) -> tuple[str, ...]:
    """Names the encodings whose vectors of the notes a representation reads. Most read only tokens."""
    return getattr(model, "encodings", ())


def most_notes(model: Representation) -> int:
    """Tells how many of a row's notes a representation reads at most.

    One that reads only the newest says how many in `max_notes`.
    """
    return getattr(model, "max_notes", np.iinfo(np.int32).max)


_FITTED: WeakKeyDictionary[Corpus, dict[Hashable, Any]] = WeakKeyDictionary()


def once(corpus: Corpus, key: Hashable, fit: Callable[[], Result]) -> Result:
    """Calls `fit` only once for each corpus and key, and keeps its result.

    The feature sets of one job thus share what they have in common, such as a concatenation's parts.
    """
    fitted = _FITTED.setdefault(corpus, {})
    if key not in fitted:
        fitted[key] = fit()
    return fitted[key]
