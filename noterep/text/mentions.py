"""A mention, as a Python object and as Arrow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from noterep.core.arrays import offsets_of
from noterep.core.tokens import TOKEN_PARTS, distinct_sorted, make_tokens

MENTION = pa.struct(
    {
        "concept_id": pa.string(),
        "start": pa.int32(),
        "end": pa.int32(),
        "negated": pa.bool_(),
        "family": pa.bool_(),
        "uncertain": pa.bool_(),
        "cue": pa.string(),
        "historical": pa.bool_(),
        "allergy": pa.bool_(),
        "stopped": pa.bool_(),
        "section": pa.string(),
        "value": pa.float64(),
        "level": pa.string(),
    }
)
LEVELS = (None, "high", "low")  # by a level of 0, 1 or -1


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes five times as long to make
class Mention:
    """A concept at text[start:end], with what the note says of it.

    `cue` names the phrases that set its flags. `level` is "high" or "low" for a measurement that is.
    """

    concept_id: str
    start: int
    end: int
    negated: bool = False
    family: bool = False
    uncertain: bool = False
    cue: str | None = None
    historical: bool = False
    allergy: bool = False
    stopped: bool = False
    section: str | None = None
    value: float | None = None
    level: str | None = None


@dataclass
class Found:
    """Mentions as flat arrays. `cues`, `section`, `value` and `level` are those of a `Context`."""

    spans: np.ndarray  # a row of starts and one of ends
    cues: np.ndarray
    section: np.ndarray
    value: np.ndarray
    level: np.ndarray

    def as_lists(
        self, counts: np.ndarray, concept_ids: pa.Array, phrases: pa.Array, section_names: pa.Array
    ) -> pa.ListArray:
        """Builds each note's list of mentions, given how many each has."""
        family, negated, uncertain, *qualifiers = flags = self.cues >= 0
        cued = np.flatnonzero(flags.any(axis=0))
        kinds, kind_of = _distinct_columns(self.cues[:, cued])
        spelled = dict(
            zip(kinds.ravel().tolist(), phrases.take(np.abs(kinds.ravel())).to_pylist(), strict=True)
        )
        names = pa.array([_name(cues, spelled) for cues in kinds.T.tolist()], pa.string())
        cue = np.full(len(concept_ids), -1)
        cue[cued] = kind_of
        columns = [
            *(concept_ids, *self.spans, negated, family, uncertain, _take(names, cue), *qualifiers),
            _take(section_names, self.section),
            pa.array(self.value, from_pandas=True),
            pa.array(LEVELS).take(self.level % len(LEVELS)),
        ]
        mentions = pa.StructArray.from_arrays(columns, fields=list(MENTION))
        return pa.ListArray.from_arrays(offsets_of(counts).astype(np.int32), mentions)

    def as_objects(
        self, concept_ids: Iterable[str], phrases: Sequence[str], section_names: Sequence[str | None]
    ) -> list[Mention]:
        """Builds the mentions as objects. `section_names` ends in None, for no section."""
        columns = *self.spans.tolist(), self.section.tolist(), self.value.tolist(), self.level.tolist()
        return [
            Mention(
                concept_id,
                start,
                end,
                cues[1] >= 0,
                cues[0] >= 0,
                cues[2] >= 0,
                _name(cues, phrases) if max(cues) >= 0 else None,
                cues[3] >= 0,
                cues[4] >= 0,
                cues[5] >= 0,
                section_names[section],
                value if value == value else None,
                LEVELS[level],
            )
            for concept_id, cues, start, end, section, value, level in zip(
                concept_ids, self.cues.T.tolist(), *columns, strict=True
            )
        ]


def distinct_tokens(mentions: pa.ListArray) -> pa.ListArray:
    """Gives each note's distinct tokens (a concept id with its flags), sorted by bytes."""
    flat = mentions.flatten()
    tokens = make_tokens(*(flat.field(name) for name in TOKEN_PARTS))
    bounds = offsets_of(mentions.value_lengths().to_numpy()).astype(np.int32)
    return distinct_sorted(pa.ListArray.from_arrays(bounds, tokens))


def _name(cues: list[int], phrases: Sequence[str] | dict[int, str]) -> str:
    return "; ".join(dict.fromkeys([phrases[cue] for cue in cues if cue >= 0]))


def _distinct_columns(cues: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gives the distinct combinations of cues, and each mention's place among them."""
    records = np.ascontiguousarray(cues.T)
    kind = pa.binary(cues.itemsize * len(cues))
    encoded = pa.Array.from_buffers(kind, len(records), [None, pa.py_buffer(records)]).dictionary_encode()
    kinds = np.frombuffer(encoded.dictionary.buffers()[1], cues.dtype, len(encoded.dictionary) * len(cues))
    return kinds.reshape(-1, len(cues)).T, encoded.indices.to_numpy()


def _take(names: pa.Array, places: np.ndarray) -> pa.Array:
    return names.take(pa.array(places, mask=places < 0))
