//! Checks the token and the account when the bot starts.

use std::time::Duration;

use crate::lichess::account::{self, Account, AccountError};
use crate::lichess::{Client, Failure};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::problem::Problem;
use crate::util::time::Moment;

const RETRY: Waits = seconds(1, 30);
const WAIT_AFTER_429: Duration = Duration::from_secs(60);

/// Tries until the server gives a verdict: a bot that starts with its machine may have no network
/// yet, and a proxy can refuse anything.
pub async fn sign_in(client: &Client) -> Result<Account, AccountError> {
    let mut backoff = Backoff::default();
    loop {
        let result = account::verify(client).await;
        let Err(error @ AccountError::Unreachable { failure, .. }) = &result else {
            return result;
        };
        let now = Moment::now();
        backoff.on_failure(RETRY, now, &mut fastrand::Rng::new());
        let mut wait = backoff.retry_at - now;
        match failure {
            Failure::Redirected => return result,
            Failure::RateLimited { retry_after } => {
                wait = (WAIT_AFTER_429 + wait).max(retry_after.unwrap_or_default());
            }
            _ => {}
        }
        let text = format!("{error}; trying again in {:.0} s", wait.as_secs_f64());
        Problem::Connection.notice(text).publish();
        tokio::time::sleep(wait).await;
    }
}
