"""How large a document may be, and what a document that cannot be read raises."""

import re

MOST_BYTES = 64 << 20  # pictures included
MOST_TAGS = 1_000_000  # a parser holds a few hundred bytes for each
MOST_ATTRIBUTES = 5000  # of one tag, since libxml2 compares each with all the others
MOST_DEPTH = 1000  # of RTF groups. libxml2 allows 2,048 levels of tags
MOST_NESTED_BLOCKS = 50  # rows and list items, each of which copies its text
MOST_PAGES = 2000
MOST_PAGE_CHARACTERS = 200_000

DAMAGED_PDF = "its PDF is damaged or needs a password"
TOO_DEEP = "its document is nested too deeply"

_CROWDED_TAG = re.compile(rf"""<\w(?:(?:"[^"<>]*+"|[^\s<>])*+\s++){{{MOST_ATTRIBUTES}}}+[^<>]*+>""")


class UnreadableDocument(Exception):
    """A document that is damaged. The message is a reason for the quarantine, and quotes nothing."""


def refuse_if_too_large(document: bytes | str) -> None:
    if len(document) > MOST_BYTES:
        raise UnreadableDocument(f"its document is larger than {MOST_BYTES >> 20} MB")


def refuse_if_too_many_tags(markup: str) -> None:
    refuse_if_too_large(markup)
    if len(markup) > MOST_TAGS and markup.count("<") > MOST_TAGS:
        raise UnreadableDocument(f"its document has more than {MOST_TAGS:,} tags")
    if len(markup) > 20 * MOST_ATTRIBUTES and _CROWDED_TAG.search(markup):
        raise UnreadableDocument(f"its document has a tag with more than {MOST_ATTRIBUTES:,} attributes")
