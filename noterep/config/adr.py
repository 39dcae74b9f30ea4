"""The config's `adr`."""

from noterep.config.base import Section


class Adr(Section):
    encoder: str = "emilyalsentzer/Bio_ClinicalBERT"
