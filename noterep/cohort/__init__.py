"""Index times, windows, splits and labels."""
