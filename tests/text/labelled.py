"""Sentences with their labels inline: "No {fever:n}." """

import re
from pathlib import Path

from noterep.text.annotator import Annotator

_LABEL = re.compile(r"\{([^{}:]+)(?::([nfu]+))?\}")


def lines_of(name):
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("# ")]


def relabel(line, alone=False, **options):
    """The line as the annotator labels it, knowing all its terms at once or each one alone."""
    source = line.replace(r"\n", "\n").replace(r"\r", "\r").replace(r"\t", "\t")
    text, terms = _LABEL.sub(r"\1", source), [found[1] for found in _LABEL.finditer(source)]

    def label(found):
        start = len(_LABEL.sub(r"\1", source[: found.start()]))
        annotator = Annotator(dict.fromkeys([found[1]] if alone else terms, "C"), **options)
        for mention in annotator.annotate(text):
            if (mention.start, mention.end) == (start, start + len(found[1])):
                flags = "n" * mention.negated + "f" * mention.family + "u" * mention.uncertain
                return f"{{{found[1]}:{flags}}}" if flags else f"{{{found[1]}}}"
        return found[1]

    return _LABEL.sub(label, source).replace("\n", r"\n").replace("\r", r"\r").replace("\t", r"\t")
