//! The server's state: the bot's account, its games and its streams. It knows of no faults.

use std::collections::BTreeMap;
use std::time::Duration;

use shakmaty::variant::ThreeCheck;

use super::challenges::Challenge;
use super::game::ServerGame;
use super::limits::{Counter, Limits};
use super::player::{Player, PlayerKind};
use super::terms::Terms;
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
    /// The account's profile has no bio, so it is not among the online bots
    #[arg(long)]
    pub no_bio: bool,
    /// The time between keep-alives, and between a game stream's checks of the opponent's flag
    #[arg(long, default_value_t = Self::default().keep_alive_ms)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..1 << 32))]
    pub keep_alive_ms: Millis,
    #[arg(long, default_value_t = Self::default().seed)]
    pub seed: u64,
    /// The budget that all calls share; beyond it any call gets a 429. 0 is none
    #[arg(long, default_value_t = Self::default().calls_per_minute)]
    pub calls_per_minute: usize,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            token: "standin-token".into(),
            scopes: "bot:play".into(),
            human: false,
            no_bio: false,
            keep_alive_ms: 7000,
            seed: 1,
            calls_per_minute: 180,
        }
    }
}

/// What a stream is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Topic {
    Events,
    Game(String),
    Challenge(String),
}

struct Stream {
    topic: Topic,
    /// The User-Agent of a game stream.
    agent: String,
    keep_alive_at: Millis,
}

/// What the site does to a stream.
pub enum Output {
    /// With the position that it shows, if it is a `gameFull` or `gameState`.
    Line(String, Option<Box<ThreeCheck>>),
    End,
    /// A newer stream has taken its place.
    Evict,
}

#[derive(Default)]
pub struct Site {
    pub setup: Setup,
    pub token_revoked: bool,
    /// The account is logged in from a browser, so it shows as online.
    pub browser_tab: bool,
    /// The bot.
    pub account: Player,
    pub clock: Duration,
    pub rng: fastrand::Rng,
    pub limits: Limits,
    pub challenges: BTreeMap<String, Challenge>,
    pub running: BTreeMap<String, ServerGame>,
    pub finished: BTreeMap<String, ServerGame>,
    /// Those whom the bot can challenge.
    pub players: Vec<Player>,
    #[cfg(any(test, feature = "lab"))]
    pub arenas: BTreeMap<String, super::arenas::Arena>,
    streams: BTreeMap<Connection, Stream>,
    /// For the network to carry.
    pub output: Vec<(Connection, Output)>,
    pub most_at_once: usize,
    last_id: u64,
}

impl Site {
    pub fn new(setup: Setup) -> Self {
        let kind = if setup.human {
            PlayerKind::Human
        } else {
            PlayerKind::Bot
        };
        Self {
            account: Player {
                name: "Thrice".into(),
                kind,
                rating: 2000,
                has_bio: !setup.no_bio,
                ..Player::default()
            },
            rng: fastrand::Rng::with_seed(setup.seed),
            setup,
            ..Self::default()
        }
    }

    pub fn now(&self) -> Millis {
        self.clock.as_millis() as Millis
    }

    pub fn new_id(&mut self) -> String {
        self.last_id += 1;
        format!("g{:07}", self.last_id)
    }

    pub fn game(&self, id: &str) -> Option<&ServerGame> {
        self.running.get(id).or_else(|| self.finished.get(id))
    }

    pub fn game_mut(&mut self, id: &str) -> Option<&mut ServerGame> {
        self.running
            .get_mut(id)
            .or_else(|| self.finished.get_mut(id))
    }

    pub fn has_stream(&self, topic: &Topic) -> bool {
        self.streams.values().any(|stream| stream.topic == *topic)
    }

    pub fn publish(&mut self, topic: &Topic, line: &str) {
        self.publish_showing(topic, line, None);
    }

    fn publish_showing(&mut self, topic: &Topic, line: &str, position: Option<Box<ThreeCheck>>) {
        for (&connection, stream) in &self.streams {
            if stream.topic == *topic {
                let line = Output::Line(line.to_owned(), position.clone());
                self.output.push((connection, line));
            }
        }
    }

    pub fn close_streams(&mut self, topic: &Topic) {
        for (connection, _) in self
            .streams
            .extract_if(.., |_, stream| stream.topic == *topic)
        {
            self.output.push((connection, Output::End));
        }
    }

    /// Opens a stream with its first lines, and closes the one that it replaces.
    pub fn subscribe(
        &mut self,
        connection: Connection,
        topic: Topic,
        agent: &str,
        lines: impl IntoIterator<Item = Output>,
    ) {
        let replaced = self
            .streams
            .extract_if(.., |_, old| old.topic == topic && old.agent == agent);
        for (old, _) in replaced {
            self.output.push((old, Output::Evict));
        }
        for line in lines {
            self.output.push((connection, line));
        }
        let stream = Stream {
            topic,
            agent: agent.to_owned(),
            keep_alive_at: self.now() + self.setup.keep_alive_ms,
        };
        self.streams.insert(connection, stream);
    }

    pub fn unsubscribe(&mut self, connection: Connection) {
        let now = self.now();
        if let Some(stream) = self.streams.remove(&connection)
            && let Topic::Game(id) = &stream.topic
            && !self.has_stream(&stream.topic)
            && let Some(game) = self.running.get_mut(id)
        {
            game.absent_since = Some(now);
        }
    }

    pub fn start_game(&mut self, id: String, terms: Terms) -> anyhow::Result<()> {
        let now = self.now();
        let game = ServerGame::new(id.clone(), terms, self.account.rating, now, &mut self.rng)?;
        if game.terms.opponent.kind == PlayerKind::Bot {
            self.limits.spend(Counter::BotGames, 1, now);
        }
        self.publish(
            &Topic::Events,
            &payloads::game_event("gameStart", &game, now),
        );
        self.running.insert(id, game);
        let timed = self
            .running
            .values()
            .filter(|game| game.terms.is_real_time());
        self.most_at_once = self.most_at_once.max(timed.count());
        Ok(())
    }

    /// Tells the streams that a running game has changed, and finishes it if it has ended.
    pub fn publish_state(&mut self, id: &str) {
        let now = self.now();
        let Some(game) = self.running.get_mut(id) else {
            return;
        };
        if game.turn_began == now {
            game.turn_began_exactly = self.clock;
        }
        let has_ended = !game.is_running();
        let line = payloads::game_state(game, now);
        let position = Box::new(game.chess.position().clone());
        self.publish_showing(&Topic::Game(id.to_owned()), &line, Some(position));
        if has_ended && let Some(game) = self.running.remove(id) {
            self.finish_game(game);
        }
    }

    fn finish_game(&mut self, game: ServerGame) {
        self.close_streams(&Topic::Game(game.id.clone()));
        let now = self.now();
        let event = payloads::game_event("gameFinish", &game, now);
        self.publish(&Topic::Events, &event);
        self.account.rating += game.rating_diff().unwrap_or(0);
        #[cfg(any(test, feature = "lab"))]
        if let Some(id) = &game.terms.arena
            && let Some(arena) = self.arenas.get_mut(id)
        {
            arena.queue_for_pairing(now);
        }
        self.finished.insert(game.id.clone(), game);
    }

    pub fn next_event(&self) -> Option<Millis> {
        let games = self.running.values().filter_map(ServerGame::next_event);
        let answers = self
            .challenges
            .values()
            .filter_map(|challenge| challenge.answer_at);
        let keep_alives = self.streams.values().map(|stream| stream.keep_alive_at);
        let times = games.chain(answers).chain(keep_alives);
        #[cfg(any(test, feature = "lab"))]
        let times = times.chain(self.arenas.values().filter_map(|arena| arena.pairs_at));
        times.min()
    }

    /// Does whatever is due.
    pub fn tick(&mut self) {
        let now = self.now();
        let mut changed = Vec::new();
        for game in self.running.values_mut() {
            if game.tick(now, &mut self.rng) {
                changed.push(game.id.clone());
            }
        }
        // A stream's timer starts when it opens, and no line restarts it.
        let period = self.setup.keep_alive_ms;
        for (&connection, stream) in &mut self.streams {
            if now < stream.keep_alive_at {
                continue;
            }
            stream.keep_alive_at = now + period - (now - stream.keep_alive_at) % period;
            self.output
                .push((connection, Output::Line(String::new(), None)));
            if let Topic::Game(id) = &stream.topic
                && let Some(game) = self.running.get_mut(id)
                && game.is_running()
                && game.check_flag(now)
            {
                changed.push(id.clone());
            }
        }
        for id in changed {
            self.publish_state(&id);
        }
        self.answer_due_challenges();
        #[cfg(any(test, feature = "lab"))]
        self.start_due_pairings();
    }
}
