"""One reader for each format of lexicon."""
