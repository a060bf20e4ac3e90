"""The keys that matter in the configs of several families, with those models' sizes."""

import json

from kernelgauge.models.config import model_of
from kernelgauge.models.keys import Keys

SMOL = json.loads("""{
    "model_type": "llama", "hidden_size": 576, "num_attention_heads": 9, "num_key_value_heads": 3,
    "intermediate_size": 1536, "hidden_act": "silu", "rms_norm_eps": 1e-05, "rope_theta": 100000,
    "rope_scaling": null, "max_position_embeddings": 8192, "vocab_size": 49152,
    "torch_dtype": "bfloat16"
}""")
GPT2 = json.loads("""{
    "model_type": "gpt2", "n_embd": 768, "n_head": 12, "n_inner": null, "n_positions": 1024,
    "activation_function": "gelu_new", "layer_norm_epsilon": 1e-05, "vocab_size": 50257
}""")
NESTED = json.loads("""{
    "torch_dtype": "bfloat16", "hidden_size": 2048, "vision_config": {"hidden_size": 1152},
    "text_config": {
        "model_type": "gemma2", "hidden_size": 4608, "num_attention_heads": 32, "head_dim": 128,
        "num_key_value_heads": 16, "query_pre_attn_scalar": 144, "sliding_window": 4096,
        "attn_logit_softcapping": 50.0, "max_position_embeddings": 8192, "rms_norm_eps": 1e-06,
        "intermediate_size": 36864, "hidden_activation": "gelu_pytorch_tanh", "vocab_size": 256000
    }
}""")
MLA = json.loads("""{
    "model_type": "deepseek_v3", "hidden_size": 7168, "num_attention_heads": 128, "head_dim": 64,
    "kv_lora_rank": 512, "q_lora_rank": 1536, "qk_nope_head_dim": 128, "qk_rope_head_dim": 64,
    "v_head_dim": 128, "intermediate_size": 18432, "moe_intermediate_size": 2048,
    "n_routed_experts": 256, "num_experts_per_tok": 8, "hidden_act": "silu", "rms_norm_eps": 1e-06,
    "rope_scaling": {"type": "yarn", "factor": 40}, "max_position_embeddings": 163840,
    "vocab_size": 129280, "dtype": "bfloat16"
}""")
BLOOM = {"model_type": "bloom", "n_embed": 1024, "n_head": 16, "layer_norm_epsilon": 1e-05}
FAMILIES = [SMOL, GPT2, NESTED, MLA, BLOOM]


def model(config, **changes):
    return model_of("test", Keys(config | changes))
