"""Risk models: trained on a cohort, and scored for every living patient each night."""
