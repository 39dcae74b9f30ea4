"""Adverse drug reactions on the Naranjo scale, after Rawat et al. docs/adr-models.md describes the method."""
