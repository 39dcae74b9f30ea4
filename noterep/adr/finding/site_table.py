"""Reads a site's table of known reactions."""

import pyarrow.compute as pc

from noterep.core.errors import InputError
from noterep.ingest.blocks import read_table

# The names that the two columns may have: noterep's own, and those of OnSIDES 2 and 3.
_DRUG_COLUMNS = ("drug", "ingredient_name", "ingredient_names", "ingredients_names", "rxnorm_name")
_EVENT_COLUMNS = ("event", "pt_meddra_term", "meddra_name")


def read_pairs(path: str) -> dict[str, tuple[str, ...]]:
    """Reads each drug's events, as the table spells them.

    A product of several ingredients is left out, since its label does not say which of them causes an event.
    """
    table = read_table(path, [], [*_DRUG_COLUMNS, *_EVENT_COLUMNS, "num_ingredients"])
    columns = [
        next((name for name in names if name in table.column_names), None)
        for names in (_DRUG_COLUMNS, _EVENT_COLUMNS)
    ]
    if None in columns:
        raise InputError(
            f"adr.known_reactions: {path} needs rows with the columns drug and event, or those of an OnSIDES table."
        )
    if "num_ingredients" in table.column_names:
        table = table.filter(~pc.match_substring_regex(pc.field("num_ingredients"), r"^\s*([2-9]|1\d)"))
    pairs = table.select(columns).rename_columns(["drug", "event"]).drop_null()
    pairs = pairs.filter(pc.match_substring_regex(pc.field("event"), r"\S"))
    listed = pairs.group_by("drug", use_threads=False).aggregate([("event", "distinct")])
    return {row["drug"]: tuple(row["event_distinct"]) for row in listed.to_pylist()}
