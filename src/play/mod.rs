//! `thrice play`: a board in the browser, with the real bot as the opponent.

use crate::config::Settings;

#[derive(clap::Args)]
pub struct Args {}

pub async fn run(_args: Args, _settings: Settings) -> anyhow::Result<()> {
    anyhow::bail!("not built yet")
}
