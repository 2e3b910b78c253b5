"""The lessons: their files, their claims against independent arithmetic, and their prompts."""

import ast
import inspect
import re
from functools import cache
from itertools import combinations, product
from unittest.mock import patch

import numpy as np
import pytest
from chromium import on_screen, settle

import planefold as pf
from planefold.lessons import prose
from planefold.lessons.site import LESSONS, write_lessons

NAMES = ["perceptron", "lines", "logistic", "scores", "warp"]
BENDS = {
    "identity": lambda z: z,
    "step": lambda z: 1.0 * (z > 0),
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z: np.exp(z) / np.exp(z).sum(axis=-1, keepdims=True),
}


class Lesson:
    """A lesson's words, and the run behind each of its figures."""

    def __init__(self, name):
        self.runs = {}
        with patch.multiple(pf.views, **{n: self._spy(v) for n, v in pf.views.VIEWS.items()}):
            self.page = LESSONS[name].lesson()
        words = " ".join(part for part in self.page.parts if isinstance(part, str))
        words = words.replace("−", "-").replace("\N{NON-BREAKING HYPHEN}", "-")
        self.text = " ".join(word for word in words.split() if word != ">")

    def _spy(self, view):
        def draw(source=None, **options):
            figure = view(source, **options)
            run = pf.Run(source) if isinstance(source, pf.Network) else source
            self.runs[id(figure.scene.panels)] = run
            return figure

        return draw

    def figure(self, title):
        figures = [part for part in self.page.parts if isinstance(part, pf.Figure)]
        (found,) = [figure for figure in figures if title in figure.scene.title]
        return found

    def run(self, title):
        return self.runs[id(self.figure(title).scene.panels)]


lesson = cache(Lesson)


def through(network, X, depth=None):
    X = np.asarray(X, float)
    for layer in network.layers[:depth]:
        X = BENDS[layer.activation](X @ layer.weights + layer.bias)
    return X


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


def evaluated(formula, **values):
    """Run a formula as it is printed."""
    names = BENDS | values | {"y": {}, "z": {}}
    exec(re.sub(r"\[(\w+)\]", r"['\1']", formula).replace("·", "*"), names)
    return names


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lessons") / "new" / "site"
    assert write_lessons(folder) == [folder / f"{name}.html" for name in ["index", *NAMES]]
    return folder


def links(path):
    return re.findall(r'<a href="([^"]*)"', path.read_text("utf-8"))


def test_pages_are_small_and_linked_in_order(site):
    files = [f"{name}.html" for name in NAMES]
    assert {path.name for path in site.iterdir()} == {"index.html", *files}
    assert links(site / "index.html") == files
    for i, file in enumerate(files):
        assert set(links(site / file)) == {"index.html", *files[max(i - 1, 0) : i + 2]} - {file}
        assert (site / file).stat().st_size < 3e6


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


@pytest.mark.parametrize("module", [prose, *LESSONS.values()])
def test_lessons_use_only_the_public_api(module):
    source = inspect.getsource(module)
    imports = [n.module for n in ast.walk(ast.parse(source)) if isinstance(n, ast.ImportFrom)]
    assert {name for name in imports if "planefold" in name} <= {prose.__name__}
    assert set(re.findall(r"\bpf\.(\w+)", source)) <= set(pf.__all__)
    assert ".scene" not in source


def test_the_match_and_xor_truth_tables():
    one, days = lesson("perceptron"), np.array(list(product([0, 1], repeat=3)))
    match = one.run("Going to the match").network
    assert match.parameters.tolist() == [5, 2, 1, -3.5]
    assert match.predict(days).tolist() == ["stay home"] * 4 + ["go"] * 4
    assert "here -3.5, is the **bias**" in one.text
    for a, b in product([0, 1], repeat=2):
        assert f"| {a} | {b} | {a | b} | {1 - (a & b)} | {a ^ b} |" in one.text
    assert "has 2 layers, and its shape is written 2-2-1" in one.text
    learnt = one.run("XOR, learnt")
    chances = through(learnt.network, [[0, 0], [0, 1], [1, 0], [1, 1]])[:, 0]
    loss = -np.log(np.abs([1, 0, 0, 1] - chances)).mean()
    assert loss < 0.05
    assert f"to {round(loss, 3):g}, as" in one.text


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
    (formula,) = re.findall("``` (.*?) ```", three.text)
    chances = evaluated(formula, x=run.data.X[:, 0])["y"]["middle"]
    np.testing.assert_allclose(chances, through(run.network, run.data.X)[:, 0], atol=0.05)
    assert tally(run, chances > 0.5)[0] > 0.98
    assert f"they get {tally(run)[1]} right" in three.text
    low, middle, high = through(run.network, [[-1], [0], [1]], 1).round()
    assert sorted([*map(tuple, [low != middle, high != middle])]) == [(0, 1), (1, 0)]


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


def test_arrows_turn_to_their_clusters_and_grow():
    run = lesson("scores").run("Three arrows")
    centre, scale = run.data.X.mean(axis=0), run.data.X.std(axis=0)
    first, last = (run.at(i).layers[0].weights.T * scale @ [1, 1j] for i in (0, -1))
    clusters = [(run.data.X[run.data.y == k].mean(0) - centre) / scale @ [1, 1j] for k in range(3)]
    assert np.abs(np.angle(last / clusters)).max() < 0.4 < np.abs(np.angle(first / clusters)).max()
    assert (np.abs(last) > np.abs(first)).all()


def test_linear_layers_collapse_and_relu_layers_do_not():
    four = lesson("scores")
    stack, bent = four.run("Linear layers"), four.run("With ReLU")
    x1, x2 = stack.data.X.T
    (formula,) = re.findall(r"``` (.*?) y = softmax\(z\) ```", four.text)
    scores = evaluated(formula.replace(" z[", "\nz["), x1=x1, x2=x2)["z"]
    chances = BENDS["softmax"](np.c_[scores["lower"], scores["upper"]])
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
    assert "W = [ 2 1.41 ] b = [ -1 ] [ 1 1.41 ] [ -1 ]" in five.text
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
def test_each_page_plays_on_a_phone(name, site, visit):
    page = visit(site / f"{name}.html", viewport={"width": 375, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert page.locator("figure").count() == page.locator("figure .pf-title").count()
    # A line of prose that happens to begin "1." would become a list.
    assert page.locator(".prose ol").count() == (name in ("index", "warp"))
    assert not re.search(r"\*|\{|\bnan\b", " ".join(page.locator(".prose").all_inner_texts()))
    for prompt in page.locator("blockquote").all():
        above = prompt.locator("xpath=../preceding-sibling::figure[1]")
        for control in prompt.locator("em").all_inner_texts():
            assert control in above.text_content()


def shown(page, title):
    return page.locator("figure", has=page.locator(".pf-title", has_text=title))


def status(figure):
    settle(figure.page)
    return figure.get_by_role("status").inner_text().replace("−", "-")


def slide(figure, name, value):
    figure.get_by_role("slider", name=name, exact=True).fill(str(value))


def drag(figure, xy):
    figure.page.mouse.click(*on_screen(figure, xy))
    return status(figure)


def test_the_prompts_on_the_match_and_the_gates(site, visit):
    page = visit(site / "perceptron.html")
    match, gate = shown(page, "Going to the match"), shown(page, "A rule is a line")

    def fires(figure, **inputs):
        for name, value in inputs.items():
            figure.get_by_role("checkbox", name=name, exact=True).set_checked(bool(value))
        return status(figure).startswith("It fires")

    for threshold, goes in [(3, False), (2.9, True)]:
        slide(match, "threshold", threshold)
        assert fires(match, money=0, team=1, weather=1) == goes
    for rule, truth in {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "NAND": [1, 1, 1, 0]}.items():
        cells = page.get_by_role("row", name=re.compile(f"^{rule} ")).get_by_role("cell")
        values = ", ".join(cells.all_inner_texts()[2:]).replace("−", "-").split(", ")
        for name, value in zip(["weight of A", "weight of B", "threshold"], values, strict=True):
            slide(gate, name, value)
        assert [fires(gate, A=a, B=b) for a, b in product([0, 1], repeat=2)] == truth


def test_the_prompts_on_cats_and_dogs(site, visit):
    page = visit(site / "scores.html")
    one, two = shown(page, "A score is a shadow"), shown(page, "Two arrows")

    def scores(text):
        return [float(score) for score in re.findall(r"= (\S+)$", text, re.MULTILINE)]

    assert scores(drag(one, [1, 3])) == pytest.approx([12], abs=0.2)
    assert scores(drag(one, [-3, -3]))[0] < 0
    assert "is above" in drag(one, [3, 1])
    slide(one, "Threshold", 15)
    assert "is not above" in status(one)
    said = drag(two, [0.7, -4])
    assert "X is cat" in said
    assert max(scores(said)) < 0
