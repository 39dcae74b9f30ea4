"""BERT as a classifier of pairs of texts. `classifier.py` is the way in."""
