"""Sentences with their labels inline: "No {fever:n}." """

import re
from pathlib import Path

from noterep.text.annotator import Annotator

_LABEL = re.compile(r"\{([^{}:]+)(?::([nfuhas]+))?\}")
_FLAGS = {name[0]: name for name in ("negated", "family", "uncertain", "historical", "allergy", "stopped")}


def _words(found):
    return found[1].lstrip("+")


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]


def relabel(line, alone=False, letters="nfu", **options):
    """The line as the annotator labels it with some flags, knowing all its terms at once or each one alone."""
    source = line.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t")
    text, terms = _LABEL.sub(_words, source), [found[1] for found in _LABEL.finditer(source)]

    def label(found):
        start = len(_LABEL.sub(_words, source[: found.start()]))
        known = [found[1]] if alone else terms
        annotator = Annotator(
            {term.lstrip("+"): "drug/d" if term[0] == "+" else "C" for term in known}, **options
        )
        for mention in annotator.annotate(text):
            if (mention.start, mention.end) == (start, start + len(_words(found))):
                flags = "".join(letter for letter in letters if getattr(mention, _FLAGS[letter]))
                return f"{{{found[1]}:{flags}}}" if flags else f"{{{found[1]}}}"
        return found[1]

    return _LABEL.sub(label, source).replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t")
