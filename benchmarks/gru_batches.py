"""The batches on which the GRU and its peers are timed. It imports only NumPy, since a peer has its own environment."""

from pathlib import Path

import numpy as np

WORDS, DIM, UNITS, CATEGORIES, BATCH, MAX_NOTES = 107_388, 300, 600, 283, 32, 50
WARM_UP = 2  # batches


def read_batches(path: Path) -> list[tuple[list[list[np.ndarray]], np.ndarray]]:
    """Each batch's patients, as lists of notes, and their labels."""
    saved = np.load(path)
    notes = np.split(saved["tokens"], np.cumsum(saved["note_sizes"])[:-1])
    ends, labels = np.cumsum(saved["n_notes"]), saved["labels"]
    patients = [notes[end - count : end] for end, count in zip(ends, saved["n_notes"], strict=True)]
    return [(patients[at : at + BATCH], labels[at : at + BATCH]) for at in range(0, len(patients), BATCH)]
