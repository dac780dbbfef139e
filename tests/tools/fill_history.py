"""Fills a history with copies of its games, to time queries on: fill_history.py DATABASE GAMES"""

import random
import sqlite3
import sys

database = sqlite3.connect(sys.argv[1])
database.row_factory = sqlite3.Row
games = [dict(row) for row in database.execute("SELECT * FROM games WHERE outcome != 'playing'")]
moves = {row[0]: tuple(row)[1:] for row in database.execute("SELECT * FROM moves")}
random.seed(1)
for number in range(int(sys.argv[2]) - len(games)):
    game = dict(random.choice(games))
    database.execute("INSERT INTO moves VALUES (?, ?, ?, ?, ?)", (f"c{number:07}", *moves[game["id"]]))
    game["id"] = f"c{number:07}"
    for time in game.keys() & {"started_ms", "ended_ms"}:
        game[time] -= 300_000 * (number + 1)
    game["opponent"] = f"Opponent{random.randrange(5000)}"
    game["initial_seconds"], game["increment_seconds"] = random.choice([(60, 0), (60, 1), (180, 2), (300, 3), (600, 5)])
    database.execute(f"INSERT INTO games VALUES ({', '.join('?' * len(game))})", list(game.values()))
database.commit()
