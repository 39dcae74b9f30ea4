"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad config or input. The message names files, columns, settings and counts, never patient data."""
