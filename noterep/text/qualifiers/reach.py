"""Finds the cues of `historical`, `allergy` and `stopped`, and decides which way each one reaches."""

import numpy as np
from numba import njit

from noterep.text import roles as r
from noterep.text import tokenizer as t
from noterep.text.compiling import without_allocation
from noterep.text.items import LOOK, MARGIN, NO_PHRASE
from noterep.text.qualifiers import roles as q
from noterep.text.qualifiers.following import mark_following, mark_sentence
from noterep.text.qualifiers.preceding import (
    date_clause,
    mark_habits,
    mark_last_drug,
    mark_modifiers,
    mark_question,
    mark_subject,
)

_ENDS_CLAUSE = r.BREAK | r.SEMICOLON | r.END


@njit(cache=True, nogil=True)
def reach_qualifiers(
    role: np.ndarray,
    shape: np.ndarray,
    first_token: np.ndarray,
    found: np.ndarray,
    lengths: np.ndarray,
    roles: np.ndarray,
) -> np.ndarray:
    """Finds, for each of the three flags and each item, the phrase of the cue that covers it, CURRENT or NO_PHRASE.

    `found` and `lengths` give the phrase that starts at each token.
    """
    marks = np.full((len(q.FLAGS), len(role)), NO_PHRASE, np.int32)
    said, cues = _cues_among_items(first_token, found, lengths, roles)
    for phrase, first, last in cues:
        for flag in range(len(q.FLAGS)):
            place = roles[phrase] >> q.WIDTH * flag & (1 << q.WIDTH) - 1
            if place and not (flag == q.STOPPED and _is_only_an_option(role, said, first, last)):
                _apply(role, shape, said, marks[flag], flag, place, phrase, first, last)
    return marks


@njit(cache=True, nogil=True)
def _cues_among_items(
    first_token: np.ndarray, found: np.ndarray, lengths: np.ndarray, roles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gives the roles of the cues that start in each item, and each cue's phrase, first item and last item."""
    said, cues, n, k = np.zeros(len(first_token), np.int64), np.empty((len(found), 3), np.int64), 0, 0
    for i in range(len(found)):
        if found[i] != NO_PHRASE and roles[found[i]] & q.OF_FLAGS:
            while first_token[k + 1] <= i:
                k += 1
            last = k
            while first_token[last + 1] < i + lengths[i]:
                last += 1
            said[k] |= roles[found[i]]
            cues[n, 0], cues[n, 1], cues[n, 2], n = found[i], k, last, n + 1
    return said, cues[:n]


@without_allocation
def _apply(
    role: np.ndarray,
    shape: np.ndarray,
    said: np.ndarray,
    marks: np.ndarray,
    flag: int,
    place: int,
    phrase: int,
    first: int,
    last: int,
) -> None:
    """Marks what one cue covers. One that can stand on either side looks back first only in "was held"."""
    opens = role[first] & r.BREAK != 0 and not role[first - 1] & (r.COLON | r.DASH)
    if place & q.SWITCH and _names_a_successor(role, shape, said, last):
        source = _source_after(role, last)
        if source and mark_following(role, shape, said, marks, flag, q.BEFORE, phrase, source, source):
            return
        place |= q.BEFORE | q.AFTER
    if place & q.SUFFIX and not opens and mark_modifiers(role, marks, phrase, first) and flag != q.HISTORICAL:
        return
    has_object = role[last + 1] & (r.DRUG | r.DETERMINER) and not shape[last + 1] & t.NEW_LINE
    is_final = role[last + 1] & (r.PAUSE | q.TURNS) != 0 or shape[last + 1] & t.NUMBER != 0
    opens |= role[first - 1] & r.LINK != 0 and not is_final
    looks_back = not opens and (place & q.AFTER != 0 or (place & q.ENDS_AFTER != 0 and not has_object))
    verdict = phrase if place & q.AFTER else q.CURRENT
    is_passive = role[first - 1] & (r.HELPING | r.DASH | r.OPEN | r.BAR) and not has_object
    if looks_back and is_passive and mark_subject(role, shape, marks, verdict, first):
        return
    if place & q.NOW and role[first] & r.BREAK:
        mark_sentence(role, marks, first)
    elif place & (q.ENDS | q.NOW):
        reach = q.BEFORE_PHRASE if flag == q.HISTORICAL else q.BEFORE
        mark_following(role, shape, said, marks, flag, reach, q.CURRENT, last + 1, last)
    if place & q.FORWARD and mark_following(role, shape, said, marks, flag, place, phrase, first, last):
        return
    if looks_back and not mark_subject(role, shape, marks, verdict, first):
        lacks_subject = role[first - 1] & (r.LINK | r.END | r.SUBJECT | r.FILLER)
        if lacks_subject and is_final and place & q.AFTER:  # "he tried sertraline but stopped"
            mark_last_drug(role, shape, marks, phrase, first, 0)
    if place & q.ANSWER:
        mark_question(role, shape, marks, flag, phrase, first, last)
    if place & q.WHEN:
        date_clause(role, said, marks, flag, phrase, first, last)
    if place & q.RECENT:
        mark_modifiers(role, marks, q.CURRENT, first)
    if place & q.REFERS:
        mark_last_drug(role, shape, marks, phrase, first, 1)
    if place & q.HABIT_ENDED:
        mark_habits(role, shape, said, marks, phrase, first)


@without_allocation
def _is_only_an_option(role: np.ndarray, said: np.ndarray, first: int, last: int) -> bool:
    """Tells whether stopping is denied or depends on something: "no need to hold", "hold if dizzy"."""
    if said[first] & q.CANCELS << q.WIDTH * q.STOPPED:  # "not stop" is one item
        return True
    for k in range(first - 1, first - MARGIN, -1):
        if role[k + 1] & r.BREAK or role[k] & (r.AND | r.MENTIONED | r.SYMBOL):
            break
        is_denied = role[k] & r.SCOPED and role[k] & r.FORWARD and not role[k] & r.HELPING
        if is_denied or said[k] & q.CANCELS << q.WIDTH * q.STOPPED:
            return True
    k = first
    while not role[k] & (r.BREAK | r.SEMICOLON) and first - k < LOOK:
        k -= 1
    if role[k] & r.SENTENCE and not role[k] & r.HELPING:
        return True
    for k in range(last + 1, last + q.NEAR):
        if role[k] & (_ENDS_CLAUSE | r.VERB | r.CAUSE):
            break
        if role[k] & r.SENTENCE and not role[k] & r.HELPING:
            return True
    return False


@without_allocation
def _names_a_successor(role: np.ndarray, shape: np.ndarray, said: np.ndarray, last: int) -> bool:
    """Tells whether a drug is changed to something else than another dose or route."""
    has_preposition = False
    for k in range(last + 1, last + q.NEAR):
        if role[k] & (_ENDS_CLAUSE | r.LINK | r.PAUSE) or (has_preposition and shape[k] & t.NUMBER):
            break
        is_name = (
            not role[k] & (q.TURNS | r.FILLER | r.DETERMINER) and not said[k] & q.DOSE << q.WIDTH * q.STOPPED
        )
        if has_preposition and is_name:
            return True
        has_preposition |= role[k] & r.PREPOSITION != 0
    return False


@without_allocation
def _source_after(role: np.ndarray, last: int) -> int:
    """Finds the "from" of "switched to apixaban from warfarin", or gives 0."""
    for k in range(last + 1, last + q.NEAR):
        if role[k] & (_ENDS_CLAUSE | r.LINK):
            break
        if role[k] & r.SOURCE and role[last + 1] & r.PREPOSITION:
            return k
    return 0
