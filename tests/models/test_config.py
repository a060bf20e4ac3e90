import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelgauge as kg
from kernelgauge import registry
from kernelgauge.suites import _models
from tests.models.configs import BLOOM, FAMILIES, GPT2, MLA, NESTED, SMOL, model

PER_LAYER = {"full_attention": {"rope_type": "linear", "factor": 8, "rope_theta": 1e6}}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (SMOL, {"key_size": 64, "ratio": 3, "rotary": 64, "rope_base": 1e5, "dtype": "bf16"}),
        (SMOL | {"head_dim": None, "num_key_value_heads": None}, {"key_size": 64, "ratio": 1}),
        (SMOL | {"head_dim": 128, "hidden_size": 577}, {"key_size": 128, "value_size": 128}),
        (SMOL | {"hidden_size": 576.0, "partial_rotary_factor": 0.25}, {"rotary": 16}),
        (SMOL | {"sliding_window": 512}, {"window": 512}),
        (SMOL | {"sliding_window": 512, "use_sliding_window": False}, {"window": 0}),
        (SMOL | {"sliding_window": 8192}, {"window": 0}),
        (SMOL | {"rope_parameters": PER_LAYER}, {"rope_base": 1e6, "rope_factor": 8}),
        (
            SMOL | {"num_local_experts": 8, "num_experts_per_tok": 2},
            {"experts": 8, "expert_size": 1536, "intermediate": 0},
        ),
        (GPT2, {"key_size": 64, "rotary": 0, "intermediate": 3072, "norm": "layer_norm"}),
        (GPT2 | {"multi_query": True}, {"ratio": 12, "activation": "gelu_tanh", "gated": False}),
        (NESTED, {"hidden": 4608, "key_size": 128, "softcap": 50, "window": 4096, "dtype": "bf16"}),
        (MLA, {"key_size": 192, "value_size": 128, "latent": 512, "rotary": 64, "experts": 256}),
        (BLOOM, {"alibi": True, "rotary": 0, "intermediate": 4096, "vocabulary": 0}),
    ],
)
def test_what_is_derived(config, expected):
    assert {name: getattr(model(config), name) for name in expected} == expected


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({}, "hidden_size"),
        (SMOL | {"num_attention_heads": None}, "num_attention_heads"),
        (SMOL | {"num_attention_heads": 0}, "num_attention_heads"),
        (SMOL | {"num_attention_heads": True}, "num_attention_heads"),
        (SMOL | {"num_key_value_heads": 2}, "num_key_value_heads"),
        (SMOL | {"num_key_value_heads": 0}, "num_key_value_heads"),
        (SMOL | {"hidden_size": 577}, "hidden_size"),
        (SMOL | {"hidden_size": "576"}, "hidden_size"),
        (SMOL | {"hidden_size": 9 << 16}, "hidden_size"),
        (SMOL | {"head_dim": 63}, "head_dim"),
        (SMOL | {"head_dim": 64.5}, "head_dim"),
        (SMOL | {"vocab_size": 10**30}, "vocab_size"),
        (SMOL | {"vocab_size": 0}, "vocab_size"),
        (SMOL | {"sliding_window": -4}, "sliding_window"),
        (SMOL | {"rope_theta": float("nan")}, "rope_theta"),
        (SMOL | {"rms_norm_eps": 0}, "rms_norm_eps"),
        (SMOL | {"partial_rotary_factor": 2}, "partial_rotary_factor"),
        (SMOL | {"rope_scaling": {"factor": -1}}, "rope_scaling.factor"),
        (GPT2 | {"n_head": 7}, "n_head"),
        (MLA | {"num_experts_per_tok": 257}, "num_experts_per_tok"),
        (MLA | {"v_head_dim": None}, "v_head_dim"),
        ({"text_config": {"hidden_size": 64}}, "text_config.num_attention_heads"),
        ({"text_config": []}, "text_config"),
    ],
)
def test_a_bad_config_names_its_key(config, key):
    with pytest.raises(kg.UsageError, match=key):
        model(config)


KEYS = sorted({key for config in [*FAMILIES, NESTED["text_config"]] for key in config})
SCALARS = st.none() | st.booleans() | st.integers(-1, 130) | st.integers() | st.floats() | st.text()


@settings(max_examples=150)
@given(
    st.sampled_from(FAMILIES),
    st.dictionaries(st.sampled_from(KEYS), SCALARS | st.lists(SCALARS, max_size=1), max_size=2),
)
def test_any_config_is_refused_or_gives_valid_benchmarks(config, changes):
    try:
        derived = model(config, **changes)
    except kg.UsageError:
        return
    assert all(facts for _, facts in derived.describe())
    for op in map(registry.op, _models.ops(derived)):
        assert all(
            each.case.valid() and each.small.valid() for each in _models.benchmarks(op, derived)
        )
