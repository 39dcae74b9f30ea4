"""What the codes of MEDS mean, as meds_etl and MIMIC_IV_MEDS spell them. Visits are in `meds.py`, being settings."""

import re
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from noterep.ingest.formats.event_rows import DRUG_NAME, ICD_PROCEDURES, MIMIC_ITEM

MEASURED = "measured"  # a lab only where it has a number, since LOINC also names the kinds of note


class Meaning(NamedTuple):
    kind: str | None = None
    system: str | None = None
    code: str | None = None
    name: str | None = None


# A pattern, its kind and its system. The first that fits holds, and one of no kind is not an event.
_SPELLINGS = [
    (r"MEDS_DEATH(/.*)?", "death", None),
    (r"MEDS_BIRTH(/.*)?", "birth", None),
    (r"(?i:(MIMIC_IV_)?(gender|sex)/+(?P<code>f|m|female|male))", "sex", None),
    (r"(HOSPITAL_)?DISCHARGE(/.*)?", "discharge", None),
    (r"(DIAGNOSIS/+ICD/+9(CM)?|(DIAGNOSIS/+)?ICD9CM)/+(?P<code>.+)", "diagnosis", "icd9cm"),
    (r"(DIAGNOSIS/+ICD/+10(CM)?|(DIAGNOSIS/+)?ICD10CM)/+(?P<code>.+)", "diagnosis", "icd10cm"),
    (r"(DIAGNOSIS/+)?(?P<system>SNOMED|ICD9|ICD10)/+(?P<code>.+)", "diagnosis", None),
    (r"DIAGNOSIS/+(?P<code>.+)", "diagnosis", "unknown"),
    *((rf"PROCEDURE/+ICD/+{n}/+(?P<code>.+)", "procedure", name) for n, name in ICD_PROCEDURES.items()),
    (r"(PROCEDURE/+)?(?P<system>ICD9Proc|ICD10PCS|CPT4|HCPCS|SNOMED)/+(?P<code>.+)", "procedure", None),
    (r"PROCEDURE//END//.*", None, None),
    (r"PROCEDURE//START//(?P<code>\d+)", "procedure", MIMIC_ITEM),
    (r"PROCEDURE/+(?P<code>.+)", "procedure", "unknown"),
    (r"((MEDICATION|DRUG)/+)?(?P<system>NDC|RxNorm|RxNorm Extension|ATC|CVX)/+(?P<code>.+)", "drug", None),
    (r"MEDICATION//(STOP|(START//)?UNK)(//.*)?", None, None),
    (r"MEDICATION//.+//(?i:.*\b(not|hold|held|stopped|removed|refused)\b.*)", None, None),
    (r"(MEDICATION//(START//)?|DRUG//|MIMIC_IV_Drug/)(?P<code>.+?)(//.*)?", "drug", DRUG_NAME),
    (r"INFUSION_START//(?P<code>\d+)", "drug", MIMIC_ITEM),
    (r"LAB//SPECIMEN_COLLECTED//.*", None, None),
    (r"(LAB//(RESULT//)?|MIMIC_IV_LABITEM/)(?P<code>\d+)(//.*)?", "lab", MIMIC_ITEM),
    (r"LAB/+LOINC/+(?P<code>[^/]+)(//.*)?", "lab", "LOINC"),
    (r"LAB/+(?P<code>.+)", "lab", "unknown"),
    (r"LOINC/+(?P<code>.+)", MEASURED, "LOINC"),
]
_PATTERNS = [(re.compile(pattern), kind, system) for pattern, kind, system in _SPELLINGS]
# From OMOP, meds_etl writes VOCABULARY/CODE, and only the column `table` tells a SNOMED procedure from a diagnosis.
_KINDS_OF_TABLE = {
    **dict.fromkeys(("condition", "condition_occurrence"), "diagnosis"),
    **dict.fromkeys(("procedure", "procedure_occurrence"), "procedure"),
    **dict.fromkeys(("observation", "note", "device_exposure", "visit")),
    "drug_exposure": "drug",
    "measurement": "lab",
}
_FIELDS = pa.struct(dict.fromkeys(Meaning._fields, pa.string()))


def read_codes(tables: pa.Array, codes: pa.Array) -> pa.Table:
    """Gives each code's `Meaning`, a column for each field. Each distinct code is read once."""
    pairs = pc.binary_join_element_wise(tables, codes, "\0", null_handling="replace").dictionary_encode()
    meanings = [_meaning(*pair.split("\0", 1)) for pair in pairs.dictionary.to_pylist()]
    return pa.Table.from_struct_array(pa.array(meanings, _FIELDS)).take(pairs.indices)


@lru_cache(1 << 18)
def _meaning(table: str, code: str) -> Meaning:
    spelled = _as_spelled(code)
    # OMOP moves some ICD diagnoses to other tables, such as those of a history to OBSERVATION.
    if table not in _KINDS_OF_TABLE or spelled.system in ("icd9cm", "icd10cm"):
        return spelled
    if spelled.kind == (kind := _KINDS_OF_TABLE[table]):
        return spelled
    system, _, bare = code.partition("/")
    return Meaning(kind, *((system, bare) if bare else ("unknown", code))) if kind and code else Meaning()


def _as_spelled(code: str) -> Meaning:
    for pattern, kind, system in _PATTERNS:
        if match := pattern.fullmatch(code):
            parts = match.groupdict()
            bare = parts.get("code")
            return Meaning(kind, parts.get("system", system), bare, bare if system == DRUG_NAME else None)
    return Meaning()
