"""Each kind of page opens, paints and answers its controls in Firefox and in WebKit."""

from functools import cache

import numpy as np
import pytest
from playground.driving import served
from runs import run
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

import planefold as pf
from planefold.lessons import scores

# Selenium's own driver for WebKitGTK sets this off.
pytestmark = pytest.mark.filterwarnings("ignore:setting remote_server_addr")

WATCH = """window.faults = [];
for (const type of ["error", "unhandledrejection", "securitypolicyviolation"]) {
  addEventListener(type, (e) => faults.push(String(e.message ?? e.reason ?? e.violatedDirective)));
}"""
# The titles of the figures that have a panel in sight with nothing painted on it.
BLANK = """return [...document.querySelectorAll("figure")].filter(({ player }) =>
  player.surfaces.some(({ canvas: c }) => c.clientWidth &&
    !c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean)),
).map(({ player }) => player.scene.title)"""


class Tab:
    def __init__(self, driver, address, ready="html[data-ready]"):
        self.driver, self.script = driver, driver.execute_script
        driver.get(address)
        self.find(ready)
        self.script(WATCH)
        self.until(lambda: not self.script(BLANK))

    def until(self, holds):
        ignored = [StaleElementReferenceException]
        return WebDriverWait(self.driver, 60, 0.05, ignored).until(lambda _: holds())

    def find(self, selector, within=None):
        return self.until(lambda: (within or self.driver).find_element(By.CSS_SELECTOR, selector))

    def text(self, selector, within=None):
        return self.find(selector, within).get_property("textContent")

    def show(self, element):
        self.script("arguments[0].scrollIntoView({block: 'center', behavior: 'instant'})", element)
        return element

    def click(self, selector):
        self.show(self.find(selector)).click()

    def drag(self, figure, start, end):
        """Move the mouse, pressed, between two places in the window of a figure's first panel."""
        self.show(self.find("canvas[role=img]", figure))
        to_client = "return arguments[0].player.mapping(0).toClient(...arguments[1])"
        ends = [np.round(self.script(to_client, figure, list(xy))).tolist() for xy in (start, end)]
        actions = ActionChains(self.driver, duration=0)
        mouse = actions.w3c_actions.pointer_action
        mouse.move_to_location(*ends[0]).pointer_down().move_to_location(*ends[1]).pointer_up()
        actions.perform()

    @property
    def faults(self):
        return self.script("return faults")


PAGES = {
    "explain": lambda: pf.explain(run("fruit")),
    "lesson": scores.lesson,
    "live": lambda: pf.views.live(run("fruit"), speed="max"),
}


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Gives a page's address, and makes the page once for both browsers."""

    @cache
    def address_of(name):
        PAGES[name]().save(path := tmp_path_factory.mktemp(name) / "page.html")
        return path.as_uri()

    return address_of


@pytest.fixture(scope="session")
def address():
    with served() as (_, url):
        yield url


def test_x_is_dragged_in_explain_and_gets_the_networks_answer(driver, saved):
    tab = Tab(driver, saved("explain"))
    probe = tab.script(
        """return [...document.querySelectorAll("figure")].find(({ player }) =>
          player.values.users.has("x") && player.status.textContent &&
          player.scene.panels[0].gestures.some(({ kind }) => kind === "Drag"))"""
    )
    for place in [(157, 5), (138, 9.5)]:
        tab.drag(probe, (128, 3), place)
        answer = run("fruit").network.predict([place])[0]
        tab.until(lambda answer=answer: answer in tab.text(".pf-verdict", probe))
        x = tab.script("return [...arguments[0].player.values.settings.get('x').data]", probe)
        np.testing.assert_allclose(x, place, atol=0.5)
    assert not tab.faults


def test_a_row_is_found_in_the_table_and_becomes_x(driver, saved):
    tab = Tab(driver, saved("explain"))
    tab.show(tab.find("input[type=search]")).send_keys("57", Keys.ENTER)
    tab.until(lambda: driver.current_url.endswith("#row=57"))
    tab.until(lambda: "X is row 57," in tab.script("return document.body.textContent"))
    assert not tab.faults


def test_a_lessons_slider_follows_the_keyboard(driver, saved):
    tab = Tab(driver, saved("lesson"))
    slider = tab.show(tab.find(".pf-slider:not([hidden], details *) input"))
    figure = tab.script("return arguments[0].closest('figure')", slider)

    def state():
        script = "return arguments[0].player.surfaces.map(({ canvas }) => canvas.toDataURL())"
        return slider.get_attribute("aria-valuetext"), tab.script(script, figure)

    reading, painted = state()
    at_end = float(slider.get_property("value")) == float(slider.get_property("max"))
    slider.send_keys(Keys.HOME if at_end else Keys.END)
    tab.until(lambda: state()[0] != reading and state()[1] != painted)
    assert not tab.faults


def test_a_live_page_learns_and_takes_another_setting(driver, saved):
    tab = Tab(driver, saved("live"))
    Select(tab.find("select[aria-label=Activation]")).select_by_visible_text("sigmoid")
    tab.until(lambda: "activation=" in driver.current_url)
    tab.click(".pf-play")
    tab.until(lambda: any(f"{n}%" in tab.text(".pf-verdict") for n in range(90, 101)))
    tab.click(".pf-play")
    assert not tab.text(".pf-fault") and not tab.faults


def test_the_playground_trains_and_is_painted_on(driver, address):
    tab = Tab(driver, f"{address}#epochs=60&speed=1000", ready=".pg-go")
    tab.click("[name='widen/2'][value='1']")
    Select(tab.find("[name=learning_rate]")).select_by_value("0.03")
    tab.until(lambda: "hidden=4,3" in driver.current_url and "=0.03" in driver.current_url)
    tab.click(".pg-go")
    tab.until(lambda: tab.text(".pg-epoch dd") == "60")
    again = pf.train("fruit", hidden=[4, 3], learning_rate=0.03, epochs=60, restarts=1)
    assert float(tab.text(".pg-test dd")) == pytest.approx(again.history.test_loss[-1], abs=1e-3)
    tab.click("[name=tool][value=paint]")
    tab.drag(tab.find("[data-tool=paint]"), (150, 9.5), (160, 9.5))
    tab.until(lambda: "152 rows" in tab.text(".pg-about"))
    assert not tab.faults
