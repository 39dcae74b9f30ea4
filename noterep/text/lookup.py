"""Finds the concepts that a user means by a term, an id, a name or a code."""

import re
from difflib import get_close_matches

import pyarrow as pa
import pyarrow.compute as pc

from noterep.text.annotator import Annotator

_WORD = re.compile(r"[^\W_]+")
_GROUP = re.compile(r"^[a-z]{3,}/")  # of an id
_MOST_SUGGESTED = 5
_MOST_COMPARED = 20_000  # names; difflib takes a second for as many


def concepts_called(annotator: Annotator, wanted: str) -> list[str]:
    """Lists the concept with this id, or else those with this term, name or code, in any case."""
    catalog = annotator.lexicon.catalog
    if pc.index(catalog.ids, wanted).as_py() >= 0:
        return [wanted]
    by_term = [
        mention.concept_id
        for text in (wanted, wanted.upper())  # a short acronym matches only in capitals
        for mention in annotator.annotate(text)
        if not _WORD.search(text[: mention.start] + text[mention.end :])
    ]
    plain = " ".join(wanted.lower().split())
    by_name = catalog.ids.filter(pc.equal(pc.utf8_lower(catalog.names), plain))
    by_code = catalog.ids.take(catalog.coded.filter(pc.equal(pc.utf8_lower(catalog.codes), plain)))
    return [*by_term[:1], *by_name.to_pylist(), *by_code.to_pylist()]


def near_names(annotator: Annotator, wanted: str) -> list[str]:
    """Suggests names for what the lexicon lacks: those within it, those spelt like it, and those that hold it."""
    lexicon, names = annotator.lexicon, annotator.lexicon.catalog.names
    if not (plain := " ".join(_WORD.findall(_GROUP.sub("", wanted.lower())))):
        return []
    inside = [mention.concept_id for text in (wanted, plain) for mention in annotator.annotate(text)]
    within = lexicon.names.filter(pc.is_in(lexicon.concept_ids, pa.array(inside, pa.string()))).to_pylist()
    holding = names.filter(pc.match_substring_regex(names, rf"\b{plain}", ignore_case=True))
    holding = holding.take(pc.sort_indices(pc.utf8_length(holding))[:_MOST_SUGGESTED]).to_pylist()
    return list(dict.fromkeys([*within, *spelt_like(names, plain), *holding]))[:_MOST_SUGGESTED]


def spelt_like(names: pa.Array, wanted: str) -> list[str]:
    """Lists the names whose first words differ least from this one, among those that begin or end as it does."""
    wanted, lowered = wanted.lower(), pc.utf8_lower(names)
    near = names.filter(pc.or_(pc.starts_with(lowered, wanted[:3]), pc.ends_with(lowered, wanted[-3:])))
    distance = pc.abs(pc.subtract(pc.utf8_length(near), len(wanted)))
    by_start: dict[str, list[str]] = {}
    for name in near.take(pc.sort_indices(distance)[:_MOST_COMPARED]).to_pylist():
        by_start.setdefault(" ".join(name.lower().split()[: len(wanted.split())]), []).append(name)
    starts = get_close_matches(wanted, by_start, cutoff=0.8)
    return [name for start in starts for name in by_start[start][:2]]
