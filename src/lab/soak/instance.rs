//! One bot process of a soak, with the challenges and the faults that it is given.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use super::Args;
use crate::lab::child::Bot;
use crate::standin::{Disturbance, Setup, Standin, random_rules};

/// Like a person, a challenger gives up on a challenge that was lost on the way.
const CHALLENGE_TIMEOUT: Duration = Duration::from_secs(20);
/// The least time between challenges, so that the calls which begin games are spread out.
const CHALLENGE_INTERVAL: Duration = Duration::from_secs(2);
/// From the end of a disturbance to the next, in which the increments make up for it.
const DISTURBANCE_INTERVAL_MS: Range<u64> = 40_000..80_000;
const PAUSE_MS: Range<u64> = 500..10_000;

pub struct Instance<'a> {
    args: &'a Args,
    pub bot: Bot,
    rng: fastrand::Rng,
    /// The latest challenges, each with the time to cancel it if it is still open.
    challenges: VecDeque<(String, Instant)>,
    next_challenge_at: Instant,
    next_disturbance_at: Instant,
    /// Set while the bot is paused.
    resume_at: Option<Instant>,
}

impl<'a> Instance<'a> {
    /// Returns once the bot is online. The faults begin then.
    pub fn start(args: &'a Args, seed: u64, folder: &Path) -> anyhow::Result<Self> {
        let mut setup = Setup {
            seed,
            ..Setup::default()
        };
        let concurrency = args.concurrency.to_string();
        let move_time = humantime::format_duration(args.move_time).to_string();
        let mut settings = vec![
            ("THRICE_CHALLENGE__CONCURRENCY", concurrency),
            ("THRICE_ENGINE__MAX_MOVE_TIME", move_time),
        ];
        let mut commands = vec![json!({"latency": args.latency.as_millis()})];
        if args.no_faults {
            setup.calls_per_minute = 0;
        } else {
            commands.extend(random_rules());
            // Dozens of bots share the machine.
            settings.push(("THRICE_ENGINE__THREADS", "1".into()));
            settings.push(("THRICE_ENGINE__HASH_MB", "4".into()));
            settings.push(("THRICE_ENGINE__PONDER", "false".into()));
        }
        std::fs::create_dir(folder)?;
        let bot = Bot::start(setup, folder, &settings)?;
        for command in commands {
            bot.server.command(command)?;
        }
        let mut rng = fastrand::Rng::with_seed(seed).fork();
        let first_disturbance = Duration::from_millis(rng.u64(..DISTURBANCE_INTERVAL_MS.end));
        Ok(Self {
            args,
            bot,
            rng,
            challenges: VecDeque::new(),
            next_challenge_at: Instant::now(),
            next_disturbance_at: Instant::now() + first_disturbance,
            resume_at: None,
        })
    }

    pub fn is_ready_for_a_game(&self) -> bool {
        let (running, open, _) = self.bot.server.read(Standin::load);
        running + open < self.args.concurrency.into() && self.next_challenge_at <= Instant::now()
    }

    /// Challenges the bot to the soak's game with this index.
    pub fn challenge(&mut self, index: usize) {
        let terms = super::games::terms(self.args, index, &mut self.rng);
        let id = self.bot.server.challenge(terms);
        let now = Instant::now();
        self.challenges.push_back((id, now + CHALLENGE_TIMEOUT));
        if !self.args.no_faults {
            self.next_challenge_at = now + CHALLENGE_INTERVAL;
        }
    }

    /// Does whatever is due.
    pub fn poll(&mut self) -> anyhow::Result<()> {
        self.bot.ensure_running()?;
        let now = Instant::now();
        if self.resume_at.take_if(|at| *at <= now).is_some() {
            self.bot.set_paused(false)?;
        }
        if !self.args.no_faults && self.next_disturbance_at <= now {
            self.disturb(now)?;
        }
        while let Some((id, _)) = self.challenges.pop_front_if(|(_, at)| *at <= now) {
            self.bot.server.command(json!({"cancel": id}))?;
        }
        Ok(())
    }

    fn disturb(&mut self, now: Instant) -> anyhow::Result<()> {
        let interval = Duration::from_millis(self.rng.u64(DISTURBANCE_INTERVAL_MS));
        self.next_disturbance_at = now + interval;
        if cfg!(unix) && self.rng.u8(..8) == 0 {
            let pause_ms = self.rng.u64(PAUSE_MS);
            self.bot.server.command(json!({"paused": pause_ms}))?;
            self.bot.set_paused(true)?;
            self.resume_at = Some(now + Duration::from_millis(pause_ms));
        } else {
            let (commands, span_ms) = Disturbance::random(&mut self.rng).draw(&mut self.rng);
            for command in commands {
                self.bot.server.command(command)?;
            }
            let span = Duration::from_millis(span_ms);
            self.next_disturbance_at += span;
            // No client could make its first move in time during the longest disturbances.
            self.next_challenge_at = now + span;
        }
        Ok(())
    }
}
