"""`why` and `importance` for models that are only run."""

import numpy as np
import pytest
from removable import image_run, table_run, text_run
from runs import numbers

import planefold as pf
from planefold.render.collisions import faults
from planefold.render.lettering import FAMILY
from planefold.render.printing import bound
from planefold.report.reasons import reasons
from planefold.scene.formula import Evaluator
from planefold.scene.theme import class_colour


def column(figure, panel, mark, name):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), name))


def test_the_planted_word_has_the_deepest_tint_in_its_classs_colour():
    run = text_run()
    figure = pf.views.why(run, row=2)
    words, tints = column(figure, 0, "words", "text"), column(figure, 0, "shares", "tint")
    assert " ".join(words) == run.data.examples[1] and words[tints.argmax()] == "Zebra,"
    colour = column(figure, 0, "shares", "fill")[tints.argmax()]
    assert colour == class_colour(run.classes.index("marked"))
    assert list(run.model.shares) == [1]
    assert (
        column(pf.views.importance(run), run.classes.index("marked"), "names", "text")[0] == "zebra"
    )


def test_an_image_is_shaded_for_its_answer_and_for_its_label():
    run = image_run()
    figure = pf.views.why(run, row=2)
    tints, outlines = (column(figure, 1, "shares", name) for name in ("tint", "xy"))
    assert outlines[tints.argmax()].max(axis=0) == pytest.approx(outlines.max(axis=(0, 1)))
    (picture,) = figure.scene.panels[0].mark("image").images
    assert picture[0, -1].argmax() == 0 and picture[0, -1, 0] == 255
    titles = [
        str(f.value(p.title)) for f in (figure, pf.views.why(run)) for p in f.scene.panels[1:]
    ]
    assert titles == [
        *("For class 1, the answer", titles[1][:11] + ", the runner-up"),
        *("For class 0, the answer", "For class 1, the label"),
    ]


def test_a_tables_bars_are_its_contributions():
    run = table_run()
    figure, shares = pf.views.why(run, row=7), pf.contributions(run, rows=7)
    names, amounts = (column(figure, 0, mark, "text")[1:-1] for mark in ("names", "amounts"))
    drawn = dict(zip((name.split(" = ")[0] for name in names), numbers(amounts), strict=True))
    assert drawn == pytest.approx(
        {name: shares.values[0][shares.features.index(name)] for name in drawn}, abs=0.006
    )
    ranked = column(pf.views.importance(run), 0, "names", "text").tolist()
    assert set(ranked[:3]) == {"plan", "calls", "spend"}
    strongest = shares.features[np.argmax(shares.values[0] * (2 * run.decisions[6] - 1))]
    assert reasons(run)(run.data.X[6:7])[0].startswith(f"{strongest} = ")


@pytest.mark.parametrize("made", [text_run, image_run, table_run])
def test_a_reader_chooses_a_row_and_no_text_overlaps(made, visit, monkeypatch):
    monkeypatch.setattr("planefold.analysis.removal.TYPICAL", 6)
    figure = pf.views.why(made())
    for panel in figure.scene.panels:
        assert faults(bound(panel, Evaluator()).viewports, FAMILY) == []
    number = figure.scene.tables[0].cells(Evaluator())["row"][2]
    page = visit(figure)
    page.locator("tbody tr").nth(2).click()
    page.get_by_text(f"For row {number} (labelled").wait_for()


@pytest.mark.parametrize(
    ("row", "said"),
    [(0, "No row is chosen."), (9999, "Row 9999 is not among those explained here.")],
)
def test_a_row_with_no_shares_gets_no_other_rows_verdict(row, said):
    figure = pf.views.why(text_run()).at(row=row)
    assert figure.value(figure.scene.status) == said
