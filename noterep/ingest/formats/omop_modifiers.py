"""What NOTE_NLP's `term_exists` and `term_modifiers` say of a mention. Every tool writes them differently."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from noterep.core.tokens import FLAGS as FLAGS

REMARKS = {
    "unexplained": "mentions are said not to exist, with no reason, and are taken as uncertain",
    "unknown_key": "mentions have a modifier that is not known",
    "unknown_value": "mentions have a value of term_exists or of a modifier that is not known",
}
_YES, _NO = ("1", "true", "t", "yes", "y"), ("0", "false", "f", "no", "n")
_SILENT = ("", "null", "none", "unk", "unknown", "undef")
_AFFIRMED, _NEUTRAL = "affirmed", "neutral"


def _switch(flag: str, *names: str, otherwise: str = _NEUTRAL) -> dict[str, str]:
    """Gives the meanings of a yes or a no, and of the names themselves, as in `conditional: not conditional`."""
    denials = [f"{prefix}{name}" for name in names for prefix in ("not", "non", "un", "no")]
    return dict.fromkeys((*_YES, *names), flag) | dict.fromkeys((*_NO, *denials), otherwise)


def _words(meaning: str, words: str) -> dict[str, str]:
    return dict.fromkeys(words.split(), meaning)


_NEGATION = ("negation", "negated", "negex", "neg", "negationstatus")
_DOUBT = ("uncertain", "uncertainty", "possible", "speculation", "speculated", "hedged")
_UNREAL = ("conditional", "ruleout", "hypothetical", "hypothesis", "general", "generic")
_FAMILY = ("family", "familyhistory", "familymember", "otherexperiencer")
_PAST = ("historyof", "historical", "history")
_ASSERTION = (
    _words(_AFFIRMED, "positive pos affirmed affirmative asserted present confirmed notnegated nonnegated")
    | _words("negated", "negated negative neg absent denied ruledout definitenegatedexistence")
    | _words("uncertain", "uncertain possible probable suspected hypothetical conditional ruleout")
    | _words("family", "family familyhistory familyhistoryof someoneelse associatedwithsomeoneelse")
    | _words(_NEUTRAL, "certain definite recent current past historical history historyof")
)
_SUBJECT = _words(_NEUTRAL, "patient self") | _words(
    "family",
    "family familymember relative mother father sibling other others nonpatient donorfamilymember donorother",
)
_MEANINGS = {
    **dict.fromkeys(_NEGATION, _ASSERTION | _switch("negated", "negated", otherwise=_AFFIRMED)),
    **dict.fromkeys((*_DOUBT, *_UNREAL), _ASSERTION | _switch("uncertain", *_DOUBT, *_UNREAL)),
    **dict.fromkeys(_FAMILY, _SUBJECT | _switch("family", *_FAMILY)),
    **dict.fromkeys(_PAST, _switch(_NEUTRAL, *_PAST) | _words(_NEUTRAL, "recent current past")),
    **dict.fromkeys(("subject", "experiencer"), _SUBJECT),
    # Here `present` is a tense, and no reason to overrule a false `term_exists`.
    **dict.fromkeys(("status", "temporality", "temporal"), _ASSERTION | {"present": _NEUTRAL}),
    **dict.fromkeys(("assertion", "assertionstatus", "presence", "modality"), _ASSERTION),
    "certainty": _ASSERTION | _words("uncertain", "low verylow") | {"high": _NEUTRAL},
    "polarity": _ASSERTION | {"-1": "negated", "1": _AFFIRMED, "0": _NEUTRAL},
}
_BEFORE_NEXT_KEY = re.compile(r"([=:] ?[^ =:,;|][^=:,;|]*?) (?=[\w-]+ ?[=:])")


def read_modifiers(exists: pa.Array, modifiers: pa.Array) -> pa.Table:
    """Reads each mention's modifiers into a column for each of `FLAGS` and `REMARKS`.

    Each distinct pair of values is read once.
    """
    pairs = pc.binary_join_element_wise(exists, modifiers, "\0", null_handling="replace").dictionary_encode()
    meanings = [_meanings(*pair.split("\0", 1)) for pair in pairs.dictionary.to_pylist()]
    columns = {
        name: pa.array([name in found for found in meanings], pa.bool_()) for name in (*FLAGS, *REMARKS)
    }
    return pa.table(columns).take(pairs.indices)


def _pairs(modifiers: str) -> Iterator[tuple[str, str]]:
    """Splits modifiers into keys and values, less their spaces and punctuation. A word by itself is an assertion."""
    lines = re.sub(r"[\r\n]", ",", re.sub(r"[\"'{}\[\]()]", "", modifiers.lower()))
    parted = _BEFORE_NEXT_KEY.sub(r"\1,", " ".join(lines.split()))
    for pair in filter(None, re.split("[,;|]", re.sub(r"[ _]|-(?!\d)", "", parted))):
        key, has_value, value = pair.replace(":", "=", 1).partition("=")
        yield (key.removeprefix("is"), value) if has_value else ("assertion", key)


def _meanings(exists: str, modifiers: str) -> set[str]:
    flag, found = exists.lower(), set()
    if re.search("[=:]", flag) or flag in _ASSERTION:
        flag, modifiers = "", f"{exists},{modifiers}"
    for key, value in _pairs(modifiers):
        meanings = _MEANINGS.get(key)
        if meanings is None:
            found.add("unknown_key")
        elif value in meanings:
            found.add(meanings[value])
        elif value not in _SILENT:
            found |= {"unknown_value", "family"} if meanings is _SUBJECT else {"unknown_value"}
    if flag not in (*_YES, *_NO, ""):
        found.add("unknown_value")
    # A false flag has many causes besides negation, so by itself it says only that nothing is asserted.
    if flag not in (*_YES, "") and not found & {*FLAGS, _AFFIRMED}:
        found |= {"uncertain", "unexplained"}
    return found
