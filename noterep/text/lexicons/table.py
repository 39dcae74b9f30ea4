"""The canonical table: concept_id, term and an optional group."""

import pyarrow as pa

from noterep.ingest.blocks import read_table
from noterep.text.lexicon import term_table
from noterep.text.lexicons.parsing import check_chosen, is_chosen
from noterep.text.settings import LexiconSource


def files(source: LexiconSource) -> list[str]:
    return [str(source.path)]


def read(source: LexiconSource) -> pa.Table:
    required = ["concept_id", "term", *(["group"] if source.groups else [])]
    optional = [] if source.groups else ["group"]
    table = read_table(str(source.path), required, optional, source.dialect())
    if source.groups:
        check_chosen(table["group"], source.groups, f"{source.path}, groups")
        table = table.filter(is_chosen(table["group"], source.groups))
    return term_table(table["concept_id"], table["term"])
