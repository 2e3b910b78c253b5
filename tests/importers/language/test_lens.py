import copy
from contextlib import nullcontext

import numpy as np
import pytest
import torch
import transformers
from language_models import CAUSAL, MASKED, PROMPT, lens_run, tiny, tokenizer

import planefold as pf
from planefold.run.lens import find_word


def stack_of(model):
    depth = model.config.num_hidden_layers
    return next(
        m for m in model.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth
    )


@torch.no_grad()
def logits_by_layer(model, ids):
    """What the whole model says when each layer's state is put in place of the last block's."""
    states = model(ids, output_hidden_states=True).hidden_states[:-1]  # The last is normed.
    logits = []
    for state in [*states, None]:

        def swap(block, inputs, output, state=state):
            return type(output)([state, *output[1:]]) if isinstance(output, tuple | list) else state

        with nullcontext() if state is None else stack_of(model)[-1].register_forward_hook(swap):
            logits.append(model(ids).logits[0].float())
    return torch.stack(logits)


def check(lens, model, words, rounding=1e-4):
    ids = words(
        lens.prompt.replace("[MASK]", words.mask_token or ""), return_tensors="pt"
    ).input_ids
    logits = logits_by_layer(model, ids)
    best = logits.softmax(dim=-1).topk(5)
    assert lens.tokens == [words.decode([i]) for i in ids[0]]
    np.testing.assert_allclose(lens.probabilities, best.values, atol=rounding)
    expected = [[words.decode([i]) for i in row] for row in best.indices[..., 0]]
    assert lens.words[..., 0].tolist() == expected
    first, second = (lens.vocabulary[i] for i in lens.leading[-1, lens.focus, :2])
    path = lens.points[:, lens.focus] @ (first.vector - second.vector)
    gap = first.bias - second.bias + path[0] + np.diff(path).sum()
    top = logits[-1, lens.focus].topk(2).values.numpy()
    top = lens.cap * np.arctanh(top / lens.cap) if lens.cap else top
    assert gap == pytest.approx(top[0] - top[1], abs=30 * rounding)


@pytest.mark.parametrize("kind", CAUSAL)
def test_the_lens_is_the_models_own_ending_at_every_layer(kind):
    lens = pf.from_model((model := tiny(kind), tokenizer()), prompt=PROMPT).lens
    check(lens, model, tokenizer())
    assert lens.words.shape == (4, 9, 5)
    assert (lens.is_held, lens.steps_a_block, lens.focus) == (True, 2, 8)
    assert lens.cap == pytest.approx(3 * (kind == "gemma2"), abs=1e-3)


@pytest.mark.parametrize("kind", MASKED)
def test_a_masked_model_answers_at_its_mask(kind):
    lens = pf.from_model((model := tiny(kind), tokenizer()), prompt="the cat[MASK] on").lens
    check(lens, model, tokenizer())
    assert lens.is_masked and lens.tokens[lens.focus] == "<mask>"
    with pytest.raises(pf.PlanefoldError, match=r"Mark one .* with \[MASK\]"):
        pf.from_model((model, tokenizer()), prompt="the cat")


@pytest.mark.parametrize("name", ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"])
def test_real_models(name):
    try:
        words = transformers.AutoTokenizer.from_pretrained(name)
    except OSError:
        pytest.skip("the hub cannot be reached")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    run = pf.from_model(f"hf:{name}", prompt="The Eiffel Tower is in the city of")
    check(run.lens, model, words, 3e-4)
    assert run.lens.words[-1, -1, 0] == " Paris" and run.lens.steps_a_block == 2


def test_each_step_is_what_attention_and_then_the_mlp_add():
    model, added = tiny("gpt2"), []
    lens = pf.from_model((model, tokenizer()), prompt=PROMPT).lens
    for block in model.transformer.h:
        block.attn.register_forward_hook(lambda _, x, y: added.append(y[0][0]))
        block.mlp.register_forward_hook(lambda _, x, y: added.append(y[0]))
    model.transformer.ln_f.register_forward_pre_hook(lambda _, x: added.append(x[0][0]))
    with torch.no_grad():
        model(tokenizer()(PROMPT, return_tensors="pt").input_ids)
        *steps, last = added
        steps, scale = (
            torch.stack(steps),
            (last.var(dim=1, correction=0, keepdim=True) + 1e-5).sqrt(),
        )
        held = (steps - steps.mean(dim=2, keepdim=True)) / scale * model.transformer.ln_f.weight
    np.testing.assert_allclose(np.diff(lens.points, axis=0), held, atol=1e-4)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("kind", ["gpt2", "llama", "gemma2"])
def test_half_precision(kind, dtype):
    model = tiny(kind).to(dtype)
    lens = pf.from_model((model, tokenizer()), prompt=PROMPT).lens
    logits = logits_by_layer(model, tokenizer()(PROMPT, return_tensors="pt").input_ids)
    np.testing.assert_allclose(lens.probabilities, logits.softmax(-1).topk(5).values, atol=0.02)
    assert lens.is_held and lens.steps_a_block == 2


def test_a_block_with_no_attention_is_one_step():
    model = tiny("mamba", state_size=4)
    lens = pf.from_model((model, tokenizer()), prompt=PROMPT).lens
    with torch.no_grad():
        logits = model(tokenizer()(PROMPT, return_tensors="pt").input_ids).logits[0]
    np.testing.assert_allclose(lens.probabilities[-1], logits.softmax(-1).topk(5).values, atol=1e-4)
    assert lens.steps_a_block == 1


def test_an_ending_that_does_not_check_is_refused_by_name():
    class Odd(transformers.GPT2LMHeadModel):
        def forward(self, **inputs):
            outputs = super().forward(**inputs)
            outputs.logits = outputs.logits.roll(1, -1)
            return outputs

    with pytest.raises(pf.PlanefoldError, match=r"Odd.*miss its own logits"):
        pf.from_model((Odd(tiny("gpt2").config), tokenizer()), prompt=PROMPT)


def test_the_model_is_left_as_found():
    model = tiny("gpt2").train()
    before = copy.deepcopy(model.state_dict())
    first, second = (pf.from_model((model, tokenizer()), prompt=PROMPT).lens for _ in range(2))
    assert np.array_equal(first.probabilities, second.probabilities)  # So dropout was off.
    assert all(m.training and not m._forward_pre_hooks for m in model.modules())
    assert all(torch.equal(value, before[key]) for key, value in model.state_dict().items())


def test_a_folder_and_a_pipeline_give_the_same(tmp_path):
    model = tiny("llama")
    model.save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    pipeline = transformers.pipeline("text-generation", model, tokenizer=tokenizer())
    model.name_or_path = str(tmp_path)  # A model that was loaded knows where its tokenizer is.
    expected = lens_run("llama").lens
    for source in (tmp_path, pipeline, model):
        run = pf.from_model(source, prompt=PROMPT)
        np.testing.assert_allclose(run.lens.probabilities, expected.probabilities, atol=1e-6)
        assert str(tmp_path) not in pf.explain(run).html()


def test_a_run_opens_without_its_model(tmp_path):
    run = lens_run(prompt=[PROMPT, "the dog sat"])
    run.save(tmp_path / "run.npz")
    opened = pf.load(tmp_path / "run.npz")
    assert [lens.tokens for lens in opened.lenses] == [lens.tokens for lens in run.lenses]
    assert np.array_equal(opened.lenses[1].words, run.lenses[1].words)
    assert pf.explain(opened).html() == pf.explain(run).html()
    assert find_word(run.lenses, "<pad>").text == "<pad>"
    with pytest.raises(pf.PlanefoldError, match="saved without its model"):
        find_word(opened.lenses, " giraffe")
    with pytest.raises(pf.PlanefoldError, match=r"is \d+ tokens: ' ', 'g'"):
        find_word(run.lenses, " giraffe")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompt": "cat " * 300}, "Too many tokens"),
        ({"prompt": "x" * 100_000}, "Too many characters"),
        ({"prompt": ""}, "prompt is empty"),
        ({"prompt": []}, "prompt is empty"),
        ({"prompt": PROMPT, "data": ["a", "b"]}, "a prompt or data"),
        ({"prompt": PROMPT, "threshold": 0.3}, "threshold"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.from_model((tiny("gpt2"), tokenizer()), **options)


def test_a_model_that_says_no_words_is_refused():
    for model in (torch.nn.Linear(2, 2), (tiny("gpt2").transformer, tokenizer())):
        with pytest.raises(pf.PlanefoldError, match="language model"):
            pf.from_model(model, prompt=PROMPT)
