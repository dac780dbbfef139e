"""Reads an export of won games with python-chess, and fails on anything amiss."""

import sys

import chess.pgn
import chess.variant

games = 0
with open(sys.argv[1], encoding="utf-8") as file:
    while (game := chess.pgn.read_game(file)) is not None:
        games += 1
        board = game.end().board()
        assert not game.errors, game.errors
        assert isinstance(board, chess.variant.ThreeCheckBoard)
        assert board.result() == game.headers["Result"]
        assert all(node.clock() is not None for node in game.mainline())
        last_eval = [node.eval() for node in game.mainline() if node.eval()][-1]
        assert last_eval.pov(board.outcome().winner).score(mate_score=9999) > 0
print(games, "games")
