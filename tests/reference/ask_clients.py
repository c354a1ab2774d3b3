"""What other people's clients get from a server of several models. None is changed in any way."""

import base64
from pathlib import Path

import cohere
import numpy as np
from huggingface_hub import InferenceClient
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import OpenAIEmbeddings
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.embeddings.openai_like import OpenAILikeEmbedding
from llama_index.embeddings.text_embeddings_inference import TextEmbeddingsInference
from llama_index.postprocessor.tei_rerank import TextEmbeddingInference
from openai import OpenAI

from tests.reference import answer


def ask_openai(url, names, texts):
    by_name = OpenAI(base_url=f"{url}/v1", api_key="unused")
    by_path = OpenAI(base_url=f"{url}/models/{names['embedder']}/v1", api_key="unused")
    return {
        "models": [each.id for each in by_name.models.list()],
        "vectors": [
            each.embedding
            for each in by_name.embeddings.create(model=names["embedder"], input=texts).data
        ],
        "by path": by_path.embeddings.create(model="text-embedding-3-small", input=texts[0])
        .data[0]
        .embedding,
    }


def ask_cohere(url, names, query, texts, image):
    first, second = (
        kind(api_key="unused", base_url=url) for kind in (cohere.Client, cohere.ClientV2)
    )
    embed = {"model": names["embedder"], "texts": texts, "input_type": "search_document"}
    rerank = {"model": names["reranker"], "query": query, "documents": texts}
    typed = second.embed(**embed, embedding_types=["float", "ubinary"]).embeddings
    address = "data:image/jpeg;base64," + base64.b64encode(Path(image).read_bytes()).decode()
    try:
        second.rerank(**rerank | {"model": "absent"})
    except cohere.NotFoundError as error:
        refusal = error.body["message"]
    return {
        "vectors": typed.float_,
        "bits": typed.ubinary,
        "first vectors": first.embed(**embed).embeddings,
        "image": second.embed(
            model=names["image embedder"], images=[address], input_type="image"
        ).embeddings.float_[0],
        "ranks": [(each.index, each.relevance_score) for each in second.rerank(**rerank).results],
        "best": [
            each.document.text
            for each in first.rerank(**rerank, top_n=1, return_documents=True).results
        ],
        "refusal": refusal,
    }


def ask_hub(url, names, query, texts, image):
    clients = {role: InferenceClient(f"{url}/models/{name}") for role, name in names.items()}
    endpoint = InferenceClient(f"{url}/models/{names['tagger']}", provider="hf-inference")
    found = clients["reader"].question_answering(query, " ".join(texts))
    return {
        "healthy": endpoint.health_check(),
        "name": endpoint.get_endpoint_info()["served_model_name"],
        "vectors": clients["embedder"].feature_extraction(texts).tolist(),
        "cosines": clients["embedder"].sentence_similarity(texts[0], texts),
        "entities": [
            (each.entity_group, each.word)
            for each in clients["tagger"].token_classification(texts[1])
        ],
        "answer": (found.answer, found.score),
        "sentiment": [
            (each.label, each.score) for each in clients["sentiment"].text_classification(texts[0])
        ],
        "labels": [
            (each.label, each.score) for each in clients["classifier"].image_classification(image)
        ],
        "two labels": len(
            clients["classifier"].image_classification(Path(image).read_bytes(), top_k=2)
        ),
    }


def ask_langchain(url, names, query, texts):
    embedder = OpenAIEmbeddings(
        model=names["embedder"],
        base_url=f"{url}/v1",
        api_key="unused",
        check_embedding_ctx_length=False,
    )
    store = InMemoryVectorStore.from_texts(texts, embedder)
    return {
        "vectors": embedder.embed_documents(texts),
        "best": store.similarity_search(query, 1)[0].page_content,
    }


def ask_llama_index(url, names, query, texts):
    tei = TextEmbeddingsInference(model_name="unused", base_url=f"{url}/models/{names['embedder']}")
    like_openai = OpenAILikeEmbedding(model_name=names["embedder"], api_base=f"{url}/v1")
    index = VectorStoreIndex([TextNode(text=text) for text in texts], embed_model=tei)
    nodes = index.as_retriever(similarity_top_k=len(texts)).retrieve(query)
    reranker = TextEmbeddingInference(top_n=1, base_url=f"{url}/models/{names['reranker']}")
    (best,) = reranker.postprocess_nodes(nodes, query_str=query)
    return {
        "vectors": tei.get_text_embedding_batch(texts),
        "other vectors": np.array(like_openai.get_text_embedding_batch(texts)).tolist(),
        "best": (best.text, best.score),
    }


def main(url, names, query, texts, image):
    return {
        "openai": ask_openai(url, names, texts),
        "cohere": ask_cohere(url, names, query, texts, image),
        "hub": ask_hub(url, names, query, texts, image),
        "langchain": ask_langchain(url, names, query, texts),
        "llama index": ask_llama_index(url, names, query, texts),
    }


answer(main)
