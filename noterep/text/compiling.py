"""How the annotator's hottest loops are compiled."""

from numba import njit

# Numba counts references to each array that a loop hands to a function, which can take longer than the loop's work.
# A function that makes no array needs no counting.
without_allocation = njit(cache=True, nogil=True, _nrt=False)  # type: ignore[call-overload]
