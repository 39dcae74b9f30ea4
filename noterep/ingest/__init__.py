"""From an extract's files to stored notes and events. `load.py` is the way in."""
