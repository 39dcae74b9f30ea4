"""`Store.find`: the mentions of some concepts, quoted from their notes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noterep.api.pandas import Patients, as_instant, only_patients, to_pandas
from noterep.core.arrays import as_array, mask, microseconds, with_columns
from noterep.core.errors import InputError
from noterep.core.tokens import split_tokens
from noterep.ingest.records import GIVEN, NOTE_TOKENS, NOTES, Replacements
from noterep.public_tables import PublicTable, mentions_of_tokens, public_table
from noterep.text.lookup import concepts_called, near_names, spelt_like
from noterep.text.mentions import MENTION
from noterep.text.stored import MENTIONS, current_annotator
from noterep.text.wording import snippet
from noterep.warehouse.reader import Warehouse
from noterep.warehouse.tables import BUCKET, BUCKETS, of_patients

_FLAGS = [name for name in MENTION.names if name not in ("concept_id", "start", "end", "cue")]
_COLUMNS = ["patient_id", "note_id", "note_time", "concept_id", *_FLAGS, "start", "end"]
_READ = [*_COLUMNS, "available_time", "version", BUCKET]
_GROWING_SHARES = (BUCKETS // 64, BUCKETS // 8, BUCKETS)
_ORDER = [(name, "ascending") for name in ("patient_id", "note_time", "note_id", "start", "concept_id")]


@dataclass(frozen=True)
class Query:
    """The arguments of `Store.find`, checked and in a form that can be used more than once."""

    wanted: list[str]
    descendants: bool
    patients: pc.Expression
    as_of: str | date | None
    limit: int | None
    snippets: bool
    flags: pc.Expression

    @classmethod
    def of(
        cls, what: Any, patient_ids: Patients, limit: int | None, flags: Mapping[str, Any], **others: Any
    ) -> "Query":
        wanted = _listed(what)
        if not wanted or not all(isinstance(each, str | int | np.integer) for each in wanted):
            raise InputError("Give a term or a concept id to find, or a list of them.")
        if limit is not None and not (isinstance(limit, int | np.integer) and limit >= 0):
            raise InputError("`limit` must be a whole number that is not negative.")
        patients = pc.scalar(True) if patient_ids is None else only_patients(patient_ids)
        return cls(
            [str(each).strip() for each in wanted],
            patients=patients,
            limit=limit,
            flags=_having(flags),
            **others,
        )


def find_mentions(warehouse: Warehouse, query: Query) -> pd.DataFrame:
    mentions = public_table(warehouse.state, MENTIONS)
    concept_ids = pa.array(_concept_ids(warehouse, mentions, query), pa.string())
    # Tables lie in order of bucket, so the first rows in that order are in the first few row groups.
    for buckets in _GROWING_SHARES if query.limit is not None else [BUCKETS]:
        rows = _read(
            warehouse,
            mentions,
            concept_ids,
            replace(query, patients=query.patients & (pc.field(BUCKET) < buckets)),
        )
        if query.limit is not None and len(rows) >= query.limit:
            rows = rows.sort_by([(BUCKET, "ascending"), *_ORDER])[: query.limit]
            break
    rows = rows.sort_by(_ORDER)
    found = rows.select(_COLUMNS)
    if query.snippets:
        found = with_columns(found, snippet=_snippets(warehouse, rows))
    return to_pandas(found, warehouse.state.timezone)


def _read(warehouse: Warehouse, mentions: PublicTable, concept_ids: pa.Array, query: Query) -> pa.Table:
    where = pc.field("concept_id").isin(concept_ids) & query.flags & query.patients
    parts = [warehouse.read(MENTIONS, _READ, where & mentions.current.condition)]
    if given := mentions.given_tokens:
        notes = warehouse.stream(
            NOTE_TOKENS, [*NOTE_TOKENS.schema.names, BUCKET], given.condition & query.patients
        )
        parts += (mentions_of_tokens(part).filter(where).select(_READ) for part in notes)
    rows = pa.concat_tables(parts)
    if query.as_of is None:
        return mentions.current.among(warehouse, rows)
    return _as_they_were(warehouse, rows, as_instant(query.as_of, warehouse.state.timezone, "as_of").value)


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _having(flags: Mapping[str, Any]) -> pc.Expression:
    """Makes the condition that each flag has its value, or one of its values."""
    where = pc.scalar(True)
    for name, wanted in flags.items():
        if name not in _FLAGS:
            raise InputError(f"Mentions have no flag {name}. They have: {', '.join(_FLAGS)}.")
        kind, values = MENTION.field(name).type, _listed(wanted)
        if kind == pa.bool_() and False in values:  # a mention that was stored without this flag lacks it
            values.append(None)
        try:
            where &= pc.field(name).isin(pa.array(values, kind))
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            raise InputError(f"`{name}` takes a value of type {kind}, or a list of them.") from None
    return where


def _concept_ids(warehouse: Warehouse, mentions: PublicTable, query: Query) -> list[str]:
    """Lists the concepts that are wanted. Notes that came annotated have ids that no lexicon need know."""
    has_lexicon = not mentions.given_tokens or (warehouse.state.annotator or GIVEN) != GIVEN
    annotator = current_annotator(warehouse) if has_lexicon else None
    found = {each: concepts_called(annotator, each) if annotator else [] for each in query.wanted}
    concept_ids = [concept_id for meant in found.values() for concept_id in meant]
    if annotator and query.descendants:
        concept_ids = annotator.lexicon.descendants(concept_ids)
    if unknown := [each for each, meant in found.items() if not meant]:
        given = _given_ids(warehouse, mentions)
        for each in unknown:
            if pc.index(given, each).as_py() < 0:
                near = near_names(annotator, each) if annotator else spelt_like(given, each)
                place = f" (number {query.wanted.index(each) + 1} of the list)" if len(found) > 1 else ""
                hint = f"Near to it: {'; '.join(near)}." if near else "`store.concepts()` lists the concepts."
                raise InputError(f"There is no such term or concept{place}. {hint}")
    return concept_ids + unknown


def _given_ids(warehouse: Warehouse, mentions: PublicTable) -> pa.Array:
    notes = mentions.given_tokens.stream(warehouse, ["tokens"]) if mentions.given_tokens else ()
    tokens = pa.chunked_array([pc.unique(pc.list_flatten(part["tokens"])) for part in notes], pa.string())
    return as_array(split_tokens(pc.unique(tokens))["concept_id"])


def _as_they_were(warehouse: Warehouse, rows: pa.Table, then: int) -> pa.Table:
    """Keeps the mentions of the note versions that a row at this time would see, with no limit to its lookback."""
    rows = Replacements.read(warehouse, NOTES).add_to(rows)
    written, since, until = (
        microseconds(rows[name]) for name in ("note_time", "available_time", "replaced_at")
    )
    return rows.filter((written <= then) & (since <= then) & (then < until))


def _snippets(warehouse: Warehouse, rows: pa.Table) -> pa.Array:
    """Quotes each mention. One that came annotated has no place in a text, and so no snippet."""
    places: dict[int, list[int]] = {}
    versions, starts, ends = (rows[name].to_pylist() for name in ("version", "start", "end"))
    for place in np.flatnonzero(mask(rows["start"].is_valid())).tolist():
        places.setdefault(versions[place], []).append(place)
    snippets: list[str | None] = [None] * len(rows)
    where = of_patients(pc.unique(rows["patient_id"])) & pc.field("version").isin(
        pa.array(places, pa.int64())
    )
    for notes in warehouse.stream(NOTES, ["version", "text"], where, is_sparse=True) if places else ():
        for version, text in zip(notes["version"].to_pylist(), notes["text"].to_pylist(), strict=True):
            for place in places[version]:
                snippets[place] = snippet(text, starts[place], ends[place])
    return pa.array(snippets, pa.string())
