"""The benchmark's one exception."""


class BenchmarkError(Exception):
    """Something is missing, or a run did not do its whole job and so has no figure."""
