"""Which items are about a relative. Each function gives, for each item, the item of its cue or 0."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.layout import MARGIN

_LOOK = 12  # items
_WHOSE = r.DETERMINER | r.COUNT | r.PATIENT | r.RESUME


@njit(cache=True, nogil=True)
def mark_relatives(role: np.ndarray, shape: np.ndarray, phrase: np.ndarray) -> None:
    """Makes cues of the relatives who have something, unlike those who tell of it or come along."""
    for k in range(MARGIN, len(role) - MARGIN):
        if role[k] & r.RELATIVE:
            is_last = role[k + 1] & (r.BREAK | r.CLOSE | r.STOP | r.COMMA | r.SEMICOLON | r.AND) != 0
            is_last |= shape[k + 1] & t.NUMBER != 0
            follows_term = role[k - 1] & (r.OPEN | r.DASH | r.COLON) != 0 and not role[k - 1] & r.BREAK
            if is_last and follows_term and not role[k] & r.BREAK and not role[k - 2] & r.HEADER:
                role[k] |= r.FAMILY | r.AFTER  # "melanoma (aunt)"
            elif _has_something(role, shape, k):
                role[k] |= r.FAMILY | r.BEFORE
            within = k - 1
            while role[within] & _WHOSE and not role[within] & r.BREAK and k - within < MARGIN + 1:
                within -= 1
            if role[within] & r.WITHIN and not (shape[k] & t.POSSESSIVE and not role[k + 1] & r.RELATIVE):
                role[within], phrase[within] = r.FAMILY | r.AFTER | role[within] & r.BREAK, phrase[k]
        elif role[k] & r.FAMILY and role[k] & r.AFTER:
            if role[k + 1] & (r.WHO | r.HAVING) or (role[k + 1] & r.COMMA and role[k + 2] & r.WHO):
                role[k] |= r.BEFORE
            elif not (role[k] & r.BREAK or role[k + 1] & (r.VERB | r.SUBJECT)):
                role[k] &= ~r.BEFORE


@njit(cache=True, nogil=True)
def _has_something(role: np.ndarray, shape: np.ndarray, relative: int) -> bool:
    before = relative - 2 if role[relative - 1] & (r.DETERMINER | r.PATIENT) else relative - 1
    is_company = role[before] & r.ACCOMPANYING != 0 and not role[relative] & r.BREAK
    words = depth = 0
    for k in range(relative + 1, relative + _LOOK):
        here = role[k]
        if here & r.BREAK:
            return False
        if here & r.OPEN and role[k + 1] & r.MENTION:
            return not is_company
        if here & r.AND and not (role[k + 1] | role[k + 2]) & r.RELATIVE and not role[k - 1] & r.FILLER:
            return False
        depth += (here & r.OPEN != 0) - (here & r.CLOSE != 0)
        if (
            depth > 0
            or here & (r.CLOSE | r.COMMA | r.AND | r.OR | r.RELATIVE | r.DETERMINER)
            or shape[k] & t.NUMBER
        ):
            continue
        if here & r.WHO:
            is_company = False
        elif is_company or here & (r.TELLING | r.PATIENT):
            return False
        elif here & (r.HAVING | r.COLON | r.DASH | r.MENTION | r.SCOPED):
            return True
        elif here & (r.VERB | r.PREPOSITION | r.END | r.SEMICOLON) and not here & r.HELPING:
            return False
        elif not here & (r.HELPING | r.FILLER):
            words += 1
            if words > 2 or role[before] & r.PREPOSITION and not role[k + 1] & r.HAVING:
                return False
    return False


@njit(cache=True, nogil=True)
def reach_relatives(role: np.ndarray) -> np.ndarray:
    cues = np.zeros(len(role), np.int32)
    cue = outer = 0
    for k in range(MARGIN, len(role) - MARGIN):
        here = role[k]
        if cue:
            turns = here & r.END and not here & (r.WHO | r.HAVING) and not role[k + 1] & (r.NEGATED | r.VERB)
            if here & (r.BREAK | r.SEMICOLON | r.PATIENT) or (turns and role[k - 1] & r.COMMA):
                cue = 0
            elif (
                not role[cue] & r.RELATIVE
                and role[k - 1] & r.AND
                and here & r.HAVING
                and here & (r.RESUME | r.VERB)
            ):
                cue = 0  # "a family history of gout and has asthma"
            elif here & r.CLOSE:
                cue = outer
            cues[k] = cue
            cue = cue if role[cue] & r.BEFORE else 0
        outer = cue if here & r.OPEN else 0 if here & r.BREAK else outer
        if here & r.FAMILY and here & r.FORWARD:
            cue = k
    return cues


@njit(cache=True, nogil=True)
def reach_sections(role: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """A family section runs to the next header, or to a paragraph that does not go on with it."""
    cues = np.zeros(len(role), np.int32)
    header = body = 0
    is_about_patient = False
    for k in range(MARGIN, len(role) - MARGIN):
        here = role[k]
        if header and here & r.BREAK:
            is_about_patient = False
            if shape[k] & t.FIRST or _ends_section(role, shape, k, body):
                header = 0
        if here & r.HEADER and _is_header(role, shape, k):
            is_subheading = header != 0 and role[k - 1] & r.RELATIVE != 0
            if not is_subheading:
                header, body = k if here & r.FAMILY_HEADER else 0, k + 2 if role[k + 1] & r.SYMBOL else k + 1
        elif header:
            names_patient = here & r.PATIENT and not role[k - 1] & r.HEADER and shape[k] & t.POSSESSIVE == 0
            is_about_patient |= names_patient != 0 and _speaks_of_patient(role, k)
            cues[k] = 0 if is_about_patient else header
    return cues


@njit(cache=True, nogil=True)
def _speaks_of_patient(role: np.ndarray, k: int) -> bool:
    """ "The patient has" or "she herself", where a bare "she" may be the mother."""
    return role[k + 1] & r.PATIENT != 0 or (role[k - 1] & r.DETERMINER != 0 and role[k + 1] & r.VERB != 0)


@njit(cache=True, nogil=True)
def _is_header(role: np.ndarray, shape: np.ndarray, k: int) -> bool:
    if role[k + 1] & r.COLON:
        return role[k] & r.LABEL != 0 or role[k] & r.FAMILY != 0
    starts = role[k] & r.BREAK != 0 or (role[k - 1] & r.SYMBOL != 0 and not role[k - 1] & r.COMMA)
    stands_alone = shape[k + 1] & t.NEW_LINE != 0 or role[k + 1] & (r.DASH | r.BULLET) != 0
    in_capitals = (
        not shape[k] & t.HAS_LOWER and shape[k + 1] & t.HAS_LOWER != 0 and shape[k + 1] & t.CAPITAL != 0
    )
    return (starts and stands_alone) or in_capitals


@njit(cache=True, nogil=True)
def _ends_section(role: np.ndarray, shape: np.ndarray, k: int, body: int) -> bool:
    names_relative = False
    for ahead in range(k, k + MARGIN):
        if ahead > k and role[ahead] & r.BREAK:
            break
        names_relative |= role[ahead] & (r.RELATIVE | r.FAMILY) != 0
    if names_relative or role[k] & r.LIST_ITEM:
        return False
    if role[k] & r.LABEL:
        is_like_header = shape[k] & t.PARAGRAPH or not shape[k] & t.HAS_LOWER
        return not _labels_a_finding(
            role, k, r.RELATIVE if is_like_header and k > body else r.RELATIVE | r.ANSWER | r.BOX
        )
    return shape[k] & t.PARAGRAPH != 0 and k > body


@njit(cache=True, nogil=True)
def _labels_a_finding(role: np.ndarray, label: int, values: int) -> bool:
    """ "Diabetes: yes" or "Heart disease: mother", unlike "Habits: tobacco"."""
    for k in range(label, label + _LOOK):
        if role[k] & r.COLON:
            return role[k + 1] & values != 0 or role[k + 2] & r.RELATIVE != 0
    return False
