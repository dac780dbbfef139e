"""Plays `thrice play` in headless Chromium, by mouse, by touch and by keyboard.

The arguments are the page's address and the binary, whose engine chooses the person's good moves.
python-chess follows each game, and is the judge of what the page should show.
"""

import io
import re
import sys
import time
from collections.abc import Callable
from typing import Any

import chess
import chess.engine
import chess.pgn
from chess.variant import ThreeCheckBoard
from playwright.sync_api import Browser, Locator, Page, Route, expect

from browser import (
    DESK,
    PHONES,
    assert_nothing_cut_off,
    assert_pieces,
    chromium,
    photograph,
    resize,
    step_through_lines,
    tab_to,
    watch_for_faults,
)

ADDRESS, BINARY = sys.argv[1:]
OVER = re.compile("won|Drawn")
Hand = Callable[[Page, ThreeCheckBoard, chess.Move], None]
Mind = Callable[[ThreeCheckBoard], chess.Move]


def press(page: Page, name: str) -> None:
    page.get_by_role("button", name=name).click()


def state(page: Page) -> Locator:
    return page.locator("#state")


def centre(page: Page, square: str) -> tuple[float, float]:
    """Found from the coordinates on the board, as a person would."""
    box = page.locator(".squares").bounding_box()
    assert box
    labels = "".join(page.locator(".coordinate").all_text_contents())
    row, column = labels[::2].index(square[1]), labels[1::2].index(square[0])
    return box["x"] + box["width"] * (column + 0.5) / 8, box["y"] + box["height"] * (row + 0.5) / 8


def marked(page: Page, selector: str) -> set[str]:
    squares = page.locator(selector).evaluate_all("(all) => all.map((one) => one.dataset.square)")
    return set(squares)


def drag(page: Page, uci: str) -> None:
    page.mouse.move(*centre(page, uci[:2]))
    page.mouse.down()
    page.mouse.move(*centre(page, uci[2:4]), steps=2)
    page.mouse.up()


def tap(page: Page, uci: str) -> None:
    for square in (uci[:2], uci[2:4]):
        page.touchscreen.tap(*centre(page, square))


def swipe(page: Page, uci: str) -> None:
    """Drags with a finger, fast enough for a fling. The events carry times, so load cannot slow it."""
    start, end = ({"x": x, "y": y} for x, y in (centre(page, uci[:2]), centre(page, uci[2:4])))
    session = page.context.new_cdp_session(page)
    at = time.time()
    for kind, points in [("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])]:
        event = {"type": kind, "touchPoints": points, "timestamp": at}
        session.send("Input.dispatchTouchEvent", event)
        at += 0.005
    session.detach()


def type_in(page: Page, text: str) -> None:
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def finish_promotion(page: Page, move: chess.Move) -> None:
    if move.promotion:
        press(page, f"Promote to {chess.piece_name(move.promotion)}")


def by_mouse(page: Page, _: ThreeCheckBoard, move: chess.Move) -> None:
    drag(page, move.uci())
    finish_promotion(page, move)


def by_touch(page: Page, board: ThreeCheckBoard, move: chess.Move) -> None:
    (tap if board.fullmove_number % 2 else swipe)(page, move.uci())
    finish_promotion(page, move)


def by_keyboard(page: Page, board: ThreeCheckBoard, move: chess.Move) -> None:
    type_in(page, board.san(move) if board.fullmove_number % 2 else move.uci())


def reckless(board: ThreeCheckBoard) -> chess.Move:
    """Walks the king to the middle."""

    def appeal(move: chess.Move) -> tuple[bool, int]:
        is_king = board.piece_type_at(move.from_square) == chess.KING
        return is_king, -chess.square_manhattan_distance(move.to_square, chess.E4)

    return max(board.legal_moves, key=appeal)


def listed_game(page: Page) -> ThreeCheckBoard:
    """The game in the list of moves. The pieces and the checks on the page must agree with it."""
    board = ThreeCheckBoard()
    for san in page.locator(".moves button").all_text_contents():
        board.push_san(san.rstrip("?!"))
    assert_pieces(page.locator("body"), board)
    return board


def await_turn(page: Page, plies: int) -> ThreeCheckBoard:
    """Waits for at least so many moves, and then for the person's turn or the end."""
    if plies:
        expect(page.locator(".moves button").nth(plies - 1)).to_be_attached()
    expect(state(page)).to_have_text(re.compile(f"Your move|{OVER.pattern}"))
    return listed_game(page)


def play_out(page: Page, hand: Hand, mind: Mind) -> ThreeCheckBoard:
    board = await_turn(page, 0)
    while not OVER.search(state(page).inner_text()) and not board.is_game_over():
        move = mind(board)
        hand(page, board, move)
        before, board = board, await_turn(page, board.ply() + 1)
        assert board.move_stack[before.ply()] == move
    assert board.is_game_over(), board
    return board


def check_state(page: Page, name: str, root: str = "body") -> None:
    assert_nothing_cut_off(page, root)
    size = page.viewport_size
    assert size
    photograph(page, f"play-{name}-{size['width']}", full_page=root == "body")


def start(page: Page, level: str, color: str, clock: str) -> None:
    for name, value in [("level", level), ("color", color), ("clock", clock)]:
        page.locator(f"[name={name}][value='{value}']").check()
    page.locator("#setup").get_by_role("button", name="Play").click()
    expect(page.locator("#running-actions")).to_be_visible()


def check_first_visit(page: Page) -> None:
    expect(page.locator("#rules")).to_contain_text("give check three times")
    expect(page.locator("[name=level]:checked")).to_have_value("2")
    for size in [PHONES[0], PHONES[2], DESK]:
        resize(page, size)
        page.reload()
        expect(page.locator("#setup-title")).to_be_in_viewport(ratio=0.99)
        check_state(page, "setup", "#setup")
        expect(page.locator("#setup .primary")).to_be_in_viewport(ratio=0.99)


def check_own_move_and_premove(page: Page) -> None:
    page.mouse.click(*centre(page, "g1"))
    assert marked(page, ".target") == {"f3", "h3"}
    check_state(page, "selected")
    drag(page, "e2e5")
    assert listed_game(page).ply() == 0

    held: list[Route] = []
    page.route("**/play/games/*", lambda route: held.append(route), times=1)
    drag(page, "e2e4")
    assert listed_game(page).ply() == 1, "it shows before the server has heard of it"
    drag(page, "b1c3")
    page.mouse.click(*centre(page, "e6"), button="right")
    expect(page.locator(".premove")).to_have_count(0)
    drag(page, "a2a3")
    drag(page, "g1f3")
    expect(page.locator(".premove")).to_have_count(2)
    check_state(page, "premove")
    held[0].continue_()
    assert await_turn(page, 4).move_stack[2].uci() == "g1f3"
    expect(page.locator(".moved")).to_have_count(2)


def check_offers_and_reload(page: Page) -> None:
    press(page, "Take back")
    expect(page.locator(".moves button")).to_have_count(2)
    press(page, "Offer draw")
    expect(page.locator("#notice")).to_have_text("thrice declines the draw.")
    page.get_by_label("Chat to thrice").fill("!name <b>x</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#chat-lines")).to_contain_text("You !name <b>x</b>")
    expect(page.locator("#chat-lines")).to_contain_text("a three-check engine")
    before = listed_game(page)
    page.reload()
    assert await_turn(page, 2) == before
    expect(page.locator("#setup")).to_be_hidden()
    press(page, "Flip the board")
    expect(page.locator(".coordinate.file")).to_have_text(list("hgfedcba"))
    expect(page.locator(".player").first).to_contain_text("You")


def check_win_by_mouse(page: Page, mind: Mind) -> None:
    start(page, "1", "white", "")
    expect(page.locator("#chat-lines")).to_contain_text("level 1")
    check_own_move_and_premove(page)
    check_offers_and_reload(page)
    board = play_out(page, by_mouse, mind)
    assert board.result() == "1-0"
    expect(state(page)).to_contain_text("You won")
    with page.expect_download() as download:
        page.get_by_text("Download PGN").click()
    game = chess.pgn.read_game(io.StringIO(download.value.path().read_text()))
    assert game and list(game.mainline_moves()) == board.move_stack
    assert game.headers["BlackLevel"] == "1"
    expect(page.locator(".verdict")).not_to_be_empty()
    check_state(page, "won")

    press(page, "Play level 2")
    expect(page.locator(".player").first).to_contain_text("thrice level 2")
    assert await_turn(page, 1).ply() == 1, "the colours are swapped"
    press(page, "Abort")
    expect(state(page)).to_have_text("Game aborted")
    check_state(page, "aborted")


def check_loss_by_touch(page: Page) -> None:
    press(page, "New game")
    expect(page.locator("#score-1")).to_have_text("1–0")
    start(page, "6", "white", "10+5")
    by_touch(page, ThreeCheckBoard(), chess.Move.from_uci("e2e3"))
    await_turn(page, 2)
    clock = page.locator(".clock.ticking")
    expect(clock).to_have_text(re.compile(r"^9:\d\d$"))
    for size in [*PHONES[1:], PHONES[0]]:
        resize(page, size)
        check_state(page, "running")
        for part in (".squares", ".moves", "#running-actions", ".clock.ticking"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert play_out(page, by_touch, reckless).result() == "0-1"
    expect(state(page)).to_contain_text("thrice won")
    expect(page.locator("#next-level")).to_be_hidden()


def before_turning_point(page: Page) -> ThreeCheckBoard:
    board = listed_game(page)
    moves = page.locator(".moves button")
    ply = moves.evaluate_all("(all) => all.findIndex((move) => move.matches('.turning'))")
    assert ply >= 0
    while board.ply() > ply:
        board.pop()
    return board


def check_review_and_retry(page: Page) -> None:
    expect(page.locator(".evaluation")).to_be_visible()
    expect(page.get_by_role("status").filter(has=page.locator(".verdict"))).to_contain_text(": it ")
    whole, lost = listed_game(page), before_turning_point(page)
    ply = lost.ply()
    marked_moves = page.locator(".moves button").filter(has_text="?")
    assert page.locator(".mistakes button").count() == marked_moves.count() > 0
    page.locator(".verdict button").tap()
    played = whole.move_stack[ply].uci()
    expect(page.locator(".arrow.played")).to_have_attribute("data-move", played)
    better = page.locator(".arrow.better").get_attribute("data-move")
    assert better != played and chess.Move.from_uci(better or "") in lost.legal_moves
    for size in [DESK, *PHONES[1:], PHONES[0]]:
        resize(page, size)
        page.locator(".verdict button").tap()
        check_state(page, "review")
        for part in (".squares", ".steps", ".verdict"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    step_through_lines(page.locator("body"), lost, Locator.tap, page.get_by_label("Next move").tap)
    page.locator(".verdict button").tap()

    press(page, "Try again from here")
    expect(page.locator(".player").last).to_contain_text("trying again")
    assert await_turn(page, ply) == lost
    by_touch(page, lost, chess.Move.from_uci(better or ""))
    await_turn(page, ply + 2)
    press(page, "Resign")
    check_state(page, "resigning")
    expect(state(page)).to_have_text("Your move")
    press(page, "Resign?")
    expect(state(page)).to_have_text("thrice won by resignation")
    expect(page.locator("#pgn")).to_be_visible()
    press(page, "New game")
    expect(page.locator("#score-6")).to_have_text("0–1")
    check_state(page, "scores", "#setup")


def check_earlier_games(page: Page) -> None:
    """There are a win, an abort, a loss and a second try that was resigned."""
    tab_to(page, "#earlier-games")
    page.keyboard.press("Enter")
    rows = page.locator("#games a")
    expect(rows.locator(".outcome")).to_have_text(["Lost", "Lost", "Void", "Won"])
    expect(rows.first).to_contain_text("level 6")
    expect(rows.first).to_contain_text("Tried again")
    check_state(page, "earlier", "#earlier")
    tab_to(page, "#games li:nth-child(2) a")
    page.keyboard.press("Enter")
    expect(state(page)).to_have_text(re.compile("thrice won by (third check|mate)"))
    expect(page.locator(".verdict button")).to_be_visible()
    lost = before_turning_point(page)
    tab_to(page, ".verdict button")
    page.keyboard.press("Enter")
    body = page.locator("body")
    step_through_lines(
        body, lost, lambda title: title.press("Enter"), lambda: page.keyboard.press("ArrowRight")
    )

    press(page, "Earlier games")
    with page.context.expect_page() as opened:
        rows.last.click(modifiers=["ControlOrMeta"])
    expect(state(opened.value)).to_have_text(re.compile("You won"))
    opened.value.close()
    rows.first.click()
    expect(state(page)).to_have_text("thrice won by resignation")
    resigned = listed_game(page)
    press(page, "Try again from here")
    assert await_turn(page, resigned.ply()) == resigned, "the last position can be played on"
    page.locator("#resign").dblclick()
    expect(page.locator("#resign")).to_have_text("Resign?")
    assert page.request.get(f"{ADDRESS}play/table").json()["game"]["ending"] is None
    press(page, "Resign?")
    expect(state(page)).to_have_text("thrice won by resignation")


def move_by_squares(page: Page) -> None:
    """Plays 1...h6 by the arrow keys, and takes it back."""
    tab_to(page, ".square-keys button")
    focus = page.locator(":focus")
    expect(focus).to_have_accessible_name("d7, black pawn")
    for key in ["ArrowLeft"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    expect(focus).to_have_accessible_name("h7, black pawn, selected")
    page.keyboard.press("ArrowUp")
    expect(focus).to_have_accessible_name("h6, move here")
    page.keyboard.press("Space")
    assert await_turn(page, 3).move_stack[1].uci() == "h7h6"
    press(page, "Take back")
    expect(page.locator(".moves button")).to_have_count(1)


def check_game_by_keyboard(page: Page, mind: Mind) -> None:
    tab_to(page, "#new-game")
    page.keyboard.press("Enter")
    tab_to(page, "[name=level]")
    page.keyboard.press("ArrowLeft")
    tab_to(page, "[name=color]")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    expect(page.locator("#announcer")).to_contain_text("You play Black against level 1.")
    await_turn(page, 1)
    move_by_squares(page)
    for text, notice in [("hello", "is not a move"), ("Ke5", "is not legal here")]:
        type_in(page, text)
        expect(page.locator("#notice")).to_contain_text(notice)
    type_in(page, "nf6")
    await_turn(page, 3)
    expect(page.locator("#announcer")).to_contain_text("You: knight to f6. thrice: ")
    expect(page.get_by_role("img", name="Black: rook a8")).to_be_visible()
    board = play_out(page, by_keyboard, mind)
    assert board.result() == "0-1"
    expect(page.locator("#announcer")).to_contain_text(re.compile(r"check \d of 3\. You won"))
    page.keyboard.press("Home")
    expect(page.locator(".squares .piece")).to_have_count(32)
    tab_to(page, "#rematch")
    page.keyboard.press("Enter")
    expect(page.locator("#announcer")).to_contain_text("You play White against level 1.")
    tab_to(page, "#chat-line")
    type_in(page, "!level 3")
    expect(page.locator("#chat-lines")).to_contain_text("level 3 of 8")
    expect(page.locator(".player").first).to_contain_text("level 3")
    press(page, "Abort")
    press(page, "Rematch")
    expect(page.locator("#announcer")).to_contain_text("You play Black against level 3.")
    press(page, "Abort")
    press(page, "Rematch")
    expect(page.locator("#announcer")).to_contain_text("You play White against level 3.")


def position_of(board: ThreeCheckBoard) -> dict[str, Any]:
    return {"board": board.board_fen(), "ply": board.ply(), "checks": [0, 0]}


def check_rare_moves(page: Page) -> None:
    """No game can be steered to these, so here the server's answers are made up."""
    board = ThreeCheckBoard("r3k3/1P6/8/3pP3/2p5/1P3N2/8/RN2KB1R w Q d6 0 1")
    table = page.request.get(f"{ADDRESS}play/table").json()
    legal = [
        {"uci": move.uci(), "san": board.san(move), "position": position_of(board)}
        for move in board.legal_moves
    ]
    table["game"] |= {"positions": [position_of(board)], "legal_moves": legal}
    page.route("**/play/table?seen=*", lambda _: None)
    page.route("**/play/table?seen=", lambda route: route.fulfill(json=table))
    page.route("**/play/games/*", lambda route: route.fulfill(json=table))
    page.reload()

    def sends(uci: str, hand: Callable[[Page, str], None], text: str) -> None:
        expect(state(page)).to_have_text("Your move")
        # A request that is unanswered when the routes are removed would go on to the real server.
        with page.expect_response("**/play/games/*") as answer:
            hand(page, text)
        assert answer.value.request.post_data_json == {"move": {"ply": 0, "uci": uci}}, text

    typed = {"bc4": "b3c4", "Bxc4": "f1c4", "bd3": "f1d3", "ed6": "e5d6", "b8=N": "b7b8n"}
    for text, uci in (typed | {"bxa8r": "b7a8r", "nbd2": "b1d2"}).items():
        sends(uci, type_in, text)
    expect(state(page)).to_have_text("Your move")
    type_in(page, "Nd2")
    expect(page.locator("#notice")).to_have_text(re.compile("Which one: N.d2 or N.d2"))
    page.keyboard.press("Escape")
    type_in(page, "b8")
    sends("b7b8b", lambda page, key: page.keyboard.press(key), "b")
    for letter, name in zip("qrbn", ["queen", "rook", "bishop", "knight"], strict=True):
        expect(state(page)).to_have_text("Your move")
        page.evaluate("scrollTo(0, 0)")
        tap(page, "b7a8")
        if letter == "q":
            check_state(page, "promotion")
        sends(f"b7a8{letter}", press, f"Promote to {name}")

    # A tap straight after a quick drag must not be lost.
    expect(state(page)).to_have_text("Your move")
    swipe(page, "b7a8")
    sends("b7a8q", lambda page, name: page.get_by_label(name).tap(), "Promote to queen")

    board.remove_piece_at(chess.B1)
    legal.append({"uci": "e1c1", "san": "O-O-O", "position": position_of(board)})
    table["game"]["positions"] = [position_of(board)]
    page.reload()
    for hand, text in [(drag, "e1c1"), (drag, "e1a1"), (type_in, "0-0-0")]:
        sends("e1c1", hand, text)
    page.unroute_all(behavior="ignoreErrors")


def visit(browser: Browser, **options: Any) -> tuple[Page, list[str]]:
    page = browser.new_page(**options)
    page.set_default_timeout(90_000)
    faults = watch_for_faults(page, ADDRESS)
    page.goto(ADDRESS)
    return page, faults


def check(browser: Browser, mind: Mind) -> None:
    desk, desk_faults = visit(browser)
    check_first_visit(desk)
    check_win_by_mouse(desk, mind)
    desk.goto("about:blank")

    phone, phone_faults = visit(browser, has_touch=True, is_mobile=True)
    resize(phone, PHONES[0])
    check_loss_by_touch(phone)
    check_review_and_retry(phone)

    desk.goto(ADDRESS)
    expect(state(desk)).to_have_text("thrice won by resignation")
    phone.goto("about:blank")
    check_earlier_games(desk)
    check_game_by_keyboard(desk, mind)
    phone.goto(ADDRESS)
    check_rare_moves(phone)
    faults = [fault for fault in desk_faults + phone_faults if fault != "about:blank"]
    assert not faults, faults


def main() -> None:
    with chess.engine.SimpleEngine.popen_uci([BINARY, "uci"], timeout=90) as engine:

        def best_move(board: ThreeCheckBoard) -> chess.Move:
            move = engine.play(board, chess.engine.Limit(nodes=10_000)).move
            assert move
            return move

        with chromium() as browser:
            check(browser, best_move)
    print("ok")


main()
