"""The playground as a visitor uses it, in Chromium."""

import re
import signal
from base64 import b64encode
from html import escape

import numpy as np
import pytest
from chromium import PHONE, on_screen, setting, settle, swipe
from playground.driving import PENGUINS, served
from playground.visitor import (
    answered,
    download,
    downloaded,
    drop,
    picture,
    press,
    reading,
    train_to,
)
from playwright.sync_api import expect
from runs import table

import planefold as pf


def test_a_spiral_is_solved_and_its_run_predicts_what_the_page_shows(enter):
    page = enter("epochs=150&speed=1000")
    press(page, "spirals: Two spiral arms")
    page.get_by_label("Neurons in layer 1").fill("8")
    for _ in range(4):
        press(page, "Add a neuron, layer 2")
    expect(page.get_by_label("Neurons in layer 2")).to_have_value("6")
    train_to(page, 150)
    expect(reading(page, "score")).to_have_text("100%")
    run = downloaded(page)
    assert run.network.sizes == [2, 8, 6, 1] and run.summary()["test_score"] == 1
    again = pf.train("spirals", hidden=[8, 6], epochs=150, restarts=1)
    grid = np.mgrid[-1:1:30j, -1:1:30j].reshape(2, -1).T
    np.testing.assert_array_equal(run.network.predict(grid), again.network.predict(grid))
    # Away from the rows, the canvas is blue where the run says A and orange where it says B.
    sure = grid[np.abs(run.network.scores(grid)[:, 1]) > 5]
    clear = sure[np.linalg.norm(sure[:, None] - run.data.X, axis=2).min(axis=1) > 0.15]
    clear = clear[(np.abs(clear) < 0.75).all(axis=1)]
    settle(page)
    bluer = picture(page, "regions").evaluate(
        """(f, places) => places.map(([x, y]) => {
          const canvas = f.player.surfaces[0].canvas, box = canvas.getBoundingClientRect();
          const [u, v] = f.player.mapping(0).toClient(x, y);
          const [r, , b] = canvas.getContext("2d").getImageData(u - box.x, v - box.y, 1, 1).data;
          return b > r;
        })""",
        clear.tolist(),
    )
    assert len(clear) > 50 and np.mean(bluer == (run.network.predict(clear) == "A")) > 0.97


def test_penguins_are_dropped_and_a_label_is_picked(enter):
    page = enter("epochs=60&speed=1000")
    dropped = page.evaluate_handle(
        """text => {
          const files = new DataTransfer();
          files.items.add(new File([atob(text)], "penguins.csv"));
          return files;
        }""",
        b64encode(PENGUINS).decode(),
    )
    page.dispatch_event(".pg-network", "drop", {"dataTransfer": dropped})
    expect(page.locator(".pg-about")).to_have_text("penguins.csv · 342 rows · 3 classes")
    train_to(page, 60)
    assert downloaded(page).summary()["test_score"] > 0.95
    page.locator("[name=label]").select_option("body mass (g)")
    expect(page.locator(".pg-about")).to_contain_text("regression")


def test_the_published_penguins_upload(enter, shared):
    page = enter()
    page.set_input_files("[type=file]", shared / "tables" / "penguins.csv")
    expect(page.locator(".pg-about")).to_have_text("penguins.csv · 344 rows · 3 classes")


def test_a_tables_words_stay_words_and_a_huge_file_is_refused(enter, tmp_path):
    page, name = enter(), "<img src=x onerror=alert(1)>"
    rows = "".join(f"{i % 7}.5,{i % 5}.25,{(name, 'b')[i % 2]}\n" for i in range(40))
    (odd := tmp_path / "odd.csv").write_text(f"<i>a</i>,b,label\n{rows}")
    page.set_input_files("[type=file]", odd)
    expect(page.locator(".pf-legend").get_by_text(name)).to_be_visible()
    assert not page.locator("img, i").count()
    with (huge := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(101_000_000)
    page.set_input_files("[type=file]", huge)
    expect(page.locator(".pg-warning")).to_contain_text("the limit here is 100 MB")
    press(page, "Step")
    expect(reading(page, "epoch")).to_have_text("1")


def test_points_are_painted_a_weight_is_typed_and_a_line_is_dragged(enter):
    page = enter()
    press(page, "Paint points")
    page.locator("[name=brush]").select_option(label="pear")
    settle(page)
    page.mouse.move(*on_screen(picture(page, "regions"), (150, 10)))
    page.mouse.down()
    page.mouse.move(*on_screen(picture(page, "regions"), (160, 10)), steps=5)
    page.mouse.up()
    expect(page.locator(".pg-about")).to_contain_text("156 rows")
    data = downloaded(page).data
    assert set(data.labels[150:]) == {"pear"}
    np.testing.assert_allclose(data.X[150:], [[x, 10] for x in range(150, 161, 2)], atol=0.2)

    page.mouse.click(
        *on_screen(picture(page, "network"), mark(page, "network", "biases 1")[2] + [0, 25])
    )
    expect(page.get_by_label("Neuron to edit")).to_have_value("1,2")
    for label, value in {"× weight (g)": "0.5", "× diameter (cm)": "0", "bias": "-70"}.items():
        page.get_by_label(label, exact=True).fill(value)
        page.keyboard.press("Enter")
        layer = downloaded(page).network.layers[0]
    np.testing.assert_allclose([*layer.weights[:, 2], layer.bias[2]], [0.5, 0, -70], atol=1e-4)

    page.mouse.move(*on_screen(picture(page, "regions"), (140, 6)))
    page.mouse.down()
    page.mouse.move(*on_screen(picture(page, "regions"), (150, 6)), steps=3)
    page.mouse.up()
    layer = downloaded(page).network.layers[0]
    assert -layer.bias[2] / layer.weights[0, 2] == pytest.approx(150, abs=0.3)


def test_a_stroke_goes_on_when_its_new_class_joins_the_legend(enter):
    page = enter()
    press(page, "Paint points")
    page.locator("[name=brush]").select_option("new")
    settle(page)
    page.mouse.move(*on_screen(picture(page, "regions"), (150, 10)))
    page.mouse.down()
    expect(page.locator(".pg-output .pf-legend")).to_contain_text("class 4")
    page.mouse.move(*on_screen(picture(page, "regions"), (160, 10)), steps=2)
    page.mouse.up()
    expect(page.locator(".pg-about")).to_contain_text("153 rows · 4 classes")


def mark(page, name, wanted):
    script = """(f, name) => {
      const found = f.player.scene.panels[0].viewports[1].marks.find((m) => m.name === name);
      return [...f.player.values.get(found.columns.xy).data];
    }"""
    return np.reshape(picture(page, name).evaluate(script, wanted), (-1, 2))


def test_rewinding_reloading_and_a_dropped_connection_lose_no_work(enter):
    watch = """const Real = WebSocket;
      window.WebSocket = function (url) { return (window.socket = new Real(url)); };"""
    page = enter("data=moons", before=watch)
    for _ in range(5):
        press(page, "Step")
    expect(reading(page, "epoch")).to_have_text("5")
    whole = downloaded(page)
    page.get_by_role("slider", name="Rewind").fill("2")
    expect(reading(page, "epoch")).to_have_text("2")
    page.reload()
    expect(reading(page, "epoch")).to_have_text("2")
    np.testing.assert_array_equal(downloaded(page).network.parameters, whole.history.parameters[2])
    page.evaluate("socket.close()")
    expect(page.locator(".pg-banner")).to_contain_text("Not connected")
    press(page, "Step")
    expect(reading(page, "epoch")).to_have_text("3")


def test_the_address_holds_the_settings_and_no_secret(enter):
    page = enter()
    page.locator("[name=learning_rate]").select_option("0.3")
    page.get_by_text("Hide controls for a class").click()
    page.locator('[name="hiding/layers"]').check()
    expect(page).to_have_url(re.compile(r":\d+/#data=fruit&hide=layers&learning_rate=0.3$"))
    press(page, "Step")
    expect(reading(page, "epoch")).to_have_text("1")
    with page.context.expect_page() as opening:  # Like a duplicated tab, it inherits the storage.
        page.evaluate("open(location.href)")
    other = opening.value
    expect(other.locator("[name=learning_rate]")).to_have_value("0.3")
    expect(reading(other, "epoch")).to_have_text("0")
    assert not other.get_by_label("Add a layer").count()


def test_x_is_dragged_in_the_live_probe_while_training(enter):
    page = enter("view=probe")
    page.keyboard.press("Space")
    expect(page.locator(".pg-go")).to_have_text("Pause")
    probe = picture(page, "probe")
    settle(page)
    page.mouse.move(*on_screen(probe, (130, 6)))
    page.mouse.down()
    expect(reading(page, "epoch")).to_have_text(re.compile(r"^[5-9]\d$|^\d{3}"))
    page.mouse.move(*on_screen(probe, (156, 5)), steps=3)
    page.mouse.up()
    np.testing.assert_allclose(setting(probe, "x"), (156, 5), atol=0.3)
    expect(probe.locator(".pf-status")).to_contain_text("X is pear")
    press(page, "ring: A disc inside a ring")
    expect(probe.locator(".pf-status")).to_contain_text(re.compile(r"x1\s=\s\D?0\."))


def test_the_essentials_fit_a_laptop_and_nothing_is_wider_than_a_phone(enter):
    page = enter(height=650)
    for part in (".pg-go", ".pg-shelf", ".pg-neuron", ".pg-output .pf-figure", "[name=batch_size]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollHeight") <= 650
    page = enter(
        "hidden=2,2,2,2,2,2,2,2", width=360, height=740, has_touch=True, color_scheme="dark"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    widths = [
        page.locator(p).bounding_box()["width"] for p in (".pg-heads", "[data-picture=network]")
    ]
    assert widths[0] == widths[1] > 600  # Each layer's buttons stay above it.
    page.get_by_text("Paint points").tap()
    expect(page.locator("[name=brush]")).to_be_visible()
    page.touchscreen.tap(*on_screen(picture(page, "regions"), (160, 9)))
    expect(page.locator(".pg-about")).to_contain_text("151 rows")


def test_on_a_phone_a_message_is_in_sight_wherever_its_control_is(enter):
    page = enter("epochs=1", width=390, height=700, has_touch=True)
    page.get_by_role("button", name="Step").tap()
    page.get_by_role("button", name="Step").tap()
    expect(page.get_by_text("Training stops at epoch 1.")).to_be_in_viewport(ratio=1)
    page.get_by_text("More settings", exact=True).tap()
    page.fill("[name=seed]", "-3")
    page.keyboard.press("Enter")
    expect(page.get_by_text("seed must be")).to_be_in_viewport(ratio=1)


def test_a_finger_scrolls_over_the_pictures_and_a_reload_keeps_the_work(enter):
    page = enter("hidden=2,2,2,2,2,2,2,2", **PHONE["viewport"], has_touch=True, is_mobile=True)
    for _ in range(3):
        page.get_by_role("button", name="Step").tap()
    answered(page)
    for name in ("loss", "regions"):
        box, top = picture(page, name).bounding_box(), page.evaluate("scrollY")
        swipe(page, (box["x"] + 80, box["y"] + box["height"] / 2), (0, -60))
        page.wait_for_function("top => scrollY > top", arg=top)
    page.locator(".pg-scroll").evaluate("e => e.scrollIntoView({block: 'center'})")
    swipe(page, (330, 380), (-250, 0))
    page.wait_for_function("() => document.querySelector('.pg-scroll').scrollLeft > 100")
    page.reload()
    expect(reading(page, "epoch")).to_have_text("3")
    expect(page.get_by_role("button", name="Look")).to_have_attribute("aria-pressed", "true")


def test_space_plays_after_a_click_and_presses_a_button_that_the_keyboard_reached(enter):
    page = enter()
    width = page.get_by_label("Neurons in layer 1")
    press(page, "Add a neuron, layer 1")
    for text in ("Pause", "Play"):
        page.keyboard.press("Space")
        expect(page.locator(".pg-go")).to_have_text(text)
    expect(width).to_have_value("5")
    width.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    expect(width).to_have_value("6")
    for keys, count in [("Control+Z", "5"), ("Control+Shift+Z", "6")]:
        page.keyboard.press(keys)
        expect(width).to_have_value(count)


def test_the_loss_chart_is_whole_without_its_slider(enter):
    page = enter("hide=rewind")
    frame = picture(page, "loss").bounding_box()
    canvas = picture(page, "loss").locator(".pf-panel canvas")
    page.wait_for_function(
        "([canvas, height]) => Math.abs(canvas.clientHeight - height) < 2",
        arg=[canvas.element_handle(), frame["height"]],
    )
    assert frame["height"] >= 60 and not page.locator("[name=rewind]").count()


def test_after_a_restart_a_tab_says_that_its_work_is_gone(enter):
    with served() as (process, address):
        page = enter(at=address)
        press(page, "Step")
        answered(page)
        process.send_signal(signal.SIGINT)
        expect(page.locator(".pg-banner")).to_have_text(re.compile("^Not connected.*again…$"))
    with served("--port", re.search(r":(\d+)/", address)[1]):
        expect(page.locator(".pg-banner")).to_contain_text("This tab's work is gone")


def test_x_stays_a_row_that_could_exist_and_goes_into_the_downloaded_figure(enter):
    page, frame = enter("epochs=20&speed=1000"), table()
    drop(page, "churn.csv", frame.to_csv(index=False).encode())
    page.select_option("[name=label]", "churn")
    train_to(page, 20)
    press(page, "Probe")
    probe = picture(page, "probe")
    probe.get_by_text("Set X feature by feature").click()
    probe.get_by_label("plan", exact=True).select_option("yearly")
    expect(probe.locator(".pf-status")).to_contain_text(re.compile(r"plan\s=\syearly"))
    page.mouse.click(*on_screen(probe, (0.7, -0.9)))
    settle(page)
    run, x = downloaded(page), np.array(setting(probe, "x"))
    for value, feature, seen in zip(x, run.data.schema, run.data.X.T, strict=True):
        assert value in seen or not (feature.categories or feature.name == "calls")
    expected = pf.views.probe(run).at(x=x)
    verdict = str(expected.value(expected.scene.status)[0])
    expect(probe.locator(".pf-verdict")).to_have_text(verdict)
    assert escape(verdict) in download(page, "svg").path().read_text()


def test_the_downloaded_live_page_trains_on_the_uploaded_table(enter, visit, tmp_path):
    page = enter("speed=1000")
    drop(page, "penguins.csv", PENGUINS)
    download(page, "live").save_as(tmp_path / "live.html")
    live = visit(tmp_path / "live.html")
    expect(live.locator(".pf-legend")).to_contain_text("Gentoo")
    press(live, "Play")
    expect(live.locator(".pf-status")).to_contain_text(re.compile(r"\b(9\d|100)%"))


def test_a_drag_of_a_slider_in_training_is_one_step_of_undo_and_so_is_a_rate(enter):
    page = enter("speed=100")
    press(page, "Play")
    expect(reading(page, "epoch")).to_have_text(re.compile(r"^\d{3}"))
    noise, rate = page.get_by_role("slider", name="Noise"), page.locator("[name=learning_rate]")
    box = noise.bounding_box()
    page.mouse.move(box["x"] + 10, box["y"] + 10)
    page.mouse.down()
    for along in np.linspace(10, box["width"], 40):
        page.mouse.move(box["x"] + along, box["y"] + 10)
        answered(page)
    page.mouse.up()
    for _ in range(5):  # A key that is held down repeats.
        page.keyboard.down("ArrowLeft")
    page.keyboard.up("ArrowLeft")
    rate.select_option("0.3")
    for control, value in [(rate, ""), (noise, "4"), (noise, "1")]:
        press(page, "Undo")
        expect(control).to_have_value(value)
    expect(reading(page, "epoch")).to_have_text(re.compile(r"^\d{3}"))
    expect(page.get_by_role("button", name="Undo")).to_have_attribute("aria-disabled", "true")


def test_a_new_class_is_painted_in_mid_run(enter):
    page = enter("epochs=40&speed=1000")
    train_to(page, 40)
    score = reading(page, "score").inner_text()
    press(page, "Paint points")
    page.locator("[name=brush]").select_option("new")
    settle(page)
    page.mouse.click(*on_screen(picture(page, "regions"), (160, 10)))
    expect(page.locator(".pg-about")).to_contain_text("4 classes")
    assert [reading(page, name).inner_text() for name in ("epoch", "score")] == ["40", score]


def test_a_scroll_that_starts_on_a_slider_leaves_it_and_a_drag_or_a_tap_moves_it(enter):
    page = enter(**PHONE["viewport"], has_touch=True, is_mobile=True)
    noise = page.get_by_role("slider", name="Noise")

    def place(share):
        noise.evaluate("e => e.scrollIntoView({block: 'center'})")
        box = noise.bounding_box()
        return box["x"] + share * box["width"], box["y"] + box["height"] / 2

    for share in (0.25, 0.8):  # On its thumb, and on its track.
        start, top = place(share), page.evaluate("scrollY")
        swipe(page, start, (12, 160))
        page.wait_for_function("top => scrollY < top", arg=top)
        answered(page)
        assert noise.input_value() == "1"
        expect(page.get_by_role("button", name="Undo")).to_have_attribute("aria-disabled", "true")
    page.wait_for_timeout(500)  # A touch during a fling only stops it.
    swipe(page, place(0.25), (200, 4))
    expect(page).to_have_url(re.compile("noise=4"))
    page.touchscreen.tap(*place(0.5))
    expect(page).to_have_url(re.compile("noise=2"))
    for value in ("4", "1"):
        page.get_by_role("button", name="Undo").tap()
        expect(noise).to_have_value(value)


@pytest.mark.parametrize(("tool", "group"), [("Paint points", "paint"), ("Move a line", "weights")])
def test_a_tool_that_is_hidden_is_put_down(enter, tool, group):
    page = enter()
    press(page, tool)
    page.get_by_text("Hide controls for a class").click()
    page.locator(f'[name="hiding/{group}"]').check()
    expect(page.get_by_role("button", name="Look")).to_have_attribute("aria-pressed", "true")
    settle(page)
    page.mouse.click(*on_screen(picture(page, "regions"), (160, 9)))
    answered(page)
    expect(page.get_by_role("button", name="Undo")).to_have_attribute("aria-disabled", "true")


def test_escape_closes_the_download_menu(enter):
    page = enter()
    page.get_by_text("Download…").click()
    page.keyboard.press("Tab")
    expect(page.locator("[name=download]").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("[name=download]").first).to_be_hidden()
    expect(page.get_by_text("Download…")).to_be_focused()


@pytest.mark.parametrize("size", [(744, 1133), (768, 1024), (820, 1180), (1024, 1366)])
def test_an_upright_tablet_has_a_large_picture_beside_its_settings(enter, size):
    page = enter("", *size, has_touch=True)
    settle(page)
    assert picture(page, "regions").locator(".pf-panel canvas").bounding_box()["width"] > 440
    for part in (".pg-output .pf-figure", ".pg-go", "[name=batch_size]"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]


def test_a_typo_in_a_link_is_named_and_the_rest_is_used(enter):
    page = enter("data=xor&hiden=3&activation=relu")
    expect(page.locator(".pg-warning")).to_contain_text("Left out of the link: hiden=3")
    expect(page.locator(".pg-about")).to_contain_text("xor")
    expect(page.locator("[name=activation]")).to_have_value("relu")


@pytest.mark.parametrize("view", ["network", "probe", "space", "warp"])
def test_many_frames_of_changes_add_up_to_the_whole_picture(enter, view):
    page = enter(f"view={view}&epochs=12&speed=10")
    train_to(page, 12)
    canvases = "() => [...document.querySelectorAll('.pf-panel canvas')].map((c) => c.toDataURL())"
    shown = []
    for _ in range(2):
        page.wait_for_timeout(700)
        settle(page)
        shown.append((page.locator("main").inner_text(), page.evaluate(canvases)))
        page.reload()  # It is then sent everything.
        expect(reading(page, "epoch")).to_have_text("12")
    assert shown[0] == shown[1]
