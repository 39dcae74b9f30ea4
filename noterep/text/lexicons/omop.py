"""OMOP: the valid rows of CONCEPT, their English synonyms and their hierarchy, as Athena ships them or as plain CSV."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import conform, mask
from noterep.core.errors import InputError
from noterep.ingest.blocks import Piece, is_athena, read_piece, sound_tables
from noterep.ingest.columns import Columns
from noterep.text.catalog import Description, facts, with_ancestors
from noterep.text.lexicon import LONGEST_TERM, term_table
from noterep.text.lexicons.parsing import (
    check_chosen,
    code_facts,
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
_ANCESTOR = ("descendant_concept_id", "ancestor_concept_id")
_RELATIONSHIP = ("concept_id_1", "concept_id_2", "relationship_id")
_TO_PARENT = ("Is a", "Maps to", "Brand name of")
_BESIDE = ("CONCEPT_SYNONYM", "CONCEPT_ANCESTOR", "CONCEPT_RELATIONSHIP")


def files(source: LexiconSource) -> list[str]:
    return list(_paths(source).values())


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    """Reads the concepts' names and English synonyms as a table of terms.

    A standard concept takes a shared term before any other, and a name before a synonym.
    """
    paths = _paths(source)
    path = paths["CONCEPT"]
    concepts = gathered((_usable(block, source) for block in _concept_blocks(path, source)), path)
    check_chosen(concepts["domain_id"], source.domains, f"{path}, domains")
    check_chosen(concepts["vocabulary_id"], source.vocabularies, f"{path}, vocabularies")
    ranks = np.where(mask(is_chosen(concepts["standard_concept"], ["S"])), 0, 2)
    tables = [term_table(concepts["concept_id"], concepts["concept_name"], ranks)]
    if synonym_path := paths.get("CONCEPT_SYNONYM"):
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
    is_usable = pc.and_(
        is_specific(terms["term"]), pc.less_equal(pc.utf8_length(terms["term"]), LONGEST_TERM)
    )
    return terms.filter(is_usable), _describe(concepts, paths, source)


def _paths(source: LexiconSource) -> dict[str, str]:
    """Finds the files to read, by their table's name."""
    concepts = main_file(str(source.path), "CONCEPT.csv")
    suffix = concepts.removesuffix(".gz").rpartition(".")[2]
    wanted = _BESIDE[:1] if source.hierarchy is False else _BESIDE
    found = {name: path for name in wanted if (path := find_file(concepts, f"{name}.{suffix}"))}
    if source.hierarchy and not found.keys() & _BESIDE[1:]:
        raise InputError(f"{concepts}: hierarchy needs {' or '.join(_BESIDE[1:])} in the same folder.")
    return {"CONCEPT": concepts} | found


def _describe(concepts: pa.Table, paths: dict[str, str], source: LexiconSource) -> Description:
    """Describes the concepts, and those of their ancestors that the filters leave out, such as drug classes."""
    own = pc.unique(concepts["concept_id"])
    ids, children, parents = with_ancestors(own, pa.concat_tables([facts(), *_links(paths, source)]))
    if len(others := ids[len(own) :]):
        blocks = _concept_blocks(paths["CONCEPT"], source)
        above = (block.filter(pc.is_in(block["concept_id"], others)) for block in blocks)
        concepts = pa.concat_tables([concepts, gathered(above, paths["CONCEPT"])])
    links = facts(ids.take(children), ids.take(parents))
    drugs = concepts.filter((pc.field("domain_id") == "Drug") & (pc.field("standard_concept") == "S"))
    return Description(
        names=facts(concepts["concept_id"], concepts["concept_name"]),
        groups=facts(concepts["concept_id"], concepts["domain_id"]),
        parents=links,
        ingredients=links.filter(pc.is_in(links["value"], drugs["concept_id"])),
        codes=code_facts(concepts["concept_id"], concepts["vocabulary_id"], concepts["concept_code"]),
    )


def _links(paths: dict[str, str], source: LexiconSource) -> Iterator[pa.Table]:
    """Reads the links to parents. CONCEPT_ANCESTOR also has every farther link, which these imply."""
    if path := paths.get("CONCEPT_ANCESTOR"):
        blocks = _blocks(path, _ANCESTOR, source, ["min_levels_of_separation"])
        near = (block.filter(pc.field("min_levels_of_separation").isin(["0", "1", ""])) for block in blocks)
        yield gathered((_between(block, *_ANCESTOR) for block in near), path)
    if path := paths.get("CONCEPT_RELATIONSHIP"):
        is_link = pc.field("relationship_id").isin(_TO_PARENT) & ~pc.field("invalid_reason").isin(["D", "U"])
        blocks = _blocks(path, _RELATIONSHIP, source, ["invalid_reason"])
        yield gathered((_between(block.filter(is_link), *_RELATIONSHIP[:2]) for block in blocks), path)


def _between(rows: pa.Table, child: str, parent: str) -> pa.Table:
    rows = rows.filter(pc.field(child) != pc.field(parent))
    return facts(rows[child], rows[parent])


def _usable(block: pa.Table, source: LexiconSource) -> pa.Table:
    keep = mask(is_chosen(block["domain_id"], source.domains or _CLINICAL_DOMAINS))
    keep &= ~mask(is_chosen(block["invalid_reason"], ["D", "U"]))
    if source.vocabularies:
        keep &= mask(is_chosen(block["vocabulary_id"], source.vocabularies))
    return block.filter(keep)


def _concept_blocks(path: str, source: LexiconSource) -> Iterator[pa.Table]:
    return _blocks(path, _CONCEPT, source, ["concept_code"])


def _blocks(
    path: str, required: Sequence[str], source: LexiconSource, optional: Sequence[str] = ()
) -> Iterator[pa.Table]:
    """Reads a file a block at a time, with an empty string for each cell or optional column that it lacks."""
    dialect = source.dialect(quoted=not is_athena(path, source.dialect()))
    schema = pa.schema(dict.fromkeys([*required, *optional], pa.string()))
    yield schema.empty_table()
    for block in sound_tables(read_piece(Piece(path), Columns(required, optional), dialect), path):
        yield pa.table([column.fill_null("") for column in conform(block, schema).columns], schema=schema)
