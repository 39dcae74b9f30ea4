"""The canonical table: concept_id, term, and optionally group, name, parent and code."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.blocks import read_table
from noterep.text.catalog import Description, facts
from noterep.text.lexicon import term_table
from noterep.text.lexicons.parsing import check_chosen, is_chosen
from noterep.text.settings import LexiconSource

_OPTIONAL = ("group", "name", "parent", "code")
_BETWEEN_VALUES = r'[;|]|^\["|", ?"|"\]$|^\[\]$'


def files(source: LexiconSource) -> list[str]:
    return [str(source.path)]


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    required = ["concept_id", "term", *(["group"] if source.groups else [])]
    optional = [name for name in _OPTIONAL if name not in required]
    table = read_table(str(source.path), required, optional, source.dialect())
    said = {name: facts(table["concept_id"], table[name]) for name in _OPTIONAL if name in table.column_names}
    description = Description(
        names=pa.concat_tables([said.get("name", facts()), facts(table["concept_id"], table["term"])]),
        groups=said.get("group", facts()),
        parents=_each_listed(said.get("parent", facts())),
        codes=_each_listed(said.get("code", facts())),
    )
    if source.groups:
        check_chosen(table["group"], source.groups, f"{source.path}, groups")
        table = table.filter(is_chosen(table["group"], source.groups))
    return term_table(table["concept_id"], table["term"]), description


def _each_listed(said: pa.Table) -> pa.Table:
    """Makes a row of each value of a cell that lists several, as in `a; b`, `a|b` or JSON's `["a", "b"]`."""
    lists = pc.split_pattern_regex(said["value"], _BETWEEN_VALUES)
    return facts(said["concept_id"].take(pc.list_parent_indices(lists)), pc.list_flatten(lists))
