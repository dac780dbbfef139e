"""Fills a history with copies of its games, to time queries on: fill_history.py DATABASE GAMES"""

import random
import sqlite3
import sys

database = sqlite3.connect(sys.argv[1])
games = database.execute("SELECT * FROM games").fetchall()
moves = {row[0]: row[1:] for row in database.execute("SELECT * FROM moves")}
random.seed(1)
for number in range(int(sys.argv[2]) - len(games)):
    game = list(random.choice(games))
    database.execute("INSERT INTO moves VALUES (?, ?, ?, ?, ?)", (f"c{number:07}", *moves[game[0]]))
    game[0] = f"c{number:07}"
    game[2] -= 300_000 * (number + 1)
    game[7] = f"Opponent{random.randrange(5000)}"
    game[11:13] = random.choice([(60, 0), (60, 1), (180, 2), (300, 3), (600, 5)])
    database.execute(f"INSERT INTO games VALUES ({', '.join('?' * len(game))})", game)
database.commit()
