//! Checks that the token and its account can play.

use crate::lichess::wire::{self, TokenTest, Unreadable, User, Wire};
use crate::lichess::{Call, Client, Failure, Id, TOKEN_PAGE};
use crate::util::problem::Problem;

#[derive(Clone, Debug)]
pub struct Account {
    pub id: Id,
    pub name: String,
    pub is_bot: bool,
    pub rating: Option<i32>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error(
        "the token is invalid, expired or revoked. Create a new one at {TOKEN_PAGE} \
         and set LICHESS_BOT_TOKEN"
    )]
    BadToken,
    #[error(
        "the token lacks the bot:play scope. Create one with that scope at {TOKEN_PAGE} \
         and set LICHESS_BOT_TOKEN"
    )]
    MissingScope,
    #[error(
        "{0} is not a BOT account. If it has never played a game, run `thrice upgrade`; \
         otherwise use a new account"
    )]
    NotABot(String),
    #[error("cannot check the account at {url}: {failure}. Check LICHESS_URL and the network")]
    Unreachable { url: String, failure: Failure },
}

/// The token's account, whether or not it is a bot yet.
pub async fn identify(client: &Client) -> Result<Account, AccountError> {
    // Only the token test can condemn a token: a 401 may come from a proxy.
    let explain = |failure: Failure| AccountError::Unreachable {
        url: client.url().to_string(),
        failure,
    };
    let not_lichess = |unreadable: Unreadable| {
        let why = format!("the reply is not what Lichess sends: {unreadable}");
        explain(Failure::Indeterminate(why))
    };

    let reply = client.call(&Call::TestToken).await.map_err(explain)?;
    let tested: TokenTest = read("the test of the token", &reply).map_err(not_lichess)?;
    let token = tested.0.ok_or(AccountError::BadToken)?;
    if !token
        .scopes
        .split(',')
        .any(|scope| scope.trim() == "bot:play")
    {
        return Err(AccountError::MissingScope);
    }
    if let Some(expiry) = token
        .expires
        .and_then(|millis| jiff::Timestamp::from_millisecond(millis).ok())
    {
        Problem::Token
            .notice(format!(
                "the token expires at {expiry}; replace it before then"
            ))
            .publish();
    }

    let reply = client.call(&Call::Account).await.map_err(explain)?;
    let user: User = read("the account", &reply).map_err(not_lichess)?;
    let rating = user.three_check_rating();
    let Some(id) = user.id else {
        return Err(not_lichess(Unreadable::new(&reply, "it has no `id`")));
    };
    let name = Id::try_from(user.username)
        .unwrap_or_else(|_| id.clone())
        .to_string();
    Ok(Account {
        id,
        name,
        is_bot: user.title == "BOT",
        rating,
    })
}

/// A reply with only some fields wrong is used, and reported.
fn read<T: Wire>(what: &str, reply: &str) -> Result<T, Unreadable> {
    let mut reading = wire::read(reply);
    let Some(value) = reading.value.take() else {
        return reading.flawless();
    };
    if let Some(unreadable) = reading.unreadable {
        unreadable.notice(what).publish();
    }
    Ok(value)
}

/// The token's account, which must be a bot.
pub async fn verify(client: &Client) -> Result<Account, AccountError> {
    let account = identify(client).await?;
    if account.is_bot {
        Ok(account)
    } else {
        Err(AccountError::NotABot(account.name))
    }
}
