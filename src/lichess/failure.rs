//! How a call can fail.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::wire::{self, ErrorBody};
use crate::util::text::printable;

/// A server that asks for a longer wait than this is mistaken.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// The body of a successful reply, or why there is none.
pub type Reply = Result<String, Failure>;

/// Recordings store it by these names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    #[error("the token was rejected (401)")]
    Unauthorized,
    #[error("not found (404)")]
    NotFound,
    /// `opponent_capped_for` is set when the other bot has played its games for the day.
    #[error("refused ({status}): {message}")]
    Refused {
        status: u16,
        message: String,
        opponent_capped_for: Option<Duration>,
    },
    #[error("rate limited (429)")]
    RateLimited { retry_after: Option<Duration> },
    /// We have played our games against bots for the day.
    #[error("the daily limit of games between bots is reached (429)")]
    Capped(Duration),
    #[error("the server redirects elsewhere, where the token will not be sent; check LICHESS_URL")]
    Redirected,
    /// The call may or may not have taken effect.
    #[error("{0}")]
    Indeterminate(String),
}

impl Failure {
    pub fn no_reply_in(time: Duration) -> Self {
        Self::Indeterminate(format!("no reply in {:.1} s", time.as_secs_f64()))
    }

    /// Classifies a reply that was not a success. Its body may be JSON, HTML or empty.
    pub fn from_response(status: u16, retry_after: Option<&str>, body: &str) -> Self {
        let ErrorBody { error, ratelimit } = wire::read(body).value.unwrap_or_default();
        let wait = |seconds: u32| Duration::from_secs(seconds.into()).min(LONGEST_WAIT);
        let cap =
            (ratelimit.key == "bot.vsBot.day").then(|| wait(ratelimit.seconds.unwrap_or(3600)));
        let message = error.map_or("no reason given".to_owned(), |text| text.0);
        match (status, cap) {
            (300..400, _) => Self::Redirected,
            (401, _) => Self::Unauthorized,
            (404, _) => Self::NotFound,
            (429, Some(wait)) => Self::Capped(wait),
            (429, None) => Self::RateLimited {
                retry_after: retry_after
                    .and_then(|text| text.trim().parse().ok())
                    .or(ratelimit.seconds)
                    .map(wait),
            },
            (400..500, _) if status != 408 => Self::Refused {
                status,
                message: printable(&message, 200),
                opponent_capped_for: cap,
            },
            _ => Self::Indeterminate(format!("server error ({status})")),
        }
    }

    /// Lichess itself has refused the request. Other 4xx replies may come from a proxy.
    pub fn is_bad_request(&self) -> bool {
        matches!(self, Self::Refused { status: 400, .. })
    }

    /// We or the other bot have played the day's games against bots.
    pub fn is_daily_cap(&self) -> bool {
        matches!(
            self,
            Self::Capped(_)
                | Self::Refused {
                    opponent_capped_for: Some(_),
                    ..
                }
        )
    }

    /// The same call may well work later.
    pub fn is_transient(&self) -> bool {
        !matches!(
            self,
            Self::NotFound | Self::Refused { .. } | Self::Capped(_)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_daily_cap_is_ours_on_429_and_theirs_on_400() {
        let body = r#"{"error":"cap","ratelimit":{"key":"bot.vsBot.day","seconds":90}}"#;
        let wait = Duration::from_secs(90);
        assert_eq!(
            Failure::from_response(429, None, body),
            Failure::Capped(wait)
        );
        assert_eq!(
            Failure::from_response(400, None, body),
            Failure::Refused {
                status: 400,
                message: "cap".into(),
                opponent_capped_for: Some(wait)
            }
        );
    }

    #[test]
    fn bodies_may_be_html_or_form_errors() {
        assert_eq!(
            Failure::from_response(429, Some("7"), "<html>"),
            Failure::RateLimited {
                retry_after: Some(Duration::from_secs(7))
            }
        );
        assert!(
            Failure::from_response(400, None, r#"{"error":{"clock":["bad"]}}"#)
                .to_string()
                .contains("clock")
        );
    }
}
