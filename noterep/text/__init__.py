"""Finding concepts and their context in clinical text. No Spark."""
