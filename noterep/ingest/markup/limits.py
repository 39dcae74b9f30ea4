"""How large a document may be, and what a document that cannot be read raises."""

MOST_BYTES = 64 << 20  # pictures included
MOST_TAGS = 1_000_000  # a parser holds a few hundred bytes for each
MOST_DEPTH = 1000  # of RTF groups. libxml2 allows 2,048 levels of tags
MOST_NESTED_BLOCKS = 50  # rows, list items and preformatted blocks, each of which copies its text
MOST_PAGES = 2000

TOO_DEEP = "its document is nested too deeply"


class UnreadableDocument(Exception):
    """A document that is damaged. The message is a reason for the quarantine, and quotes nothing."""


def refuse_if_too_large(document: bytes | str) -> None:
    if len(document) > MOST_BYTES:
        raise UnreadableDocument(f"its document is larger than {MOST_BYTES >> 20} MB")


def refuse_if_too_many_tags(markup: str) -> None:
    refuse_if_too_large(markup)
    if len(markup) > MOST_TAGS and markup.count("<") > MOST_TAGS:
        raise UnreadableDocument(f"its document has more than {MOST_TAGS:,} tags")
