"""Runs in medspaCy's own environment. Reads a task as JSON on stdin, and prints its result as JSON."""

import json
import sys
import time
from typing import Any


def speed(nlp: Any, terms: list[str], texts: list[str]) -> float:
    from medspacy.ner import TargetRule

    nlp.get_pipe("medspacy_target_matcher").add([TargetRule(term, "CONCEPT") for term in terms])
    nlp("No fever.")
    start = time.process_time()
    for _ in nlp.pipe(texts):
        pass
    return time.process_time() - start


def flags(nlp: Any, case: dict[str, Any]) -> dict[str, bool]:
    doc = nlp.get_pipe("medspacy_pyrush")(nlp.make_doc(case["text"]))
    span = doc.char_span(
        case["start"], case["start"] + len(case["target"]), "CONCEPT", alignment_mode="expand"
    )
    doc.ents = [span]
    found = nlp.get_pipe("medspacy_sectionizer")(nlp.get_pipe("medspacy_context")(doc)).ents[0]._
    uncertain = found.is_uncertain or found.is_hypothetical
    return {"negated": found.is_negated, "family": found.is_family, "uncertain": uncertain}


def main() -> None:
    import medspacy
    from loguru import logger

    logger.remove()  # its sentence splitter logs every token
    task = json.load(sys.stdin)
    nlp = medspacy.load()
    nlp.add_pipe("medspacy_sectionizer")
    print(json.dumps([flags(nlp, case) for case in task["cases"]] if "cases" in task else speed(nlp, **task)))


if __name__ == "__main__":
    main()
