//! What a test can tell the stand-in to do, as JSON: `{"challenge": {"rated": true}}`.

use anyhow::Context;
use serde::Deserialize;
use serde_json::Value;

use super::arenas::ArenaSetup;
use super::challenges::ChallengeStatus;
use super::faults::Rule;
use super::player::{Player, PlayerKind};
use super::site::{Site, Topic};
use super::terms::Terms;
use super::{Millis, payloads};
use crate::rules::parse_move;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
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
    /// is on its way is lost, and any later request from a [`Request::port`] seen so far hangs
    /// for ever. New ports work.
    ///
    /// [`Request::port`]: super::Request::port
    Forget,
    /// The test is pausing the client's process for this many milliseconds, from now. A 429
    /// that arrives meanwhile binds the client only once it runs again.
    Paused(Millis),
    /// A [`SiteCommand`]. It is read in a second step, so that its errors name the wrong field.
    #[serde(untagged)]
    Site(Value),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum SiteCommand {
    /// Challenges the bot. Gives the id.
    Challenge(Terms),
    /// Starts a game unasked. Gives the id.
    Start(Terms),
    /// The other side withdraws its challenge. Gives whether it was still open.
    Cancel(String),
    /// The other side accepts the bot's challenge. Gives whether it was still open.
    Accept(String),
    /// Adds someone whom the bot can challenge.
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
pub enum GameCommand {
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
    },
}

impl Site {
    pub fn run_command(&mut self, command: SiteCommand) -> anyhow::Result<Value> {
        let topic = |game: Option<String>| game.map_or(Topic::Events, Topic::Game);
        match command {
            SiteCommand::Challenge(terms) => {
                terms.validate()?;
                return Ok(self.add_challenge(terms, false).into());
            }
            SiteCommand::Start(terms) => {
                let id = self.new_id();
                self.start_game(id.clone(), terms)?;
                return Ok(id.into());
            }
            SiteCommand::Cancel(id) => {
                return Ok(self.close_challenge(&id, ChallengeStatus::Canceled).into());
            }
            SiteCommand::Accept(id) => {
                return Ok(self.close_challenge(&id, ChallengeStatus::Accepted).into());
            }
            SiteCommand::Player(player) => self.players.push(player),
            SiteCommand::Arena(setup) => self.add_arena(setup)?,
            SiteCommand::MoveArena(id, starts_in) => self.move_arena(&id, starts_in)?,
            SiteCommand::DeleteArena(id) => drop(self.arenas.remove(&id)),
            SiteCommand::BrowserTab(is_open) => self.browser_tab = is_open,
            SiteCommand::Emit { game, line } => match line {
                Value::String(text) => self.publish(&topic(game), &text),
                json => self.publish(&topic(game), &json.to_string()),
            },
            SiteCommand::Close { game } => self.close_streams(&topic(game)),
            SiteCommand::Rewrite(old, new) => self.rewrites.push((old, new)),
            SiteCommand::Revoke => self.token_revoked = true,
            SiteCommand::In(id, command) => self.run_game_command(&id, command)?,
        }
        Ok(Value::Null)
    }

    fn run_game_command(&mut self, id: &str, command: GameCommand) -> anyhow::Result<()> {
        let now = self.now();
        let game = self
            .running
            .get_mut(id)
            .with_context(|| format!("no game {id} is running"))?;
        let bot = game.bot_color();
        let topic = Topic::Game(id.to_owned());
        match command {
            GameCommand::Move(text) => {
                game.play(parse_move(game.chess.position(), &text)?, now);
                self.publish_state(id);
            }
            GameCommand::SetMoves(moves) => {
                game.set_moves(&moves, now)?;
                self.publish_state(id);
            }
            GameCommand::SetClocks {
                bot_ms,
                opponent_ms,
            } => {
                game.set_clocks(bot_ms, opponent_ms, now);
                self.publish_state(id);
            }
            GameCommand::OfferDraw => {
                game.draw_offers[!bot] = true;
                self.publish_state(id);
            }
            GameCommand::AskTakeback => {
                game.takeback_offered = true;
                self.publish_state(id);
            }
            GameCommand::End { status, bot_wins } => {
                let winner = bot_wins.map(|wins| if wins { bot } else { !bot });
                game.end(&status, winner, now);
                self.publish_state(id);
            }
            GameCommand::Say { room, text } => {
                self.opponent_says(id, &room, &text);
            }
            GameCommand::Leave(wait) => {
                game.claimable_at = Some(now.saturating_add(wait));
                let line = payloads::opponent_gone(game, now);
                self.publish(&topic, &line);
            }
            GameCommand::Return => {
                game.claimable_at = None;
                if game.terms.opponent.kind != PlayerKind::Bot {
                    let line = payloads::opponent_gone(game, now);
                    self.publish(&topic, &line);
                }
            }
        }
        Ok(())
    }
}
