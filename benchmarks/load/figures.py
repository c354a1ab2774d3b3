"""What a timed run yields."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figures:
    rate: float  # Requests a second.
    latency_ms: float  # The median. In process nothing queues, so it is the time of one call.

    def __str__(self) -> str:
        return f"{self.rate:,.1f}/s, {self.latency_ms:,.3f} ms"
