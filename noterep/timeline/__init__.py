"""What a row sees and what follows it: cohorts, the one rule of time (`windows.py`), and labels."""
