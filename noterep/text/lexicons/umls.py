"""UMLS: the English, unsuppressed strings of MRCONSO.RRF, chosen by the types in MRSTY.RRF."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from noterep.core.arrays import mask
from noterep.core.errors import InputError
from noterep.ingest.files import open_input, reading
from noterep.text.catalog import Description
from noterep.text.lexicon import LONGEST_TERM, term_table
from noterep.text.lexicons.parsing import check_chosen, find_file, gathered, is_chosen, is_specific, main_file
from noterep.text.settings import LexiconSource

_MRCONSO = {"CUI": 0, "LAT": 1, "TS": 2, "STT": 4, "SAB": 11, "STR": 14, "SUPPRESS": 16}
_MRSTY = {"CUI": 0, "TUI": 1, "STY": 3}


def files(source: LexiconSource) -> list[str]:
    names = main_file(str(source.path), "MRCONSO.RRF")
    if not source.semantic_types:
        return [names]
    if types := find_file(names, "MRSTY.RRF"):
        return [names, types]
    raise InputError(f"{names}: semantic_types needs MRSTY.RRF in the same folder.")


def read(source: LexiconSource) -> tuple[pa.Table, Description]:
    names, *types = files(source)
    rows = gathered((_usable(block, source) for block in _blocks(names, _MRCONSO, source.encoding)), names)
    check_chosen(rows["SAB"], source.vocabularies, f"{names}, vocabularies")
    if types:
        rows = rows.filter(pc.is_in(rows["CUI"], _concepts_of_types(types[0], source)))
    return term_table(rows["CUI"], rows["STR"], ~mask(rows["is_preferred"])), Description()


def _usable(block: pa.Table, source: LexiconSource) -> pa.Table:
    block = block.filter((pc.field("LAT") == "ENG") & (pc.field("SUPPRESS") == "N"))
    keep = mask(is_specific(block["STR"])) & mask(pc.less_equal(pc.utf8_length(block["STR"]), LONGEST_TERM))
    block = block.filter(
        keep & mask(is_chosen(block["SAB"], source.vocabularies)) if source.vocabularies else keep
    )
    is_preferred = pc.and_(pc.equal(block["TS"], "P"), pc.equal(block["STT"], "PF"))
    return block.select(["CUI", "SAB", "STR"]).append_column("is_preferred", is_preferred)


def _concepts_of_types(path: str, source: LexiconSource) -> pa.Array:
    rows = gathered(_blocks(path, _MRSTY, source.encoding), path)
    wanted = source.semantic_types
    check_chosen(pa.chunked_array(rows["TUI"].chunks + rows["STY"].chunks), wanted, f"{path}, semantic_types")
    return pc.unique(
        rows["CUI"].filter(pc.or_(is_chosen(rows["TUI"], wanted), is_chosen(rows["STY"], wanted)))
    )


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
