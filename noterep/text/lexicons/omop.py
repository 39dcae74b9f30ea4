"""OMOP: the valid rows of CONCEPT and their English synonyms, as Athena ships them or as plain CSV."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import mask
from noterep.ingest.blocks import Piece, is_athena, read_piece, sound_tables
from noterep.ingest.columns import Columns
from noterep.text.catalog import Description, facts
from noterep.text.lexicon import LONGEST_TERM, term_table
from noterep.text.lexicons.parsing import (
    check_chosen,
    find_file,
    gathered,
    is_chosen,
    is_specific,
    main_file,
)
from noterep.text.settings import LexiconSource

_CLINICAL_DOMAINS = ("Condition", "Drug", "Procedure", "Measurement", "Observation", "Device")
_CONCEPT = ("concept_id", "concept_name", "domain_id", "vocabulary_id", "standard_concept", "invalid_reason")
_SYNONYM = ("concept_id", "concept_synonym_name", "language_concept_id")
_ENGLISH = ("4180186", "0", "")  # or not stated


def files(source: LexiconSource) -> list[str]:
    concepts = main_file(str(source.path), "CONCEPT.csv")
    suffix = concepts.removesuffix(".gz").rpartition(".")[2]
    return list(filter(None, [concepts, find_file(concepts, f"CONCEPT_SYNONYM.{suffix}")]))


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    """Reads the concepts' names and English synonyms as a table of terms.

    A standard concept takes a shared term before any other, and a name before a synonym.
    """
    path, *synonym_paths = files(source)
    concepts = gathered((_usable(block, source) for block in _blocks(path, _CONCEPT, source)), path)
    check_chosen(concepts["domain_id"], source.domains, f"{path}, domains")
    check_chosen(concepts["vocabulary_id"], source.vocabularies, f"{path}, vocabularies")
    ranks = np.where(mask(is_chosen(concepts["standard_concept"], ["S"])), 0, 2)
    tables = [term_table(concepts["concept_id"], concepts["concept_name"], ranks)]
    for synonym_path in synonym_paths:
        blocks = _blocks(synonym_path, _SYNONYM, source)
        english = (block.filter(is_chosen(block["language_concept_id"], _ENGLISH)) for block in blocks)
        rows = gathered(english, synonym_path)
        rows = rows.append_column(
            "place", pc.index_in(rows["concept_id"], concepts["concept_id"])
        ).drop_null()
        tables.append(
            term_table(rows["concept_id"], rows["concept_synonym_name"], ranks[rows["place"].to_numpy()] + 1)
        )
    terms = pa.concat_tables(tables)
    return terms.filter(
        pc.and_(is_specific(terms["term"]), pc.less_equal(pc.utf8_length(terms["term"]), LONGEST_TERM))
    ), Description(groups=facts(concepts["concept_id"], concepts["domain_id"]))


def _usable(block: pa.Table, source: LexiconSource) -> pa.Table:
    keep = mask(is_chosen(block["domain_id"], source.domains or _CLINICAL_DOMAINS))
    keep &= ~mask(is_chosen(block["invalid_reason"], ["D", "U"]))
    if source.vocabularies:
        keep &= mask(is_chosen(block["vocabulary_id"], source.vocabularies))
    return block.filter(keep)


def _blocks(path: str, names: Sequence[str], source: LexiconSource) -> Iterator[pa.Table]:
    dialect = source.dialect(quoted=not is_athena(path, source.dialect()))
    yield pa.table({name: pa.array([], pa.string()) for name in names})
    for block in sound_tables(read_piece(Piece(path), Columns(names), dialect), path):
        yield pa.table({name: block[name].fill_null("") for name in names})
