"""Uses the status page in headless Chromium, at a desk and on phones.

The argument is JSON from tests/binary/status.rs. The bot has 200 games stored, and none running.
Set SCREENSHOTS to a folder to keep pictures of each screen.
"""

import json
import os
import re
import shutil
import sys
import urllib.request
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

SCENE = json.loads(sys.argv[1])
ADDRESS, NAME = SCENE["page"], SCENE["name"]
DESK = (1280, 800)
PHONES = [(320, 568), (390, 844), (568, 320), (844, 390)]

# The text of every element that is cut off at its side, by its own box or by the window.
CUT_OFF = """(root) => [...root.querySelectorAll("*:not(svg *, option, datalist)")]
    .filter((element) => element.checkVisibility())
    .filter((element) => element.getBoundingClientRect().right > innerWidth
        || element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0)
    .map((element) => element.outerHTML.slice(0, 100))"""


def order(command):
    """Tells the stand-in server to do something."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{SCENE['server']}/standin", json.dumps([command]).encode()) as reply:
        return json.load(reply)[0]


def photograph(page, name, full_page=True):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=full_page)


def resize(page, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})


def figure(page, name):
    return page.locator("#figures div", has_text=name).locator("dd")


def listed_games(page):
    return page.locator("#games a").evaluate_all("(links) => links.map((link) => link.hash)")


def check_every_game_can_be_reached(page):
    seen = []
    for first in range(1, 200, 30):
        if seen:
            page.get_by_label("Older games").click()
        expect(page.locator("#range")).to_have_text(f"{first}–{min(first + 29, 200)} of 200")
        seen += listed_games(page)
    assert len(set(seen)) == 200
    expect(page.get_by_label("Older games")).to_be_disabled()
    page.locator("#page").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#range")).to_have_text("31–60 of 200")


def check_filters(page):
    rows = page.locator("#games a")
    page.get_by_label("Result").select_option("win")
    page.get_by_label("Colour").select_option("black")
    expect(page.locator("#range")).to_have_text(re.compile(r"^1–\d+ of \d\d$"))
    expect(rows.filter(has_not_text=re.compile("Won.*Black"))).to_have_count(0)
    page.get_by_label("Opponent").fill(NAME.upper())
    expect(rows).to_have_count(1)
    page.get_by_label("Result").select_option("loss")
    expect(page.locator("#games")).to_contain_text("No game matches")
    page.get_by_label("Result").select_option("")
    page.get_by_label("Colour").select_option("")
    page.get_by_label("Opponent").fill("")
    expect(page.locator("#range")).to_have_text("1–30 of 200")


def check_reasons(page):
    expect(page.locator("#idle")).to_contain_text("nobody is eligible")
    expect(page.locator("#idle")).to_contain_text("Resting: busy until")
    order({"challenge": {"opponent": {"name": NAME, "rating": 900}}})
    expect(page.locator("#declines")).to_contain_text("challenge.humans.min_rating: 900 < 1000")
    expect(page.locator("#declines")).to_contain_text(NAME)
    expect(page.locator("#problems")).to_contain_text(f"{SCENE['server']}/{SCENE['flagged']}")
    expect(page.locator("#study-activity")).to_contain_text("Studying ")
    expect(page.locator("#study-counts")).to_have_text(re.compile(r"Positions in the book: \d{3}"))
    photograph(page, "idle")


def check_failing_stream(page, game):
    order({"fault": {"on": "game_stream", "effect": {"status": 503}}})
    order({"close": {"game": game}})
    expect(page.locator("#boards .stale .notice")).to_contain_text("stream is failing")
    expect(page.locator("#connection")).to_contain_text("stream is failing")
    expect(page.locator("#problems li").first).to_contain_text("still going on")
    photograph(page, "failing")
    order("heal")
    expect(page.locator("#boards .stale")).to_have_count(0)
    expect(page.locator("#problems li").first).to_contain_text("over since")


def check_live_game(page):
    opponent = {"name": NAME, "style": "manual"}
    terms = {"opponent": opponent, "moves": "e2e4 e7e5", "initial_ms": 1_800_000}
    game = order({"start": terms})
    expect(page.locator("#boards use")).to_have_count(32)
    expect(page.locator("#idle")).to_be_hidden()
    expect(page.locator("#boards .name").first).to_contain_text(NAME)
    clock = page.locator("#boards .clock.ticking")
    expect(clock).not_to_have_text(clock.inner_text())
    expect(page.locator("#boards a")).to_have_attribute("href", f"{SCENE['server']}/{game}")
    expect(page.locator("#boards .coordinate.file")).to_have_text(list("abcdefgh"))
    order({"close": {}})
    expect(page.locator("#problems")).to_contain_text("event stream")
    return game


def check_replay(page):
    page.locator("#games a").first.click()
    expect(page.locator("dialog h2")).to_have_text(re.compile("^Won by (third check|mate)$"))
    expect(page.locator("dialog .name").first).to_contain_text(NAME)
    expect(page.locator("dialog .checked")).to_have_count(1)
    expect(page.locator("dialog .coordinate.file")).to_have_text(list("hgfedcba"))
    with page.expect_download() as download:
        page.get_by_text("Download PGN").click()
    pgn = download.value.path().read_text()
    assert '[Variant "Three-check"]' in pgn

    page.get_by_label("First position").click()
    expect(page.locator("dialog use")).to_have_count(32)
    evaluations = []
    for _ in range(page.locator("dialog .moves button").count()):
        page.keyboard.press("ArrowRight")
        evaluations.append(page.locator("dialog .caption strong").inner_text().replace("−", "-"))
    mates = [text for text in evaluations if "#" in text]
    assert mates == re.findall(r"%eval\s(#-?\d+)", pgn), (mates, pgn)
    page.locator("dialog .evaluation").click()
    expect(page.locator("dialog .moves button").last).not_to_have_class("current")
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_level_and_review(page):
    expect(page.locator("#level-scores")).to_contain_text("Level 8")
    expect(page.locator("#boards .caption")).to_contain_text("level 8")
    row = page.locator(f"#games a[href='#{SCENE['reviewed']}']")
    expect(row).to_contain_text("Level 8")
    row.click()
    expect(page.locator("dialog .moves .turning")).to_have_text("Qd4")
    expect(page.locator("dialog .arrow")).to_have_count(0)
    page.get_by_label("Show the turning point: 4...Qd4").click()
    expect(page.locator("dialog .current")).to_have_text("Be2")
    expect(page.locator("dialog .arrow")).to_have_attribute("data-move", re.compile("^[a-h][678]"))
    for size in [PHONES[0], PHONES[2], DESK]:
        resize(page, size)
        photograph(page, f"review-{size[0]}", full_page=False)
        assert not (cut_off := page.locator("dialog").evaluate(CUT_OFF)), (size, cut_off)
        expect(page.locator("dialog .steps")).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_history_of_the_browser(page):
    """However a replay was closed, Back never has to be pressed twice."""
    for close in (page.go_back, page.get_by_label("Close").click):
        page.locator(f"#games a[href='#{SCENE['aborted']}']").click()
        expect(page.locator("dialog h2")).to_have_text("Aborted")
        close()
        expect(page.locator("dialog")).to_be_hidden()
        expect(page).to_have_url(ADDRESS)
    page.go_back()
    expect(page).to_have_url("about:blank")
    page.goto(f"{ADDRESS}#{SCENE['aborted']}")
    page.get_by_label("Close").click()
    expect(page).to_have_url(ADDRESS)


def check_layout(page, size):
    resize(page, size)
    name = f"{size[0]}x{size[1]}"
    expect(page.locator("#boards use")).to_have_count(32)
    photograph(page, f"page-{name}")
    assert not (cut_off := page.locator("body").evaluate(CUT_OFF)), (size, cut_off)

    page.locator(f"#games a[href='#{SCENE['flagged']}']").click()
    expect(page.locator("dialog h2")).to_have_text("Lost on time")
    expect(page.locator("dialog .clock").last).to_have_text("0:00")
    photograph(page, f"replay-{name}", full_page=False)
    assert not (cut_off := page.locator("dialog").evaluate(CUT_OFF)), (size, cut_off)
    for key in ("End", "Home", "ArrowRight"):
        page.keyboard.press(key)
        if key != "Home":
            move = page.locator("dialog .current").bounding_box()
            moves = page.locator("dialog .moves").bounding_box()
            assert -1 <= move["y"] - moves["y"] <= moves["height"] - move["height"] + 1, size
    for part in ("dialog .squares", "dialog .steps", "dialog header button"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_stopped_bot(page):
    resize(page, DESK)
    Path(SCENE["stop_file"]).touch()
    expect(page.locator("#connection")).to_have_text("thrice is not answering")
    expect(page.locator("#boards .field")).not_to_have_css("opacity", "1")
    expect(page.locator("#boards .ticking")).to_have_count(0)
    expect(figure(page, "Slots in use")).to_have_text("–")
    page.get_by_label("Older games").click()
    expect(page.locator("#games-notice")).to_contain_text("not answering")
    expect(page.locator("#games a")).to_have_count(30)
    photograph(page, "stopped")


def check(page):
    faults = []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: ADDRESS in request.url or faults.append(request.url))
    resize(page, DESK)
    page.goto(ADDRESS)
    expect(page.locator("#connection")).to_have_text("Connected")
    expect(page.locator("#rating polyline")).to_have_count(1)

    check_every_game_can_be_reached(page)
    check_filters(page)
    check_reasons(page)
    check_failing_stream(page, check_live_game(page))
    check_replay(page)
    check_level_and_review(page)
    check_history_of_the_browser(page)
    for size in [DESK, *PHONES]:
        check_layout(page, size)
    assert page.locator("main img, dialog img").count() == 0
    assert not faults, faults
    check_stopped_bot(page)


expect.set_options(timeout=30_000)
with sync_playwright() as playwright:
    check(playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page())
print("ok")
