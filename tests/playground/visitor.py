"""What a visitor does in the playground's real page."""

from playwright.sync_api import expect

import planefold as pf

expect.set_options(timeout=30_000)


def reading(page, name):
    return page.locator(f".pg-{name} dd")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def train_to(page, epoch):
    press(page, "Play")
    expect(reading(page, "epoch")).to_have_text(str(epoch))
    expect(page.locator(".pg-go")).to_have_text("Play")


def download(page, kind):
    page.get_by_text("Download…").click()
    with page.expect_download() as started:
        page.click(f"[name=download][value={kind}]")
    return started.value


def downloaded(page):
    return pf.load(download(page, "run").path())


def picture(page, name):
    return page.locator(f'[data-picture="{name}"]')


def answered(page):
    """Wait until Python has answered everything that was asked, and give the warning shown."""
    expect(page.locator("main")).not_to_have_attribute("aria-busy", "true")
    return "".join(page.locator(".pg-warning").all_inner_texts())


def drop(page, name, content):
    page.set_input_files("[type=file]", {"name": name, "mimeType": "text/csv", "buffer": content})
    expect(page.locator(".pg-side")).to_contain_text(name)
