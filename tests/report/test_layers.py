"""What a page says of a model's layers, with labels and without."""

import numpy as np
import pytest

import planefold as pf

RNG = np.random.default_rng(0)
Y = np.arange(600) % 2


def blobs(gap):
    return RNG.normal(size=(600, 20)) + gap * np.outer(Y, np.eye(20)[0])


def prose(page):
    return " ".join(part for part in page.parts if isinstance(part, str)).replace("\\", "")


def opening(run, **options):
    return pf.explain(run, sections=["findings", "map"], **options)


def test_a_layer_is_called_best_only_if_it_clearly_is():
    strong = blobs(3)
    clear = pf.from_activations({"a": blobs(0.5), "b": strong, "c": blobs(1)}, Y)
    assert "at b, which parts the classes best" in prose(opening(clear))
    tied = pf.from_activations({"a": blobs(0.5), "b": strong, "c": strong + blobs(0) / 9}, Y)
    assert "not clearly better than" in prose(opening(tied)) and "best" not in prose(opening(tied))


@pytest.mark.parametrize(("tested", "said"), [(5, "too few test rows"), (150, "In no layer")])
def test_a_page_on_memorised_noise_claims_no_probe(tested, said):
    held_out = np.arange(600) < tested
    answers = np.where(held_out, RNG.integers(2, size=600), Y)
    layer = RNG.normal(size=(600, 20)) + 3 * answers[:, None]
    run = pf.from_activations(
        {"a": blobs(0), "b": layer}, Y, predictions=answers, held_out=held_out
    )
    assert said in prose(opening(run)) and "It gets" not in prose(opening(run))


def test_vectors_with_names_and_no_labels_give_a_page(visit):
    vectors, names = blobs(6), [f"word{row}" for row in range(600)]
    vectors[17] += 9
    page = visit(pf.explain(pf.from_activations({"vectors": vectors}, name=names)))
    table = page.locator("table").first
    assert "word17" in table.locator("tbody tr", has_text="word").first.inner_text()
    assert "probe" not in page.inner_text("main")
    table.get_by_text("word17", exact=True).click()
    nearest = np.linalg.norm(vectors - vectors[17], axis=1).argsort()[1]
    table.get_by_text(f"word{nearest}", exact=True).wait_for()


def test_a_models_own_answers_are_counted_where_rows_have_no_labels():
    run = pf.from_activations({"a": blobs(3)}, predictions=np.where(np.arange(600) < 50, "x", "y"))
    assert "for 550" in prose(opening(run)) and "probe" not in prose(opening(run))


def test_a_page_opens_on_the_map_in_the_colours_asked_for():
    run = pf.train("moons", hidden=[3], epochs=2, restarts=1)
    figure = opening(run, color={"batch": np.arange(len(run.data)) % 2}).parts[-1]
    assert next(key.label for key in figure.scene.legend if figure.value(key.when)) == "batch: 0"


def test_short_prose_stays_in_sight_beside_a_tall_map(visit):
    y = np.arange(60) % 2
    values = np.random.default_rng(0).normal(size=(60, 3)) + y[:, None]
    page = visit(pf.explain(pf.from_activations({"a": values}, y, predictions=y)))
    page.set_viewport_size({"width": 1280, "height": 500})
    page.evaluate("scrollTo({top: 400, behavior: 'instant'})")
    assert page.locator(".beside > div").first.bounding_box()["y"] >= 0
