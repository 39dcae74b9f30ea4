"""Gives every note version a vector, from a sentence encoder or from a site's files, and keeps it in the warehouse."""
