//! The stand-in's account, challenges, games and streams, on a network with no faults.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::limits::{BOT_GAME, Limits};
use super::person::{Person, Species};
use super::table::{Table, Terms};
use super::{Connection, Millis, payloads};

#[derive(Clone, Debug, clap::Args)]
pub struct Setup {
    /// The one token that is valid
    #[arg(long, default_value_t = Self::default().token)]
    pub token: String,
    #[arg(long, default_value_t = Self::default().scopes)]
    pub scopes: String,
    /// The account has not been upgraded to a bot
    #[arg(long)]
    pub human: bool,
    #[arg(long, default_value_t = Self::default().keep_alive_ms, value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    pub keep_alive_ms: Millis,
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            token: "standin-token".into(),
            scopes: "bot:play".into(),
            human: false,
            keep_alive_ms: 7000,
            seed: 1,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    Events,
    Game(String),
    Challenge(String),
}

pub struct Stream {
    pub topic: Topic,
    agent: String,
    keep_alive_at: Millis,
}

pub struct Challenge {
    pub terms: Terms,
    /// The bot sent it.
    pub ours: bool,
    pub answer_at: Option<Millis>,
    pub decline_reason: String,
}

pub struct Arena {
    pub terms: Terms,
    pub bots_allowed: bool,
    pub games_left: u32,
}

pub struct World {
    pub setup: Setup,
    pub me: Person,
    pub clock: Duration,
    pub rng: fastrand::Rng,
    pub limits: Limits,
    pub challenges: BTreeMap<String, Challenge>,
    pub running: BTreeMap<String, Table>,
    pub over: BTreeMap<String, Table>,
    pub people: Vec<Person>,
    pub arenas: BTreeMap<String, Arena>,
    pub streams: BTreeMap<Connection, Stream>,
    /// Lines for the network to carry. None closes the stream.
    pub output: Vec<(Connection, Topic, Option<String>)>,
    pub most_at_once: usize,
    ids: u64,
}

impl World {
    pub fn new(setup: Setup) -> Self {
        Self {
            me: Person {
                name: "Thrice".into(),
                is: if setup.human {
                    Species::Human
                } else {
                    Species::Bot
                },
                rating: 2000,
                ..Person::default()
            },
            rng: fastrand::Rng::with_seed(setup.seed),
            setup,
            clock: Duration::ZERO,
            limits: Limits::default(),
            challenges: BTreeMap::new(),
            running: BTreeMap::new(),
            over: BTreeMap::new(),
            people: Vec::new(),
            arenas: BTreeMap::new(),
            streams: BTreeMap::new(),
            output: Vec::new(),
            most_at_once: 0,
            ids: 0,
        }
    }

    pub fn now(&self) -> Millis {
        self.clock.as_millis() as Millis
    }

    pub fn new_id(&mut self) -> String {
        self.ids += 1;
        format!("g{:07}", self.ids)
    }

    pub fn publish(&mut self, topic: &Topic, line: &impl ToString) {
        let listeners = self
            .streams
            .iter()
            .filter(|(_, stream)| stream.topic == *topic);
        self.output.extend(
            listeners.map(|(&connection, _)| (connection, topic.clone(), Some(line.to_string()))),
        );
    }

    pub fn close(&mut self, is_closed: impl Fn(&Stream) -> bool) {
        let closed = self.streams.extract_if(.., |_, stream| is_closed(stream));
        self.output
            .extend(closed.map(|(connection, stream)| (connection, stream.topic, None)));
    }

    /// Opens a stream with its first lines, closing the one that it replaces.
    pub fn subscribe(
        &mut self,
        connection: Connection,
        topic: Topic,
        agent: &str,
        first: impl IntoIterator<Item = Value>,
    ) {
        self.close(|stream| {
            stream.topic == topic && (topic == Topic::Events || stream.agent == agent)
        });
        self.output.extend(
            first
                .into_iter()
                .map(|line| (connection, topic.clone(), Some(line.to_string()))),
        );
        self.streams.insert(
            connection,
            Stream {
                topic,
                agent: agent.to_owned(),
                keep_alive_at: self.now() + self.setup.keep_alive_ms,
            },
        );
    }

    pub fn unsubscribe(&mut self, connection: Connection) {
        let now = self.now();
        if let Some(Stream {
            topic: Topic::Game(id),
            ..
        }) = self.streams.remove(&connection)
            && !self
                .streams
                .values()
                .any(|stream| matches!(&stream.topic, Topic::Game(other) if *other == id))
            && let Some(table) = self.running.get_mut(&id)
        {
            table.unattended_since = Some(now);
        }
    }

    pub fn add_challenge(&mut self, terms: Terms, ours: bool) -> String {
        let answers = ours && terms.opponent.answer != "ignore";
        let answer_at = answers.then_some(self.now() + terms.opponent.think_ms + 20);
        let (id, challenge) = (
            self.new_id(),
            Challenge {
                decline_reason: terms.opponent.answer.clone(),
                terms,
                ours,
                answer_at,
            },
        );
        self.publish(&Topic::Events, &json!({"type": "challenge", "challenge": payloads::challenge(&id, &challenge, &self.me, "created")}));
        self.challenges.insert(id.clone(), challenge);
        id
    }

    /// Ends a challenge as `accepted`, `declined` or `canceled`. Returns whether there was one.
    pub fn settle(&mut self, id: &str, how: &str) -> bool {
        let Some(challenge) = self.challenges.remove(id) else {
            return false;
        };
        let topic = Topic::Challenge(id.to_owned());
        self.publish(&topic, &json!({"done": how}));
        self.close(|stream| stream.topic == topic);
        if how != "accepted" {
            let kind = if how == "declined" {
                "challengeDeclined"
            } else {
                "challengeCanceled"
            };
            self.publish(&Topic::Events, &json!({"type": kind, "challenge": payloads::challenge(id, &challenge, &self.me, how)}));
        } else if !challenge.terms.never_starts {
            let _ = self.start_game(id.to_owned(), challenge.terms);
        }
        true
    }

    pub fn start_game(&mut self, id: String, terms: Terms) -> anyhow::Result<()> {
        let now = self.now();
        let table = Table::new(id.clone(), terms, self.me.rating, now)?;
        if table.terms.opponent.is == Species::Bot {
            self.limits.spend(BOT_GAME, 1, now);
        }
        self.publish(
            &Topic::Events,
            &json!({"type": "gameStart", "game": payloads::summary(&table, now)}),
        );
        self.running.insert(id, table);
        self.most_at_once = self.most_at_once.max(self.running.len());
        Ok(())
    }

    /// Tells the streams that a running game has changed, and clears it away if it has ended.
    pub fn changed(&mut self, id: &str) {
        let (now, topic) = (self.now(), Topic::Game(id.to_owned()));
        let Some(table) = self.running.get_mut(id) else {
            return;
        };
        if table.turn_began == now {
            table.turn_began_micros = self.clock.as_micros() as u64;
        }
        let (state, ended) = (payloads::state(table, now), !table.is_running());
        self.publish(&topic, &state);
        if ended && let Some(table) = self.running.remove(id) {
            self.close(|stream| stream.topic == topic);
            self.publish(
                &Topic::Events,
                &json!({"type": "gameFinish", "game": payloads::summary(&table, now)}),
            );
            self.me.rating += table.rating_change().unwrap_or(0);
            self.over.insert(id.to_owned(), table);
        }
    }

    pub fn next_event(&self) -> Option<Millis> {
        let games = self.running.values().filter_map(Table::next_event);
        let answers = self
            .challenges
            .values()
            .filter_map(|challenge| challenge.answer_at);
        games
            .chain(answers)
            .chain(self.streams.values().map(|stream| stream.keep_alive_at))
            .min()
    }

    pub fn tick(&mut self) {
        let now = self.now();
        let changed: Vec<String> = self
            .running
            .values_mut()
            .filter_map(|table| table.tick(now, &mut self.rng).then(|| table.id.clone()))
            .collect();
        changed.iter().for_each(|id| self.changed(id));
        while let Some((id, challenge)) = self
            .challenges
            .iter()
            .find(|(_, challenge)| challenge.answer_at.is_some_and(|at| at <= now))
        {
            self.settle(
                &id.clone(),
                if challenge.terms.opponent.answer == "accept" {
                    "accepted"
                } else {
                    "declined"
                },
            );
        }
        for (&connection, stream) in self
            .streams
            .iter_mut()
            .filter(|(_, stream)| stream.keep_alive_at <= now)
        {
            stream.keep_alive_at = now + self.setup.keep_alive_ms;
            self.output
                .push((connection, stream.topic.clone(), Some(String::new())));
        }
    }
}
