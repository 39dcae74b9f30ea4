"""What the lexicon readers share."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import Column, as_array
from noterep.core.errors import InputError
from noterep.ingest.blocks import line_blocks, within
from noterep.ingest.files import list_files, open_input, reading
from noterep.ingest.limits import lexicon_allowance
from noterep.text.catalog import facts

# Whole vocabularies hold such terms as "In" (indium), "A" and "10", which are on every page of a note.
_TOO_SHORT = r"^\s*(.|\pL\p{Ll}|[\pN\pP\s]+|(?i:the|and|for|was|with|are|but|not|has|had|she|her|his))\s*$"
_RELEASE = re.compile(r"_\d{4}(_\d\d){2}$")  # as in SNOMEDCT_US_2025_09_01
_CODE_SYSTEMS = {
    "MSH": "MESH",
    "LNC": "LOINC",
    "SNOMEDCT": "SNOMED",
    "SNOMEDCT_US": "SNOMED",
    "SCTID": "SNOMED",
    "UMLS_CUI": "UMLS",
    "NCIT": "NCI",
    "HPO": "HP",
    "MDR": "MEDDRA",
    "CPT": "CPT4",
}


def code_system(name: str) -> str:
    """Gives a vocabulary one name, however UMLS, OMOP or an ontology spells it."""
    name = _RELEASE.sub("", name).upper().replace(" ", "_")
    return _CODE_SYSTEMS.get(name, name)


def code_facts(concept_ids: Column, vocabularies: Column, codes: Column) -> pa.Table:
    """Writes each concept's code with its vocabulary, as in MESH:D014859. An empty code is dropped."""
    encoded = as_array(vocabularies).dictionary_encode()
    systems = pa.array([code_system(name) for name in encoded.dictionary.to_pylist()], pa.string())
    written = pc.binary_join_element_wise(systems.take(encoded.indices), codes.cast(pa.string()), ":")
    return facts(concept_ids, pc.if_else(pc.equal(codes, ""), None, written))


def distinct(rows: pa.Table) -> pa.Table:
    return rows.group_by(rows.column_names, use_threads=False).aggregate([])


def read_lines(path: str, encoding: str = "utf-8") -> Iterator[str]:
    """Reads the lines that are not blank, trimmed."""
    allowance = lexicon_allowance()
    with reading(path), io.TextIOWrapper(open_input(path), encoding=encoding) as text:
        for lines in line_blocks(text, path):
            allowance.spend(path, len(lines), sum(map(len, lines)))
            yield from (line.strip().removeprefix("\ufeff") for line in lines)


def gathered(tables: Iterable[pa.Table], path: str) -> pa.Table:
    """Puts together the rows that are kept of a file, up to the limit for a lexicon."""
    blocks = within(lexicon_allowance(), ((table, []) for table in tables), path)
    return pa.concat_tables(table for table, _ in blocks)


def find_file(location: str, name: str) -> str | None:
    """Finds the file of this name, in any case and perhaps gzipped, in a folder or beside a file."""
    folder = location.rpartition("/")[0] if is_file(location) else location
    wanted = (name.lower(), f"{name.lower()}.gz")
    found = [file.path for file in list_files(f"{folder}/*") if file.name.lower() in wanted]
    return found[0] if found else None


def main_file(location: str, name: str) -> str:
    """Gives the location itself if it is a file, or else finds the file of this name in it."""
    if found := location if is_file(location) else find_file(location, name):
        return found
    raise InputError(f"{location}: no {name} in this folder.")


def is_file(location: str) -> bool:
    return list_files(location)[0].path == location


def is_specific(terms: Column) -> Column:
    """Tells, for each term, whether it is more than a short word or a number that any note would match."""
    return pc.invert(pc.match_substring_regex(terms, _TOO_SHORT))


def is_chosen(values: Column, wanted: Sequence[str]) -> Column:
    """Tells, for each value, whether it is one of those wanted, in any case."""
    names = pa.array([name.lower() for name in wanted], values.type)
    return pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(values)), names)


def check_chosen(present: Column, wanted: Sequence[str], where: str) -> None:
    """Refuses a wanted value that no row has, since a misspelt filter would quietly leave out part of the lexicon."""
    known = {value.strip().lower() for value in pc.unique(present).drop_null().to_pylist()}
    if absent := [name for name in wanted if name.lower() not in known]:
        raise InputError(f"{where}: no usable row has {', '.join(absent)}.")
