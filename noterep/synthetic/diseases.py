"""The hospital's real diseases, read from diseases.tsv."""

import csv
from dataclasses import dataclass
from importlib.resources import files


@dataclass(frozen=True)
class Disease:
    name: str
    icd9cm: str
    icd10cm: str
    system: str  # diseases of one system tend to come together
    prevalence: float  # roughly the share of patients who ever get it
    danger: float  # what it adds to a patient's burden at full severity
    drugs: tuple[str, ...]
    findings: tuple[str, ...]
    test: str


DISEASES = tuple(
    Disease(
        name=row["name"],
        icd9cm=row["icd9cm"],
        icd10cm=row["icd10cm"],
        system=row["system"],
        prevalence=float(row["prevalence"]),
        danger=float(row["danger"]),
        drugs=tuple(row["drugs"].split(",")),
        findings=tuple(row["findings"].split(",")),
        test=row["test"],
    )
    for row in csv.DictReader(
        files(__package__).joinpath("diseases.tsv").read_text("utf-8").splitlines(), delimiter="\t"
    )
)
