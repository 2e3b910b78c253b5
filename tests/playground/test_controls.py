"""Every control that the page shows is found, and worked as a visitor would work it."""

from chromium import on_screen
from playground.driving import PENGUINS
from playground.visitor import answered, download, drop, picture, press
from playwright.sync_api import expect

from planefold.playground.options import NAMES

# These take other controls away, or need a moment of their own.
APART = {"data", "view", "tool", "upload", "download", "dismiss", "acknowledge", "play", "redo"}
# The settings that only a link holds by these names.
NO_CONTROL = {"hidden", "hide", "inputs", "threshold"}
# The controls that are not settings. Each carries its own action.
OWN_ACTIONS = """
    play step reset undo redo acknowledge dismiss weights rewind pin label decimal encoding column
    columns only input layers width widen hiding point upload download neuron weight tool
    brush clear
"""
TYPED = {"epochs": "500", "seed": "7"}
LISTEN = """() => document.querySelector("main").addEventListener("frame", ({ detail }) => {
  const shown = JSON.stringify(detail.form);
  if (/[[,]null/.test(`[${shown}`)) return;  // Only an answer to a control has the whole form.
  window.changed ||= shown !== window.shown || detail.pictures.length > 0;
  window.shown = shown;
})"""
SHOWN = """() => [...document.querySelectorAll("main [name]")].map((control) => {
  for (let fold = control; (fold = fold.parentNode.closest(".pg-fold")); ) fold.open = true;
  return control.name;
})"""


class Tour:
    def __init__(self, page):
        self.page, self.worked = page, set()
        page.evaluate(LISTEN)

    def work(self, name, value=None, *, refused=False):
        """Work a control. The page must change, and must keep the value that was given."""
        self.page.evaluate("changed = false")
        wanted = f'[name="{name}"]:not([aria-disabled=true], :disabled)'
        control = self.page.locator(wanted + (f'[value="{value}"]' if value else "")).last
        kind, before = control.evaluate("c => [c.type, c.value]")
        given = before
        if kind == "select-one":
            options = control.evaluate("c => [...c.options].map((o) => o.value)")
            control.select_option(given := next(o for o in options if o not in (before, "")))
        elif kind == "range":
            control.press("ArrowLeft")
        elif kind == "number":
            control.fill(given := TYPED.get(name, "6"))
            control.press("Enter")
        else:
            control.click()
        assert bool(said := answered(self.page)) == refused, f"{name}: {said}"
        assert self.page.evaluate("changed"), f"{name} did nothing"
        if kind != "button" and control.count():
            after = control.input_value()
            assert after != before if kind == "range" else after == given, name
        self.worked.add(name)

    def work_the_rest(self, *, skip=()):
        """Each control that is shown and has not been worked yet, the last first."""
        while names := [
            name
            for name in self.page.evaluate(SHOWN)
            if name not in self.worked | APART and not name.startswith(("hiding", *skip))
        ]:
            self.work(names[-1])


def test_every_control_works(enter):
    page = enter("data=blobs&rows=100")
    tour = Tour(page)
    for _ in range(3):
        tour.work("step")
    tour.work("rewind")
    page.evaluate(SHOWN)
    tour.work("loss")
    tour.work_the_rest(skip=["input/x-2"])
    tour.work("input/x-2")
    tour.work("undo")
    tour.work("redo")

    tour.work("data", "spirals")
    tour.work("tool", "paint")
    page.mouse.click(*on_screen(picture(page, "regions"), (0, 0)))
    expect(page.locator(".pg-about")).to_contain_text("painted")
    tour.worked.add("point")
    tour.work_the_rest()
    tour.work("data", "spirals")
    tour.work_the_rest()

    drop(page, "penguins.csv", PENGUINS)
    page.evaluate(SHOWN)
    tour.work("column/1")
    tour.work("only/2")
    tour.work("columns")
    tour.work("decimal")
    tour.work_the_rest(skip=["input/x", "column/", "only/", "weight/"])
    drop(page, "unsure.csv", b"x;label\n" + b"1,125;a\n2,125;b\n3,500;a\n4,250;b\n" * 5)
    tour.work("acknowledge")
    tour.work("encoding/refused", refused=True)
    tour.work("dismiss")
    assert download(page, "script").suggested_filename == "planefold-script.py"
    tour.worked |= {"upload", "download"}

    for view in ("probe", "space", "warp", "network"):
        tour.work("view", view)
        expect(picture(page, view).locator(".pf-panel canvas").first).to_be_visible()
    tour.work("play")
    press(page, "Pause")
    for name in [name for name in page.evaluate(SHOWN) if name.startswith("hiding/")]:
        page.evaluate(SHOWN)
        tour.work(name)
    actions = {*NAMES, *OWN_ACTIONS.split()} - NO_CONTROL
    assert {name.partition("/")[0] for name in tour.worked} == actions
