"""The second stage: BERT and the causality models, which learn from reviewers, and their evaluation."""
