//! `thrice trial`: one short game on the real server, and a verdict on each assumption.

use crate::config::Settings;
use crate::lichess::Token;

pub async fn run(_settings: Settings, _token: Token) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
