"""The Delta tables, and which of their rows are published."""
