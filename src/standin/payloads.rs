//! The JSON that Lichess sends.

use serde_json::{Value, json};
use shakmaty::{CastlingMode, Color};

use super::Millis;
use super::person::{Person, Species};
use super::table::{ARENA_FIRST_MOVE_LIMIT, Table, Terms};
use super::world::Challenge;
use crate::rules::lichess_fen;

/// Lichess leaves out an optional field rather than sending null.
fn with(mut object: Value, optional: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    optional
        .into_iter()
        .filter(|(_, value)| !value.is_null() && *value != false)
        .for_each(|(key, value)| object[key] = value);
    object
}

fn variant(terms: &Terms) -> Value {
    json!({"key": terms.variant, "name": if terms.variant == "threeCheck" { "Three-check" } else { &terms.variant }})
}

fn speed(terms: &Terms) -> &'static str {
    match terms
        .initial_ms
        .map(|initial| (initial + 40 * terms.increment_ms) / 1000)
    {
        None => "correspondence",
        Some(0..30) => "ultraBullet",
        Some(30..180) => "bullet",
        Some(180..480) => "blitz",
        Some(480..1500) => "rapid",
        Some(_) => "classical",
    }
}

fn player(person: &Person) -> Value {
    match person.is {
        Species::Ai => json!({"aiLevel": 3}),
        Species::Anonymous => json!({}),
        species => {
            json!({"id": person.id(), "name": person.name, "title": (species == Species::Bot).then_some("BOT"), "rating": person.rating})
        }
    }
}

pub fn user(person: &Person) -> Value {
    let perf = json!({"games": 25, "rating": person.rating, "rd": 60, "prog": 0});
    let perfs = with(
        json!({"blitz": perf}),
        [(
            "threeCheck",
            json!(person.plays_three_check.then_some(&perf)),
        )],
    );
    with(
        json!({"id": person.id(), "username": person.name, "perfs": perfs}),
        [("title", json!((person.is == Species::Bot).then_some("BOT")))],
    )
}

pub fn challenge(id: &str, challenge: &Challenge, me: &Person, status: &str) -> Value {
    let terms = &challenge.terms;
    let other = if terms.opponent.is == Species::Anonymous {
        Value::Null
    } else {
        player(&terms.opponent)
    };
    let (challenger, dest) = if challenge.ours {
        (player(me), other)
    } else {
        (other, player(me))
    };
    let time_control = terms.initial_ms.map_or(json!({"type": "unlimited"}), |initial| json!({"type": "clock", "limit": initial / 1000, "increment": terms.increment_ms / 1000}));
    let color = Color::from_white(terms.white == challenge.ours).to_string();
    let object = json!({
        "id": id, "status": status, "challenger": challenger, "destUser": dest, "variant": variant(terms), "rated": terms.rated,
        "speed": speed(terms), "timeControl": time_control, "color": color, "finalColor": color, "perf": {"name": "Three-check"},
    });
    let reason = (status == "declined").then(|| challenge.decline_reason.to_lowercase());
    with(
        object,
        [
            ("rematchOf", json!(terms.rematch_of)),
            ("declineReasonKey", json!(reason)),
        ],
    )
}

/// A game as the event stream and the list of running games give it.
pub fn summary(table: &Table, now: Millis) -> Value {
    let (terms, opponent) = (&table.terms, &table.terms.opponent);
    let opponent = match opponent.is {
        Species::Ai => json!({"id": null, "username": "Stockfish level 3", "ai": 3}),
        Species::Anonymous => json!({"id": null, "username": "Anonymous"}),
        Species::Bot => {
            json!({"id": opponent.id(), "username": format!("BOT {}", opponent.name), "rating": opponent.rating})
        }
        Species::Human => {
            json!({"id": opponent.id(), "username": opponent.name, "rating": opponent.rating})
        }
    };
    let object = json!({
        "gameId": table.id, "id": table.id, "fullId": format!("{}full", table.id), "color": table.bot().to_string(),
        "fen": lichess_fen(table.game.position()), "status": {"name": table.status}, "variant": variant(terms), "speed": speed(terms),
        "perf": terms.variant, "rated": terms.rated, "hasMoved": !table.sent.is_empty(), "isMyTurn": table.game.turn() == table.bot(),
        "opponent": opponent, "compat": {"bot": true, "board": true},
    });
    with(
        object,
        [
            (
                "secondsLeft",
                json!(
                    terms
                        .initial_ms
                        .map(|_| table.clock(table.bot(), now) / 1000)
                ),
            ),
            (
                "winner",
                json!(table.winner.map(|winner| winner.to_string())),
            ),
            ("ratingDiff", json!(table.rating_change())),
            ("tournamentId", json!(terms.arena)),
        ],
    )
}

pub fn state(table: &Table, now: Millis) -> Value {
    let object = json!({
        "type": "gameState", "moves": table.game.move_list(CastlingMode::Chess960), "status": table.status,
        "wtime": table.clock(Color::White, now), "btime": table.clock(Color::Black, now),
        "winc": table.terms.increment_ms, "binc": table.terms.increment_ms,
    });
    let expires = table.terms.arena.is_some() && table.game.ply() < 2;
    with(object, [
        ("winner", json!(table.winner.map(|winner| winner.to_string()))),
        ("wdraw", json!(table.draw_offers.white)),
        ("bdraw", json!(table.draw_offers.black)),
        (table.bot().fold_wb("btakeback", "wtakeback"), json!(table.takeback_offered)),
        ("expiration", json!(expires.then(|| json!({"idleMillis": now - table.turn_began, "millisToMove": ARENA_FIRST_MOVE_LIMIT})))),
    ])
}

pub fn full(table: &Table, me: &Person, now: Millis) -> Value {
    let terms = &table.terms;
    let (ours, theirs) = (
        player(&Person {
            rating: table.rating,
            ..me.clone()
        }),
        player(&terms.opponent),
    );
    let (white, black) = if terms.white {
        (ours, theirs)
    } else {
        (theirs, ours)
    };
    let object = json!({
        "type": "gameFull", "id": table.id, "variant": variant(terms), "speed": speed(terms), "perf": {"name": "Three-check"},
        "rated": terms.rated, "createdAt": table.created_at, "white": white, "black": black, "initialFen": "startpos", "state": state(table, now),
    });
    with(
        object,
        [
            (
                "clock",
                json!(
                    terms.initial_ms.map(
                        |initial| json!({"initial": initial, "increment": terms.increment_ms})
                    )
                ),
            ),
            ("tournamentId", json!(terms.arena)),
        ],
    )
}

pub fn opponent_gone(table: &Table, now: Millis) -> Value {
    let seconds = table
        .claimable_at
        .map(|at| at.saturating_sub(now).div_ceil(1000));
    with(
        json!({"type": "opponentGone", "gone": seconds.is_some()}),
        [("claimWinInSeconds", json!(seconds))],
    )
}

/// Not Lichess's: what tests want to know about a game.
pub fn report(table: &Table, now: Millis) -> Value {
    let forced: Vec<u64> = table
        .sent
        .iter()
        .zip(&table.reply_micros)
        .filter(|((_, forced), _)| *forced)
        .map(|(_, &micros)| micros)
        .collect();
    json!({
        "status": table.status, "won": table.winner.map(|winner| winner == table.bot()), "white": table.terms.white,
        "opponent": table.terms.opponent.id(), "moves": table.game.move_list(CastlingMode::Chess960), "plies": table.game.ply(),
        "clock_ms": table.clock(table.bot(), now), "created_at": table.created_at, "attended": table.unattended_since.is_none(),
        "illegal_moves": table.illegal_moves, "stray_moves": table.stray_moves, "forced_reply_micros": forced,
    })
}
