"""Reviewers' decisions about cases: what they may be, where they are kept, and the cases as they stand with them."""
