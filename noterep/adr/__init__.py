"""Adverse drug reactions on the Naranjo scale, after Rawat et al. docs/adr.md describes the method."""
