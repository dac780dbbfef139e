//! `thrice upgrade`.

use anyhow::{Context, bail, ensure};

use crate::config::Settings;
use crate::lichess::account::{self, AccountError};
use crate::lichess::{Call, Client, Failure, Token};

pub async fn upgrade(settings: &Settings, token: Token, confirmed: bool) -> anyhow::Result<()> {
    let client = Client::new(settings.lichess.url.clone(), token)?;
    let account = account::identify(&client).await?;
    let name = &account.name;
    if account.is_bot {
        say!("{name} is already a BOT account.");
        return Ok(());
    }
    if !confirmed {
        say!(
            "This makes {name} a BOT account for good: it cannot be undone, and no person can play \
             on it again.\nType yes to go on:"
        );
        let mut answer = String::new();
        std::io::stdin()
            .read_line(&mut answer)
            .context("cannot read the answer")?;
        ensure!(
            answer.trim().eq_ignore_ascii_case("yes"),
            "not confirmed, so nothing was changed. In a script, pass --yes"
        );
    }
    match client.call(&Call::Upgrade).await {
        Ok(_) => {}
        Err(Failure::Unauthorized) => bail!(AccountError::BadToken),
        Err(failure @ Failure::Refused { .. }) => bail!(
            "the upgrade was {failure}. Only an account that has never played can become a bot; \
             create a new one"
        ),
        Err(failure) => {
            bail!("the upgrade failed: {failure}. `thrice check` tells whether it went through")
        }
    }
    say!(
        "{name} is now a BOT account. Lichess has turned its takebacks off; for people who play at \
         a level, allow them at {}/account/preferences/game-behavior\nGo on with `thrice check`.",
        client.url()
    );
    Ok(())
}
