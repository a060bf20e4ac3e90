import json
import re

import pytest

from kernelgauge import registry
from kernelgauge.settings import Settings
from kernelgauge.suites import _models
from tests.models.configs import FAMILIES, GPT2, MLA, NESTED, SMOL, model
from tests.plugins.command import ROOT, kernelgauge

# Right but for a GQA ratio of 3, which it takes to be a power of two.
PLUGIN = """
import numpy as np
import kernelgauge as kg
from kernelgauge.backends.numpy.softmax import exponentials

@kg.Backend("mine").kernel("attention", dtypes=["f32"])
def attention(q, k, v, *, scale):
    heads = np.arange(q.shape[1]) >> (q.shape[1] // k.shape[1] - 1).bit_length()
    weights, _ = exponentials(q @ k[:, heads].mT * scale)
    return weights @ v[:, heads] / weights.sum(-1, keepdims=True)
"""


def axes(config, op, *names, tier="quick"):
    cases = _models.cases(registry.op(op), model(config), tier)
    return {tuple(getattr(case, name) for name in names) for case in cases}


def test_attention_has_the_models_heads():
    names = ("kv_heads", "ratio", "dk", "dv")
    assert axes(SMOL, "attention", *names) == {(3, 3, 64, 64)}
    assert axes(MLA, "attention", *names) == {(128, 1, 192, 128), (1, 128, 576, 512)}


def test_attention_has_the_models_scale_softcap_and_a_window_that_hides_keys():
    for config, scale in ((NESTED, 144**-0.5), (MLA, 192**-0.5)):
        for gain, dk in axes(config, "attention", "gain", "dk"):
            assert gain / dk**0.5 == pytest.approx(scale, rel=1e-4)
    assert axes(NESTED, "attention", "softcap", "window") == {(50, 0), (50, 4096)}
    assert all(lk > window for lk, window in axes(NESTED, "attention", "lk", "window"))


def test_matrices_are_whole_in_the_huge_tier_and_keep_their_tails_below_it():
    whole = {(768, 768), (3072, 768), (768, 3072), (50257, 768)}
    assert axes(GPT2, "matmul", "m", "k", tier="huge") == whole
    thinned = axes(GPT2, "matmul", "m", "k")
    assert {(m % 256, k) for m, k in thinned} == {(m % 256, k) for m, k in whole}
    assert max(m for m, _ in thinned) < 3072
    experts = {(256, 8, 2048, 7168), (256, 8, 7168, 2048)}
    assert axes(MLA, "matmul_moe", "experts", "used", "m", "k", tier="huge") == experts


def test_only_the_models_own_ops_are_derived():
    common = {"attention", "paged_attention", "matmul", "binary", "softmax"}
    assert _models.ops(model(GPT2)) == common | {"layer_norm", "gelu"}
    assert _models.ops(model(SMOL)) == common | {"rms_norm", "rope", "rope_positions"}


@pytest.mark.parametrize("config", FAMILIES)
def test_every_op_has_cases_whose_ids_select_them_without_the_model(config):
    for op in map(registry.op, _models.ops(model(config))):
        cases = _models.cases(op, model(config), "quick")
        assert cases
        assert [op.parse(op.case_id(case)[len(op.name) + 1 : -1]) for case in cases] == cases


def test_the_model_reaches_other_processes_whole():
    settings = Settings(model=model(MLA))
    assert Settings.from_json(settings.to_json()) == settings


def test_run_prints_what_the_manual_shows_and_finds_the_models_fault(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMOL))
    (tmp_path / "mine.py").write_text(PLUGIN)
    done = kernelgauge(tmp_path, "run", "--model=.", "--plugin=mine.py", "--backend=mine")
    shown = re.search(r"```text\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.DOTALL)[1]
    assert shown in done.output
    assert (done.status, done.statuses) == (1, {"fail", "unsupported"})
    assert all("kv_heads:3-ratio:3" in record["case"] for record in done.records)


def test_bench_times_the_models_shapes(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(GPT2))
    options = ("--backend=numpy", "--op=gelu", "--budget=0.01")
    done = kernelgauge(tmp_path, "bench", "--model=config.json", *options)
    assert done.status == 0, done.output
    assert [record["case"] for record in done.records] == ["gelu[rows:64-cols:3072-approximate:on]"]
    assert done.records[0]["median_s"] > 0


def test_a_bad_config_is_exit_2_with_the_manuals_message(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(SMOL | {"num_key_value_heads": 2}))
    done = kernelgauge(tmp_path, "run", "--model=config.json")
    assert (done.status, done.records) == (2, [])
    assert done.output.removeprefix("kernelgauge: ") in (ROOT / "docs/models.md").read_text()
