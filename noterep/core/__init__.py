"""What every other package builds on: arrays, hashes, errors, places, settings, progress and tracking."""
