"""Uses the status page in headless Chromium, at a desk and on phones.

The argument is JSON from tests/binary/status.rs. The bot has 200 games stored, and none running.
"""

import json
import os
import re
import signal
import sys
import urllib.request
from pathlib import Path

from chess.variant import ThreeCheckBoard
from playwright.sync_api import Locator, expect

from browser import (
    DESK,
    PHONES,
    assert_nothing_cut_off,
    chromium,
    photograph,
    resize,
    step_through_lines,
    tab_to,
    watch_for_faults,
)

SCENE = json.loads(sys.argv[1])
ADDRESS, NAME = SCENE["page"], SCENE["name"]


def order(command, server=SCENE["server"]):
    """Tells the stand-in server to do something."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{server}/standin", json.dumps([command]).encode()) as reply:
        return json.load(reply)[0]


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
    page.get_by_label("Opponent").fill(NAME[5:-3].upper())
    expect(rows).to_have_count(1)
    page.reload()
    expect(rows).to_have_count(1)
    expect(page.get_by_label("Result")).to_have_value("win")
    page.get_by_label("Result").select_option("loss")
    expect(page.locator("#games")).to_contain_text("No game matches")
    page.get_by_label("Result").select_option("")
    page.get_by_label("Colour").select_option("")
    page.get_by_label("Opponent").fill("")
    expect(page.locator("#range")).to_have_text("1–30 of 200")


def check_filters_agree_with_the_scores(page):
    """Games at a level are apart in both."""
    scores = [("win", figure(page, "Won")), ("level-win", page.locator("#level-scores li"))]
    for choice, score in scores:
        expect(score).to_contain_text(" · ")
        wins = re.findall(r"(\d+) · ", score.inner_text())[0]
        page.get_by_label("Result").select_option(choice)
        expect(page.locator("#range")).to_have_text(re.compile(f" of {wins}$"))
    page.get_by_label("Result").select_option("")
    expect(page.locator("#range")).to_have_text("1–30 of 200")


def check_scores(page):
    expect(page.locator("#week")).to_contain_text(re.compile(r"As White against people\d+%: \d+ won"))
    page.get_by_text("Scores and preferred lines").click()
    tables = page.locator("#scores table")
    expect(tables).to_have_count(3)
    wins = tables.first.locator("td:nth-of-type(1)").all_inner_texts()
    assert sum(map(int, wins)) == int(re.findall(r"(\d+) · ", figure(page, "Won").inner_text())[0])
    expect(tables.nth(1)).to_contain_text(SCENE["name"])
    expect(tables.nth(1).locator("td:nth-of-type(5)").first).to_have_text(re.compile(r"^[+−]\d+$"))
    expect(tables.last).to_contain_text("As Black: 1.")
    page.get_by_role("heading", name="Rivals").click()
    expect(page.locator("#rival-table .us")).to_contain_text("this is us")
    expect(page.locator("#scores li").first).to_contain_text(re.compile(r"thrice prefers\s*1\."))


def check_words(page):
    expect(page.locator("#games .ended").first).to_contain_text(re.compile(r"20\d\d"))
    clocks = page.evaluate("""async () => {
        const { clockText } = await import("./page/board.js");
        return [259_200e3, 259_199e3, 86_400e3, 3_723e3, 61e3, 9_950, -1].map(clockText);
    }""")
    assert clocks == ["3 days", "2d 23h", "1 day", "1:02:03", "1:01", "0:09.9", "0:00"], clocks


def check_reasons(page):
    expect(page.locator("#idle")).to_contain_text("nobody is eligible")
    expect(page.locator("#idle")).to_contain_text("Resting: busy until")
    order({"challenge": {"opponent": {"name": NAME, "rating": 900}}})
    expect(page.locator("#declines")).to_contain_text("challenge.humans.min_rating: 900 < 1000")
    expect(page.locator("#declines")).to_contain_text(re.compile(r"was told “\S+ \S+"))
    expect(page.locator("#declines")).to_contain_text(NAME)
    expect(page.locator("#problems")).to_contain_text(f"{SCENE['server']}/{SCENE['flagged']}")
    expect(page.locator("#arenas")).to_contain_text("spring · starts ")
    link = page.get_by_role("link", name="Challenge Thrice")
    expect(link).to_have_attribute("href", re.compile("user=Thrice&variant=threeCheck"))
    photograph(page, "idle")


def check_failing_stream(page, game):
    order({"fault": {"on": "game_stream", "effect": {"status": 503}}})
    order({"close": {"game": game}})
    expect(page.locator("#boards .stale .notice")).to_contain_text("stream is failing")
    expect(page.locator("#connection")).to_contain_text("stream is failing")
    problem = page.locator("#problems li", has_text=game).filter(has_text="failing")
    expect(problem).to_contain_text("still going on")
    expect(page.locator("#boards .ticking")).to_have_count(0)
    photograph(page, "failing")
    order("heal")
    expect(page.locator("#boards .stale")).to_have_count(0)
    expect(problem).to_contain_text("over since")


def check_game_without_a_stream(page):
    order({"fault": {"on": "game_stream", "effect": {"status": 503}}})
    game = order({"start": {"opponent": {"name": NAME, "style": "manual"}}})
    card = page.locator("#joining article")
    expect(card).to_contain_text("stream is failing")
    expect(card).to_contain_text("Game against <img")
    expect(card.get_by_role("link")).to_have_attribute("href", f"{SCENE['server']}/{game}")
    expect(page.locator("#connection")).to_contain_text("stream is failing")
    photograph(page, "joining")
    order({"in": [game, {"end": {"status": "aborted"}}]})
    order("heal")
    expect(card).to_have_count(0)


def check_live_game(page):
    opponent = {"name": NAME, "style": "manual"}
    terms = {"opponent": opponent, "moves": "e2e4 e7e5", "initial_ms": 1_800_000}
    game = order({"start": terms})
    expect(page.locator("#boards .piece")).to_have_count(32)
    expect(page.locator("#idle")).to_be_hidden()
    expect(page).to_have_title("(1) Thrice")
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
    expect(page.locator("dialog .piece")).to_have_count(32)
    for _ in range(page.locator("dialog .moves button").count()):
        page.keyboard.press("ArrowRight")
    expect(page.locator("dialog .checked")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_level_and_review(page):
    expect(page.locator("#level-scores")).to_contain_text("Level 8")
    expect(page.locator("#boards .caption")).to_contain_text("level 8")
    row = page.locator(f"#games a[href='#{SCENE['reviewed']}']")
    expect(row).to_contain_text("Level 8")
    row.click()
    expect(page.locator("dialog .moves .turning")).to_have_text(re.compile(r"^Qd4\?"))
    expect(page.locator("dialog .arrow")).to_have_count(0)
    page.locator("dialog .evaluation").click()
    expect(page.locator("dialog .moves button").last).not_to_have_class(re.compile("current"))
    page.get_by_label("Show the turning point: 4...Qd4").click()
    expect(page.locator("dialog .moves .current")).to_have_text("Be2")
    better = page.locator("dialog .arrow.better")
    expect(better).to_have_attribute("data-move", re.compile("^[a-h][5-8]"))
    for size in [PHONES[0], PHONES[2], DESK]:
        resize(page, size)
        photograph(page, f"review-{size[0]}", full_page=False)
        assert_nothing_cut_off(page, "dialog")
        for part in (".steps", ".squares", ".verdict"):
            expect(page.locator(f"dialog {part}")).to_be_in_viewport(ratio=0.99)
    start = ThreeCheckBoard()
    for san in ["e4", "e6", "Nc3", "Nc6", "Nf3", "Qf6", "Be2"]:
        start.push_san(san)
    dialog = page.locator("dialog")
    step_through_lines(dialog, start, Locator.click, page.get_by_label("Next move").click)
    page.locator("dialog .moves .turning").click()
    expect(page.locator("dialog .steps-of-line")).to_have_count(2)
    expect(page.locator("dialog .arrow")).to_have_count(0)
    tab_to(page, "dialog .square-keys button")
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_accessible_name("e1, white king")
    expect(page.locator("dialog .moves .turning")).to_have_class(re.compile("current"))
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_keys_and_focus(page):
    row = page.locator(f"#games a[href='#{SCENE['flagged']}']")
    row.dblclick()
    expect(page.locator("dialog[open] h2")).to_have_text("Lost on time")
    for link in (None, SCENE["reviewed"]):
        if link:
            page.goto(f"{ADDRESS}#{link}")
            expect(page.locator("dialog .moves .turning")).to_have_count(1)
        expect(page.locator("dialog .moves .current")).to_have_count(1)
        page.keyboard.press("Home")
        expect(page.locator("dialog .moves .current")).to_have_count(0)
    page.goto(ADDRESS)

    row.focus()
    opponent = {"name": "Cheater", "style": "manual"}
    game = order({"start": {"opponent": opponent, "moves": "e2e4 e7e5", "rated": True}})
    expect(page.locator("#boards .board")).to_have_count(2)
    order({"in": [game, {"end": {"status": "cheat", "bot_wins": True}}]})
    expect(page.locator("#games a").first).to_contain_text("the opponent was flagged for cheating")
    expect(row).to_be_focused()


def check_open_replay_is_completed(page):
    opponent = {"name": "Loser", "style": "manual"}
    moves = "e2e4 e7e5"
    game = order({"start": {"opponent": opponent, "moves": moves}})
    expect(page.locator("#boards .board")).to_have_count(2)
    while not page.request.get(f"{ADDRESS}page/games/{game}").ok:
        page.wait_for_timeout(50)
    page.goto(f"{ADDRESS}#{game}")
    expect(page.locator("dialog h2")).to_have_text("Not finished")
    buttons = page.locator("dialog .steps").bounding_box()
    order({"in": [game, {"end": {"status": "resign", "bot_wins": True}}]})
    expect(page.locator("dialog h2")).to_have_text("Won by resignation")
    expect(page.locator("dialog .evaluation")).to_be_visible()
    assert page.locator("dialog .steps").bounding_box() == buttons
    page.goto(ADDRESS)


def check_replay_waits_for_the_bot_and_its_review(page):
    """The answers are held back or changed here, as no real review is slow for sure."""
    route, game = "**/page/games/*", SCENE["reviewed"]
    replay = page.request.get(f"{ADDRESS}page/games/{game}").json()
    page.route(route, lambda request: request.fulfill(body="broken"))
    page.goto(f"{ADDRESS}#{game}")
    expect(page.locator("dialog h2")).to_have_text("Cannot show this game")
    waiting = {"review": None, "lines": [], "needs_review": True, "is_being_reviewed": True}
    page.route(route, lambda request: request.fulfill(json=replay | waiting))
    expect(page.locator("dialog [role=status]")).to_have_text("Reviewing the game…")
    page.unroute(route)
    expect(page.locator("dialog [role=status]")).to_have_text(replay["review"]["summary"])
    page.goto(ADDRESS)


def check_history_of_the_browser(page):
    """However a replay was closed, Back never has to be pressed twice."""
    for close in (page.go_back, page.get_by_label("Close").click):
        page.locator(f"#games a[href='#{SCENE['aborted']}']").click()
        expect(page.locator("dialog h2")).to_have_text("Aborted")
        expect(page.locator("dialog .evaluation")).to_have_count(0)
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
    expect(page.locator("#boards .piece")).to_have_count(32)
    photograph(page, f"page-{name}")
    assert_nothing_cut_off(page, "body")
    if not page.locator("#scores[open]").count():
        page.get_by_text("Scores and preferred lines").click()
    lines = page.locator("#scores table").nth(1).locator("tbody th").first.evaluate("""(cell) => {
        const [text] = cell.childNodes;
        const [name, range] = [text.data, new Range()];
        text.data = "Grandmaster";
        range.selectNode(text);
        const lines = range.getClientRects().length;
        text.data = name;
        return lines;
    }""")
    assert lines == 1, "a name of eleven letters stays whole"

    page.locator(f"#games a[href='#{SCENE['flagged']}']").click()
    expect(page.locator("dialog h2")).to_have_text("Lost on time")
    expect(page.locator("dialog .clock").last).to_have_text("0:00")
    photograph(page, f"replay-{name}", full_page=False)
    assert_nothing_cut_off(page, "dialog")
    for key in ("End", "Home", "ArrowRight"):
        page.keyboard.press(key)
        if key != "Home":
            expect(page.locator("dialog .moves .current")).to_be_in_viewport(ratio=0.9)
    for part in ("dialog .squares", "dialog .moves", "dialog .steps", "dialog header button"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    expect(page).to_have_url(ADDRESS)


def check_stopped_bot(page):
    resize(page, DESK)
    Path(SCENE["stop_file"]).touch()
    expect(page.locator("#connection")).to_have_text("thrice is not answering")
    expect(page.locator("#boards .field")).not_to_have_css("opacity", "1")
    expect(page.locator("#boards .ticking")).to_have_count(0)
    expect(page).to_have_title("thrice is not answering")
    expect(figure(page, "Slots in use")).to_have_text("–")
    page.get_by_label("Older games").click()
    expect(page.locator("#games-notice")).to_contain_text("not answering")
    expect(page.locator("#games a")).to_have_count(30)
    photograph(page, "stopped")


def check_clean_stop(page):
    third = SCENE["third"]
    with page.expect_request("**/page/stopped"):
        page.goto(third["page"])
    order({"start": {"opponent": {"style": "manual"}, "initial_ms": None}}, third["server"])
    expect(page.locator("#boards .board")).to_have_count(1)
    os.kill(third["process"], signal.SIGTERM)
    expect(page.locator("#stale-notice")).to_contain_text("It was told to stop")
    expect(page.locator("#connection")).to_have_text("thrice has stopped")
    expect(page.locator("#boards .board")).to_have_count(0)


def check_revoked_token(page):
    """The reason stays on the page after the bot has exited."""
    second = SCENE["second"]
    page.goto(second["page"])
    expect(page.locator("#connection")).to_have_text("Connected")
    order("revoke", second["server"])
    order({"close": {}}, second["server"])
    expect(page.locator("#exit-reason")).to_contain_text("token")
    page.wait_for_event("requestfailed", timeout=90_000)
    page.wait_for_event("requestfailed")
    expect(page.locator("#exit-reason")).to_be_visible()
    expect(page.locator("#connection")).to_have_text("thrice has stopped")
    photograph(page, "revoked")


def check(page):
    faults = watch_for_faults(page, ADDRESS)
    resize(page, DESK)
    page.goto(ADDRESS)
    expect(page.locator("#connection")).to_have_text("Connected")
    expect(page.locator("#rating polyline")).to_have_count(1)

    check_every_game_can_be_reached(page)
    check_filters(page)
    check_filters_agree_with_the_scores(page)
    check_scores(page)
    check_words(page)
    check_reasons(page)
    check_replay(page)
    check_game_without_a_stream(page)
    check_failing_stream(page, check_live_game(page))
    check_level_and_review(page)
    check_history_of_the_browser(page)
    check_keys_and_focus(page)
    check_open_replay_is_completed(page)
    check_replay_waits_for_the_bot_and_its_review(page)
    for size in [DESK, *PHONES]:
        check_layout(page, size)
    assert page.locator("main img, dialog img").count() == 0
    assert not faults, faults
    check_stopped_bot(page)
    check_revoked_token(page)
    check_clean_stop(page)


with chromium() as browser:
    check(browser.new_page())
print("ok")
