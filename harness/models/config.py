"""From a config's keys, as each family of models spells them, to a `Model`."""

import math
from dataclasses import replace

from kernelgauge.errors import UsageError
from kernelgauge.models.keys import Keys
from kernelgauge.models.model import Model
from kernelgauge.models.source import load_config

MOST_HEADS = 1024
LARGEST_HEAD = 4096
MOST_EXPERTS = 4096
LONGEST_CONTEXT = 1 << 31

_TEXT_MODEL = ("text_config", "llm_config", "language_config")
_HIDDEN = ("hidden_size", "n_embd", "n_embed", "d_model", "dim")
_HEADS = ("num_attention_heads", "n_head", "n_heads", "num_heads")
_KV_HEADS = ("num_key_value_heads", "num_kv_heads", "n_kv_heads", "n_head_kv")
_HEAD_SIZE = ("head_dim", "d_kv", "kv_channels")
_CONTEXT = ("max_position_embeddings", "n_positions", "n_ctx", "max_seq_len", "seq_length")
_INTERMEDIATE = ("intermediate_size", "n_inner", "ffn_dim", "ffn_hidden_size", "d_ff", "hidden_dim")
_ACTIVATION = ("hidden_activation", "hidden_act", "activation_function", "activation")
_EXPERTS = ("num_local_experts", "n_routed_experts", "num_experts")
_EXPERTS_USED = ("num_experts_per_tok", "experts_per_token", "num_experts_per_token")
_LAYER_NORM_EPS = ("layer_norm_epsilon", "layer_norm_eps", "norm_eps", "norm_epsilon")
_ROPE_BASE = ("rope_theta", "rotary_emb_base")
_ROTARY_SHARE = ("partial_rotary_factor", "rotary_pct")

_DTYPES = {"float32": "f32", "float16": "f16", "bfloat16": "bf16"}
_ACTIVATIONS = {"swish": "silu", "swiglu": "silu"} | dict.fromkeys(
    ("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh"
)
# What these families do is in their code, and not in their configs.
_INTERLEAVED = ("gptj", "codegen", "cohere", "glm", "deepseek", "llama4")
_ENCODERS = ("bert", "roberta", "xlm-roberta", "distilbert", "modernbert")
_FOURFOLD = ("gpt2", "gptj", "gpt_bigcode", "codegen", "bloom", "falcon", "mpt")


def read_model(source: str) -> Model:
    """source: a config.json, its folder or a model id. Raises `UsageError` for a bad one."""
    try:
        return model_of(source, Keys(load_config(source)))
    except UsageError as error:
        raise UsageError(f"--model {source}: {error}") from None


def model_of(name: str, outer: Keys) -> Model:
    keys = outer.nested(*_TEXT_MODEL) if outer.find(*_TEXT_MODEL) else outer
    family = keys.word("model_type")
    model = _heads(name, keys, _dtype(keys) or _dtype(outer) or "f32")
    for part in (_attention, _rope, _feed_forward):
        model = part(model, keys, family)
    is_rms = keys.find("rms_norm_eps") or (model.gated and not keys.find(*_LAYER_NORM_EPS))
    return replace(
        model,
        norm="rms_norm" if is_rms or family == "t5" else "layer_norm",
        eps=keys.number("rms_norm_eps", *_LAYER_NORM_EPS, default=Model.eps),
        vocabulary=_vocabulary(keys, outer),
    )


def _vocabulary(keys: Keys, outer: Keys) -> int:
    return next((each.size("vocab_size") for each in (keys, outer) if each.find("vocab_size")), 0)


def _dtype(keys: Keys) -> str | None:
    return _DTYPES.get(keys.word("dtype", "torch_dtype").removeprefix("torch."))


def _require_multiple(keys: Keys, whole: tuple[str, ...], part: tuple[str, ...], rest: int) -> None:
    if rest:
        whole_is, part_is = (
            f"{keys.spelled(*names)} ({keys.size(*names)})" for names in (whole, part)
        )
        raise UsageError(f"{whole_is} is not a multiple of {part_is}")


def _heads(name: str, keys: Keys, dtype: str) -> Model:
    hidden, heads = keys.size(*_HIDDEN), keys.size(*_HEADS, most=MOST_HEADS)
    shares_one = keys.flag("multi_query") and not keys.flag("new_decoder_architecture")
    kv_heads = 1 if shares_one else keys.size(*_KV_HEADS, default=heads, most=MOST_HEADS)
    _require_multiple(keys, _HEADS, _KV_HEADS, heads % kv_heads)
    latent = keys.size("kv_lora_rank", default=0, most=LARGEST_HEAD)
    if latent:
        parts = ("qk_nope_head_dim", "qk_rope_head_dim")
        key_size = sum(keys.size(part, most=LARGEST_HEAD) for part in parts)
    elif keys.find(*_HEAD_SIZE):
        key_size = keys.size(*_HEAD_SIZE, most=LARGEST_HEAD)
    else:
        _require_multiple(keys, _HIDDEN, _HEADS, hidden % heads)
        if (key_size := hidden // heads) > LARGEST_HEAD:
            quotient = f"{keys.spelled(*_HIDDEN)} / {keys.spelled(*_HEADS)}"
            raise UsageError(f"{quotient} is {key_size}, and a head may have {LARGEST_HEAD}")
    return Model(
        name=name,
        dtype=dtype,
        hidden=hidden,
        heads=heads,
        kv_heads=kv_heads,
        key_size=key_size,
        value_size=keys.size("v_head_dim", default=None if latent else key_size, most=LARGEST_HEAD),
        latent=latent,
        query_latent=keys.size("q_lora_rank", default=0),
    )


def _attention(model: Model, keys: Keys, family: str) -> Model:
    context = keys.size(*_CONTEXT, default=0, most=LONGEST_CONTEXT)
    window = 0
    if keys.flag("use_sliding_window", default=True):
        window = keys.size("sliding_window", default=0, most=LONGEST_CONTEXT)
    scalar = keys.size("query_pre_attn_scalar", default=model.key_size)
    return replace(
        model,
        gain=math.sqrt(model.key_size / scalar),
        causal=family not in _ENCODERS,
        window=0 if window >= context > 0 else window,  # one that long hides nothing
        softcap=keys.number("attn_logit_softcapping", default=0.0),
        alibi=family == "bloom" or keys.flag("alibi") or keys.nested("attn_config").flag("alibi"),
        sinks=family == "gpt_oss",
        context=context,
    )


def _rope(model: Model, keys: Keys, family: str) -> Model:
    # Early Llama configs have no key for RoPE at all, but no model with their norm lacks it.
    signs = (*_ROPE_BASE, *_ROTARY_SHARE, "rotary_dim", "rope_parameters", "rope_scaling")
    if model.alibi or not (keys.find(*signs, "rms_norm_eps") or model.latent or family == "falcon"):
        return model
    scaling = keys.nested("rope_parameters", "rope_scaling")
    if scaling.find("full_attention"):  # there are settings for each kind of layer
        scaling = scaling.nested("full_attention")
    kind = scaling.word("rope_type", "type")
    base_in = scaling if scaling.find(*_ROPE_BASE) else keys
    interleaved = family.startswith(_INTERLEAVED)
    return replace(
        model,
        rotary=_rotary(model, scaling if scaling.find(*_ROTARY_SHARE) else keys),
        interleaved=keys.flag("rope_interleaved", "rope_interleave", default=interleaved),
        rope_base=base_in.number(*_ROPE_BASE, default=Model.rope_base, above=1.0),
        rope_scaling="" if kind == "default" else kind,
        rope_factor=scaling.number("factor", default=1.0, above=0.001),
    )


def _rotary(model: Model, keys: Keys) -> int:
    share = keys.number(*_ROTARY_SHARE, default=1.0)
    given = ("qk_rope_head_dim", "rotary_dim")
    rotary = keys.size(*given, default=max(int(model.key_size * share), 1))
    if rotary % 2 or rotary > model.key_size:
        cause = keys.spelled(*given, *_ROTARY_SHARE, *_HEAD_SIZE, *_HIDDEN)
        raise UsageError(f"{cause} makes RoPE turn {rotary} of a head's {model.key_size}, in pairs")
    return rotary


def _feed_forward(model: Model, keys: Keys, family: str) -> Model:
    word = keys.word(*_ACTIVATION)
    activation = _ACTIVATIONS.get(word, word)
    is_fourfold = family in _FOURFOLD or keys.find("n_embd")
    size = keys.size(*_INTERMEDIATE) if keys.find(*_INTERMEDIATE) else 0
    model = replace(
        model,
        intermediate=size or (4 * model.hidden if is_fourfold else 0),
        activation=activation,
        gated=activation == "silu" or keys.find("rms_norm_eps") is not None,
    )
    experts = keys.size(*_EXPERTS, default=0, most=MOST_EXPERTS)
    if experts <= 1:
        return model
    return replace(
        model,
        experts=experts,
        experts_used=keys.size(*_EXPERTS_USED, most=experts),
        expert_size=keys.size("moe_intermediate_size", *_INTERMEDIATE),
        # Without a size of their own, the experts are all that there is.
        intermediate=size if keys.find("moe_intermediate_size") else 0,
    )
