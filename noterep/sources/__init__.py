"""Reading extracts into the canonical frames."""
