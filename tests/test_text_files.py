"""How a model's own files, the flags and weir.yaml decide what is done with text."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests import graphs, text_models
from tests.server import run_weir
from tests.text_models import (
    embedding,
    logits,
    modules,
    states,
    unit,
    write_json,
    write_safetensors,
)

DENSE = {"in_features": 6, "out_features": 4}
WEIGHT, BIAS, RESIDUAL = (
    np.round(graphs.noise(*shape, seed=5 + seed) * 16) / 64
    for seed, shape in enumerate([(4, 6), (4,), (4, 6)])
)


@pytest.fixture
def folder(tmp_path):
    return text_models.encoder(tmp_path / "encoder")


@pytest.fixture
def pipeline(folder):
    """As sentence-transformers saves a model that takes the maximum and does not normalize."""
    files = {
        "modules.json": modules("Pooling"),
        "1_Pooling/config.json": {"pooling_mode_max_tokens": True, "include_prompt": False},
        "sentence_bert_config.json": {"max_seq_length": 6},
        "config_sentence_transformers.json": {"prompts": {"query": "query: ", "none": ""}},
    }
    return write_json(folder, files)


def check_embedding(server, text, expected, **options):
    assert_allclose(server.answer("/embed", inputs=text, **options), [expected], atol=1e-5)


def test_sentence_transformers_files_are_followed(serve, pipeline):
    server = serve(pipeline)
    check_embedding(server, "the cat sat the dog ran", unit(states("the cat sat the").max(0)))
    check_embedding(server, "cat", unit(states("query : cat")[3:].max(0)), prompt_name="query")
    assert server.get("/info").json["assumed"] == []
    assert "assumed" not in server.log


def test_the_routes_normalize_unless_the_request_or_the_server_says(serve, pipeline):
    server, pooled = serve(pipeline), states("cat").max(0)
    (only,) = server.answer("/v1/embeddings", input="cat")["data"]
    assert_allclose(only["embedding"], unit(pooled), atol=1e-5)
    check_embedding(server, "cat", pooled, normalize="model")
    check_embedding(serve(pipeline, "--no-normalize"), "cat", pooled)


def test_a_prompt_that_leaves_nothing_to_pool_is_refused(serve, pipeline):
    server = serve(pipeline, "--prompt", "long=" + "the " * 9)
    assert "leave none of it" in server.post("/embed", inputs="cat", prompt_name="long").error


def test_a_saved_truncate_dim_cuts_the_vector(serve, pipeline):
    files = {
        "modules.json": modules("Pooling", "Normalize"),
        "config_sentence_transformers.json": {"truncate_dim": 4},
    }
    server, pooled = serve(write_json(pipeline, files)), states("cat").max(0)
    check_embedding(server, "cat", unit(pooled[:4]))
    check_embedding(server, "cat", unit(pooled)[:4], normalize="model")
    check_embedding(server, "cat", unit(pooled[:5]), dimensions=5)


LEFT = {"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Left"}


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config.json": {"truncation_side": "left"}},
        {"tokenizer.json": text_models.TOKENIZER | {"truncation": LEFT}},
    ],
)
def test_a_long_text_loses_the_end_that_its_tokenizer_cuts(serve, folder, files):
    server = serve(write_json(folder, files), "--max-length", 4)
    check_embedding(server, "the cat sat", embedding("cat sat"))
    check_embedding(server, "the cat sat", embedding("the cat"), truncation_direction="right")


def test_a_chat_template_is_rendered_and_keeps_its_ending(serve, pipeline):
    message = {"method": "forward", "method_output_name": "last_hidden_state", "format": "flat"}
    config = {"max_seq_length": 7, "modality_config": {"message": message}}
    tokens = {"cls_token": "[CLS]", "sep_token": "[SEP]"}
    write_json(pipeline, {"sentence_bert_config.json": config, "tokenizer_config.json": tokens})
    (pipeline / "chat_template.jinja").write_text(
        "[CLS]{% for each in messages %}{{ each.content }} {% endfor %} ran{{ sep_token }}"
    )
    server = serve(pipeline)
    check_embedding(server, "cat", unit(states("cat ran").max(0)))
    # The ending is what two texts of digits end alike with, and here each digit is unknown.
    expected = unit(states("query : the [UNK] ran").max(0))
    check_embedding(server, "the cat sat dog", expected, prompt_name="query")


@pytest.mark.parametrize("causal", [True, False])
def test_a_causal_model_with_no_pooling_file_gives_its_last_token(serve, folder, causal):
    config = {"architectures": ["Qwen3ForCausalLM"], "is_causal": causal}
    expected = unit(states("cat")[-1]) if causal else embedding("cat")
    check_embedding(serve(write_json(folder, {"config.json": config})), "cat", expected)


def test_clips_projection_is_its_embedding(serve, tmp_path):
    server = serve(text_models.encoder_with_its_own_head(tmp_path / "clip", "text_embeds"))
    check_embedding(server, "cat", unit(logits("cat")))


def test_what_no_file_settles_is_told(serve, folder):
    server = serve(folder)
    assumed = ["mean pooling", "a maximum length of 16", "no prompt", "normalizing"]
    assert server.get("/info").json["assumed"] == assumed
    assert ", ".join(assumed) in server.log


def test_a_dense_module_is_run_where_the_graph_would_pool_the_prompt(serve, tmp_path):
    files = {
        "1_Pooling/config.json": {"include_prompt": False},
        "config_sentence_transformers.json": {"prompts": {"query": "query: "}},
    }
    whole = add_dense(
        write_json(text_models.encoder_with_its_own_head(tmp_path / "m"), files), DENSE
    )
    for flags, pooled in [([], np.mean), (["--pooling", "max"], np.max)]:
        expected = unit(np.tanh(WEIGHT @ pooled(states("query : cat")[3:], 0) + BIAS))
        check_embedding(serve(whole, *flags), "cat", expected, prompt_name="query")

    (whole / "2_Dense/model.safetensors").unlink()
    assert "include_prompt" in serve(whole).post("/embed", inputs="cat", prompt_name="query").error
    assert "a pooling is set" in serve(whole, "--pooling", "max").post("/embed", inputs="cat").error


def test_a_file_named_by_itself_finds_them_above_its_folder(serve, pipeline):
    check_embedding(serve(pipeline / "onnx/model.onnx"), "cat", unit(states("cat").max(0)))


def test_flags_override_them(serve, pipeline):
    flags = ["--pooling", "Mean", "--normalize", "--max-length", 8, "--no-truncate"]
    server = serve(*flags, "--default-prompt-name", "query", pipeline)
    check_embedding(server, "cat", unit(states("query : cat")[3:].mean(0)))
    check_embedding(server, "cat " * 6, embedding("cat " * 6), prompt_name="none")
    check_embedding(server, "cat " * 7, embedding("cat " * 6), prompt_name="none", truncate=True)
    assert "maximum length is 8" in server.post("/embed", inputs="cat " * 5).error


def test_weir_yaml_overrides_the_flags(serve, folder):
    (folder / "weir.yaml").write_text("pooling: last_token\nnormalize: no\nprompts: {a: 'the '}")
    server = serve(folder, "--pooling", "cls")
    check_embedding(server, "cat", states("cat")[-1], prompt_name="a")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_alike(serve, pipeline, encoding):
    for file in list(pipeline.rglob("*.json")):
        text = file.read_text().replace("\n", "\r\n")
        file.unlink()
        file.with_suffix(".JSON").write_bytes(text.encode(encoding))
    check_embedding(serve(pipeline), "猫 " * 9, unit(states("猫 " * 4).max(0)))


def add_dense(folder, config, *more, dtype="F32"):
    arrays = {"linear.weight": WEIGHT, "linear.bias": BIAS, "residual.weight": RESIDUAL}
    write_safetensors(folder / "2_Dense/model.safetensors", dtype, arrays)
    files = {"modules.json": modules("Pooling", "Dense", *more), "2_Dense/config.json": config}
    return write_json(folder, files)


@pytest.mark.parametrize("dtype", ["F32", "F16", "BF16"])
def test_a_dense_module_follows_the_pooling(serve, pipeline, dtype):
    server = serve(add_dense(pipeline, DENSE, "Normalize", dtype=dtype))
    expected = np.tanh(WEIGHT @ states("query : cat")[3:].max(0) + BIAS)
    check_embedding(server, "cat", unit(expected), prompt_name="query")
    check_embedding(server, "cat", expected, prompt_name="query", normalize=False)


def test_modules_run_in_their_order(serve, pipeline):
    relu = "torch.nn.modules.activation.ReLU"
    config = DENSE | {"bias": False, "use_residual": True, "activation_function": relu}
    add_dense(pipeline, config, "Normalize", "Dropout", "LayerNorm")
    write_json(pipeline, {"5_LayerNorm/config.json": {"dimension": 4}})
    arrays = {"norm.weight": WEIGHT[:, 0], "norm.bias": BIAS}
    write_safetensors(pipeline / "5_LayerNorm/model.safetensors", "F32", arrays)
    pooled = states("cat").max(0)
    dense = unit(np.maximum(WEIGHT @ pooled, 0) + RESIDUAL @ pooled)
    expected = (dense - dense.mean()) / np.sqrt(dense.var() + 1e-5) * WEIGHT[:, 0] + BIAS
    check_embedding(serve(pipeline), "cat", expected, normalize=False)


@pytest.mark.parametrize(
    ("config", "pooling", "cause"),
    [
        ({"activation_function": "mine.Tanh"}, "mean", "'mine.Tanh'"),
        ({"module_input_name": "token_embeddings"}, "mean", "module_input_name"),
        ({"scale": 2}, "mean", "the key 'scale'"),
        ({"out_features": 5}, "mean", "'linear.weight' must be"),
        ({}, ["mean", "max"], "takes 6 numbers, but would get 12"),
    ],
)
def test_a_dense_module_that_weir_cannot_run_is_named(serve, pipeline, config, pooling, cause):
    write_json(pipeline, {"1_Pooling/config.json": {"pooling_mode": pooling}})
    assert cause in serve(add_dense(pipeline, DENSE | config)).post("/embed", inputs="cat").error


def test_a_module_that_weir_lacks_must_be_inside_the_graph(serve, tmp_path, pipeline):
    files = {"modules.json": modules("Pooling", "Dense", "Normalize"), "1_Pooling/config.json": {}}
    files["2_Dense/config.json"] = DENSE
    whole = write_json(text_models.encoder_with_its_own_head(tmp_path / "whole"), files)
    server = serve(write_json(pipeline, files), whole)
    check_embedding(server, "cat", unit(logits("cat")), model="whole")
    assert "no pytorch_model.bin" in server.post("/embed", inputs="cat", model="encoder").error
    assert len(server.answer("/tokenize", inputs="cat", model="encoder")[0]) == 3


def test_labels_that_do_not_exclude_each_other_get_a_sigmoid(serve, tmp_path):
    problem = "multi_label_classification"
    server = serve(text_models.classifier(tmp_path / "tags", "abc", problem_type=problem))
    scores = {each["label"]: each["score"] for each in server.answer("/predict", inputs="cat")}
    assert_allclose([scores[label] for label in "abc"], 1 / (1 + np.exp(-logits("cat"))), atol=1e-5)


def test_a_model_that_runs_solo_takes_text_too(serve, folder):
    (folder / "weir.yaml").write_text("batching: solo")
    embedded = serve(folder).answer("/embed", inputs=["cat", "the dog"])
    assert_allclose(embedded, [embedding("cat"), embedding("the dog")], atol=1e-5)


def test_a_nan_is_an_error_that_names_the_text(serve, tmp_path):
    words = text_models.WORD_VECTORS.copy()
    words[text_models.ids("dog")] = np.nan
    reply = serve(text_models.encoder(tmp_path / "m", words=words)).post(
        "/embed", inputs=["cat", "dog"]
    )
    assert (reply.status, reply.json["error_type"]) == (500, "Backend")
    assert "nan for text 1" in reply.error


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("tokenizer.json", '{"model": ', "tokenizer.json: EOF while parsing"),
        ("config.json", "{,}", "config.json: not valid JSON"),
    ],
)
def test_a_fault_in_them_leaves_the_tensors_served(serve, folder, file, content, cause):
    (folder / file).write_text(content)
    server = serve(folder)
    assert cause in server.log
    assert cause in server.post("/embed", inputs="cat").error
    assert server.get("/v2/models/encoder/ready").status == 200


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--max-length", 17, "only 16 positions"),
        ("--max-length", 2, "leaves no room"),
        ("--default-prompt-name", "query", "no prompt 'query'"),
    ],
)
def test_a_setting_that_does_not_fit_the_model_stops_it_loading(folder, flag, value, cause):
    result = run_weir("serve", folder, "--http-port", 0, flag, value)
    assert result.returncode == 2
    assert cause in result.stderr


def test_a_hub_name_without_its_prefix_gets_a_hint():
    assert "write hf:owner/name" in run_weir("check", "owner/name").stderr


def test_a_model_without_a_tokenizer_says_so(serve, tmp_path):
    server = serve(graphs.save(tmp_path, "sum", graphs.SUM))
    assert "takes no text: it has no tokenizer.json" in server.post("/embed", inputs="cat").error
    assert "text" not in server.log.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    "flags", [["--pooling", "median"], ["--prompt", "query"], ["--max-length", 0]]
)
def test_a_bad_flag_is_named(folder, flags):
    result = run_weir("serve", folder, *flags)
    assert result.returncode == 2
    assert flags[0] in result.stderr
