"""Where each section of a note starts and ends."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.items import MARGIN
from noterep.text.layout import LONGEST_LABEL
from noterep.text.qualifiers import roles as q

HAS_PARTS = 1 << len(q.FLAGS)  # in a section's kind, after a bit for each flag that it sets


@njit(cache=True, nogil=True)
def reach_sections(
    role: np.ndarray, shape: np.ndarray, phrase: np.ndarray, sections: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Finds, for each item, the header of the section that it is in, or 0.

    In a family section, a sentence about the patient has the header's negative.
    """
    headers = np.zeros(len(role), np.int32)
    header = body = 0
    is_about_patient = has_drug = is_empty = False
    for k in range(MARGIN, len(role) - MARGIN):
        if header and role[k] & r.BREAK:
            is_about_patient = False
            if shape[k] & t.FIRST or (is_empty and not has_drug):
                header = 0
            elif role[header] & r.FAMILY_HEADER:
                header = 0 if _ends_family_section(role, shape, k, k <= body) else header
            elif k > body and _ends_section(role, shape, k, header, kinds[sections[phrase[header]]]):
                header = 0
        if role[k] & r.HEADER and _is_header(role, shape, k):
            header, body, is_about_patient = k, k + 2 if role[k + 1] & r.SYMBOL else k + 1, False
            has_drug = is_empty = False
            continue
        if role[k] & r.PATIENT and role[header] & r.FAMILY_HEADER:
            is_about_patient |= _turns_to_patient(role, shape, k)
        has_drug |= role[k] & r.DRUG != 0
        if role[k] & r.NEGATED and kinds[sections[phrase[header]]] == 1 << q.ALLERGY:
            is_empty = True  # "Allergies: none" lists no more
        headers[k] = -header if is_about_patient else header
    return headers


@njit(cache=True, nogil=True)
def _is_header(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    if role[k - 1] & r.RELATIVE and not role[k] & r.BREAK:  # "Mother's medical history:"
        return False
    if role[k + 1] & r.COLON:
        return role[k] & (r.LABEL | r.FAMILY) != 0
    if role[k] & r.FILLER:  # "all" is one only as "ALL:"
        return False
    starts = role[k] & r.BREAK != 0 or (role[k - 1] & r.SYMBOL != 0 and not role[k - 1] & (r.COMMA | r.OPEN))
    stands_alone = shape[k + 1] & t.NEW_LINE != 0 or role[k + 1] & (r.BULLET | r.BAR) != 0
    precedes_sentence = shape[k + 1] & t.HAS_LOWER != 0 and shape[k + 1] & t.CAPITAL != 0
    # "Medications warfarin 5 mg", where a line break became one space.
    precedes_list = role[k + 1] & r.MENTION or (shape[k + 1] & t.NUMBER and role[k + 2] & r.SYMBOL)
    leads_in = (
        role[k] & r.BREAK
        and shape[k] & t.CAPITAL
        and (precedes_sentence or precedes_list or role[k + 1] & r.OPEN)
    )
    return (starts and stands_alone) or (precedes_sentence and not shape[k] & t.HAS_LOWER) or leads_in != 0


@njit(cache=True, nogil=True)
def _turns_to_patient(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    """Tells whether a sentence says "she herself" or "the patient has". A bare "she" may be the mother."""
    if shape[k] & t.POSSESSIVE:
        return False
    is_named = role[k] & r.BY_NAME or role[k - 1] & r.DETERMINER
    has_verb = role[k + 1] & (r.VERB | r.FLAG | r.PATIENT) or role[k] & r.NEGATED
    return (is_named != 0 and has_verb != 0) or role[k + 1] & (r.PATIENT | r.NEGATED) == r.PATIENT


@njit(cache=True, nogil=True)
def _ends_section(role: np.ndarray, shape: np.ndarray, k: int, header: int, kind: int) -> bool:
    """Tells whether an unknown header of the same rank starts at k, or a paragraph that leaves a list behind."""
    if kind & HAS_PARTS or role[k] & r.LIST_ITEM:
        return False
    is_paragraph, is_entry = shape[k] & t.PARAGRAPH != 0, role[k] & r.MENTION != 0
    if not role[k] & r.LABEL:
        return (
            is_paragraph
            and kind != 0
            and (not is_entry or role[k + 1] & r.VERB != 0 or kind == 1 << q.ALLERGY)
        )
    is_lesser = shape[k] & t.HAS_LOWER != 0 and not shape[header] & t.HAS_LOWER  # "Cardiac:" under "PMH:"
    return is_paragraph if is_lesser else not is_entry or (is_paragraph and not shape[k] & t.HAS_LOWER)


@njit(cache=True, nogil=True)
def _ends_family_section(role: np.ndarray, shape: np.ndarray, k: int, is_first: bool) -> bool:
    """Tells whether an unknown header, or a paragraph that does not go on with the family, starts at k."""
    if role[k] & r.LIST_ITEM or (role[k] & r.NEGATED and role[k] & r.LABEL):  # "Negative history:"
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
