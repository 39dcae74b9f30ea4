"""A recurrent network over a patient's notes, trained to tell their diagnoses. Its last state is their vector."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator

from noterep.core.arrays import as_array, offsets_of, to_lists, to_matrix
from noterep.core.errors import InputError
from noterep.features.base import Corpus, once
from noterep.features.kinds import AnySpec, Spec, TokenSpec, fit_spec
from noterep.features.kinds.gru.batches import to_batch
from noterep.features.kinds.gru.learner import CodeLearner, Shape
from noterep.nn.extra import require_networks
from noterep.nn.learner import Batch, Schedule, Weights
from noterep.timeline.histories import Histories

_MENTIONS_AT_ONCE = 1 << 17
_NOTES_AT_ONCE = 1 << 12


class GruSpec(TokenSpec):
    kind: Literal["gru"]
    units: int = Field(600, ge=1, le=2048)
    dim: int = Field(300, ge=1, le=2048)
    cell: Literal["gru", "lstm"] = "gru"
    pooling: Literal["max", "sum"] = "max"
    initial: AnySpec | None = None
    max_notes: int = Field(50, ge=1, le=1000)
    dropout: float = Field(0.2, ge=0, lt=1)
    learning_rate: float = Field(0.001, gt=0, le=1)
    batch_size: int = Field(32, ge=1, le=4096)
    epochs: int = Field(100, ge=1, le=10_000)
    patience: int = Field(5, ge=1)
    learns_diagnoses: ClassVar[bool] = True

    @field_validator("initial")
    @classmethod
    def _has_token_vectors(cls, initial: Spec | None) -> Spec | None:
        if initial and initial.kind not in ("glove", "imported"):
            raise ValueError("it must be of kind glove or imported")
        return initial

    @property
    def files(self) -> tuple[str, ...]:
        return self.initial.files if self.initial else ()

    @property
    def is_network(self) -> bool:
        return True


@dataclass(frozen=True)
class Gru:
    spec: GruSpec
    tokens: pa.Array
    weights: Weights
    sparse: ClassVar[bool] = False

    @classmethod
    def fit(cls, spec: GruSpec, corpus: Corpus) -> Self:
        require_networks()
        trained = once(corpus, spec, lambda: corpus.learn_codes(*_course(spec, corpus)))
        corpus.log_network(trained)
        return cls(spec, corpus.vocabulary().tokens, trained.weights)

    def tables(self) -> dict[str, pa.Table]:
        matrices = {name: np.atleast_2d(each) for name, each in self.weights.items() if name != "embeddings"}
        rows = [
            pa.table({"name": [name] * len(each), "row": to_lists(each)}) for name, each in matrices.items()
        ]
        return {
            "concept_vectors": pa.table({"token": self.tokens, "vector": to_lists(self.concept_vectors())}),
            "weights": pa.concat_tables(rows),
        }

    @classmethod
    def load(cls, spec: GruSpec, tables: dict[str, pa.Table]) -> Self:
        words, rows = tables["concept_vectors"], tables["weights"]
        names = pc.unique(rows["name"]).to_pylist()
        weights = {name: to_matrix(rows.filter(pc.field("name") == name)["row"]) for name in names}
        return cls(spec, as_array(words["token"]), weights | {"embeddings": to_matrix(words["vector"])})

    def transform(self, histories: Histories) -> np.ndarray:
        vectors = np.zeros((len(histories.n_notes), self.spec.units), np.float32)
        for rows in _slices(histories, self.max_notes):
            vectors[rows] = self._encode(to_batch(histories.take(rows, self.max_notes)))
        return vectors

    @property
    def max_notes(self) -> int:
        return self.spec.max_notes

    def concept_vectors(self) -> np.ndarray:
        return self.weights["embeddings"]

    @cached_property
    def _encode(self) -> Callable[[Batch], Any]:
        """The network's function from a batch to its vectors, built once in each process that gets this model."""
        from noterep.features.kinds.gru.network import Network
        from noterep.nn.backend import traced

        shape = _shape(self.spec, len(self.tokens), self.weights["output_bias"].size)
        one, zero = np.arange(2), np.zeros(1, np.int32)
        return traced(Network(shape, self.weights).encode, to_batch(Histories(one, zero, one, zero)))

    def __reduce__(self) -> tuple:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))


def _course(spec: GruSpec, corpus: Corpus) -> tuple[Callable[[np.ndarray], CodeLearner], int, Schedule]:
    """Gives the arguments of `Corpus.learn_codes`: the learner's maker, `max_notes` and the schedule."""
    tokens = corpus.vocabulary().tokens
    start = {"embeddings": _pretrained(spec, corpus)} if spec.initial else {}

    def learner(shares: np.ndarray) -> CodeLearner:
        # Starting at each category's share spares the state from having to learn that first.
        odds = {"output_bias": np.log(shares / (1 - shares)).astype(np.float32)}
        shape = _shape(spec, len(tokens), len(shares))
        return CodeLearner(shape, start | odds, spec.dropout, spec.learning_rate)

    return learner, spec.max_notes, Schedule(spec.batch_size, spec.epochs, spec.patience, corpus.seed)


def _shape(spec: GruSpec, words: int, categories: int) -> Shape:
    return Shape(words, spec.dim, spec.units, categories, spec.cell, spec.pooling)


def _pretrained(spec: GruSpec, corpus: Corpus) -> np.ndarray:
    """Makes the first embeddings from the `initial` vectors.

    A token that they lack starts at random, at their scale.
    """
    assert spec.initial
    source, tokens = fit_spec(spec.initial, corpus), corpus.vocabulary().tokens
    vectors = source.concept_vectors()
    if vectors.shape[1] != spec.dim:
        raise InputError(
            f"The GRU's `initial` vectors have {vectors.shape[1]} dimensions. Set its `dim` to that."
        )
    start = (
        np.random.default_rng(corpus.seed).standard_normal((len(tokens), spec.dim), np.float32)
        * vectors.std()
    )
    places = pc.index_in(source.tokens, tokens).fill_null(-1).to_numpy()
    start[places[places >= 0]] = vectors[places >= 0]
    return start


def _slices(histories: Histories, max_notes: int) -> Iterator[np.ndarray]:
    """Gives the rows that have notes, as many at a time as fit in memory."""
    rows = np.flatnonzero(histories.n_notes)
    ends, counts = histories.row_offsets[rows + 1], np.minimum(histories.n_notes[rows], max_notes)
    mentions = offsets_of(np.diff(histories.token_offsets)[histories.row_notes])
    load = np.maximum((mentions[ends] - mentions[ends - counts]) / _MENTIONS_AT_ONCE, counts / _NOTES_AT_ONCE)
    cuts = np.flatnonzero(np.diff(np.cumsum(load) // 1, prepend=-1))
    return (rows[start:end] for start, end in pairwise([*cuts, len(rows)]))
