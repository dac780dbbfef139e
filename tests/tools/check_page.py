"""Uses the status page in headless Chromium, at a desk and on a phone.

The bot at the given address has two rated games stored, one running and one problem,
all against the given name.
"""

import shutil
import sys

from playwright.sync_api import Browser, expect, sync_playwright

ADDRESS, NAME = sys.argv[1:]


def check(browser: Browser, width: int) -> None:
    page = browser.new_page(viewport={"width": width, "height": 800})
    faults: list[str] = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(ADDRESS) or faults.append(request.url))
    page.goto(ADDRESS)

    expect(page.locator("#connection")).to_have_text("Connected")
    expect(page.locator("#boards use")).to_have_count(32)
    expect(page.locator("#boards .name").first).to_contain_text(NAME)
    clock = page.locator("#boards .clock.ticking")
    expect(clock).not_to_have_text(clock.inner_text())
    expect(page.locator("#rating polyline")).to_have_count(1)
    expect(page.locator("#problems")).to_contain_text("event stream")
    expect(page.locator("#games a")).to_have_count(2)
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.locator("#games a").first.click()
    expect(page.locator("dialog .name").first).to_contain_text(NAME)
    expect(page.locator("dialog .checked")).to_have_count(1)
    page.get_by_label("First position").click()
    expect(page.locator("dialog use")).to_have_count(32)
    page.keyboard.press("ArrowRight")
    expect(page.locator("dialog .current")).to_contain_text("1. ")
    page.locator("dialog .evaluation").click()
    expect(page.locator("dialog .current")).not_to_have_text(page.locator("dialog .moves button").first.inner_text())
    with page.expect_download() as download:
        page.get_by_text("Download PGN").click()
    assert '[Variant "Three-check"]' in download.value.path().read_text()
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()

    assert page.locator("main img, dialog img").count() == 0
    assert not faults, faults


expect.set_options(timeout=30_000)
with sync_playwright() as playwright:
    chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for screen_width in (1280, 360):
        check(chromium, screen_width)
print("ok")
