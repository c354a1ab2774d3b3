"""What auto_complete_config is given."""

from __future__ import annotations

import json
from typing import Any


class ModelConfig:
    def __init__(self, model_config: str) -> None:
        self._config: dict[str, Any] = json.loads(model_config)

    def as_dict(self) -> dict[str, Any]:
        return self._config

    def set_max_batch_size(self, max_batch_size: int) -> None:
        if (given := self._config["max_batch_size"]) > max_batch_size:
            raise ValueError(
                f"config.pbtxt has max_batch_size {given}, and the script only {max_batch_size}"
            )
        self._config["max_batch_size"] = max_batch_size

    def set_dynamic_batching(self) -> None:
        if "sequence_batching" in self._config:
            raise ValueError(
                "config.pbtxt has sequence_batching, so there can be no dynamic_batching"
            )
        self._config.setdefault("dynamic_batching", {})

    def set_model_transaction_policy(self, transaction_policy_dict: dict[str, Any]) -> None:
        _only(transaction_policy_dict, {"decoupled"}, "model_transaction_policy")
        policy = self._config.setdefault("model_transaction_policy", {})
        for key, value in transaction_policy_dict.items():
            if policy.setdefault(key, value) != value:
                raise ValueError(f"config.pbtxt has {key}: {policy[key]}, and the script {value}")

    def add_input(self, input: dict[str, Any]) -> None:
        self._add("input", input, {"optional"})

    def add_output(self, output: dict[str, Any]) -> None:
        self._add("output", output, set())

    def _add(self, side: str, tensor: dict[str, Any], others: set[str]) -> None:
        needed = {"name", "data_type", "dims"}
        _only(tensor, needed | others, side)
        if missing := needed - set(tensor):
            raise ValueError(f"an {side} needs {' and '.join(sorted(missing))}")
        tensor = {**tensor, "dims": [int(size) for size in tensor["dims"]]}
        declared = next(
            (each for each in self._config[side] if each["name"] == tensor["name"]), None
        )
        if declared is None:
            self._config[side].append(tensor)
            return
        for key, value in tensor.items():
            if declared.get(key, value) not in (value, [], "TYPE_INVALID"):
                raise ValueError(
                    f"{side} {tensor['name']!r} has the {key} {declared[key]} "
                    f"in config.pbtxt, and {value} in the script"
                )
        declared.update(tensor)


def _only(given: dict[str, Any], known: set[str], what: str) -> None:
    if unknown := set(given) - known:
        raise ValueError(
            f"{what} takes {', '.join(sorted(known))}, and not {', '.join(sorted(unknown))}"
        )
