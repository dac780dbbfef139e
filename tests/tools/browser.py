"""What the checks of both pages share. Set SCREENSHOTS to a folder to keep a picture of each state."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import chess
from chess.variant import ThreeCheckBoard
from playwright.sync_api import (
    Browser,
    ConsoleMessage,
    Locator,
    Page,
    Request,
    expect,
    sync_playwright,
)

Size = tuple[int, int]
DESK: Size = (1280, 800)
PHONES: list[Size] = [(320, 568), (390, 844), (568, 320), (844, 390)]

# Every element that is cut off at its side, by its own box or by the window. Moves may scroll.
CUT_OFF = """(root) => [...root.querySelectorAll(
        "*:not(svg, svg *, option, datalist, .moves, .moves *, .unseen, .unseen *)"
        + ":not(.steps-of-line, .steps-of-line *)")]
    .filter((element) => element.checkVisibility())
    .filter((element) => element.getBoundingClientRect().right > innerWidth + 0.5
        || element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0)
    .map((element) => element.outerHTML.slice(0, 100))"""


@contextmanager
def chromium() -> Iterator[Browser]:
    # The limit ends a hung check. It measures no speed.
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def watch_for_faults(page: Page, address: str) -> list[str]:
    """A list that gathers the page's errors, and its requests to anywhere but `address`."""
    faults: list[str] = []

    def on_console(message: ConsoleMessage) -> None:
        is_not_saved_yet = "404" in message.text and "/page/games/" in message.location["url"]
        if message.type == "error" and not is_not_saved_yet:
            faults.append(f"{message.text} {message.location['url']}")

    def on_request(request: Request) -> None:
        if not request.url.startswith(address):
            faults.append(request.url)

    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", on_console)
    page.on("request", on_request)
    return faults


def resize(page: Page, size: Size) -> None:
    page.set_viewport_size({"width": size[0], "height": size[1]})


def photograph(page: Page, name: str, full_page: bool = True) -> None:
    if folder := os.environ.get("SCREENSHOTS"):
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            path = Path(folder, f"{name}-{scheme}.png")
            page.screenshot(path=path, full_page=full_page, animations="disabled")


def assert_nothing_cut_off(page: Page, selector: str) -> None:
    cut_off = page.locator(selector).evaluate(CUT_OFF)
    assert not cut_off, (page.viewport_size, cut_off)


def tab_to(page: Page, selector: str) -> None:
    for _ in range(60):
        if page.locator(f"{selector}:focus").count():
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {selector}")


def assert_pieces(root: Locator, board: ThreeCheckBoard) -> None:
    drawn = root.locator(".squares .piece").evaluate_all(
        "(all) => all.map(({dataset}) => dataset.square + dataset.piece)"
    )
    pieces = [chess.square_name(at) + piece.symbol() for at, piece in board.piece_map().items()]
    assert sorted(drawn) == sorted(pieces), board
    assert root.locator(".checks .given").count() == 6 - sum(board.remaining_checks)
    assert root.locator(".checked").count() == board.is_check()


def step_through_lines(
    root: Locator, start: ThreeCheckBoard, press: Callable[[Locator], None], step: Callable[[], None]
) -> ThreeCheckBoard:
    """Follows both lines of the open mistake, which was made at `start`. Gives the better's end."""
    for kind in ("played", "better"):
        title, *moves = root.locator(f".steps-of-line.{kind} button").all()
        assert moves
        press(title)
        board = start.copy()
        assert_pieces(root, board)
        expect(root.locator(".arrow")).to_have_count(2)
        for move in moves:
            step()
            expect(move).to_have_class("current")
            board.push_san(move.inner_text().split(".")[-1])
            assert_pieces(root, board)
            expect(root.locator(".arrow")).to_have_count(0)
        expect(root.locator(".explanation .unseen")).to_contain_text(f"in the {kind} line")
    return board
