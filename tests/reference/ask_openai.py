"""A server's embeddings, through the stock client."""

from openai import OpenAI

from tests.reference import answer


def main(port, **request):
    client = OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="unused", max_retries=0)
    return [item.embedding for item in client.embeddings.create(**request).data]


answer(main)
