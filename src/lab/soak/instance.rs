//! One bot process of a soak, with a stand-in of its own.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::json;

use super::Options;
use super::games::PlannedGame;
use crate::lab::child::{Bot, Usage, unlimited_calls};
use crate::standin::http::Server;
use crate::standin::{Disturbance, Report, Setup, Stage, random_rules};

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// Like a person, a challenger gives up on a challenge that was lost on the way.
const CHALLENGE_TIMEOUT: Duration = Duration::from_secs(20);
/// The least time between paced challenges, so that the calls which begin games are spread out.
const CHALLENGE_INTERVAL: Duration = Duration::from_secs(2);
/// From the end of a disturbance to the next, in which the increments make up for it.
const DISTURBANCE_INTERVAL_MS: Range<u64> = 40_000..80_000;
const PAUSE_MS: Range<u64> = 500..10_000;

/// A challenge that is open, or the game that came of it.
struct Challenge {
    id: String,
    sent_at: Instant,
    game: PlannedGame,
}

pub struct Instance {
    number: usize,
    server: Arc<Server>,
    bot: Bot,
    rng: fastrand::Rng,
    paced: bool,
    slots: usize,
    challenges: Vec<Challenge>,
    games_finished: u64,
    next_challenge_at: Instant,
    next_disturbance_at: Instant,
    /// Set while the bot is paused.
    resume_at: Option<Instant>,
}

fn bot_settings(options: &Options) -> Vec<(&'static str, String)> {
    let move_time = humantime::format_duration(options.move_time);
    let mut settings = vec![
        (
            "THRICE_CHALLENGE__CONCURRENCY",
            options.concurrency.to_string(),
        ),
        ("THRICE_ENGINE__MAX_MOVE_TIME", move_time.to_string()),
    ];
    if options.paced {
        // Dozens of bots share the machine.
        settings.push(("THRICE_ENGINE__THREADS", "1".into()));
        settings.push(("THRICE_ENGINE__HASH_MB", "4".into()));
        settings.push(("THRICE_ENGINE__PONDER", "false".into()));
    } else {
        settings.extend(unlimited_calls());
    }
    settings
}

impl Instance {
    /// Returns once the bot is online. The faults begin then.
    pub fn start(number: usize, options: &Options, folder: &Path) -> anyhow::Result<Self> {
        let seed = options.seed.wrapping_add((number as u64 - 1) << 32);
        let mut setup = Setup {
            seed,
            ..Setup::default()
        };
        if !options.paced {
            setup.calls_per_minute = 0;
        }
        let server = Server::start(setup, 0)?;
        let folder = folder.join(format!("bot-{number}"));
        std::fs::create_dir(&folder)?;
        let mut bot = Bot::start(&server.url, &folder, &bot_settings(options))?;
        let started = Instant::now();
        while !server.with(|standin, _| standin.is_online()) {
            bot.ensure_running()
                .with_context(|| format!("bot {number}"))?;
            ensure!(
                started.elapsed() < START_TIMEOUT,
                "bot {number} did not come online"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        server.command(json!({"latency": options.latency.as_millis() as u64}))?;
        if options.faults {
            for rule in random_rules() {
                server.command(rule)?;
            }
        }
        let mut rng = fastrand::Rng::with_seed(seed).fork();
        let first_disturbance = Duration::from_millis(rng.u64(..DISTURBANCE_INTERVAL_MS.end));
        Ok(Self {
            number,
            server,
            bot,
            rng,
            paced: options.paced,
            slots: options.concurrency,
            challenges: Vec::new(),
            games_finished: 0,
            next_challenge_at: started,
            next_disturbance_at: Instant::now() + first_disturbance,
            resume_at: None,
        })
    }

    pub fn has_room_for(&self, game: &PlannedGame) -> bool {
        let used: usize = self
            .challenges
            .iter()
            .map(|challenge| challenge.game.slots)
            .sum();
        used + game.slots <= self.slots && self.next_challenge_at <= Instant::now()
    }

    pub fn challenge(&mut self, game: PlannedGame) -> anyhow::Result<()> {
        let id = self.server.command(json!({"challenge": game.terms}))?;
        let id = id
            .as_str()
            .context("the stand-in made no challenge")?
            .to_owned();
        let sent_at = Instant::now();
        self.challenges.push(Challenge { id, sent_at, game });
        if self.paced {
            self.next_challenge_at = sent_at + CHALLENGE_INTERVAL;
        }
        Ok(())
    }

    /// Does whatever is due. Gives back the games whose challenges came to nothing.
    pub fn poll(&mut self) -> anyhow::Result<Vec<PlannedGame>> {
        self.bot
            .ensure_running()
            .with_context(|| format!("bot {}", self.number))?;
        let now = Instant::now();
        if self.resume_at.is_some_and(|at| at <= now) {
            self.resume()?;
        }
        if self.paced && self.next_disturbance_at <= now {
            self.disturb()?;
        }
        let mut unplayed = Vec::new();
        for challenge in std::mem::take(&mut self.challenges) {
            match self.server.read(|standin| standin.stage(&challenge.id)) {
                Stage::Finished => self.games_finished += 1,
                Stage::Gone => unplayed.push(challenge.game),
                Stage::Challenge if challenge.sent_at.elapsed() > CHALLENGE_TIMEOUT => {
                    // The bot may accept it first, so the next poll sees what became of it.
                    self.server.command(json!({"cancel": challenge.id}))?;
                    self.challenges.push(challenge);
                }
                Stage::Challenge | Stage::Running => self.challenges.push(challenge),
            }
        }
        Ok(unplayed)
    }

    fn disturb(&mut self) -> anyhow::Result<()> {
        let now = Instant::now();
        self.next_disturbance_at =
            now + Duration::from_millis(self.rng.u64(DISTURBANCE_INTERVAL_MS));
        if cfg!(unix) && self.rng.u8(..8) == 0 {
            let pause_ms = self.rng.u64(PAUSE_MS);
            self.server.command(json!({"paused": pause_ms}))?;
            self.bot.set_paused(true)?;
            self.resume_at = Some(now + Duration::from_millis(pause_ms));
        } else {
            let (commands, span_ms) = Disturbance::random(&mut self.rng).draw(&mut self.rng);
            for command in commands {
                self.server.command(command)?;
            }
            let span = Duration::from_millis(span_ms);
            self.next_disturbance_at += span;
            // No client could make its first move in time after the longest of them.
            self.next_challenge_at = now + span;
        }
        Ok(())
    }

    /// Lets a paused bot go on.
    pub fn resume(&mut self) -> anyhow::Result<()> {
        if self.resume_at.take().is_some() {
            self.bot.set_paused(false)?;
        }
        Ok(())
    }

    pub fn games_finished(&self) -> u64 {
        self.games_finished
    }

    pub fn usage(&self) -> Option<Usage> {
        self.bot.usage()
    }

    pub fn report(&self) -> Report {
        self.server.with(|standin, _| standin.summary())
    }
}
