"""Images in, against Pillow."""

import base64
import json

import numpy as np
import pytest
from PIL import Image

import weir
from tests import family_models, graphs, text_models
from tests.image_files import as_text, encoded, kinds_of, loaded, pattern, png_of
from tests.server import Server, run_weir, wait_until
from tests.task_models import COLOURS, colour_classifier, mirror, softmax

FILES = kinds_of(pattern())
FILTERS = {
    name: Image.Resampling[name.upper()] for name in ("nearest", "bilinear", "bicubic", "lanczos")
}
GREEN, BLUE = (encoded(Image.new("RGB", (20, 9), colour)) for colour in [(0, 255, 51), (0, 0, 255)])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for name in FILTERS:
        mirror(folder / name, {"resize": [21, 30], "filter": name, "scale": 1})
        mirror(
            folder / f"cropped {name}",
            {"shortest_edge": 14, "crop": [11, 16], "filter": name, "scale": 1},
        )
    colour_classifier(folder / "colours")
    colour_classifier(folder / "activated", last="Softmax")
    colour_classifier(folder / "one at a time", batch=1)
    text_models.encoder(folder / "text")
    for case in ("clip", "vit classifier", "dinov2"):
        family_models.save(folder / case, case)
    with Server(folder) as it:
        yield it


def pixels(server, model, file, shape):
    (values,) = server.answer("/embed", model=model, inputs=as_text(file), normalize=False)
    return np.reshape(values, shape)


def resized(image, size, name="bilinear"):
    """Across and then down, as torchvision does. Pillow 13 would choose the cheaper order."""
    return image.resize((size[0], image.height), FILTERS[name]).resize(size, FILTERS[name])


def planes(image):
    return np.array(image).transpose(2, 0, 1)


@pytest.mark.parametrize("kind", FILES)
def test_each_kind_of_file_gives_pillows_bytes(server, kind):
    expected = planes(resized(loaded(FILES[kind]), (30, 21)))
    assert np.array_equal(pixels(server, "bilinear", FILES[kind], expected.shape), expected)


@pytest.mark.parametrize("name", FILTERS)
def test_each_filter_gives_pillows_bytes_at_any_size(server, name):
    random = np.random.RandomState(0)
    for width, height in [
        (1, 1),
        (30, 21),
        (3, 200),
        (900, 2),
        *random.randint(1, 300, (25, 2)).tolist(),
    ]:
        image = pattern(width, height)
        expected = planes(resized(image, (30, 21), name))
        assert np.array_equal(pixels(server, name, encoded(image), expected.shape), expected), (
            image.size
        )
        across, down = (14 * side // min(width, height) for side in image.size)
        left, top = int((across - 16) / 2), int((down - 11) / 2)
        expected = planes(
            resized(image, (across, down), name).crop((left, top, left + 16, top + 11))
        )
        found = pixels(server, f"cropped {name}", encoded(image), expected.shape)
        assert np.array_equal(found, expected), image.size


def test_settings_for_a_model_of_another_framework(serve, tmp_path):
    settings = {"channels": "BGR", "mean": [0.1, 0.2, 0.3], "std": 0.5}
    server = serve(
        mirror(tmp_path / "caffe", settings, shape="batch, 3, 4, 5"),
        mirror(tmp_path / "keras", {}, shape="batch, 4, 5, 3", dtype="uint8"),
    )
    small = np.array(resized(pattern(), (5, 4)))
    assert np.array_equal(pixels(server, "keras", FILES["PNG"], (4, 5, 3)), small)
    expected = planes((small[..., ::-1] / 255 - settings["mean"]) / 0.5)
    np.testing.assert_allclose(
        pixels(server, "caffe", FILES["PNG"], (3, 4, 5)), expected, atol=1e-6
    )


def test_a_raw_body_is_classified_whatever_its_content_type(server):
    expected = dict(zip(COLOURS, softmax(np.array([0, 1, 0.2])), strict=True))
    for path in (
        "/models/colours",
        "/predict?model=colours",
        "/models/activated",
        "/models/one at a time",
    ):
        reply = server.request(
            "POST", path, GREEN, {"Content-Type": "application/x-www-form-urlencoded"}
        )
        assert [each["label"] for each in reply.json] == ["green", "blue", "red"], path
        assert {each["label"]: each["score"] for each in reply.json} == pytest.approx(expected)
    assert len(server.request("POST", "/models/colours?top_k=1", GREEN).json) == 1


@pytest.mark.parametrize("model", ["colours", "one at a time"])
def test_several_images_get_a_list_each(server, model):
    inputs = [as_text(GREEN), "data:image/png;base64," + as_text(BLUE)]
    for lists in (
        server.answer(f"/models/{model}", inputs=inputs),
        server.answer("/predict", model=model, inputs=inputs),
    ):
        assert [each[0]["label"] for each in lists] == ["green", "blue"]


def test_images_stay_apart_in_a_model_that_mixes_its_batch(serve, tmp_path):
    graph = """(float[batch, 3, 1, 1] pixels) => (float[batch, 3] embedding) {
        flat = Flatten (pixels) mean = ReduceMean (flat) embedding = Sub (flat, mean) }"""
    server = serve(graphs.save(tmp_path, "m", graph, {"image": {}}))
    both = server.answer("/embed", inputs=[as_text(GREEN), as_text(BLUE)], probe=True)
    assert server.status("m")["batching"] == "solo"
    assert both == [server.answer("/embed", inputs=as_text(each))[0] for each in (GREEN, BLUE)]


def test_base64_as_people_write_it(server):
    file = FILES["JPEG"]
    plain = server.answer("/models/bilinear", inputs=as_text(file))
    for text in (
        base64.encodebytes(file).decode().replace("\n", "\r\n"),
        base64.urlsafe_b64encode(file).decode().rstrip("="),
        "DATA:application/octet-stream;base64," + as_text(file),
    ):
        assert server.answer("/models/bilinear", inputs=text) == plain
    for inputs in (
        {"input": [{"image": as_text(file)}]},
        {"input": as_text(file), "modality": "image"},
    ):
        assert (
            server.answer("/v1/embeddings", model="bilinear", **inputs)["data"][0]["embedding"]
            == plain[0]
        )


@pytest.mark.parametrize(
    "kind", ["JPEG", "progressive JPEG", "PNG", "interlaced PNG", "WebP", "lossless WebP"]
)
def test_a_truncated_file_gets_400(server, kind):
    file = FILES[kind]
    for size in [*range(16, len(file) - 4, len(file) // 23), len(file) - 4]:
        reply = server.request("POST", "/models/colours", file[:size])
        assert (reply.status, "image 0: it is no sound" in reply.error) == (400, True), size
    ended = server.request("POST", "/models/colours", FILES["JPEG"][:-200] + b"\xff\xd9")
    assert (ended.status, "truncated" in ended.error) == (400, True)


def test_too_many_pixels_are_refused_from_the_header(server):
    jpeg = bytearray(FILES["JPEG"])
    at = jpeg.index(b"\xff\xc0") + 5
    jpeg[at : at + 4] = b"\xf0\x00\xf0\x00"
    for file in (bytes(jpeg), png_of(8193, 8192, 8, 2, [])):
        reply = server.request("POST", "/models/colours", file)
        assert (reply.status, "the limit is 67108864 pixels" in reply.error) == (413, True)


def test_decoding_is_inside_the_memory_budget(serve, tmp_path):
    server = serve(colour_classifier(tmp_path / "m"), "--max-memory", "150MB")
    reply = server.request("POST", "/", png_of(8000, 8000, 1, 0, [bytes(1000)] * 8000))
    assert (reply.status, "memory" in reply.error) == (413, True)
    assert server.request("POST", "/", GREEN).status == 200


@pytest.mark.parametrize(
    ("model", "body", "words"),
    [
        ("colours", {"inputs": "http://127.0.0.1/cat.png"}, "fetches no URL"),
        ("colours", {"inputs": "/etc/passwd"}, "opens no path"),
        ("clip", {"inputs": "https://example.org/a.png", "modality": "image"}, "fetches no URL"),
        ("clip", {"inputs": [as_text(GREEN), "the cat, sat"]}, "can't mix images with texts"),
        ("colours", {"inputs": as_text(encoded(pattern(), "GIF"))}, "it is GIF, and Weir decodes"),
        (
            "colours",
            {"inputs": [as_text(GREEN), as_text(GREEN[:40])]},
            "image 1: it is no sound PNG",
        ),
        ("colours", {"inputs": [as_text(GREEN)] * 1025}, "1 to 1024 images"),
        (
            "colours",
            {"inputs": as_text(GREEN), "parameters": {"candidate_labels": ["a"]}},
            "'candidate_labels'",
        ),
        (
            "activated",
            {"inputs": as_text(GREEN), "parameters": {"function_to_apply": "none"}},
            "makes the scores itself",
        ),
        ("colours/embed", {"inputs": as_text(GREEN)}, "it gives scores, not embeddings"),
        ("text", GREEN, "takes no images"),
    ],
    ids=range(11),
)
def test_bad_requests(server, model, body, words):
    reply = server.request(
        "POST", f"/models/{model}", json.dumps(body) if isinstance(body, dict) else body
    )
    assert (reply.status, words in reply.error) == (400, True), reply.error


def test_to_a_model_of_text_such_a_string_is_text(server):
    assert (
        len(server.answer("/embed", model="text", inputs="data:image/png;base64,the cat")[0])
        == text_models.WIDTH
    )


def test_both_towers_of_clip_answer_to_one_name(server):
    tensor = np.float32(planes(pattern(24, 24)))[None] / 127.5 - 1
    expected = server.infer("clip", {"pixel_values": tensor})["image_embeds"][0]
    np.testing.assert_allclose(
        pixels(server, "clip", encoded(pattern(24, 24)), -1), expected, atol=1e-5
    )
    tokens = graphs.integers([text_models.ids("[CLS] the cat [SEP]")])
    expected = server.infer("clip", {"input_ids": tokens, "attention_mask": 0 * tokens + 1})[
        "text_embeds"
    ]
    assert np.array_equal(
        np.float32(server.answer("/models/clip", inputs="the cat", normalize=False)), expected
    )


def test_an_image_is_its_first_tokens_state(server):
    (states,) = server.answer("/models/dinov2/embed_all", inputs=as_text(GREEN))
    assert np.shape(states) == (37, 12)
    assert pixels(server, "dinov2", GREEN, -1).tolist() == states[0]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"image_processor_type": "DetrImageProcessor"}, "can't follow a 'DetrImageProcessor'"),
        (
            {"image_processor_type": "ViTImageProcessor", "do_flip_channel_order": True},
            "do_flip_channel_order",
        ),
        ({"image_processor_type": "ViTImageProcessor", "resample": 5}, '"resample" can\'t be'),
        (
            {"image_processor_type": "ViTImageProcessor", "size": {"shortest_edge": 8}},
            "must all get one size",
        ),
        ({"image_processor_type": "ViTImageProcessor", "size": 9}, "makes images of 9x9"),
    ],
)
def test_preprocessing_that_weir_can_not_follow_is_refused_by_name(serve, tmp_path, config, words):
    server = serve(
        mirror(tmp_path / "m", files={"preprocessor_config.json": config}, shape="batch, 3, 8, 8")
    )
    reply = server.request("POST", "/", GREEN)
    assert (reply.status, words in reply.error, words in server.log) == (400, True, True), (
        reply.error
    )


def test_a_model_of_images_loads_on_demand(serve, tmp_path):
    server = serve(colour_classifier(tmp_path / "m"), "--on-demand")
    assert server.request("POST", "/", BLUE).json[0]["label"] == "blue"


def test_python_in_process_and_over_http(server, tmp_path):
    (tmp_path / "green.png").write_bytes(GREEN)
    images = [tmp_path / "green.png", BLUE]
    with (
        weir.load(colour_classifier(tmp_path / "m")) as model,
        weir.Client(f"http://127.0.0.1:{server.port}") as client,
    ):
        scores = model.predict_images(images)
        assert [next(iter(each)) for each in scores] == ["green", "blue"]
        assert client.predict_images(images, model="colours") == [
            pytest.approx(each) for each in scores
        ]
        with pytest.raises(weir.InvalidError, match="fetches no URL"):
            model.predict_images("https://example.org/a.png")
        remote = client.embed_images(images, model="dinov2")
    with weir.load(family_models.save(tmp_path / "dinov2", "dinov2")) as model:
        assert np.array_equal(model.embed_images(images), remote)
        assert np.array_equal(model.embed_images(BLUE), remote[1])


def test_a_lower_precision_is_measured_and_audited_on_images(serve, tmp_path):
    folder = family_models.save(tmp_path / "m", "dinov2")
    (tmp_path / "a.jpg").write_bytes(FILES["JPEG"])
    flags = ["--precision", "int8"]
    found = json.loads(
        run_weir("check", folder, *flags, "--images", tmp_path / "a.jpg", "--json").stdout
    )["precision"]
    exact, rough = serve(folder), serve(folder, *flags)
    cosine = np.dot(
        *(each.request("POST", "/embed", FILES["JPEG"]).json[0] for each in (exact, rough))
    )
    assert (found["images"], found["mean_cosine"]) == (1, pytest.approx(cosine, abs=1e-6))
    assert wait_until(lambda: rough.status("m")["audit"].get("precision"))[
        "mean_cosine"
    ] == pytest.approx(cosine, abs=1e-6)
    assert "cosine to fp32 on 4 images" in run_weir("check", folder, *flags).stdout
    compared = run_weir(
        "compare", folder, "--precision", "int8", "--image", tmp_path / "a.jpg", "--json"
    )
    assert json.loads(compared.stdout)["largest_loss"], compared.stderr


def test_options_for_a_file_go_in_the_url(server):
    (best,) = server.request("POST", "/models/colours/predict?top_n=1", GREEN).json
    raw = server.request("POST", "/models/colours/predict?raw_scores=true", GREEN).json
    assert (best["label"], raw[0]["score"]) == ("green", 1)
    assert len(server.request("POST", "/models/clip/embed?dimensions=2", GREEN).json[0]) == 2
    assert "--data-binary" in server.request("POST", "/models/colours", b"--form").error


def test_clip_never_takes_an_image_for_text_unless_told_to(server):
    image = as_text(GREEN)
    inputs = {"source_sentence": image, "sentences": ["the cat"]}
    assert "only texts" in server.post("/models/clip/similarity", inputs=inputs).error
    told, guessed = (
        server.answer("/v1/embeddings", model="clip", input=image, **more)
        for more in ({"modality": "text"}, {})
    )
    assert (told["data"] != guessed["data"], guessed["model"]) == (True, "clip")
