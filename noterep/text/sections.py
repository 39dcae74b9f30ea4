"""Where a section such as FAMILY HISTORY starts and ends."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import MARGIN
from noterep.text.layout import LONGEST_LABEL


@njit(cache=True, nogil=True)
def reach_sections(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Finds, for each item, the header of the family section that it is in, or 0."""
    cues = np.zeros(len(role), np.int32)
    header = body = 0
    is_about_patient = False
    for k in range(MARGIN, len(role) - MARGIN):
        if header and role[k] & r.BREAK:
            is_about_patient = False
            if shape[k] & t.FIRST or _ends_section(role, shape, k, k <= body):
                header = 0
        is_relatives_own = role[k - 1] & r.RELATIVE and not role[k] & r.BREAK  # "Mother's medical history:"
        if role[k] & r.HEADER and not is_relatives_own and _is_header(role, shape, k):
            header = k if role[k] & r.FAMILY_HEADER else 0
            body, is_about_patient = k + 2 if role[k + 1] & r.SYMBOL else k + 1, False
        elif header:
            if role[k] & r.PATIENT and not shape[k] & t.POSSESSIVE:
                # "She herself" or "the patient has"; a bare "she" may be the mother.
                is_subject = role[k - 1] & r.DETERMINER and role[k + 1] & r.VERB
                is_about_patient |= role[k + 1] & r.PATIENT != 0 or is_subject != 0
            cues[k] = 0 if is_about_patient else header
    return cues


@njit(cache=True, nogil=True)
def _is_header(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    if role[k + 1] & r.COLON:
        return role[k] & (r.LABEL | r.FAMILY) != 0
    starts = role[k] & r.BREAK != 0 or (role[k - 1] & r.SYMBOL != 0 and not role[k - 1] & r.COMMA)
    stands_alone = shape[k + 1] & t.NEW_LINE != 0 or role[k + 1] & r.BULLET != 0
    precedes_sentence = shape[k + 1] & t.HAS_LOWER != 0 and shape[k + 1] & t.CAPITAL != 0
    return (starts and stands_alone) or (precedes_sentence and not shape[k] & t.HAS_LOWER)


@njit(cache=True, nogil=True)
def _ends_section(role: np.ndarray, shape: np.ndarray, k: int, is_first: bool) -> bool:
    """Tells whether an unknown header, or a paragraph that does not go on with the family, starts at k."""
    if role[k] & r.LIST_ITEM:
        return False
    for ahead in range(k, k + MARGIN):
        if ahead > k and role[ahead] & r.BREAK:
            break
        if role[ahead] & (r.RELATIVE | r.FAMILY):
            return False
    if not role[k] & r.LABEL:
        return shape[k] & t.PARAGRAPH != 0 and not is_first
    # "Diabetes: yes" and "Heart disease: mother" go on with it. "Habits: tobacco" and "TOBACCO: none" do not.
    looks_like_header = not is_first and (shape[k] & t.PARAGRAPH != 0 or not shape[k] & t.HAS_LOWER)
    values = r.RELATIVE if looks_like_header else r.RELATIVE | r.ANSWER | r.BOX
    for colon in range(k, k + LONGEST_LABEL + 1):
        if role[colon] & r.COLON:
            return not (role[colon + 1] & values or role[colon + 2] & r.RELATIVE)
    return True
