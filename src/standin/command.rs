//! What a test can tell the stand-in to do, as JSON: `{"challenge": {"rated": true}}`.

use anyhow::Context;
use serde::Deserialize;
use serde_json::{Value, json};

use super::faults::Rule;
use super::person::Person;
use super::table::{Table, Terms};
use super::world::{Arena, Topic, World};
use super::{Millis, payloads};
use crate::rules::{Game, parse_move};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Fault(Rule),
    /// Removes every fault rule.
    Heal,
    /// The milliseconds of a round trip.
    Latency(Millis),
    /// Breaks every connection, and each new one for this many milliseconds.
    Outage(Millis),
    #[serde(untagged)]
    World(Value),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum WorldCommand {
    /// Challenges the bot. Gives the id.
    Challenge(Terms),
    /// Starts a game unasked. Gives the id.
    Start(Terms),
    /// The other side withdraws its challenge, or accepts the bot's.
    Cancel(String),
    Accept(String),
    /// Someone whom the bot can challenge.
    Person(Person),
    Arena {
        id: String,
        terms: Terms,
        bots_allowed: bool,
        games: u32,
    },
    /// Sends a line as it is: on a game's stream, or on the event stream.
    Emit {
        game: Option<String>,
        line: Value,
    },
    /// Ends a game's streams, or the event stream, in good order.
    Close {
        game: Option<String>,
    },
    Revoke,
    /// The opponent or the server does something in a running game.
    In(String, Deed),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Deed {
    Move(String),
    /// Replaces the move list.
    SetMoves(String),
    Say {
        room: String,
        text: String,
    },
    OfferDraw,
    AskTakeback,
    /// The win can be claimed after this many milliseconds.
    Leave(Millis),
    Return,
    End {
        status: String,
        bot_wins: Option<bool>,
    },
}

impl World {
    pub fn obey(&mut self, command: WorldCommand) -> anyhow::Result<Value> {
        let topic = |game: Option<String>| game.map_or(Topic::Events, Topic::Game);
        match command {
            WorldCommand::Challenge(terms) => return Ok(self.add_challenge(terms, false).into()),
            WorldCommand::Start(terms) => {
                let id = self.new_id();
                return self.start_game(id.clone(), terms).map(|()| id.into());
            }
            WorldCommand::Cancel(id) => return Ok(self.settle(&id, "canceled").into()),
            WorldCommand::Accept(id) => return Ok(self.settle(&id, "accepted").into()),
            WorldCommand::Person(person) => self.people.push(person),
            WorldCommand::Arena {
                id,
                terms,
                bots_allowed,
                games,
            } => drop(self.arenas.insert(
                id,
                Arena {
                    terms,
                    bots_allowed,
                    games_left: games,
                },
            )),
            WorldCommand::Emit { game, line } => self.publish(
                &topic(game),
                &line
                    .as_str()
                    .map_or_else(|| line.to_string(), str::to_owned),
            ),
            WorldCommand::Close { game } => {
                let topic = topic(game);
                self.close(|stream| stream.topic == topic);
            }
            WorldCommand::Revoke => self.setup.token.push_str("-revoked"),
            WorldCommand::In(id, deed) => {
                let now = self.now();
                let table = self
                    .running
                    .get_mut(&id)
                    .with_context(|| format!("no game {id} is running"))?;
                match commit(deed, table, now)? {
                    Some(line) => self.publish(&Topic::Game(id), &line),
                    None => self.changed(&id),
                }
            }
        }
        Ok(Value::Null)
    }
}

/// Gives the line that announces the deed, unless that is the game's new state.
fn commit(deed: Deed, table: &mut Table, now: Millis) -> anyhow::Result<Option<Value>> {
    let bot = table.bot();
    match deed {
        Deed::Move(text) => table.play(parse_move(table.game.position(), &text)?, now),
        Deed::SetMoves(moves) => {
            (table.game, table.turn_began) = (Game::default().continued(&moves)?, now)
        }
        Deed::OfferDraw => table.draw_offers[!bot] = true,
        Deed::AskTakeback => table.takeback_offered = true,
        Deed::End { status, bot_wins } => table.end(
            &status,
            bot_wins.map(|wins| if wins { bot } else { !bot }),
            now,
        ),
        Deed::Say { room, text } => {
            return Ok(Some(
                json!({"type": "chatLine", "room": room, "username": table.terms.opponent.name, "text": text}),
            ));
        }
        Deed::Leave(_) | Deed::Return => {
            table.claimable_at = if let Deed::Leave(wait) = deed {
                Some(now.saturating_add(wait))
            } else {
                None
            };
            return Ok(Some(payloads::opponent_gone(table, now)));
        }
    }
    Ok(None)
}
