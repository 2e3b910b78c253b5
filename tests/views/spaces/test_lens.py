from functools import cache

import numpy as np
import pytest
import torch
from language_models import PROMPT, lens_run, tiny, tokenizer
from matplotlib.path import Path

import planefold as pf
from planefold.views.spaces.lens.place import legible

LONG = "the mat\nand the 中 sat on the dog and the cat sat on"


@cache
def run():
    return lens_run(prompt=[PROMPT, LONG])


def column(figure, panel, mark, name="xy"):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), name))


def final_logits(prompt):
    with torch.no_grad():
        return tiny("gpt2")(tokenizer()(prompt, return_tensors="pt").input_ids).logits[0].numpy()


@pytest.mark.parametrize("words", [(), (" cat", " dog"), (" cat", " dog", " mat")])
@pytest.mark.parametrize("token", [3, 9])
def test_the_path_ends_where_the_models_scores_put_it(words, token):
    figure = pf.views.lens(run(), words=words, token=token)
    logits = final_logits(PROMPT)[token - 1]
    ids = [tokenizer().encode(word)[0] for word in words] or np.argsort(-logits)[:3]
    real = logits[ids] - logits[ids].mean()
    (end,), tips = column(figure, 0, "token"), column(figure, 0, "vectors")[:, 3]
    products = tips @ end
    assert products / np.abs(products).max() == pytest.approx(real / np.abs(real).max(), abs=1e-3)
    area = column(figure, 0, "areas")[real.argmax()]
    assert Path(area[~np.isnan(area[:, 0])]).contains_point(end)
    assert f"is {real[0] - real[1]:.2f}.".replace("-", "−") in figure.value(figure.scene.status)[1]


def test_the_point_moves_block_by_block():
    figure = pf.views.lens(run())
    (path,) = column(figure, 0, "path")
    for block in range(4):
        assert column(figure.at(block=block), 0, "token")[0] == pytest.approx(path[2 * block])
    assert figure.scene.film.at(0) == {"block": 0} and figure.scene.film.at(1) == {"block": 3}
    assert "leads on this plane" in figure.at(block=2).value(figure.scene.status)[0]
    assert "the model says" in figure.value(figure.scene.status)[0]


def test_every_token_of_a_long_prompt_can_be_seen_with_its_words():
    lens, figure = run().lenses[1], pf.views.lens(run(), prompt=2)
    assert len(lens.tokens) > 14 and "‹中›" in lens.spellings
    for token, spelling in enumerate(lens.spellings):
        at = figure.at(token=token)
        place = int(column(at, 2, "chosen")[0, 0, 0])
        assert column(at, 2, "tokens", "text")[place] == legible(spelling)
        words = [legible(lens.vocabulary[i].spelling) for i in lens.leading[:, token, 0]]
        assert column(at, 2, "words", "text").reshape(14, 4)[place].tolist() == words


def test_what_leaves_no_mark_is_spelt_out():
    assert legible(" a\n\t\xa0\u200b中") == "␣a↵⇥\\xa0\\u200b中"


def test_words_in_text_start_new_words():
    figure = pf.views.lens(run(), words="cat,dog")
    assert "“␣cat” less that of “␣dog”" in figure.value(figure.scene.status)[1]
    for words in ([" cat"], [" cat", " cat"]):
        with pytest.raises(pf.PlanefoldError, match="two or three different"):
            pf.views.lens(run(), words=words)


def test_the_page_opens_with_the_word_and_the_block_that_decides():
    lens = run().lens
    best = lens.words[:, -1, 0]
    block = min(n for n in range(4) if (best[n:] == best[-1]).all())
    opening = pf.explain(run()).parts[0].replace("\\", "")
    assert f"After “{PROMPT}”, the model says" in opening
    assert (f"decides at block {block} of 3" if block else "from the embedding on") in opening


def test_a_reader_chooses_a_cell_and_another_prompt(visit):
    figure = pf.views.lens(run())
    page, frame = visit(figure), figure.scene.panels[2].frame
    canvas = page.locator(".pf-panel canvas").nth(2)
    x, y = frame.to_pixels(np.array([1.5, -2.5])) * canvas.bounding_box()["width"] / frame.size[0]
    canvas.click(position={"x": x, "y": canvas.bounding_box()["height"] - y})
    page.get_by_text("“␣cat” after block 2: ").wait_for()
    page.get_by_label("Prompt").select_option(index=1)
    page.get_by_text("“␣on” after block 2").wait_for()


def test_a_full_frame_is_the_plane_alone_with_a_caption_for_each_block():
    figure = pf.views.lens(run(), full_frame=True, captions={0: "Anfang", 2: "Ende"})
    (panel,) = figure.scene.panels
    corners = column(figure, 0, "areas").reshape(-1, 2)
    window = np.transpose([np.nanmin(corners, axis=0), np.nanmax(corners, axis=0)]).ravel()
    assert window == pytest.approx(figure.value(panel.frame.window))
    said = [str(figure.at(block=block).value(figure.scene.status)) for block in range(4)]
    assert said == ["Anfang", "Anfang", "Ende", "Ende"]
