"""The commands: each reads tables, calls stages and writes tables."""
