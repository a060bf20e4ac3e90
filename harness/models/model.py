"""What kernels need to know of a transformer."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Model:
    """A size of 0 stands for a part that the model lacks, or that its config does not give.

    key_size, value_size: of one head. With MLA, they are those of prefill.
    latent, query_latent: MLA's ranks.
    gain: the attention's scale, times the square root of `key_size`.
    rotary: how many of a head's elements RoPE turns.
    rope_scaling: the config's own word for it, or empty.
    activation: silu, gelu, gelu_tanh or relu, or else the config's own word for it.
    """

    name: str
    dtype: str
    hidden: int
    heads: int
    kv_heads: int
    key_size: int
    value_size: int
    latent: int = 0
    query_latent: int = 0
    gain: float = 1.0
    causal: bool = True
    window: int = 0
    softcap: float = 0.0
    alibi: bool = False
    sinks: bool = False
    context: int = 0
    rotary: int = 0
    interleaved: bool = False
    rope_base: float = 10000.0
    rope_scaling: str = ""
    rope_factor: float = 1.0
    norm: str = "rms_norm"
    eps: float = 1e-5
    intermediate: int = 0
    activation: str = ""
    gated: bool = False
    experts: int = 0
    experts_used: int = 0
    expert_size: int = 0
    vocabulary: int = 0

    @property
    def ratio(self) -> int:
        return self.heads // self.kv_heads

    def describe(self) -> list[tuple[str, str]]:
        """Each part, and what was derived for it."""
        attention = [
            f"{self.heads} heads, {self.kv_heads} KV heads (GQA ratio {self.ratio})",
            f"head size {self.key_size}",
            self.value_size != self.key_size and f"value size {self.value_size}",
            self.latent and f"MLA with KV rank {self.latent}",
            self.query_latent and f"query rank {self.query_latent}",
            self.gain != 1 and f"scale {self.gain / self.key_size**0.5:.4g}",
            "causal" if self.causal else "not causal",
            self.window and f"window {self.window}",
            self.softcap and f"softcap {self.softcap:g}",
            self.alibi and "ALiBi",
            self.sinks and "sinks",
            self.context and f"context {self.context}",
        ]
        rope = [
            f"{self.rotary} of {self.key_size} rotated",
            "interleaved" if self.interleaved else "in halves",
            f"base {self.rope_base:.10g}",
            self.rope_scaling and f"{self.rope_scaling} scaling by {self.rope_factor:g}",
        ]
        activation = self.activation or "(activation not given)"
        feed_forward = [
            f"gated {activation}" if self.gated else activation,
            self.intermediate and f"size {self.intermediate}",
            self.experts and f"{self.experts_used} of {self.experts} experts",
            self.experts and f"expert size {self.expert_size}",
            not (self.intermediate or self.experts) and "no size given",
        ]
        parts: dict[str, list[object]] = {
            "hidden size": [f"{self.hidden}, in {self.dtype}"],
            "attention": [*attention],
            "RoPE": [*rope] if self.rotary else ["none"],
            "norm": [f"{self.norm}, eps {self.eps:g}"],
            "feed-forward": [*feed_forward],
            "vocabulary": [self.vocabulary or "not given"],
        }
        return [(part, ", ".join(map(str, filter(None, facts)))) for part, facts in parts.items()]
