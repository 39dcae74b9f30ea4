"""Several representations side by side."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, field_validator

from noterep.core.errors import InputError
from noterep.features.base import Corpus, Representation, encodings_read_by, most_notes
from noterep.features.kinds import AnySpec, Spec, fit_spec, in_order, representation_of
from noterep.timeline.histories import Histories


class ConcatSpec(Spec):
    kind: Literal["concat"]
    parts: tuple[AnySpec, ...] = Field(min_length=2)
    has_concept_vectors: ClassVar[bool] = False

    @field_validator("parts")
    @classmethod
    def _dense_and_not_nested(cls, parts: tuple[Spec, ...]) -> tuple[Spec, ...]:
        for part in parts:
            if part.kind == "concat" or representation_of(part.kind).sparse:
                raise ValueError(f"a feature set of kind {part.kind} cannot be a part")
        return parts

    @property
    def reads(self) -> tuple[str, ...]:
        return in_order([kind for part in self.parts for kind in part.reads])

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(file for part in self.parts for file in part.files)

    @property
    def is_network(self) -> bool:
        return any(part.is_network for part in self.parts)

    @property
    def encodes_notes(self) -> bool:
        return any(part.encodes_notes for part in self.parts)

    def check_usable(self) -> None:
        for part in self.parts:
            part.check_usable()


@dataclass(frozen=True)
class Concat:
    parts: tuple[Representation, ...]
    sparse: ClassVar[bool] = False

    @cached_property
    def tokens(self) -> pa.Array:
        return pc.unique(pa.concat_arrays([part.tokens.cast(pa.string()) for part in self.parts]))

    @classmethod
    def fit(cls, spec: ConcatSpec, corpus: Corpus) -> Self:
        return cls(tuple(fit_spec(part, corpus) for part in spec.parts))

    def tables(self) -> dict[str, pa.Table]:
        return {
            f"{_prefix(number)}{name}": table
            for number, part in enumerate(self.parts)
            for name, table in part.tables().items()
        }

    @classmethod
    def load(cls, spec: ConcatSpec, tables: dict[str, pa.Table]) -> Self:
        def own(prefix: str) -> dict[str, pa.Table]:
            return {name.removeprefix(prefix): tables[name] for name in tables if name.startswith(prefix)}

        parts = enumerate(spec.parts)
        return cls(tuple(representation_of(part.kind).load(part, own(_prefix(n))) for n, part in parts))

    def transform(self, histories: Histories) -> np.ndarray:
        """Puts the parts' vectors side by side.

        Each part gives what it would alone, or zeros for a row in which it knows no token.
        """
        pairs = zip(self.parts, self.ids_in_parts, strict=True)
        return np.hstack([part.transform(histories.renumbered(ids)) for part, ids in pairs])

    @property
    def max_notes(self) -> int:
        return max(map(most_notes, self.parts))

    @property
    def encodings(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each for part in self.parts for each in encodings_read_by(part)))

    def concept_vectors(self) -> np.ndarray:
        raise InputError("A concatenation has no concept vectors of its own. Ask its parts for theirs.")

    @cached_property
    def ids_in_parts(self) -> list[np.ndarray]:
        return [pc.index_in(self.tokens, part.tokens).fill_null(-1).to_numpy() for part in self.parts]


def _prefix(number: int) -> str:
    return f"part{number + 1}_"
