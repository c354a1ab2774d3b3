"""Each task on published models, on the engine and as ONNX, against the model's own library."""

import numpy as np
import pytest
from PIL import Image

from tests import reference
from tests.image_files import as_text, encoded, kinds_of, pattern, photograph
from tests.task_models import mirror
from tests.test_encoder_published import TAGGER, name_of, named, on_hub, published
from tests.text_models import unit
from tests.varied_texts import varied_texts

pytestmark = pytest.mark.heavy

READER = published(
    "distilbert/distilbert-base-cased-distilled-squad", "564e9b582944a57a3e586bbb98fd6f0a4118db7f"
)
MASKED = published("distilbert/distilbert-base-uncased", "12040accade4e8a0f71eabdb258fecc2e7e948be")
DEBERTA = published(
    "mixedbread-ai/mxbai-rerank-xsmall-v1", "b5c6e9da73abc3711f593f705371cdbe9e0fe422"
)
VIT = published("google/vit-base-patch16-224", "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3")
DINO = published("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056")
RESNET = published("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19")
TIMM = published("timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf")

RIVERS = [
    "The Thames rises in Gloucestershire and passes Oxford, Reading and London.",
    "Teddington Weir, built in 1811, is where the tide ends.",
    "The Environment Agency runs its 45 locks; the Port of London Authority has the estuary.",
    "😀 Près de São Paulo, the Tietê (ﬁne at its source) joins the Paraná — not the 长江.",
]
FILLER = " Water flows over the crest, and its depth there shows how much is passing."
LONG = RIVERS[0] + FILLER * 45 + " " + RIVERS[1] + FILLER * 20 + " " + RIVERS[2]


def both_ways(serve, source, folder, script="export"):
    reference.call(script, **source, folder=folder / "export")
    return serve(on_hub(source), folder / "export"), [name_of(source), "export"]


def with_close_scores(found):
    if isinstance(found, list):
        return [with_close_scores(each) for each in found]
    return found | {"score": pytest.approx(found["score"], abs=2e-5, rel=1e-4)}


def test_entities(serve, tmp_path):
    texts = [*RIVERS, *(each[:300] for each in varied_texts(8))]
    strategies = ["none", "simple", "first", "average", "max"]
    calls = [(text, {"aggregation_strategy": each}) for text in texts for each in strategies]
    calls += [
        (RIVERS[3], {"aggregation_strategy": each, "ignore_labels": []}) for each in strategies
    ]
    calls += [(LONG, {"aggregation_strategy": each, "stride": 100}) for each in ("simple", "first")]
    expected = reference.call("run_pipeline", task="ner", **TAGGER, calls=calls)
    server, names = both_ways(serve, TAGGER, tmp_path)
    for name in names:
        for (text, parameters), entities in zip(calls, expected, strict=True):
            assert server.answer(
                f"/models/{name}", inputs=text, parameters=parameters
            ) == with_close_scores(entities), (text, parameters)
        assert (
            server.answer(f"/models/{name}", inputs=LONG)[-1]["word"] == "Port of London Authority"
        )


def test_answers(serve, tmp_path):
    short = " ".join(RIVERS)
    questions = [
        "Where does the tide end?",
        "Who runs the locks?",
        "What does the Tietê join?",
        "Why? [SEP] 😀",
    ]
    options = [
        {},
        {"top_k": 3},
        {"handle_impossible_answer": True, "align_to_words": False, "max_answer_len": 3},
    ]
    calls = [
        ({"question": question, "context": short}, each)
        for question in questions
        for each in options
    ]
    for each in ({}, {"max_seq_len": 100, "doc_stride": 30, "top_k": 2}):
        calls += [({"question": question, "context": LONG}, each) for question in questions[:2]]
    calls += [
        ({"question": "What is great?", "context": each[:300]}, {}) for each in varied_texts(8)
    ]
    expected = reference.call(
        "run_pipeline", overlay="transformers4", task="question-answering", **READER, calls=calls
    )
    server, names = both_ways(serve, READER, tmp_path)
    for name in names:
        for (inputs, parameters), answers in zip(calls, expected, strict=True):
            assert server.answer(
                f"/models/{name}", inputs=inputs, parameters=parameters
            ) == with_close_scores(answers), (inputs, parameters)


def test_a_deberta_reranker_in_each_precision(serve):
    query, texts = "Where does the tide end?", [*RIVERS, LONG, *varied_texts(8)]
    expected = np.ravel(
        reference.call("classify", **DEBERTA, inputs=[(query, text) for text in texts])
    )
    for precision, tolerance in [("fp32", 1e-4), ("half", 0.05), ("int8", 0.15)]:
        ranks = serve(on_hub(DEBERTA), "--precision", precision).answer(
            "/rerank", query=query, texts=texts, raw_scores=True
        )
        scores = [each["score"] for each in sorted(ranks, key=lambda each: each["index"])]
        np.testing.assert_allclose(scores, expected, atol=tolerance)


def test_models_as_sentence_transformers_saves_them(serve, tmp_path):
    query, texts, images = (
        "Where does the tide end?",
        [*RIVERS, LONG],
        [photograph("china"), photograph("flower")],
    )
    expected = reference.call(
        "save_sentence_models",
        folder=tmp_path,
        masked_model=MASKED["model"],
        revision=MASKED["revision"],
        query=query,
        texts=texts,
        images=images,
    )
    server = serve(tmp_path)
    for name in ("qwen", "gemma"):
        found = server.answer("/v2/embed", model=name, texts=texts, input_type="search_query")[
            "embeddings"
        ]["float"]
        np.testing.assert_allclose(found, expected[name], atol=1e-5)
    files = [as_text(each.read_bytes()) for each in images]
    for inputs, name, tolerance in [(texts, "clip", 1e-5), (files, "clip images", 1e-5)]:
        np.testing.assert_allclose(
            server.answer("/models/clip", inputs=inputs, normalize="model"),
            expected[name],
            atol=tolerance,
        )
    ranks = sorted(
        server.answer("/rerank", query=query, texts=texts), key=lambda each: each["index"]
    )
    np.testing.assert_allclose([each["score"] for each in ranks], expected["judge"], atol=1e-5)
    for found, weights in zip(
        server.answer("/embed_sparse", inputs=texts), expected["splade"], strict=True
    ):
        np.testing.assert_allclose(
            [(each["index"], each["value"]) for each in found], weights, atol=1e-4
        )


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """Both photographs, and one of them in some awkward forms."""
    folder = tmp_path_factory.mktemp("photographs")
    china = Image.open(photograph("china"))
    kinds = kinds_of(china.resize((301, 203)))
    chosen = [
        "grey JPEG",
        "CMYK JPEG",
        "JPEG of orientation 6",
        "transparent PNG",
        "transparent palette PNG",
        "16-bit PNG",
        "turned WebP",
    ]
    files = [kinds[each] for each in chosen] + [
        encoded(china.resize(size)) for size in [(9, 5), (31, 700)]
    ]
    for index, file in enumerate(files):
        (folder / str(index)).write_bytes(file)
    return [photograph("china"), photograph("flower"), *sorted(folder.iterdir())]


def assert_classifies(server, name, images, expected):
    for file, labels in zip(images, expected, strict=True):
        found = server.request("POST", f"/models/{name}", file.read_bytes()).json
        assert [each["score"] for each in found] == pytest.approx(
            [each["score"] for each in labels], abs=1e-4
        ), file
        assert found[0]["label"] == labels[0]["label"] or name == "timm"


def test_vit(serve, tmp_path, images):
    expected = reference.call(
        "run_pipeline", task="image-classification", **VIT, calls=[(each, {}) for each in images]
    )
    server, names = both_ways(serve, VIT, tmp_path, "export_images")
    for name in names:
        assert_classifies(server, name, images, expected)
    rough = serve(on_hub(VIT), "--precision", "int8")
    for file, labels in zip(images[:2], expected, strict=False):
        best = rough.request("POST", "/", file.read_bytes()).json[0]
        assert best == {
            "label": labels[0]["label"],
            "score": pytest.approx(labels[0]["score"], abs=0.05),
        }


@pytest.mark.parametrize("source", [RESNET, TIMM], ids=named)
def test_resnet(serve, tmp_path, images, source):
    expected = reference.call(
        "run_pipeline", task="image-classification", **source, calls=[(each, {}) for each in images]
    )
    name = source["model"].split("/")[0]
    reference.call("export_images", **source, folder=tmp_path / name)
    assert_classifies(serve(tmp_path / name), name, images, expected)


def test_dinov2(serve, tmp_path, images):
    calls = [(each, {"pool": True}) for each in images]
    expected = [
        unit(each[0])
        for each in np.array(
            reference.call("run_pipeline", task="image-feature-extraction", **DINO, calls=calls)
        )
    ]
    inputs = [as_text(each.read_bytes()) for each in images]
    server, names = both_ways(serve, DINO, tmp_path, "export_images")
    for name in names:
        assert (np.array(server.answer(f"/models/{name}", inputs=inputs)) * expected).sum(
            1
        ).min() > 0.99999
    for precision, mean, least in [("half", 0.9999, 0.9995), ("int8", 0.999, 0.995)]:
        cosines = (
            np.array(serve(on_hub(DINO), "--precision", precision).answer("/", inputs=inputs))
            * expected
        ).sum(1)
        assert (cosines.mean() > mean, cosines.min() > least) == (True, True), cosines


def test_each_class_of_image_processor(serve, tmp_path):
    classes = [
        "ViT",
        "Beit",
        "DeiT",
        "Siglip",
        "ConvNext",
        "MobileNetV1",
        "MobileNetV2",
        "CLIP",
        "Bit",
    ]
    configs = [{"image_processor_type": f"{each}ImageProcessor"} for each in classes]
    configs += [
        {
            "feature_extractor_type": "CLIPFeatureExtractor",
            "size": 31,
            "crop_size": 36,
            "resample": 1,
        },
        {
            "feature_extractor_type": "ConvNextFeatureExtractor",
            "size": 40,
            "crop_pct": 0.9,
            "do_normalize": False,
        },
        {
            "image_processor_type": "ViTImageProcessorFast",
            "size": {"height": 20, "width": 31},
            "do_rescale": False,
            "image_mean": 100,
            "image_std": [50, 60, 70],
        },
    ]
    folders = [
        mirror(tmp_path / "models" / str(index), files={"preprocessor_config.json": each})
        for index, each in enumerate(configs)
    ]
    files = [tmp_path / "wide.png", tmp_path / "tall.png"]
    for file, size in zip(files, [(403, 290), (61, 96)], strict=True):
        file.write_bytes(encoded(pattern(*size)))
    keyed = [
        (pattern().quantize(16), 3),
        (pattern().convert("L"), 128),
        (pattern().quantize(4).convert("RGB"), None),
    ]
    for index, (image, key) in enumerate(keyed):
        files.append(tmp_path / f"{index}.png")
        files[-1].write_bytes(encoded(image, transparency=key or image.getpixel((0, 0))))
    reference.call("preprocess_images", folders=folders, files=files)
    server = serve(*folders)
    for folder, config in zip(folders, configs, strict=True):
        expected = np.load(folder / "expected.npy").reshape(len(files), -1)
        found = server.answer(
            "/embed",
            model=folder.name,
            inputs=[as_text(each.read_bytes()) for each in files],
            normalize=False,
        )
        np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=str(config))
