"""Finds adverse drug reactions in text, with their Naranjo evidence and with no training."""
