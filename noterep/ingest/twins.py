"""Notices patient ids that were spelled otherwise on their way, such as 7.0 for 7, or 42 for 0042."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array, mask
from noterep.core.errors import InputError
from noterep.warehouse.reader import Warehouse

_SPELLINGS = {  # each cause, and what undoes it
    "end in .0 on one side": lambda ids: pc.replace_substring_regex(ids, r"[.,]0+$", ""),
    "have lost their leading zeros on one side": lambda ids: pc.utf8_ltrim(ids, "0"),
    "differ in letter case": pc.utf8_lower,
}
_ENOUGH_IDS, _HARDLY_ANY = 10, 0.02  # to judge by, and the share of them that may match by chance


@dataclass(frozen=True)
class Match:
    """How a set of ids meets those that are known."""

    total: int
    same: int
    twins: int  # that match none, but would if they were spelled alike
    cause: str

    def __str__(self) -> str:
        return f"{self.twins:,} would match but for their spelling: they {self.cause}"


def match_ids(ids: pa.Array, known: pa.Array) -> Match:
    """Compares distinct ids with others."""
    strange = ids.filter(pc.invert(pc.is_in(ids, known)))
    same, twins, causes = len(ids) - len(strange), 0, []
    if len(strange):
        known = known.filter(pc.invert(pc.is_in(known, ids)))  # one that has its own match is no one's twin
        for cause, respell in _SPELLINGS.items():
            strange, known = respell(strange), respell(known)
            if (found := int(mask(pc.is_in(strange, known)).sum())) > twins:
                twins = found
                causes.append(cause)
    return Match(len(ids), same, twins, ", or ".join(causes))


def check_ids(source: str, ids: pa.Array, known: pa.Array, other: str, *, is_whole: bool) -> list[str]:
    """Refuses ids of which hardly any match another source's, and gives a remark if some are near twins.

    Ids that are not the source's whole may all be new patients', so only twins count against them.
    """
    match = match_ids(ids, known)
    start = f"{source}: only {match.same:,} of its {match.total:,} patient ids are among those of the {other}"
    if match.twins > match.same and (is_whole or match.twins >= min(_ENOUGH_IDS, max(match.total, 2))):
        raise InputError(
            f"{start}, and {match}. Export the ids as text, the same in both. Nothing was stored."
        )
    fewest = min(match.total, len(known))
    if is_whole and fewest >= _ENOUGH_IDS and match.same < _HARDLY_ANY * fewest:
        raise InputError(
            f"{start}. They may be ids of another kind: name the right column with "
            "`columns: {patient_id: THEIRS}`. Nothing was stored."
        )
    return [f"{source}: of the ids that the {other} lack, {match}"] if match.twins else []


def distinct_ids(parts: Iterable[Column]) -> pa.Array:
    return pc.unique(
        pa.concat_arrays([pa.array([], pa.string()), *(as_array(pc.unique(part)) for part in parts)])
    ).drop_null()


def stored_ids(warehouse: Warehouse, table: str) -> pa.Array:
    return distinct_ids(rows["patient_id"] for rows in warehouse.stream(table, ["patient_id"]))
