"""sentence-transformers' embeddings."""

from sentence_transformers import SentenceTransformer

from tests.reference import answer


def main(model, texts, revision=None, max_length=None, prompt_name=None):
    encoder = SentenceTransformer(model, revision=revision, device="cpu").float()
    if max_length:
        encoder.max_seq_length = max_length
    return encoder.encode(texts, prompt_name=prompt_name, batch_size=4).tolist()


answer(main)
