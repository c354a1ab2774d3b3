"""What one of transformers' pipelines gives for each of some calls."""

import json

import transformers

from tests.reference import answer


def main(task, model, calls, revision=None):
    """A call is its inputs, and its keywords."""
    pipeline = transformers.pipeline(task, model, revision=revision, device="cpu")
    results = [pipeline(inputs, **keywords) for inputs, keywords in calls]
    return json.loads(json.dumps(results, default=lambda number: number.item()))


answer(main)
