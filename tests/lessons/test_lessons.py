"""The lessons: their files, and their claims against independent arithmetic."""

import re
from itertools import combinations, product

import numpy as np
import pytest
from course import BENDS, NAMES, lesson, through

import planefold as pf
from planefold.lessons.site import write_lessons
from planefold.lessons.words import STORED


def tally(run, said=None):
    """The share of rows that are right, and the words that a lesson must use for it."""
    if said is None:
        outputs = through(run.network, run.data.X)
        said = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5
    count, total = int((said == run.data.y).sum()), len(run.data)
    return count / total, f"all {total:,}" if count == total else f"{count:,} of the {total:,}"


def corners(run):
    """The corner of the hidden square or cube at which each class's rows mostly lie."""
    hidden = through(run.network, run.data.X, 1)
    return [tuple(hidden[run.data.y == k].mean(axis=0).round()) for k in np.unique(run.data.y)]


def evaluated(latex, **values):
    """Work out one side of an equation as it is printed."""
    text = latex.replace(r"\,", "*").replace(r"\times", "*").replace(r"\sigma", "sigmoid")
    return eval(text, BENDS | values)


def links(path):
    return re.findall(r'<a href="([^"]*)"', path.read_text("utf-8"))


def test_pages_are_small_and_linked_in_order(site):
    files = [f"{name}.html" for name in [*NAMES, "playground"]]
    assert {path.name for path in site.iterdir()} == {"index.html", *files}
    assert links(site / "index.html") == files
    for i, file in enumerate(files[:-1]):
        assert set(links(site / file)) == {"index.html", *files[max(i - 1, 0) : i + 2]} - {file}
        assert (site / file).stat().st_size < 3e6


def test_the_playground_leads_back_to_the_lessons(site, visit):
    page = visit(site / "playground.html", viewport={"width": 1366, "height": 768})
    regions = page.locator(".pf-panel").first.bounding_box()
    assert regions["y"] + regions["height"] < 768
    assert page.get_by_text("Planefold playground").count() == 1
    page.get_by_role("link", name="All lessons").click()
    assert page.get_by_role("heading", name="What a neural network does").is_visible()


def test_one_lesson_has_no_links_and_replaces_only_its_own_page(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    pf.Page("Stale").save(tmp_path / "scores.html")
    (path,) = write_lessons(tmp_path, "scores")
    assert set(tmp_path.iterdir()) == {path, tmp_path / "index.html"}
    assert not links(path)
    assert "dot product" in path.read_text("utf-8")
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "warp.html"])
def test_a_file_of_the_users_stops_everything(name, tmp_path):
    (tmp_path / name).write_text("<h1>Mine</h1>")
    with pytest.raises(pf.PlanefoldError, match=f"{name} is not a page that Planefold wrote"):
        write_lessons(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["<h1>Mine</h1>"]


def test_mistakes_are_named_before_anything_is_written(tmp_path):
    with pytest.raises(pf.PlanefoldError, match=f"'wrap'.*{', '.join(NAMES)}"):
        write_lessons(tmp_path / "site", "wrap")
    (tmp_path / "lines.html").mkdir()
    with pytest.raises(pf.PlanefoldError, match="is a folder"):
        write_lessons(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(pf.PlanefoldError, match="it is a file"):
        write_lessons(tmp_path / "file")
    assert {path.name for path in tmp_path.iterdir()} == {"lines.html", "file"}


@pytest.mark.parametrize("name", NAMES[:5])
def test_every_lesson_on_small_networks_lets_the_reader_train(name):
    assert any(isinstance(p, pf.Figure) and p.scene.loop for p in lesson(name).page.parts)


def test_the_match_and_xor_truth_tables():
    one, days = lesson("perceptron"), np.array(list(product([0, 1], repeat=3)))
    match = one.run("Going to the match").network
    assert match.parameters.tolist() == [5, 2, 1, -3.5]
    assert match.predict(days).tolist() == ["stay home"] * 4 + ["go"] * 4
    assert "here -3.5, is the **bias**" in one.text
    for a, b in product([0, 1], repeat=2):
        assert f"| {a} | {b} | {a | b} | {1 - (a & b)} | {a ^ b} |" in one.text
    assert "has 2 layers, and its shape is written 2-2-1" in one.text
    assert "So take 6, or anything between that and 7" in one.text
    for threshold in (6, 6.9):
        assert (days @ [5, 2, 1] > threshold).tolist() == days[:, :2].all(axis=1).tolist()


def test_two_lines_follow_the_if_else_rule():
    two = lesson("lines")
    run, places = two.run("Two lines"), list(product(range(120, 165), range(11)))
    rule = ["apple" if a else "pear" if p else "orange" for a, p in through(run.network, places, 1)]
    assert run.network.predict(places).tolist() == rule
    assert f"That gets {tally(run)[1]} right" in two.text
    assert f"This line gets {tally(two.run('One neuron parts'))[1]} right" in two.text


def test_the_triangle_is_in_front_of_no_line():
    two = lesson("lines")
    run, x = two.run("with sigmoids"), two.figure("and a gap").controls["x"]
    (layer,) = run.network.layers
    lines = np.c_[layer.weights.T, layer.bias]
    meetings = np.array([np.cross(a, b) for a, b in combinations(lines, 2)])
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 500)
    inside = np.vstack([x, shares @ (meetings[:, :2] / meetings[:, 2:])])
    outputs = through(run.network, inside)
    assert ((outputs > 0) & (outputs < 0.5)).all()
    assert set(outputs.argmax(axis=1)) == {0, 1, 2}
    assert set(two.run("and a gap").network.predict(inside)) == {"apple"}
    assert "apple {:g}, orange {:g}, pear {:g}".format(*outputs[0].round(3)) in two.text
    wrong = (through(run.network, run.data.X) > 0.5) != (run.data.y[:, None] == [0, 1, 2])
    apple, orange, pear = wrong.sum(axis=0)
    assert orange > 2 * max(apple, pear)
    assert f"has {orange} fruit on the wrong side, where the apple line has {apple}" in two.text


def test_hidden_neurons_mean_appleness_and_pearness():
    two = lesson("lines")
    run = two.run("on two maps")
    apple, orange, pear = corners(run)
    assert run.network.sizes == [2, 2, 3]
    assert (orange, {apple, pear}) == ((0, 0), {(0, 1), (1, 0)})
    assert tally(run)[0] > 0.95
    assert f"{tally(run)[1]} are right" in two.text


def test_ten_hyperplanes():
    two = lesson("lines")
    run = two.run("4\N{NON-BREAKING HYPHEN}2 network")
    assert [layer.weights.shape for layer in run.network.layers] == [(3, 4), (4, 4), (4, 2)]
    assert "That is 10 hyperplanes" in two.text
    assert min(tally(run)[0], tally(two.run("is a plane"))[0]) > 0.95


def test_one_logistic_regression_fails_and_the_printed_formula_succeeds():
    three = lesson("logistic")
    one, run = three.run("regression fails"), three.run("as a diagram")
    assert tally(one)[0] < 0.65
    assert np.abs(through(one.network, one.data.X) - 0.5).max() < 0.15
    assert f"it gets {tally(one)[1]} examples" in three.text
    (formula,) = re.findall(r"the third\. .*? y &= (.*?) \\end", three.text)
    chances = evaluated(formula.replace(r"\\ &\quad", ""), x=run.data.X[:, 0])
    np.testing.assert_allclose(chances, through(run.network, run.data.X)[:, 0], atol=0.05)
    assert tally(run, chances > 0.5)[0] > 0.98
    assert f"they get {tally(run)[1]} right" in three.text
    low, middle, high = through(run.network, [[-1], [0], [1]], 1).round()
    assert sorted([*map(tuple, [low != middle, high != middle])]) == [(0, 1), (1, 0)]


def test_the_backward_pass_can_be_redone_from_what_is_printed():
    three = lesson("logistic")
    sums = re.findall(r"\$([-\d(][^$=]*) = (-?[\d.]+)\$", three.text)
    sums += re.findall(r"&= (\\sigma[^=$]*) = ([\d.]+)", three.text)
    assert len(sums) == 9
    for sum_, result in sums:
        assert evaluated(sum_, h_1=0.881, h_2=0.426) == pytest.approx(float(result), abs=0.0015)

    network, nudge = three.run("One step").network, 1e-6

    def loss(parameters):
        return -np.log(through(network.with_parameters(parameters), [0.2])[0])

    # In order: w1, w2, b1, b2, v1, v2, c. A bias has the gradient of its sum.
    before = loss(network.parameters)
    slopes = [(loss(network.parameters + nudge * e) - before) / nudge for e in np.eye(7)]
    expected = [*(slopes[i] for i in (6, 2, 4, 3, 1)), -4 - 0.5 * slopes[1]]
    assert [float(result) for _, result in sums[:6]] == pytest.approx(expected, abs=0.001)
    assert f"the loss is {before:.3f}" in three.text


def test_the_stripe_and_the_core_gather_in_a_corner():
    three = lesson("logistic")
    for title, inner, sizes in [("In the square", 1, [2, 2, 1]), ("In the cube", 0, [2, 3, 1])]:
        run = three.run(title)
        at_corner = (through(run.network, run.data.X, 1).round() == corners(run)[inner]).all(axis=1)
        assert run.network.sizes == sizes
        assert np.mean(at_corner == (run.data.y == inner)) > 0.95
        assert tally(run)[0] > 0.98
        assert f"{'-'.join(map(str, sizes))} network gets {tally(run)[1]}" in three.text
    assert int(re.search(r"gets only (\d+) of the 400", three.text)[1]) < 370


def test_a_score_is_a_shadow_times_a_length():
    four = lesson("scores")
    assert four.run("Two arrows").network.layers[0].weights.T.tolist() == [[3, 3], [-3, 3]]
    shadow = np.sqrt(10) * np.cos(np.pi / 4 - np.arctan(1 / 3))
    assert f"The shadow is {shadow:.3f} long and the arrow {np.sqrt(18):.3f}" in four.text
    assert "scores 12 for cat and -6 for dog" in four.text
    assert "from 18 to 180" in four.text


def test_every_arrow_swings_round_to_its_cluster_and_grows():
    run = lesson("scores").run("Three arrows")
    first, last = (run.at(i).layers[0].weights.T @ [1, 1j] for i in (0, -1))
    clusters = [run.data.X[run.data.y == k].mean(0) @ [1, 1j] for k in range(3)]
    assert np.abs(np.angle(last / clusters)).max() < 0.4
    assert np.abs(np.angle(last / first)).min() > 1
    assert (np.abs(last) > np.abs(first)).all()


def test_linear_layers_collapse_and_relu_layers_do_not():
    four = lesson("scores")
    stack, bent = four.run("Linear layers"), four.run("With ReLU")
    x1, x2 = stack.data.X.T
    lines = re.findall(r"er} &= (.*?) \\(?:\\|end)", four.text)
    chances = BENDS["softmax"](np.column_stack([evaluated(x, x_1=x1, x_2=x2) for x in lines]))
    np.testing.assert_allclose(chances, through(stack.network, stack.data.X), atol=0.01)
    assert f"{3 * 8 + 9 * 2 + 3 * 2} weights and biases collapse into 6" in four.text
    assert stack.network.sizes == bent.network.sizes
    assert tally(stack)[0] < 0.94 < 0.99 <= tally(bent)[0]
    assert all(f"gets {tally(run)[1]} right" in four.text for run in (stack, bent))


def test_w_acts_on_columns():
    five, root = lesson("warp"), np.sqrt(2)
    run = five.run("One layer moves")
    x1, x2 = run.data.X.T
    by_hand = np.tanh(np.c_[2 * x1 + root * x2 - 1, x1 + root * x2 - 1])
    np.testing.assert_allclose(run.network(run.data.X), by_hand, atol=1e-12)
    assert r"W = \begin{bmatrix} 2 & \sqrt{2} \\ 1 & \sqrt{2} \end" in five.text
    assert "it is (2, 1). Plus $b$ it is (1, 0). After tanh it is (0.76, 0)" in five.text
    assert "| (1, 1) | (3.41, 2.41) | (2.41, 1.41) | (0.98, 0.89) |" in five.text


@pytest.mark.parametrize("title", ["Two spirals", "Three spirals"])
def test_spirals_are_carried_to_their_targets(title):
    five = lesson("warp")
    run = five.run(title)
    targets = run.network.targets
    assert set(run.network.sizes) == {2}
    assert len(targets) == 3 or targets.tolist() == [[-1, -1], [1, 1]]
    distances = np.linalg.norm(through(run.network, run.data.X)[:, None] - targets, axis=2)
    assert np.median(distances[np.arange(len(run.data)), run.data.y]) < 0.1
    share, words = tally(run, distances.argmin(axis=1))
    assert share > 0.99
    assert words in five.text


def test_age_raises_the_probability_and_neurons_improve_the_fit():
    five = lesson("warp")
    network, x = five.run("Measurements in").network, five.figure("Measurements in").controls["x"]
    chances = through(network, x + np.outer(range(0, 30, 5), [1, 0, 0, 0, 0]))[:, 0]
    assert f"it gives {round(chances[0], 2):g}." in five.text
    assert (np.diff(chances) > 0).all()
    fits = [
        float(panel.title.split()[-1]) for panel in five.figure("More neurons").scene.panels[:-1]
    ]
    assert (np.diff(fits) > -0.01).all()
    assert fits[0] < 0.5 < 0.97 < fits[-1]


@pytest.mark.parametrize("name", ["index", *NAMES])
def test_each_page_fits_a_phone_and_names_controls_that_exist(name, site, visit):
    page = visit(site / f"{name}.html", viewport={"width": 375, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("figure").count() == page.locator("figure .pf-title").count()
    # A line of prose that happens to begin "1." would become a list.
    assert page.locator(".prose ol").count() == (name in ("index", "logistic", "warp"))
    assert not re.search(
        r"[*{$\\]|:::|\bnan\b", " ".join(page.locator(".prose").all_text_contents())
    )
    for prompt in page.locator("blockquote").all():
        above = prompt.locator("xpath=../preceding-sibling::figure[1]")
        for control in prompt.locator("em").all_inner_texts():
            assert control in above.text_content()


def test_the_stored_prompts_say_what_the_lesson_on_words_claims():
    six, (tower, john, mary, count) = lesson("words"), pf.load(STORED).lenses
    assert [lens.words[-1, -1, 0] for lens in (tower, john, mary, count)] == [
        *(" Paris", " Mary", " John", " five")
    ]
    # The lead at the end of the path is the log of the ratio of the two probabilities.
    first, second = tower.probabilities[-1, -1, :2]
    assert f"start to {np.log(first / second):.2f}".rstrip("0") + " at the end" in six.text
    leading = count.words[:, -1, 0].tolist()
    block = min(n for n in range(13) if set(leading[n:]) == {" five"})
    assert f"From block {block}." in six.text
