"""Checks every reason in the output of `thrice analyse --pgn` on the board, with python-chess.

It prints each fault, and then the number of reasons and of missed wins. It shares nothing with
thrice: it reads a sentence as a person would, and replays the two variations that come with it.
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator

import chess
import chess.pgn
from chess.variant import ThreeCheckBoard

NUMBERS = {"a": 1, "the": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5}
VALUES = {"pawn": 1, "knight": 3, "bishop": 3, "rook": 5, "queen": 9, "king": 0}
MARKS = {chess.pgn.NAG_DUBIOUS_MOVE, chess.pgn.NAG_MISTAKE, chess.pgn.NAG_BLUNDER}
CHAT_LIMIT = 140

MOVE = r"\d+\.(?:\.\.)?[\w=+#-]+"
PIECE = r"(?:a|the|two|three|four) (?:pawn|knight|bishop|rook|queen)s?"
PIECES = rf"{PIECE}(?:(?:,| and) {PIECE})*"
TRADE = rf"(?P<taken>{PIECES})(?: for (?P<given>{PIECES}))?"
HOW_LOST = ", left hanging to| to the fork| to a pin after| to the discovered check| after"
HOW_WON = ", left hanging| by a fork| by a pin| by a discovered check|"
CHECKS = r"(?P<side>White|Black)'s (?P<checks>first check|second check|first two checks)"
SENTENCE = re.compile(rf"(?P<played>{MOVE}) [a-z ]+: (?P<reason>.*?)(?:; ({MOVE}) was better)?\.")
ALLOWED = [
    rf"it allows a (?:forced )?win in (?P<moves>\w+),(?: starting with)? (?P<reply>{MOVE})",
    rf"it loses {TRADE}(?P<how>{HOW_LOST}) (?P<reply>{MOVE})",
    rf"it gives away {CHECKS},(?: starting with)? (?P<check>{MOVE})",
]
MISSED = [
    r"wins in (?P<moves>\w+)",
    rf"wins (?P<back>back )?{TRADE}(?P<how>{HOW_WON})",
    rf"gains {CHECKS}",
]


class Line:
    """`boards` has the position before each move, and then the last."""

    def __init__(self, start: chess.Board, moves: list[chess.Move]) -> None:
        self.moves = moves
        self.boards = [start]
        for move in moves:
            assert move in self.boards[-1].legal_moves, f"{move} is not legal"
            self.boards.append(after(self.boards[-1], move))

    def plies_of(self, side: chess.Color) -> list[int]:
        return [ply for ply in range(len(self.moves)) if self.boards[ply].turn == side]

    def words(self, ply: int) -> str:
        board = self.boards[ply]
        dots = "." if board.turn else "..."
        return f"{board.fullmove_number}{dots}{board.san(self.moves[ply])}"

    def checks(self, side: chess.Color) -> list[int]:
        return [ply for ply in self.plies_of(side) if self.boards[ply + 1].is_check()]

    def gain(self, side: chess.Color) -> int:
        return lead(self.boards[-1], side) - lead(self.boards[0], side)

    def lost(self, side: chess.Color) -> Counter[int]:
        """The values of the pieces that `side` has lost."""
        return values(self.boards[0], side) - values(self.boards[-1], side)

    def moves_to_win(self, side: chess.Color) -> int | None:
        outcome = self.boards[-1].outcome()
        return len(self.plies_of(side)) if outcome and outcome.winner == side else None


def after(board: chess.Board, move: chess.Move) -> chess.Board:
    board = board.copy(stack=False)
    board.push(move)
    return board


def value_at(board: chess.Board, square: chess.Square) -> int:
    return VALUES[chess.piece_name(board.piece_type_at(square) or chess.KING)]


def values(board: chess.Board, side: chess.Color) -> Counter[int]:
    return Counter(value_at(board, square) for square in chess.SquareSet(board.occupied_co[side]))


def lead(board: chess.Board, side: chess.Color) -> int:
    return sum(values(board, side).elements()) - sum(values(board, not side).elements())


def named_values(text: str | None) -> Counter[int]:
    counts: Counter[int] = Counter()
    for number, name in re.findall(r"(\w+) (pawn|knight|bishop|rook|queen)", text or ""):
        counts[VALUES[name]] += NUMBERS[number]
    return counts


def exchange(board: chess.Board, square: chess.Square) -> int:
    """What the side to move gains by starting to capture on a square, if it gains at all."""
    captures = list(board.generate_legal_captures(to_mask=chess.BB_SQUARES[square]))
    worth = value_at(board, square)
    return max([0, *(worth - exchange(after(board, move), square) for move in captures)])


def wins_at_once(board: chess.Board) -> bool:
    king = board.king(not board.turn)
    assert king is not None
    # Only a move to or from one of these squares can check, apart from special ones.
    near = chess.BB_KNIGHT_ATTACKS[king] | chess.BB_DIAG_ATTACKS[king][0]
    near |= chess.BB_RANK_ATTACKS[king][0] | chess.BB_FILE_ATTACKS[king][0]
    for move in board.legal_moves:
        path = chess.BB_SQUARES[move.from_square] | chess.BB_SQUARES[move.to_square]
        if path & near or board.is_castling(move) or board.is_en_passant(move):
            board.push(move)
            has_won = board.is_variant_end() or board.is_checkmate()
            board.pop()
            if has_won:
                return True
    return False


def move_wins_within(board: chess.Board, move: chess.Move, moves: int) -> bool:
    """For one or two moves."""
    board = after(board, move)
    if board.is_variant_end() or board.is_checkmate():
        return True
    defences = (after(board, defence) for defence in board.legal_moves)
    return moves == 2 and any(board.legal_moves) and all(map(wins_at_once, defences))


def shortest_win(board: chess.Board) -> int | None:
    """If it takes one move or two."""
    if wins_at_once(board):
        return 1
    return 2 if any(move_wins_within(board, move, 2) for move in board.legal_moves) else None


def check_win(moves: int, side: chess.Color, line: Line, other: Line) -> None:
    assert line.moves_to_win(side) == moves, "the line does not win in as many moves"
    assert (other.moves_to_win(side) or 99) > moves, "the other line wins too"
    first = line.plies_of(side)[0]
    if moves <= 2:
        assert move_wins_within(line.boards[first], line.moves[first], moves), "it is not forced"
    if moves <= 2 and first == 1:
        assert (shortest_win(other.boards[1]) or 99) > moves, "the better move allows it too"
    elif moves <= 2:
        assert not move_wins_within(other.boards[0], other.moves[0], moves), "so does the move"


def check_settled(line: Line) -> None:
    end = line.boards[-1]
    assert not end.is_check() or end.is_game_over(), "the line ends in check"


def check_material(claim: dict[str, str], side: chess.Color, line: Line, other: Line) -> None:
    taken, given = named_values(claim["taken"]), named_values(claim["given"])
    for each in (line, other):
        check_settled(each)
    assert line.lost(not side) - line.lost(side) == taken, "other pieces are won"
    assert line.lost(side) - line.lost(not side) == given, "other pieces are given"
    for name in re.findall("knight|bishop", claim["taken"]):
        role = chess.PIECE_NAMES.index(name)
        counts = [len(line.boards[ply].pieces(role, not side)) for ply in (0, -1)]
        assert counts[0] > counts[1], f"no {name} is taken"
    assert line.gain(side) > max(0, other.gain(side)), "the other line gains as much"
    assert max(taken) not in other.lost(not side) - other.lost(side), "the other line wins it too"
    for ply in line.plies_of(side):
        square = line.moves[ply].to_square
        is_last_there = all(move.to_square != square for move in line.moves[ply + 1 :])
        if line.boards[ply].is_capture(line.moves[ply]) and is_last_there:
            assert exchange(line.boards[ply + 1], square) == 0, "it can be taken back"
    check_tactic(claim["how"], side, line, max(taken))


def check_tactic(how: str, side: chess.Color, line: Line, prize: int) -> None:
    first = line.plies_of(side)[0]
    square, board = line.moves[first].to_square, line.boards[first + 1]
    if "hanging" in how:
        assert value_at(line.boards[first], square) == prize, "another piece is taken"
        assert not board.attackers(not side, square), "the piece was defended"
    elif "fork" in how:
        targets = board.attacks(square) & board.occupied_co[not side] & ~board.pawns
        second = line.moves[first + 2]
        assert len(targets) > 1 and second.from_square == square and second.to_square in targets
    elif "pin" in how:
        pieces = chess.SquareSet(board.occupied_co[not side])
        assert any(board.is_pinned(not side, at) and value_at(board, at) == prize for at in pieces)
    elif "discovered" in how:
        assert board.checkers() - {square}, "no check is discovered"


def check_checks(claim: dict[str, str], side: chess.Color, line: Line, other: Line) -> None:
    for each in (line, other):
        check_settled(each)
    assert claim["side"].lower() == chess.COLOR_NAMES[side], "the other side checks"
    start, end = line.boards[0], line.boards[-1]
    assert isinstance(start, ThreeCheckBoard) and isinstance(end, ThreeCheckBoard)
    counts = {"first check": (0, 1), "second check": (1, 2), "first two checks": (0, 2)}
    given = (3 - start.remaining_checks[side], 3 - end.remaining_checks[side])
    assert given == counts[claim["checks"]], "the count is wrong"
    assert len(other.checks(side)) < len(line.checks(side)), "the other line has as many checks"
    if "check" in claim:
        assert claim["check"] == line.words(line.checks(side)[0]), "another move checks"


def check_gain(claim: dict[str, str], side: chess.Color, line: Line, other: Line) -> None:
    if "reply" in claim:
        assert claim["reply"] == line.words(1), "the line has another reply"
    if "moves" in claim:
        check_win(NUMBERS[claim["moves"]], side, line, other)
    elif "taken" in claim:
        check_material(claim, side, line, other)
    else:
        check_checks(claim, side, line, other)


def read_claim(patterns: list[str], text: str) -> dict[str, str]:
    # "the queen, left hanging to 3...Nxg4, and a pawn" takes the queen and a pawn.
    text = re.sub(rf"(, left hanging(?: to {MOVE})?),( and .*)", r"\2\1", text)
    matches = [match for pattern in patterns if (match := re.fullmatch(pattern, text))]
    assert matches, "it is no claim that can be checked"
    return matches[0].groupdict()


def check_sentence(sentence: str, node: chess.pgn.ChildNode) -> None:
    parts = SENTENCE.fullmatch(sentence)
    assert parts, "it has no reason"
    assert len(sentence) <= CHAT_LIMIT, "it does not fit the chat"
    assert len(node.parent.variations) >= 3, "it lacks its two lines"
    start, reason = node.parent.board(), parts["reason"]
    played, better = (
        Line(start, [first.move, *first.mainline_moves()]) for first in node.parent.variations[1:3]
    )
    assert played.moves[0] == node.move != better.moves[0], "the lines start with other moves"
    assert parts[3] in (None, better.words(0)), "another move is the better one"
    if reason.startswith("it is weaker than"):
        assert reason.split()[4] == better.words(0), "another move is the better one"
    elif reason == "it ends the game in a draw":
        assert node.board().result(claim_draw=True) == "1/2-1/2"
    elif reason.startswith("it missed"):
        claim = read_claim(MISSED, reason.removeprefix(f"it missed {better.words(0)}, which "))
        check_gain(claim, start.turn, better, played)
        if claim.get("back"):
            assert start.peek().to_square == better.moves[0].to_square, "it is no recapture"
    else:
        check_gain(read_claim(ALLOWED, reason), not start.turn, played, better)


def sentences(node: chess.pgn.GameNode) -> list[str]:
    """The one about this move, if it is marked, and then the verdict, if this is the last move."""
    comments = (" ".join(comment.split()) for comment in node.comments)
    return [comment for comment in comments if re.match(f"{MOVE} (was|cost) ", comment)]


def faults_of(game: chess.pgn.Game, counts: Counter[str]) -> Iterator[str]:
    marked = {}
    to_check = []
    for node in game.mainline():
        board = node.parent.board()
        sentence = sentences(node)[0] if node.nags & MARKS else ""
        if sentence:
            marked[sentence.split()[0]] = (sentence, node)
            to_check.append((sentence, node))
        moves = shortest_win(board)
        if moves and not move_wins_within(board, node.move, moves):
            counts["missed wins"] += 1
            if not re.search(f"missed .* wins in {['one', 'two'][moves - 1]}", sentence):
                yield f"a win in {moves} that {node.san()} passed over is not named"
    for verdict in sentences(game.end())[bool(game.end().nags & MARKS) :]:
        _, node = marked[verdict.split()[0]]
        to_check.append((verdict, node))
        own = [words for words, other in marked.values() if other.turn() == node.turn()]
        if "weaker" in verdict and not all("weaker" in words for words in own):
            yield f"{verdict} There is a concrete mistake."
    for sentence, node in to_check:
        counts["reasons"] += 1
        try:
            check_sentence(sentence, node)
        except AssertionError as fault:
            yield f"{sentence} But {fault}."


def main() -> None:
    counts: Counter[str] = Counter()
    with open(sys.argv[1], encoding="utf-8") as file:
        while game := chess.pgn.read_game(file):
            counts["games"] += 1
            assert not game.errors, game.errors
            for fault in faults_of(game, counts):
                counts["faults"] += 1
                print(f"game {counts['games']}: {fault}")
    names = ["games", "reasons", "missed wins", "faults"]
    print(", ".join(f"{counts[name]} {name}" for name in names))


main()
