"""`adr export`: the files that hold patient data."""
