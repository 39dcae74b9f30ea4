"""Files of drugs and the diseases that they treat or prevent."""

import io
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from noterep.core.errors import InputError
from noterep.core.locations import filesystem
from noterep.ingest.files import open_input, reading

Pairs = set[tuple[str, str]]  # drug, disease

_MRREL_FIELDS = 16
# In MRREL a relation runs from the second concept to the first. Each value says if the drug comes first.
_UMLS_RELATIONS = {
    "may_treat": ("may_treat", False),
    "may_prevent": ("may_prevent", False),
    "may_be_treated_by": ("may_treat", True),
    "may_be_prevented_by": ("may_prevent", True),
}


def read_relations(path: str) -> dict[str, Pairs]:
    """Reads a file's pairs of a drug and a disease, by relation.

    It is UMLS's MRREL if the name says so; otherwise `drug:disease,disease,` lines, named after their file.
    """
    name = PurePosixPath(path).name
    with reading(path), io.TextIOWrapper(open_input(path), "utf-8-sig") as stream:
        lines = enumerate(stream, 1)
        if name.lower().removesuffix(".gz").endswith(".rrf"):
            relations = _mrrel(lines, path)
        else:
            relations = {name.split(".")[0]: set(_listed_pairs(lines, path))}
    if not any(relations.values()):
        raise InputError(f"{path}: no may-treat or may-prevent pairs in it.")
    return relations


def _listed_pairs(lines: Iterator[tuple[int, str]], path: str) -> Iterator[tuple[str, str]]:
    for number, line in lines:
        if not line.strip():
            continue
        first, *others = (cell.strip() for cell in line.split(","))
        # Ids may have a prefix of their own, as in MESH:D014859:MESH:D001281.
        parts = [part.strip() for part in first.split(":")]
        if len(parts) % 2 or not parts[0]:
            raise InputError(f"{path}: line {number:,} is not of the form drug:disease,disease.")
        drug, disease = ":".join(parts[: len(parts) // 2]), ":".join(parts[len(parts) // 2 :])
        yield from ((drug, each) for each in (disease, *others) if each)


def _mrrel(lines: Iterator[tuple[int, str]], path: str) -> dict[str, Pairs]:
    relations = defaultdict(set)
    for number, line in lines:
        if "|may_" not in line:  # all but a thousandth of the file
            continue
        fields = line.split("|")
        if len(fields) < _MRREL_FIELDS:
            raise InputError(f"{path}: line {number:,} has {len(fields)} fields; MRREL has {_MRREL_FIELDS}.")
        first, second, label, suppressed = fields[0], fields[4], fields[7], fields[14]
        if label in _UMLS_RELATIONS and suppressed not in ("O", "E", "Y"):
            name, drug_first = _UMLS_RELATIONS[label]
            relations[name].add((first, second) if drug_first else (second, first))
    _check_direction(relations, path)
    return dict(sorted(relations.items()))


def _check_direction(relations: dict[str, Pairs], path: str) -> None:
    """Makes sure that the side read as drugs is the more chemical one, if MRSTY lies beside the file."""
    folder, _, name = path.rpartition("/")
    types = f"{folder}/{name.replace('MRREL', 'MRSTY')}"
    system, inner = filesystem(types)
    if "MRREL" not in name or not system.get_file_info(inner).is_file:
        return
    with reading(types), io.TextIOWrapper(open_input(types), "utf-8-sig") as lines:
        chemicals = {line.partition("|")[0] for line in lines if "|A1.4.1" in line or "|T200|" in line}
    pairs = set().union(*relations.values())
    if sum((disease in chemicals) - (drug in chemicals) for drug, disease in pairs) > 0:
        raise InputError(
            f"{path}: by {types}, its may_treat rows have the drug first. UMLS puts the drug in CUI2."
        )
