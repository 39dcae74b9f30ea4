"""Gathers what many notes and orders say into one case for each patient's reaction."""
