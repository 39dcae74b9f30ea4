"""`adr report`: the numbers for a pharmacy committee, which hold no patient's data."""
