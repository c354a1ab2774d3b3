"""transformers on the seeded checkpoints. Run by itself, it records its answers."""

import json
import tempfile
from pathlib import Path

import torch
import transformers

from tests import encoder_models as models


@torch.inference_mode()
def output_of(config):
    with tempfile.TemporaryDirectory() as folder:
        models.save(Path(folder), config)
        kind = getattr(transformers, config["architectures"][0])
        network, found = kind.from_pretrained(folder, output_loading_info=True)
    assert not found["missing_keys"], found
    inputs = {name: torch.tensor(each) for name, each in models.inputs_of(config).items()}
    return network.float()(**inputs)[0].numpy()


def main():
    lines = [
        f"{json.dumps(name)}: {[round(x, 6) for x in models.excerpt(output_of(config)).tolist()]}"
        for name, case in models.CASES.items()
        for config in [models.config_of(*case)]
    ]
    models.ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


main()
