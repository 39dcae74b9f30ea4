"""The vocabulary filter."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.arrays import as_array, with_columns
from noterep.core.errors import InputError
from noterep.core.hashing import hash_strings
from noterep.features.base import Vocabulary
from noterep.features.cooccurrence import MAX_TOKENS


def choose_vocabulary(counts: pa.Table, total_notes: int, fewest: int, most: int, seed: int) -> Vocabulary:
    """Keeps the tokens whose number of notes is within the limits, in a random order that the seed sets.

    `counts` has `token` and `n_notes`. The random order spreads frequent tokens evenly over GloVe's tiles.
    """
    kept = counts.filter((pc.field("n_notes") >= fewest) & (pc.field("n_notes") <= most))
    if total_notes == 0:
        raise InputError(
            "No training patient has a note in the lookback before their index time. "
            "Check that the cohort's patient ids and times match the notes'."
        )
    if len(kept) == 0:
        raise InputError(
            f"No token is in {fewest:,} to {most:,} of the {total_notes:,} training notes. "
            "Lower `vocabulary.min_notes`, or check the lexicon."
        )
    if len(kept) > MAX_TOKENS:
        raise InputError(
            f"The vocabulary has {len(kept):,} tokens, and the limit is {MAX_TOKENS:,}. Raise `vocabulary.min_notes`."
        )
    kept = with_columns(kept, hash=hash_strings(kept["token"], seed)).sort_by(
        [("hash", "ascending"), ("token", "ascending")]
    )
    return Vocabulary(as_array(kept["token"]), np.asarray(kept["n_notes"]), total_notes)
