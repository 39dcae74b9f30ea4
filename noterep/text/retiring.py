"""Retires an annotator that nothing uses any more."""

from noterep.ingest.records import NOTE_TOKENS, NOTE_WORDS, words_of
from noterep.text.stored import MENTIONS, annotations_of, table_of
from noterep.warehouse.discard import discard_folder, discard_rows
from noterep.warehouse.state import State


def retire_annotator(state: State, fingerprint: str) -> None:
    """Discards its copy, mentions and tokens. If a config brings it back, it reads every note again."""
    discard_folder(state, table_of(fingerprint))
    state.built_from.pop(annotations_of(fingerprint), None)
    for table in (MENTIONS, NOTE_TOKENS):
        discard_rows(state, table, f"annotator = '{fingerprint}'")


def retire_words(state: State, fingerprint: str) -> bool:
    """Discards the words that an annotator has read, and tells whether there were any."""
    if had_words := bool(state.built_from.pop(annotations_of(words_of(fingerprint)), None)):
        discard_rows(state, NOTE_WORDS, f"annotator = '{words_of(fingerprint)}'")
    return had_words
