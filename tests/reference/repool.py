"""Has sentence-transformers save a model again, with other settings and no normalising."""

from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling

from tests.reference import answer


def main(model, revision, folder, max_length, **prompting):
    encoder = SentenceTransformer(model, revision=revision, device="cpu")
    encoder.max_seq_length = max_length
    width = encoder.get_embedding_dimension()
    every_mode = Pooling(width, Pooling.POOLING_MODES, include_prompt=False)
    SentenceTransformer(modules=[encoder[0], every_mode], device="cpu", **prompting).save(folder)


answer(main)
