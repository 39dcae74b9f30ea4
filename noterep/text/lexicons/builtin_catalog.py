"""The built-in lexicon with the names, hierarchy and codes of its concepts."""

import pyarrow as pa
import pyarrow.compute as pc

from noterep.text.catalog import Description, facts_of
from noterep.text.lexicons import builtin
from noterep.text.settings import LexiconSource

files = builtin.files


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    terms = builtin.read(source)
    ids = pc.unique(terms["concept_id"]).to_pylist()
    return terms, Description(
        names=facts_of([(each, each.partition("/")[2].replace("_", " ")) for each in ids])
    )
