"""OMOP's vocabulary tables, of which each task that reads them keeps only what events can refer to."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, joined, mask, with_columns
from noterep.ingest import ccs
from noterep.ingest.blocks import Block, Piece, is_athena, read_piece
from noterep.ingest.columns import Columns
from noterep.ingest.formats.mapping import UNMISSED, Has, Table
from noterep.ingest.formats.rows import Rows, like
from noterep.ingest.settings import Dialect, EventSource
from noterep.ingest.values import as_id

_ICD = {"ICD9CM": "icd9cm", "ICD10CM": "icd10cm"}
_ADMISSIONS, _ER_VISITS = ("9201", "262", "8717"), ("9203", "262", "8870")
# The domains and the vocabularies that each table of events refers to. Drugs go by vocabulary alone, since their
# domain is most of Athena: millions of packages and brands.
_WANTED = {
    "CONDITION_OCCURRENCE": (("Condition",), tuple(_ICD)),
    "PROCEDURE_OCCURRENCE": (("Procedure",), ("ICD9Proc", "ICD10PCS", "CPT4", "HCPCS")),
    "MEASUREMENT": (("Measurement", "Meas Value"), ("LOINC",)),
    "DRUG_EXPOSURE": ((), ("RxNorm", "CVX", "ATC", "HCPCS")),
}
_LOCAL_CONCEPT = r"^2\d{9}$"  # ids from two billion on
_TEXT = pa.string()


def vocabulary_tables(has: Has) -> list[Table]:
    concepts = Columns(
        ("concept_id", "vocabulary_id", "concept_code"), ("domain_id", "concept_name", "concept_class_id")
    )
    relationships = Columns(("concept_id_1", "concept_id_2", "relationship_id"), ("invalid_reason",))
    codes = [("system", _TEXT), ("code", _TEXT)]
    return [
        Table(
            "CONCEPT",
            concepts,
            partial(_concepts, tables=list(filter(has, _WANTED)) or list(_WANTED)),
            "ICD codes",
            blocks=_vocabulary,
            gives=[*codes, ("name", _TEXT)],
        ),
        Table(
            "CONCEPT_RELATIONSHIP",
            relationships,
            _icd_mappings,
            UNMISSED,
            gives=[("target", _TEXT), *codes],
            summarise=_typical_codes,
        ),
        Table(
            "CONCEPT_ANCESTOR",
            Columns(("ancestor_concept_id", "descendant_concept_id")),
            _narrower_visits,
            "visits of narrower concepts",
            gives=[("ancestor", _TEXT), ("descendant", _TEXT)],
        ),
    ]


def concept_ids(rows: Rows, name: str) -> pa.Array:
    """Reads a column of concept ids, with null for 0, which stands for no concept."""
    return like(rows.read(name), "^[1-9]")


def is_icd(systems: pa.Array) -> np.ndarray:
    return mask(pc.is_in(systems, pa.array(list(_ICD.values()))))


def visits_of_kind(rows: Rows, kind: str) -> np.ndarray:
    """Tells which visits have one of the kind's concepts, or a narrower one."""
    concepts = _visit_concepts(rows.source)[kind]
    narrower = rows.lookups["CONCEPT_ANCESTOR"].filter(pc.field("ancestor").isin(concepts))["descendant"]
    return rows.is_one_of("visit_concept_id", *concepts, *narrower.drop_null().to_pylist())


def _concepts(rows: Rows, tables: list[str]) -> Iterator[Rows]:
    domains, vocabularies = ([word for name in tables for word in _WANTED[name][side]] for side in (0, 1))
    wanted = rows.is_one_of("domain_id", *domains) | rows.is_one_of("vocabulary_id", *vocabularies)
    wanted |= mask(rows.read("domain_id").is_null()) & rows.is_one_of("vocabulary_id", "SNOMED")
    if "DRUG_EXPOSURE" in tables:
        is_generic = rows.is_one_of("concept_class_id", "Ingredient", "Clinical Drug")
        wanted |= is_generic & rows.is_one_of("vocabulary_id", "RxNorm Extension")
    rows = rows.where(wanted | mask(pc.match_substring_regex(rows.as_given("concept_id"), _LOCAL_CONCEPT)))
    vocabulary_ids = rows.read("vocabulary_id")
    ours = pc.take(list(_ICD.values()), pc.index_in(pc.utf8_upper(vocabulary_ids), pa.array(list(_ICD))))
    needs_name = rows.is_one_of("domain_id", "Drug", "Meas Value") | rows.is_one_of("vocabulary_id", "RxNorm")
    yield rows.define(
        key=rows.read("concept_id"),
        system=pc.coalesce(ours, vocabulary_ids),
        code=rows.read("concept_code"),
        name=pc.if_else(needs_name, rows.as_given("concept_name"), None),
    )


def _icd_mappings(rows: Rows) -> Iterator[Rows]:
    """Reads which standard concepts each ICD code maps to. Athena has every pair in both directions."""
    rows = rows.where(rows.is_one_of("relationship_id", "Maps to", "Mapped from"))
    is_forward = rows.is_one_of("relationship_id", "Maps to")
    first, second = (as_id(rows.as_given(name)) for name in ("concept_id_1", "concept_id_2"))
    sources = pc.if_else(is_forward, first, second)
    systems, codes = rows.looked_up("CONCEPT", sources, "system", "code")
    rows = rows.define(key=sources, target=pc.if_else(is_forward, second, first), system=systems, code=codes)
    yield rows.where(is_icd(systems) & mask(rows.read("invalid_reason").is_null()))


def _typical_codes(mappings: pa.Table) -> pa.Table:
    """Gives each standard concept an ICD code of the CCS category that over half of its ICD codes have.

    A code that maps to several concepts has no vote. It is a combination, such as hypertension with kidney
    disease, and its category is that of only one of its parts.
    """
    pairs = mappings.group_by(["key", "target", "system", "code"], use_threads=False).aggregate([])
    votes = pairs.filter(_counts(pairs, "key") == 1)
    if len(votes):  # the tables of CCS take a moment to load
        votes = with_columns(votes, category=ccs.categories(votes["system"], votes["code"]))
        votes = votes.filter(pc.field("category") != ccs.UNMAPPED)
        votes = votes.filter(2 * _counts(votes, "target", "category") > _counts(votes, "target"))
    # The broadest code is the shortest, and of those the last, which is for the unspecified.
    ranked = with_columns(votes, length=pc.binary_length(votes["code"])).sort_by(
        [("system", "ascending"), ("length", "ascending"), ("code", "descending")]
    )
    firsts = ranked.group_by("target", use_threads=False).aggregate([("system", "first"), ("code", "first")])
    return firsts.rename_columns(["key", "system", "code"])


def _counts(table: pa.Table, *names: str) -> np.ndarray:
    """Gives, for each row, how many rows have its values in some columns."""
    groups = as_array(joined(table, names)).dictionary_encode().indices.to_numpy()
    return np.bincount(groups)[groups]


def _narrower_visits(rows: Rows) -> Iterator[Rows]:
    wanted = [concept for concepts in _visit_concepts(rows.source).values() for concept in concepts]
    rows = rows.where(rows.is_one_of("ancestor_concept_id", *wanted))
    yield rows.define(
        ancestor=rows.read("ancestor_concept_id"), descendant=rows.read("descendant_concept_id")
    )


def _visit_concepts(source: EventSource) -> dict[str, tuple[str, ...]]:
    return {"admission": source.admissions or _ADMISSIONS, "er_visit": source.er_visits or _ER_VISITS}


def _vocabulary(piece: Piece, columns: Columns, dialect: Dialect) -> Iterator[Block]:
    quoted = dialect.quoted and not is_athena(piece.path, dialect)
    return read_piece(piece, columns, dialect.model_copy(update={"quoted": quoted}))
