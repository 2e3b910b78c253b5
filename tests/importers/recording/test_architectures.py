"""Tiny random models of many architectures, each against that model run on each row alone."""

import numpy as np
import pytest
import torch
import transformers
from tiny_transformers import VOCABULARY, pipeline, sentences, tokenizer

import planefold as pf

TEXTS, Y = sentences(), np.arange(12) % 3
LAYERS = {"num_hidden_layers": 2, "num_attention_heads": 2, "hidden_size": 16}
USUAL = LAYERS | {"intermediate_size": 24}
DECODER = USUAL | {"num_key_value_heads": 2, "head_dim": 8}
# Each with its sizes, and the token that its head reads, where its layers line up with its blocks.
TEXT_MODELS = {
    "albert": (USUAL | {"embedding_size": 8}, "first"),
    "bert": (USUAL, "first"),
    "bloom": (LAYERS, "last"),
    "convbert": (USUAL | {"embedding_size": 16, "conv_kernel_size": 3}, "first"),
    "deberta-v2": (USUAL | {"pooler_hidden_size": 16}, "first"),
    "distilbert": (LAYERS | {"hidden_dim": 24}, "first"),
    "electra": (USUAL | {"embedding_size": 8}, "first"),
    "falcon": (LAYERS, "last"),
    "fnet": ({"num_hidden_layers": 2, "hidden_size": 16, "intermediate_size": 24}, None),
    "gemma": (DECODER, "last"),
    "gpt2": (LAYERS, "last"),
    "gpt_neox": (USUAL, "last"),
    "llama": (DECODER, "last"),
    "longformer": (USUAL | {"attention_window": 4}, None),
    "modernbert": (USUAL | {"classifier_pooling": "mean"}, "mean"),
    "mpnet": (USUAL, "first"),
    "opt": (LAYERS | {"ffn_dim": 24, "word_embed_proj_dim": 16}, "last"),
    "qwen2": (DECODER, "last"),
    "roberta": (USUAL, "first"),
    "roformer": (USUAL, "first"),
    "xlm-roberta": (USUAL, "first"),
    "xlnet": ({"n_layer": 2, "n_head": 2, "d_model": 16, "d_head": 8, "d_inner": 24}, "last"),
    "bart": (
        {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
        | {"encoder_ffn_dim": 24, "decoder_ffn_dim": 24},
        None,
    ),
    "funnel": (
        {"block_sizes": [1, 1], "d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 24},
        None,
    ),
}
PATCHES = USUAL | {"image_size": 16, "patch_size": 4}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}
IMAGE_MODELS = {
    "beit": PATCHES,
    "convnext": STAGES | {"num_stages": 2, "patch_size": 2},
    "deit": PATCHES | {"architectures": ["DeiTForImageClassification"]},
    "dinov2": LAYERS | {"image_size": 16, "patch_size": 4},
    "mobilenet_v1": {"depth_multiplier": 0.03},
    "poolformer": STAGES | {"num_encoder_blocks": 2},
    "regnet": STAGES | {"embedding_size": 8, "groups_width": 4},
    "resnet": STAGES | {"embedding_size": 8},
    "swin": {"image_size": 16, "patch_size": 2, "window_size": 2, "embed_dim": 8}
    | {"depths": [1, 1], "num_heads": [2, 2]},
    "vit": PATCHES,
}
POOLED = {"first": lambda x: x[0], "last": lambda x: x[-1], "mean": lambda x: x.mean(0)}


def built(auto_class, kind, **settings):
    """With weights large enough that a wrong token or a neighbour's row would show."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, num_labels=3, **settings)
    model = auto_class.from_config(config).eval()
    for weight in model.parameters():
        if weight.ndim > 1:
            weight.data.normal_(0, 1.5 / weight[0].numel() ** 0.5)
    return model


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("kind", TEXT_MODELS)
@torch.no_grad()
def test_a_text_classifier_agrees_with_each_row_alone(kind):
    sizes, reads = TEXT_MODELS[kind]
    marks = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 3, "vocab_size": VOCABULARY}
    model = built(transformers.AutoModelForSequenceClassification, kind, **sizes, **marks)
    words = tokenizer(model_input_names=["input_ids"] + ["attention_mask"] * (kind != "fnet"))
    run = pf.from_model(pipeline(model, words), (TEXTS, Y))
    alone = [model(**words(t, return_tensors="pt"), output_hidden_states=True) for t in TEXTS]
    close(run.scores, torch.cat([result.logits for result in alone]))
    if reads:  # The first block's result is among the spaces, pooled as the head reads.
        pooled = np.stack([POOLED[reads](result.hidden_states[1][0]) for result in alone])
        same = [s for s in run.spaces if s.width == 16 and np.allclose(s.values, pooled, atol=1e-4)]
        assert same and reads in same[0].pooling
    # Each space holds what it would if the row had no others beside it.
    for row in (1, 4):
        apart = pf.from_model(pipeline(model, words), ([TEXTS[row]] * 3, Y[:3]))
        for ours, theirs in zip(run.spaces, apart.spaces, strict=True):
            close(ours.values[row], theirs.values[0])


@pytest.mark.parametrize("kind", IMAGE_MODELS)
@torch.no_grad()
def test_an_image_classifier_agrees_with_each_row_alone(kind):
    model = built(transformers.AutoModelForImageClassification, kind, **IMAGE_MODELS[kind])
    X = torch.randn(12, 3, 16, 16)
    run = pf.from_model(model, (X, Y))
    close(run.scores, torch.cat([model(x[None]).logits for x in X]))
    apart = pf.from_model(model, (X[[7, 7, 7]], Y[:3]))
    assert len(run.spaces) > 2
    for ours, theirs in zip(run.spaces, apart.spaces, strict=True):
        close(ours.values[7], theirs.values[0])
    assert ("its first token" in run.spaces[1].pooling) == (kind in ("vit", "deit"))
