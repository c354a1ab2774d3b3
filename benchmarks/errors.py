"""The one way in which a run fails."""


class BenchmarkError(Exception):
    """A figure could not be measured, or could not be trusted if it were."""
