"""The source `answers`: reading, judging and storing what reviewers filled in."""
