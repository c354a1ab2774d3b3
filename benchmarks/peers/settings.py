"""What can be tuned in a peer, and how that reaches the peer's processes."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Settings:
    max_batch: int = 1  # The most requests that the server hands to its worker at once.
    wait_ms: int = 0  # How long it may wait for that many.
    merge: bool = False  # Run them as one padded batch, rather than one after another.
    thread_pool: bool = False  # FastAPI: run the model off the event loop.
    engine: str | None = None  # infinity: what runs the model.

    def __str__(self) -> str:
        if self.engine:
            return f"{self.engine}, batches of {self.max_batch}"
        if self.max_batch == 1:
            return "no batching, thread pool" if self.thread_pool else "no batching"
        how = "merged" if self.merge else "run singly"
        return f"{self.max_batch} {how}, wait {self.wait_ms} ms"


def to_environment(model: Path, settings: Settings) -> dict[str, str]:
    return {"PEER_MODEL": str(model), "PEER_SETTINGS": json.dumps(asdict(settings))}


def from_environment() -> tuple[Path, Settings]:
    return Path(os.environ["PEER_MODEL"]), Settings(**json.loads(os.environ["PEER_SETTINGS"]))
