//! A stand-in for Lichess inside this process, for `thrice play` and `thrice demo`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;

use crate::config::Settings;
use crate::config::layers::Layers;
use crate::config::settings::LogLevel;
use crate::lichess::Token;
use crate::standin::Setup;
use crate::standin::http::Server;

/// The other cores may be a running bot's.
const MAX_THREADS: usize = 2;

pub struct LocalLichess {
    pub server: Arc<Server>,
    /// Only this process knows it, so no other can play for the bot.
    pub token: Token,
    /// For a bot that plays there.
    pub settings: Settings,
}

impl LocalLichess {
    /// Only the engine's settings and the review's effort are taken from `own`. The others are
    /// meant for Lichess, and could spoil the game.
    pub fn start(own: &Settings) -> anyhow::Result<Self> {
        let setup = Setup {
            token: random_word(32),
            seed: fastrand::u64(..),
            calls_per_minute: 0,
            ..Setup::default()
        };
        let token = Token::new(&setup.token);
        let server =
            Server::start(setup).context("cannot start the stand-in server on loopback")?;
        let mut settings = Layers::default().settings()?;
        settings.lichess.url = server.url.clone().try_into().map_err(anyhow::Error::msg)?;
        settings.lichess.calls_per_minute = 6000;
        settings.lichess.server_limit = 6000;
        settings.engine = own.engine.clone();
        settings.engine.threads = own.engine.threads.min(MAX_THREADS);
        settings.engine.hash_mb = 16;
        settings.review.kilonodes = own.review.kilonodes;
        settings.challenge.concurrency = 1;
        settings.log.level = LogLevel::Warn;
        settings.shutdown.drain_limit = Duration::from_secs(1);
        Ok(Self {
            server,
            token,
            settings,
        })
    }
}

pub fn random_word(length: usize) -> String {
    (0..length).map(|_| fastrand::alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stand_in_takes_no_orders_from_other_programs() {
        let local = LocalLichess::start(&crate::config::for_test("")).unwrap();
        assert!(local.server.url.starts_with("http://127.0.0.1:"));
        let http: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let answer = http.get(format!("{}/standin", local.server.url)).call();
        assert!(
            matches!(answer, Err(ureq::Error::StatusCode(404))),
            "{answer:?}"
        );
    }
}
