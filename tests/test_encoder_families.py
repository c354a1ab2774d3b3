"""The engine's decoders, rotary and relative encoders, image models, and heads of words."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests import family_models as models
from tests.family_models import CASES, inputs_of, output_of, save
from tests.server import Server, run_weir
from tests.text_models import unit

RECORDED = models.recorded()
NAMES = {case: f"m{index}" for index, case in enumerate(CASES)}
ONE_OF_EACH = [
    "qwen3 reranker",
    "embeddinggemma",
    "nomic",
    "gte reranker",
    "deberta v2",
    "bert splade",
    "vit classifier",
    "dinov2",
    "dinov2 classifier",
    "clip",
    "clip images",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    for case, name in NAMES.items():
        save(folder / name, case, RECORDED[case]["shapes"])
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder) as it:
        yield it


def run(server, case, inputs=None, name=None):
    return server.infer(name or NAMES[case], inputs or inputs_of(case))[output_of(case)]


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_transformers_gives(server, case):
    np.testing.assert_allclose(
        models.excerpt(case, run(server, case)), RECORDED[case]["answer"], atol=3e-5
    )


@pytest.mark.parametrize("precision", ["fp32", "half", "int8"])
def test_bits_depend_on_neither_neighbours_nor_threads(serve, folder, precision):
    folders = [folder / NAMES[case] for case in ONE_OF_EACH]
    single, threaded = (serve(*folders, "--precision", precision, "--threads", n) for n in (1, 3))
    for case in ONE_OF_EACH:
        rows = [
            {name: each[[row]] for name, each in inputs_of(case).items()} for row in (0, 1, 2) * 3
        ]
        alone = np.concatenate([run(single, case, row) for row in rows[:3]])
        assert np.array_equal(run(threaded, case), alone), case
        with ThreadPoolExecutor(9) as clients:
            mixed = np.concatenate(list(clients.map(run, [threaded] * 9, [case] * 9, rows)))
        assert np.array_equal(mixed, np.concatenate([alone] * 3)), case
        found, exact = models.excerpt(case, alone), np.array(RECORDED[case]["answer"])
        assert unit(found) @ unit(exact) > 0.98, case


@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize(
    "case", [case for case in ONE_OF_EACH if case != "clip images"] + ["clip vision tower"]
)
def test_the_twin_gives_the_served_bits(folder, tmp_path, case, precision):
    flags = ["--out", tmp_path / "dump", "--precision", precision]
    for name, values in inputs_of(case).items():
        np.save(tmp_path / name, values)
        flags += ["--input", f"{name}={tmp_path / name}.npy"]
    result = run_weir("probe", folder / NAMES[case], *flags)
    assert "identical to those of the untouched model" in result.stdout, result.stderr


def rewritten(folder, dropped=(), prefix="", **keys):
    config = json.loads((folder / "config.json").read_text())
    config = {key: value for key, value in config.items() if key not in dropped} | keys
    (folder / "config.json").write_text(json.dumps(config))
    weights = load_file(folder / "model.safetensors")
    save_file({prefix + name: each for name, each in weights.items()}, folder / "model.safetensors")
    return folder


def test_nomic_as_it_is_published_for_its_own_code(serve, server, tmp_path):
    folder = rewritten(
        save(tmp_path / "m", "nomic"),
        [
            "hidden_size",
            "intermediate_size",
            "num_hidden_layers",
            "num_attention_heads",
            "max_position_embeddings",
        ],
        auto_map={"AutoModel": "nomic-ai/nomic-bert-2048--modeling_hf_nomic_bert.NomicBertModel"},
        n_embd=12,
        n_inner=22,
        n_layer=2,
        n_head=2,
        n_positions=8192,
        rotary_emb_base=1000,
        rotary_emb_fraction=1.0,
        activation_function="swiglu",
        qkv_proj_bias=False,
    )
    assert np.array_equal(run(serve(folder), "nomic", name="m"), run(server, "nomic"))


def test_gte_as_it_is_published_for_its_own_code(serve, tmp_path):
    """Its NTK scaling by 4 is a base 4 times larger, and frequencies 4^(2 / depth) times lower."""
    own = rewritten(
        save(tmp_path / "own", "gte"),
        ["rope_parameters"],
        "new.",
        model_type="new",
        architectures=["NewModel", "NewForTokenClassification"],
        auto_map={"AutoModel": "Alibaba-NLP/new-impl--modeling.NewModel"},
        position_embedding_type="rope",
        rope_theta=10,
        rope_scaling={"type": "ntk", "factor": 4.0},
    )
    rope = {"rope_type": "linear", "rope_theta": 40.0, "factor": 4 ** (2 / 6)}
    server = serve(own, save(tmp_path / "linear", "gte", rope_parameters=rope))
    np.testing.assert_allclose(
        run(server, "gte", name="own"), run(server, "gte", name="linear"), atol=1e-6
    )
    assert len(server.answer("/models/own/embed", inputs="the cat")[0]) == 12


@pytest.mark.parametrize(
    ("case", "key", "value"),
    [
        ("qwen3", "rope_scaling", {"rope_type": "yarn"}),
        ("qwen3", "num_key_value_heads", 3),
        ("qwen3", "is_causal", False),
        ("embeddinggemma", "attn_logit_softcapping", 50.0),
        ("nomic", "moe_every_n_layers", 2),
        ("nomic", "rotary_emb_interleaved", True),
        ("gte", "logn_attention_scale", True),
        ("deberta v2", "conv_groups", 2),
        ("deberta v3", "embedding_size", 6),
        ("vit", "num_channels", 1),
        ("vit", "patch_size", 100),
        ("bert splade", "architectures", ["BertModel"]),
    ],
)
def test_what_it_does_not_implement_is_refused_by_name(tmp_path, case, key, value):
    result = run_weir("check", save(tmp_path / "m", case, **{key: value}))
    assert result.returncode != 0
    assert key in result.stdout + result.stderr
