//! The JSON that Lichess sends. A function that gives a `String` gives one line of a stream.

use serde_json::{Value, json};
use shakmaty::Color;

use super::Millis;
use super::challenges::{Challenge, ChallengeStatus};
use super::game::{ARENA_FIRST_MOVE_LIMIT, ServerGame};
use super::player::{Player, PlayerKind};
use super::terms::Terms;
use crate::rules::lichess_fen;

/// Lichess leaves out an optional field rather than send null or false.
pub fn set_optional(object: &mut Value, key: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() && value != false {
        object[key] = value;
    }
}

fn variant(terms: &Terms) -> Value {
    let name = match terms.variant.as_str() {
        "threeCheck" => "Three-check",
        key => key,
    };
    json!({"key": terms.variant, "name": name})
}

fn title(player: &Player) -> Option<&'static str> {
    (player.kind == PlayerKind::Bot).then_some("BOT")
}

fn winner(game: &ServerGame) -> Option<&'static str> {
    game.winner.map(|color| color.fold_wb("white", "black"))
}

fn player(player: &Player) -> Value {
    match player.kind {
        PlayerKind::Ai => json!({"aiLevel": 3}),
        PlayerKind::Anonymous => json!({}),
        PlayerKind::Human | PlayerKind::Bot => json!({
            "id": player.id(),
            "name": player.name,
            "title": title(player),
            "rating": player.rating,
        }),
    }
}

pub fn user(player: &Player) -> Value {
    let perf = |rating: i32| json!({"games": 25, "rating": rating, "rd": 60, "prog": 0});
    let mut perfs = json!({"blitz": perf(player.rating)});
    if player.plays_three_check {
        perfs["threeCheck"] = perf(player.rating);
    }
    let mut user = json!({"id": player.id(), "username": player.name, "perfs": perfs});
    set_optional(&mut user, "title", title(player));
    user
}

fn time_control(terms: &Terms) -> Value {
    match terms.initial_ms {
        Some(initial) => json!({
            "type": "clock",
            "limit": initial / 1000,
            "increment": terms.increment_ms / 1000,
        }),
        None => json!({"type": "unlimited"}),
    }
}

pub fn challenge(challenge: &Challenge, account: &Player, status: ChallengeStatus) -> Value {
    let terms = &challenge.terms;
    let opponent = match terms.opponent.kind {
        PlayerKind::Anonymous => Value::Null,
        _ => player(&terms.opponent),
    };
    let (challenger, dest_user) = if challenge.outgoing {
        (player(account), opponent)
    } else {
        (opponent, player(account))
    };
    let color = Color::from_white(terms.white == challenge.outgoing).to_string();
    let mut object = json!({
        "id": challenge.id,
        "status": status.to_string(),
        "challenger": challenger,
        "destUser": dest_user,
        "variant": variant(terms),
        "rated": terms.rated,
        "speed": terms.speed(),
        "timeControl": time_control(terms),
        "color": color,
        "finalColor": color,
        "perf": {"name": "Three-check"},
    });
    set_optional(&mut object, "rematchOf", terms.rematch_of.as_deref());
    if status == ChallengeStatus::Declined {
        object["declineReasonKey"] = challenge.decline_reason.to_lowercase().into();
    }
    object
}

pub fn challenge_event(subject: &Challenge, account: &Player, status: ChallengeStatus) -> String {
    let kind = match status {
        ChallengeStatus::Declined => "challengeDeclined",
        ChallengeStatus::Canceled => "challengeCanceled",
        ChallengeStatus::Created | ChallengeStatus::Accepted => "challenge",
    };
    json!({"type": kind, "challenge": challenge(subject, account, status)}).to_string()
}

pub fn challenge_created(challenge: &Challenge, account: &Player) -> String {
    challenge_event(challenge, account, ChallengeStatus::Created)
}

fn opponent_summary(opponent: &Player) -> Value {
    let username = match opponent.kind {
        PlayerKind::Ai => return json!({"id": null, "username": "Stockfish level 3", "ai": 3}),
        PlayerKind::Anonymous => return json!({"id": null, "username": "Anonymous"}),
        PlayerKind::Bot => format!("BOT {}", opponent.name),
        PlayerKind::Human => opponent.name.clone(),
    };
    json!({"id": opponent.id(), "username": username, "rating": opponent.rating})
}

/// A game as the event stream and the list of running games give it.
pub fn summary(game: &ServerGame, now: Millis) -> Value {
    let terms = &game.terms;
    let bot = game.bot_color();
    let mut object = json!({
        "gameId": game.id,
        "id": game.id,
        "fullId": format!("{}full", game.id),
        "color": bot.to_string(),
        "fen": lichess_fen(game.chess.position()),
        "status": {"name": game.status},
        "variant": variant(terms),
        "speed": terms.speed(),
        "perf": terms.variant,
        "rated": terms.rated,
        "hasMoved": !game.bot_moves.is_empty(),
        "isMyTurn": game.is_bots_turn(),
        "opponent": opponent_summary(&terms.opponent),
        "compat": {"bot": true, "board": true},
    });
    if terms.initial_ms.is_some() {
        object["secondsLeft"] = (game.clock(bot, now) / 1000).into();
    }
    set_optional(&mut object, "winner", winner(game));
    set_optional(&mut object, "ratingDiff", game.rating_diff());
    set_optional(&mut object, "tournamentId", terms.arena.as_deref());
    object
}

/// `kind` is `gameStart` or `gameFinish`.
pub fn game_event(kind: &str, game: &ServerGame, now: Millis) -> String {
    json!({"type": kind, "game": summary(game, now)}).to_string()
}

fn state(game: &ServerGame, now: Millis) -> Value {
    let mut object = json!({
        "type": "gameState",
        "moves": game.move_list,
        "status": game.status,
        "wtime": game.clock(Color::White, now),
        "btime": game.clock(Color::Black, now),
        "winc": game.terms.increment_ms,
        "binc": game.terms.increment_ms,
    });
    set_optional(&mut object, "winner", winner(game));
    set_optional(&mut object, "wdraw", game.draw_offers.white);
    set_optional(&mut object, "bdraw", game.draw_offers.black);
    let takeback = game.bot_color().fold_wb("btakeback", "wtakeback");
    set_optional(&mut object, takeback, game.takeback_offered);
    if game.terms.arena.is_some() && game.chess.ply() < 2 {
        object["expiration"] = json!({
            "idleMillis": now - game.turn_began,
            "millisToMove": ARENA_FIRST_MOVE_LIMIT,
        });
    }
    object
}

pub fn game_state(game: &ServerGame, now: Millis) -> String {
    state(game, now).to_string()
}

pub fn game_full(game: &ServerGame, account: &Player, now: Millis) -> String {
    let terms = &game.terms;
    let mut object = json!({
        "type": "gameFull",
        "id": game.id,
        "variant": variant(terms),
        "speed": terms.speed(),
        "perf": {"name": "Three-check"},
        "rated": terms.rated,
        "createdAt": game.created_at,
        "initialFen": "startpos",
        "state": state(game, now),
    });
    let bot = Player {
        rating: game.bot_rating,
        ..account.clone()
    };
    object[game.bot_color().to_string()] = player(&bot);
    object[game.bot_color().other().to_string()] = player(&terms.opponent);
    if let Some(initial) = terms.initial_ms {
        object["clock"] = json!({"initial": initial, "increment": terms.increment_ms});
    }
    set_optional(&mut object, "tournamentId", terms.arena.as_deref());
    object.to_string()
}

pub fn opponent_gone(game: &ServerGame, now: Millis) -> String {
    let seconds = game
        .claimable_at
        .map(|at| at.saturating_sub(now).div_ceil(1000));
    let mut object = json!({"type": "opponentGone", "gone": seconds.is_some()});
    set_optional(&mut object, "claimWinInSeconds", seconds);
    object.to_string()
}

pub fn chat_line(room: &str, author: &Player, text: &str) -> String {
    json!({"type": "chatLine", "room": room, "username": author.name, "text": text}).to_string()
}
