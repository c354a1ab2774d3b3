"""transformers on the checkpoints of family_models. Run by itself, it records its answers."""

import json
import re
import tempfile
from pathlib import Path

import torch
import transformers
from safetensors.numpy import load_file

from tests import family_models as models


def shapes_saved(case, kind, folder):
    """With # for the number of a layer."""
    (folder / "config.json").write_text(json.dumps(models.config_of(case)))
    kind(transformers.AutoConfig.from_pretrained(folder)).save_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    return {
        re.sub(r"(layers?)\.\d+\.", r"\1.#.", name): list(each.shape)
        for name, each in weights.items()
    }


@torch.inference_mode()
def output_of(case, network):
    inputs = {name: torch.tensor(each) for name, each in models.inputs_of(case).items()}
    wanted = models.output_of(case)
    if isinstance(network, transformers.CLIPModel):
        tower = (
            network.get_image_features if models.takes_images(case) else network.get_text_features
        )
        return tower(**inputs).pooler_output
    output = network(**inputs)
    if "start_logits" in output:
        return torch.stack([output.start_logits, output.end_logits], -1)
    if wanted == "highest_logits":
        return output.logits.masked_fill(inputs["attention_mask"][..., None] == 0, -torch.inf).amax(
            1
        )
    if wanted == "word_logits":
        last = (inputs["attention_mask"] * torch.arange(150)).argmax(1)
        return output.logits[torch.arange(3), last][:, models.SCORED_WORDS]
    return output[wanted]


def record_of(case):
    kind = getattr(transformers, models.CASES[case][1])
    with tempfile.TemporaryDirectory() as folder:
        shapes = shapes_saved(case, kind, Path(folder))
        network, found = kind.from_pretrained(
            models.save(Path(folder), case, shapes), output_loading_info=True
        )
    assert not found["missing_keys"], found
    answer = models.excerpt(case, output_of(case, network.float()).numpy())
    return {"shapes": shapes, "answer": [round(x, 6) for x in answer.tolist()]}


def main():
    lines = [
        f"{json.dumps(case)}: {json.dumps(record_of(case), separators=(',', ':'))}"
        for case in models.CASES
    ]
    models.RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")


main()
