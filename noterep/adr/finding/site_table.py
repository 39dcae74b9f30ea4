"""Reads a site's table of known reactions."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.blocks import read_table

# The columns of the drug and the event: noterep's own, those of OnSIDES 2, and those of OnSIDES 3 once it is joined.
_LAYOUTS = (
    ("drug", "event"),
    ("ingredient_names", "pt_meddra_term"),
    ("ingredients_names", "pt_meddra_term"),
    ("rxnorm_name", "meddra_name"),
)
_COUNT = "num_ingredients"


def read_pairs(path: str) -> dict[str, tuple[str, ...]]:
    """Reads each drug's events, as the table spells them.

    A product of several ingredients is left out, since its label does not say which of them causes an event.
    """
    table = _read(path)
    if _COUNT in table.column_names:
        table = table.filter(~pc.match_substring_regex(pc.field(_COUNT), r"^\s*([2-9]|1\d)"))
    has_both = pc.field("drug").is_valid() & pc.match_substring_regex(pc.field("event"), r"\S")
    listed = table.filter(has_both).group_by("drug", use_threads=False).aggregate([("event", "distinct")])
    return {row["drug"]: tuple(row["event_distinct"]) for row in listed.to_pylist()}


def _read(path: str) -> pa.Table:
    for drug, event in _LAYOUTS:
        try:
            return read_table(path, [drug, event], [_COUNT]).rename_columns({drug: "drug", event: "event"})
        except InputError as error:
            if "no column" not in str(error):
                raise
    raise InputError(
        f"adr.known_reactions: {path} needs the columns drug and event, or those of an OnSIDES table."
    )
