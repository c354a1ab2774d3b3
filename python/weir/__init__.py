"""Weir, an inference server you can see into: in this process, as a server, or from afar."""

from weir import _core
from weir._async_trainer import AsyncTrainer
from weir._client import Client
from weir._errors import (
    AccessError,
    ExhaustedError,
    InvalidError,
    LoadError,
    ModelError,
    NotFoundError,
    TimedOutError,
    UnavailableError,
    UnsupportedError,
    WeirError,
)
from weir._geo_trainer import GeoTrainer
from weir._model import Model, load
from weir._probe import Probe, ProbeSettings, Sighting, probe
from weir._ragged import Ragged
from weir._server import Server, serve
from weir._settings import Settings
from weir._tables import Table, Tables
from weir._text import Answer, Entity, Rank, Token
from weir._trainer import SyncTrainer, Trainer

__version__ = _core.version
__all__ = [
    "AccessError",
    "Answer",
    "AsyncTrainer",
    "Client",
    "Entity",
    "ExhaustedError",
    "GeoTrainer",
    "InvalidError",
    "LoadError",
    "Model",
    "ModelError",
    "NotFoundError",
    "Probe",
    "ProbeSettings",
    "Ragged",
    "Rank",
    "Server",
    "Settings",
    "Sighting",
    "SyncTrainer",
    "Table",
    "Tables",
    "TimedOutError",
    "Token",
    "Trainer",
    "UnavailableError",
    "UnsupportedError",
    "WeirError",
    "load",
    "probe",
    "serve",
]
