"""Feature sets: fitting them, and their vectors for the cohort and for each patient now. `kinds/` has the methods."""
