"""One exception for each thing that a caller can do about a failure."""


class WeirError(Exception):
    """The base of all of Weir's own."""


class InvalidError(WeirError, ValueError):
    """The input breaks a rule; sending it again will fail again."""


class NotFoundError(WeirError, LookupError):
    """There is no such model, revision or file."""


class UnsupportedError(WeirError):
    """The input is well formed, but not something that Weir takes."""


class UnavailableError(WeirError):
    """The model is overloaded, starting, closed or out of reach. A retry may succeed."""


class TimedOutError(WeirError, TimeoutError):
    """The request's own timeout expired."""


class ModelError(WeirError, RuntimeError):
    """The model or its runtime failed on this request."""


class AccessError(WeirError, PermissionError):
    """The key is missing or wrong, or does not allow this."""


class ExhaustedError(WeirError):
    """The server's disk, or the memory that it may use, is full."""


class LoadError(WeirError):
    """The model can't be downloaded or loaded."""


def from_core(code: str, message: str) -> WeirError:
    return {
        "invalid": InvalidError,
        "not_found": NotFoundError,
        "unsupported": UnsupportedError,
        "unavailable": UnavailableError,
        "cancelled": UnavailableError,
        "too_large": InvalidError,
        "exhausted": ExhaustedError,
        "timed_out": TimedOutError,
    }.get(code, ModelError)(message)
