//! The JSON that Lichess sends. A function that gives a `String` gives one line of a stream.

use serde::Serialize;
use serde_json::{Value, json};
use shakmaty::{CastlingMode, Color};

use super::Millis;
use super::challenges::{Challenge, ChallengeStatus};
use super::game::ServerGame;
use super::player::{Player, PlayerKind};
use super::terms::{Terms, TimeControl};
use crate::rules::{lichess_fen, pgn};

/// Lichess leaves out an optional field rather than send null or false.
pub fn set_optional(object: &mut Value, key: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() && value != false {
        object[key] = value;
    }
}

fn to_line(payload: &impl Serialize) -> String {
    serde_json::to_string(payload).expect("no payload has a map whose keys are not strings")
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

fn player(player: &Player, terms: &Terms) -> Value {
    match player.kind {
        PlayerKind::Ai => json!({"aiLevel": terms.ai_level}),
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
    let mut perfs = json!({"blitz": perf(1500)});
    if player.plays_three_check {
        perfs["threeCheck"] = perf(player.rating);
    }
    let mut user = json!({"id": player.id(), "username": player.name, "perfs": perfs});
    set_optional(&mut user, "title", title(player));
    if player.has_bio {
        user["profile"] = json!({"bio": "I play chess."});
    }
    user
}

fn time_control(terms: &Terms) -> Value {
    match terms.time_control() {
        TimeControl::Clock { initial, increment } => json!({
            "type": "clock",
            "limit": initial / 1000,
            "increment": increment / 1000,
        }),
        TimeControl::Correspondence { days } => {
            json!({"type": "correspondence", "daysPerTurn": days})
        }
        TimeControl::Unlimited => json!({"type": "unlimited"}),
    }
}

pub fn challenge(challenge: &Challenge, account: &Player, status: ChallengeStatus) -> Value {
    let terms = &challenge.terms;
    let opponent = match terms.opponent.kind {
        PlayerKind::Anonymous => Value::Null,
        _ => player(&terms.opponent, terms),
    };
    let (challenger, dest_user) = if challenge.outgoing {
        (player(account, terms), opponent)
    } else {
        (opponent, player(account, terms))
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
        "color": if terms.random_color { "random" } else { &color },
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

fn opponent_summary(terms: &Terms) -> Value {
    let (opponent, level) = (&terms.opponent, terms.ai_level);
    let username = match opponent.kind {
        PlayerKind::Ai => {
            return json!({"id": null, "username": format!("Stockfish level {level}"), "ai": level});
        }
        PlayerKind::Anonymous => return json!({"id": null, "username": "Anonymous"}),
        PlayerKind::Bot => format!("BOT {}", opponent.name),
        PlayerKind::Human => opponent.name.clone(),
    };
    json!({"id": opponent.id(), "username": username, "rating": opponent.rating})
}

fn status(game: &ServerGame) -> Value {
    let id = match game.status.as_str() {
        "started" => 20,
        "aborted" => 25,
        "mate" => 30,
        "resign" => 31,
        "stalemate" => 32,
        "timeout" => 33,
        "draw" => 34,
        "outoftime" => 35,
        "cheat" => 36,
        "noStart" => 37,
        "insufficientMaterialClaim" => 39,
        "variantEnd" => 60,
        _ => 38,
    };
    json!({"id": id, "name": game.status})
}

/// A game as the event stream and the list of running games give it. This and [`State`] are most
/// of what is sent, and a struct is much quicker to write out than a `Value`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    game_id: &'a str,
    id: &'a str,
    full_id: String,
    color: &'static str,
    fen: String,
    /// Two squares, with no promotion letter.
    last_move: String,
    source: &'static str,
    status: Value,
    variant: Value,
    speed: &'static str,
    perf: &'a str,
    rated: bool,
    has_moved: bool,
    is_my_turn: bool,
    opponent: Value,
    compat: Value,
    rating: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds_left: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    winner: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rating_diff: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tournament_id: Option<&'a str>,
}

fn summary(game: &ServerGame, now: Millis) -> Summary<'_> {
    let terms = &game.terms;
    let bot = game.bot_color();
    let last_move = game.chess.moves().last();
    let mut last_move = last_move.map_or_else(String::new, |mv| {
        mv.to_uci(CastlingMode::Chess960).to_string()
    });
    last_move.truncate(4);
    let is_timed = terms.time_control() != TimeControl::Unlimited;
    Summary {
        game_id: &game.id,
        id: &game.id,
        full_id: format!("{}full", game.id),
        color: bot.fold_wb("white", "black"),
        fen: lichess_fen(game.chess.position()),
        last_move,
        source: terms.source(),
        status: status(game),
        variant: variant(terms),
        speed: terms.speed(),
        perf: &terms.variant,
        rated: terms.rated,
        has_moved: game.chess.ply() >= bot.fold_wb(1, 2),
        is_my_turn: game.is_running() && game.is_bots_turn(),
        opponent: opponent_summary(terms),
        compat: json!({"bot": true, "board": true}),
        rating: game.bot_rating,
        seconds_left: is_timed.then(|| (game.clock(bot, now) + 500) / 1000),
        winner: winner(game),
        rating_diff: game.rating_diff(),
        tournament_id: terms.arena.as_deref(),
    }
}

pub fn now_playing<'a>(games: impl Iterator<Item = &'a ServerGame>, now: Millis) -> String {
    let games: Vec<Summary> = games.map(|game| summary(game, now)).collect();
    format!(r#"{{"nowPlaying":{}}}"#, to_line(&games))
}

/// `kind` is `gameStart` or `gameFinish`.
pub fn game_event(kind: &str, game: &ServerGame, now: Millis) -> String {
    let game = to_line(&summary(game, now));
    format!(r#"{{"type":"{kind}","game":{game}}}"#)
}

#[derive(Serialize)]
struct State<'a> {
    r#type: &'static str,
    moves: &'a str,
    wtime: Millis,
    btime: Millis,
    winc: Millis,
    binc: Millis,
    status: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    winner: Option<&'static str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wdraw: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    bdraw: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    wtakeback: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    btakeback: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expiration: Option<Value>,
}

fn state(game: &ServerGame, now: Millis) -> State<'_> {
    let terms = &game.terms;
    let limit = terms
        .first_move_limit()
        .filter(|_| game.is_running() && game.chess.ply() < 2);
    State {
        r#type: "gameState",
        moves: &game.move_list,
        wtime: game.clock(Color::White, now),
        btime: game.clock(Color::Black, now),
        winc: terms.increment(),
        binc: terms.increment(),
        status: &game.status,
        winner: winner(game),
        wdraw: game.draw_offers.white,
        bdraw: game.draw_offers.black,
        wtakeback: game.takeback_offered && !terms.white,
        btakeback: game.takeback_offered && terms.white,
        expiration: limit
            .map(|limit| json!({"idleMillis": now - game.turn_began, "millisToMove": limit})),
    }
}

pub fn game_state(game: &ServerGame, now: Millis) -> String {
    to_line(&state(game, now))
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
    object[game.bot_color().to_string()] = player(&bot, terms);
    object[game.bot_color().other().to_string()] = player(&terms.opponent, terms);
    if let TimeControl::Clock { initial, increment } = terms.time_control() {
        object["clock"] = json!({"initial": initial, "increment": increment});
    }
    set_optional(&mut object, "daysPerTurn", terms.days_per_turn);
    set_optional(&mut object, "tournamentId", terms.arena.as_deref());
    object.to_string()
}

fn exported_player(player: &Player, terms: &Terms, rating: i32, rating_diff: Option<i32>) -> Value {
    if matches!(player.kind, PlayerKind::Ai | PlayerKind::Anonymous) {
        return self::player(player, terms);
    }
    let mut object = json!({"user": {"id": player.id(), "name": player.name}, "rating": rating});
    set_optional(&mut object["user"], "title", title(player));
    set_optional(&mut object, "ratingDiff", rating_diff);
    object
}

/// Unlike in the streams, the moves are in SAN, the clock is in seconds and the variant is a word.
pub fn export(game: &ServerGame, account: &Player, with_clocks: bool) -> Value {
    let terms = &game.terms;
    let bot = game.bot_color();
    let diff = game.rating_diff();
    let opponent = exported_player(
        &terms.opponent,
        terms,
        terms.opponent.rating,
        diff.map(|diff| -diff),
    );
    let mut object = json!({
        "id": game.id,
        "rated": terms.rated,
        "variant": terms.variant,
        "speed": terms.speed(),
        "perf": terms.variant,
        "createdAt": game.created_at,
        "lastMoveAt": game.turn_began,
        "status": game.status,
        "source": terms.source(),
        "players": {
            bot.to_string(): exported_player(account, terms, game.bot_rating, diff),
            bot.other().to_string(): opponent,
        },
        "moves": pgn::san_moves(&game.chess).join(" "),
    });
    if let TimeControl::Clock { initial, increment } = terms.time_control() {
        object["clock"] = json!({
            "initial": initial / 1000,
            "increment": increment / 1000,
            "totalTime": (initial + 40 * increment) / 1000,
        });
        if with_clocks {
            object["clocks"] = game.clock_history.iter().map(|left| left / 10).collect();
        }
    }
    set_optional(&mut object, "daysPerTurn", terms.days_per_turn);
    set_optional(&mut object, "winner", winner(game));
    object
}

/// The reply to a challenge to the AI.
pub fn started_game(game: &ServerGame) -> Value {
    json!({
        "id": game.id,
        "fullId": format!("{}full", game.id),
        "variant": variant(&game.terms),
        "speed": game.terms.speed(),
        "rated": game.terms.rated,
        "source": game.terms.source(),
        "createdAt": game.created_at,
        "turns": game.chess.ply(),
        "status": status(game),
        "player": game.chess.turn().to_string(),
    })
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
