"""Reads annotated games with python-chess, fails on anything amiss, and prints each blunder."""

import sys

import chess.pgn
import chess.variant

with open(sys.argv[1], encoding="utf-8") as file:
    while (game := chess.pgn.read_game(file)) is not None:
        assert not game.errors, game.errors
        assert isinstance(game.board(), chess.variant.ThreeCheckBoard)
        print("game", game.headers["White"], game.headers["Result"])
        for node in game.mainline():
            if game.headers["Event"] != "Analysis" or node.parent is game:
                assert (node.eval() is None) == node.board().is_variant_end(), node
            if chess.pgn.NAG_BLUNDER in node.nags:
                better = node.parent.variations[-1]
                assert better.move != node.move
                assert f".{better.san()}" in " ".join(node.comments).split(": ")[1]
                leader = "White" if node.eval().white().score(mate_score=9999) > 0 else "Black"
                print("blunder", node.san(), "clock", node.clock(), "leader", leader)
