//! What a test can tell the stand-in to do, as JSON: `{"challenge": {"rated": true}}`.

use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::faults::Rule;
use crate::rules::{Game, parse_move};
use crate::standin::arenas::ArenaSetup;
use crate::standin::challenges::ChallengeStatus;
use crate::standin::http::Server;
use crate::standin::player::PlayerKind;
use crate::standin::site::Topic;
use crate::standin::{Millis, Packet, Player, Standin, Terms, payloads};

/// How long a process that was paused may take to read what arrived meanwhile.
const CATCH_UP_AFTER_PAUSE: Millis = 250;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Command {
    /// Adds a fault rule: `{"fault": {"on": "move", "effect": "hang", "times": 1}}`.
    Fault(Rule),
    /// Removes every fault rule.
    Heal,
    /// The milliseconds of a round trip.
    Latency(Millis),
    /// Breaks every connection, and each new one for this many milliseconds.
    Outage(Millis),
    /// A round trip takes `latency` milliseconds for a while:
    /// `{"spike": {"latency": 3000, "for_ms": 5000}}`.
    Spike { latency: Millis, for_ms: Millis },
    /// For this many milliseconds nothing reaches the client, not even keep-alives or replies.
    /// Then it all arrives together. Requests still reach the site.
    Hold(Millis),
    /// A router forgets every open connection. Streams fall silent with neither end told, whatever
    /// is on its way is lost, and any later request from a port seen so far hangs for ever. New
    /// ports work.
    Forget,
    /// The test is pausing the client's process for this many milliseconds, from now. A 429
    /// that arrives meanwhile binds the client only once it runs again.
    Paused(Millis),
    /// Challenges the bot. Gives the id.
    Challenge(Terms),
    /// Starts a game unasked. Gives the id.
    Start(Terms),
    /// The other side withdraws its challenge, if it is still open.
    Cancel(String),
    /// The other side accepts the bot's challenge, if it is still open.
    Accept(String),
    /// Adds someone whom the bot can challenge, in place of anybody of that name.
    #[serde(rename = "person")]
    Player(Player),
    /// Adds an arena that the bot can join: `{"arena": {"id": "a", "lasts_ms": 60000}}`.
    Arena(ArenaSetup),
    /// An arena's owner makes it start in this many milliseconds: `{"move_arena": ["a", 60000]}`.
    MoveArena(String, Millis),
    /// An arena's owner cancels it.
    DeleteArena(String),
    /// Whether the account is logged in from a browser, which makes it `online` with no stream.
    BrowserTab(bool),
    /// Sends a line as it is: on a game's stream, or on the event stream.
    Emit { game: Option<String>, line: Value },
    /// Ends a game's streams, or the event stream, in good order.
    Close { game: Option<String> },
    /// From now on, replaces a text in every form, reply and line: `{"rewrite": ["old", "new"]}`.
    Rewrite(String, String),
    /// Makes the token invalid: calls get 401, and the token test gives null. Streams stay open.
    Revoke,
    /// The opponent or the server acts in a running game: `{"in": [id, {"move": "e2e4"}]}`.
    In(String, GameCommand),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum GameCommand {
    /// Plays a move for the side whose turn it is. An opponent who had left is then back, with no
    /// `gone:false`.
    Move(String),
    /// Replaces the move list.
    SetMoves(String),
    /// Sets both clocks, from now.
    SetClocks { bot_ms: Millis, opponent_ms: Millis },
    /// The opponent writes in the room `player` or `spectator`.
    Say { room: String, text: String },
    /// The opponent offers a draw.
    OfferDraw,
    /// The opponent asks for a takeback.
    AskTakeback,
    /// The opponent leaves. The win can be claimed after this many milliseconds.
    Leave(Millis),
    /// The opponent comes back. One that `is` a bot sends no `gone:false`.
    Return,
    /// Ends the game with any status. Without `bot_wins` there is no winner.
    End {
        status: String,
        bot_wins: Option<bool>,
        rating_diff: Option<i32>,
    },
}

impl Server {
    pub fn command(&self, command: Value) -> anyhow::Result<Value> {
        self.with(|standin, now| standin.command(command, now))
    }
}

impl Standin {
    /// Carries out one command and gives its result.
    pub fn command(&mut self, command: Value, now: Duration) -> anyhow::Result<Value> {
        let (site, harness) = (&mut self.site, &mut self.harness);
        site.clock = now;
        let now = site.now();
        let after = |span: Millis| now.saturating_add(span);
        let topic = |game: Option<String>| game.map_or(Topic::Events, Topic::Game);
        match serde_json::from_value(command)? {
            Command::Fault(rule) => harness.faults.add(rule, now),
            Command::Heal => harness.faults.rules.clear(),
            Command::Latency(millis) => self.latency = millis,
            Command::Outage(span) => {
                harness.down_until = after(span);
                for connection in Vec::from_iter(self.connections.keys().copied()) {
                    self.finish(connection, Packet::Cut);
                }
            }
            Command::Spike { latency, for_ms } => self.spike = (latency, after(for_ms)),
            Command::Hold(span) => self.held_until = self.held_until.max(after(span)),
            Command::Forget => {
                harness.forgotten_ports.extend(harness.known_ports.drain());
                for open in self.connections.values_mut() {
                    open.can_send = false;
                }
                harness.effects.clear();
                self.requests.clear();
                self.packets.clear();
            }
            Command::Paused(span) => {
                self.paused_until = after(span).saturating_add(CATCH_UP_AFTER_PAUSE);
            }
            Command::Challenge(terms) => {
                terms.validate()?;
                return Ok(site.add_challenge(terms, false).into());
            }
            Command::Start(terms) => {
                let id = site.new_id();
                site.start_game(id.clone(), terms)?;
                return Ok(id.into());
            }
            Command::Cancel(id) => site.close_challenge(&id, ChallengeStatus::Canceled),
            Command::Accept(id) => site.close_challenge(&id, ChallengeStatus::Accepted),
            Command::Player(player) => {
                site.players.retain(|other| other.name != player.name);
                site.players.push(player);
            }
            Command::Arena(setup) => site.add_arena(setup)?,
            Command::MoveArena(id, starts_in) => site.move_arena(&id, starts_in)?,
            Command::DeleteArena(id) => drop(site.arenas.remove(&id)),
            Command::BrowserTab(is_open) => site.browser_tab = is_open,
            Command::Emit { game, line } => match line {
                Value::String(text) => site.publish(&topic(game), &text),
                json => site.publish(&topic(game), &json.to_string()),
            },
            Command::Close { game } => site.close_streams(&topic(game)),
            Command::Rewrite(old, new) => harness.rewrites.push((old, new)),
            Command::Revoke => site.token_revoked = true,
            Command::In(id, command) => self.run_game_command(&id, command)?,
        }
        Ok(Value::Null)
    }

    fn run_game_command(&mut self, id: &str, command: GameCommand) -> anyhow::Result<()> {
        let now = self.site.now();
        let game = self.site.running.get_mut(id);
        let game = game.with_context(|| format!("no game {id} is running"))?;
        let bot = game.bot_color();
        match command {
            GameCommand::Move(text) => game.play(parse_move(game.chess.position(), &text)?, now),
            GameCommand::SetMoves(moves) => game.set_moves(Game::default().continued(&moves)?, now),
            GameCommand::SetClocks {
                bot_ms,
                opponent_ms,
            } => {
                (game.clocks[bot], game.clocks[!bot]) = (bot_ms, opponent_ms);
                game.turn_began = now;
            }
            GameCommand::OfferDraw => game.draw_offers[!bot] = true,
            GameCommand::AskTakeback => game.takeback_offered = true,
            GameCommand::End {
                status,
                bot_wins,
                rating_diff,
            } => {
                game.given_rating_diff = rating_diff;
                let winner = bot_wins.map(|wins| if wins { bot } else { !bot });
                game.end(&status, winner, now);
            }
            // The others send a line of their own, and no new state.
            GameCommand::Say { room, text } => {
                self.opponent_says(id, &room, &text);
                return Ok(());
            }
            GameCommand::Leave(_) | GameCommand::Return => {
                game.claimable_at = match command {
                    GameCommand::Leave(wait) => Some(now.saturating_add(wait)),
                    _ => None,
                };
                if game.claimable_at.is_some() || game.terms.opponent.kind != PlayerKind::Bot {
                    let line = payloads::opponent_gone(game, now);
                    self.site.publish(&Topic::Game(id.to_owned()), &line);
                }
                return Ok(());
            }
        }
        self.site.publish_state(id);
        Ok(())
    }
}
