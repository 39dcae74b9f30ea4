"""UMLS: the English, unsuppressed strings of MRCONSO.RRF, their types in MRSTY.RRF and their hierarchy."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from noterep.core.arrays import mask, with_columns
from noterep.core.errors import InputError
from noterep.ingest.files import open_input, reading
from noterep.text.catalog import Description, facts
from noterep.text.lexicon import LONGEST_TERM, term_table
from noterep.text.lexicons.parsing import (
    check_chosen,
    code_facts,
    distinct,
    find_file,
    gathered,
    is_chosen,
    is_specific,
    main_file,
)
from noterep.text.settings import LexiconSource

_MRCONSO = {"CUI": 0, "LAT": 1, "TS": 2, "STT": 4, "SAB": 11, "CODE": 13, "STR": 14, "SUPPRESS": 16}
_ATOMS = {"CUI": 0, "AUI": 7}  # of MRCONSO too
_MRSTY = {"CUI": 0, "TUI": 1, "STY": 3}
_MRREL = {"CUI1": 0, "REL": 3, "CUI2": 4, "RELA": 7, "SAB": 10, "SUPPRESS": 14}
_MRHIER = {"CUI": 0, "PAUI": 3, "SAB": 4, "RELA": 5}
_DRUG_TYPES = ("T121", "T195", "T200")  # pharmacologic substance, antibiotic, clinical drug
_TO_INGREDIENT = ("has_tradename", "ingredient_of")  # RxNorm's, from a brand or a product
_CODED = (
    *("ATC", "CPT", "CVX", "DRUGBANK", "HCPCS", "HPO", "ICD10", "ICD10CM", "ICD10PCS", "ICD9CM", "LNC"),
    *("MDR", "MSH", "NCI", "RXNORM", "SNOMEDCT_US"),
)


def files(source: LexiconSource) -> list[str]:
    names = main_file(str(source.path), "MRCONSO.RRF")
    return list(filter(None, [names, _types_file(names, source), _hierarchy_file(names, source)]))


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    path = main_file(str(source.path), "MRCONSO.RRF")
    rows = gathered((_usable(block, source) for block in _blocks(path, _MRCONSO, source.encoding)), path)
    check_chosen(rows["SAB"], source.vocabularies, f"{path}, vocabularies")
    description = _describe(rows, path, source)
    if types_path := _types_file(path, source):
        types = gathered(_blocks(types_path, _MRSTY, source.encoding), types_path)
        description = replace(description, groups=_groups(types))
        if source.semantic_types:
            rows = rows.filter(pc.is_in(rows["CUI"], _concepts_of_types(types, types_path, source)))
    return term_table(rows["CUI"], rows["STR"], ~mask(rows["is_preferred"])), description


def _types_file(names: str, source: LexiconSource) -> str | None:
    if not (path := find_file(names, "MRSTY.RRF")) and source.semantic_types:
        raise InputError(f"{names}: semantic_types needs MRSTY.RRF in the same folder.")
    return path


def _hierarchy_file(names: str, source: LexiconSource) -> str | None:
    if source.hierarchy is False:
        return None
    if not (path := find_file(names, "MRREL.RRF") or find_file(names, "MRHIER.RRF")) and source.hierarchy:
        raise InputError(f"{names}: hierarchy needs MRREL.RRF or MRHIER.RRF in the same folder.")
    return path


def _usable(block: pa.Table, source: LexiconSource) -> pa.Table:
    block = block.filter((pc.field("LAT") == "ENG") & (pc.field("SUPPRESS") == "N"))
    keep = mask(is_specific(block["STR"])) & mask(pc.less_equal(pc.utf8_length(block["STR"]), LONGEST_TERM))
    block = block.filter(
        keep & mask(is_chosen(block["SAB"], source.vocabularies)) if source.vocabularies else keep
    )
    has_code = pc.and_(is_chosen(block["SAB"], _CODED), pc.not_equal(block["CODE"], "NOCODE"))
    return with_columns(
        block.select(["CUI", "SAB", "STR"]),
        CODE=pc.if_else(has_code, pc.replace_substring(block["CODE"], "HP:", ""), ""),
        is_preferred=pc.and_(pc.equal(block["TS"], "P"), pc.equal(block["STT"], "PF")),
    )


def _concepts_of_types(types: pa.Table, path: str, source: LexiconSource) -> pa.Array:
    wanted = source.semantic_types
    check_chosen(
        pa.chunked_array(types["TUI"].chunks + types["STY"].chunks), wanted, f"{path}, semantic_types"
    )
    return pc.unique(
        types["CUI"].filter(pc.or_(is_chosen(types["TUI"], wanted), is_chosen(types["STY"], wanted)))
    )


def _groups(types: pa.Table) -> pa.Table:
    """Gives each concept its first semantic type as its group, or `drug` if any of its types is a drug's."""
    drugs = types["CUI"].filter(is_chosen(types["TUI"], _DRUG_TYPES))
    return pa.concat_tables([facts(drugs, pa.repeat("drug", len(drugs))), facts(types["CUI"], types["STY"])])


def _describe(rows: pa.Table, path: str, source: LexiconSource) -> Description:
    preferred = rows.filter(rows["is_preferred"])
    coded = distinct(rows.select(["CUI", "SAB", "CODE"]).filter(pc.field("CODE") != ""))
    description = Description(
        names=facts(preferred["CUI"], preferred["STR"]),
        codes=code_facts(coded["CUI"], coded["SAB"], coded["CODE"]),
    )
    if not (links_path := _hierarchy_file(path, source)):
        return description
    named = source.hierarchy if isinstance(source.hierarchy, tuple) else ()
    if "MRREL" in links_path.rpartition("/")[2].upper():
        links = gathered(map(_links, _rows_of(links_path, _MRREL, named, source)), links_path)
    else:
        links = _links_of_atoms(_rows_of(links_path, _MRHIER, named, source), links_path, path, source)
    ingredients = links.filter(links["is_ingredient"])
    return replace(
        description,
        parents=facts(links["child"], links["parent"]),
        ingredients=facts(ingredients["child"], ingredients["parent"]),
    )


def _rows_of(
    path: str, columns: dict[str, int], named: Sequence[str], source: LexiconSource
) -> Iterator[pa.Table]:
    """Reads the rows of the vocabularies that are named, or else of those that the terms are from."""
    wanted, present = named or source.vocabularies, []
    for block in _blocks(path, columns, source.encoding):
        present.append(pc.unique(block["SAB"]))
        yield block.filter(is_chosen(block["SAB"], wanted)) if wanted else block
    check_chosen(pa.chunked_array(present, pa.string()), named, f"{path}, hierarchy")


def _links(block: pa.Table) -> pa.Table:
    """Takes the links to parents from rows of MRREL, which say how the second concept relates to the first."""
    rel, rela = pc.field("REL"), pc.field("RELA")
    is_ingredient = (pc.field("SAB") == "RXNORM") & rela.isin(_TO_INGREDIENT)
    is_parent = (rela == "inverse_isa") | ((rel == "PAR") & (rela == "")) | is_ingredient
    is_child = (rela == "isa") | ((rel == "CHD") & (rela == ""))
    block = block.filter(pc.field("SUPPRESS") == "N")
    up, down = block.filter(is_parent), block.filter(is_child)
    links = pa.concat_tables(
        pa.table([rows[child], rows[parent], rows["RELA"]], ["child", "parent", "RELA"])
        for rows, child, parent in ((up, "CUI1", "CUI2"), (down, "CUI2", "CUI1"))
    )
    marked = with_columns(links, is_ingredient=is_chosen(links["RELA"], _TO_INGREDIENT))
    return distinct(marked.drop_columns("RELA"))


def _links_of_atoms(blocks: Iterable[pa.Table], path: str, names: str, source: LexiconSource) -> pa.Table:
    """Takes the links to parents from rows of MRHIER, which name a parent by one of its strings."""
    is_a = pc.field("RELA").isin(["", "isa"])
    rows = gathered((distinct(block.filter(is_a).select(["CUI", "PAUI"])) for block in blocks), path)
    atoms = gathered(_blocks(names, _ATOMS, source.encoding), names)
    parents = atoms["CUI"].take(pc.index_in(rows["PAUI"], atoms["AUI"]))
    return with_columns(pa.table({"child": rows["CUI"], "parent": parents}), is_ingredient=False)


def _blocks(path: str, columns: dict[str, int], encoding: str) -> Iterator[pa.Table]:
    fields = [f"f{position}" for position in columns.values()]
    with reading(path), open_input(path) as stream:
        for batch in pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=16 << 20, encoding=encoding),
            pyarrow.csv.ParseOptions(delimiter="|", quote_char=False, invalid_row_handler=_skip_if_blank),
            pyarrow.csv.ConvertOptions(
                include_columns=fields, column_types=dict.fromkeys(fields, pa.string())
            ),
        ):
            yield pa.table(batch.columns, names=list(columns))


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip() else "skip"
