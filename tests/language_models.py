"""Tiny random language models, and a tokenizer of bytes and a few words."""

from functools import cache

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

PROMPT = "the cat sat on the mat and the dog"
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.3,
    "pad_token_id": 0,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
GATED = {"intermediate_size": 48, "num_key_value_heads": 2}
CAUSAL = {
    "gpt2": {},
    "llama": GATED | {"tie_word_embeddings": True},
    "qwen3": GATED | {"head_dim": 8},
    "gemma2": GATED | {"head_dim": 8, "final_logit_softcapping": 3.0},
    "cohere": GATED | {"logit_scale": 0.25},
    "granite": GATED | {"logits_scaling": 4.0, "residual_multiplier": 0.3},
    "olmo2": GATED,
    "phi": GATED,
    "gpt_neox": {"intermediate_size": 48},
    "gptj": {"rotary_dim": 4},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 16, "init_std": 0.3},
    "bloom": {},
    "falcon": {},
    "mixtral": GATED | {"num_local_experts": 3},
}
MASKED = {
    "bert": {"intermediate_size": 48},
    "distilbert": {"hidden_dim": 48},
    "roberta": {"intermediate_size": 48},
}


@cache
def tokenizer():
    made = ByteLevelBPETokenizer()
    made.train_from_iterator([PROMPT] * 2, 300, special_tokens=["<pad>", "<mask>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=made._tokenizer, pad_token="<pad>", mask_token="<mask>"
    )


def tiny(kind, **changes):
    """Its norms and biases are random too, since at their defaults they would hide mistakes."""
    torch.manual_seed(0)
    own = SIZES | (CAUSAL | MASKED).get(kind, {}) | changes
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer()), **own)
    task = "MaskedLM" if kind in MASKED else "CausalLM"
    model = getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.ndim == 1:
                parameter += 0.3 * torch.randn_like(parameter)
    return model


def lens_run(kind="gpt2", prompt=PROMPT):
    import planefold as pf

    return pf.from_model((tiny(kind), tokenizer()), prompt=prompt)
