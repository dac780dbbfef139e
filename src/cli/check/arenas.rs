//! Checks a configured arena, without joining it.

use std::time::Duration;

use super::Finding;
use crate::config::settings;
use crate::lichess::wire::{self, Arena};
use crate::lichess::{Call, Client, Failure, Id, TimeControl, VARIANT};
use crate::util::text::printable;
use crate::util::time::rounded;

/// The teams of a battle that are named as choices.
const TEAMS_SHOWN: usize = 10;

/// Describes an arena in which the bot can play, and gives its clock.
pub async fn check(
    client: &Client,
    id: &Id,
    settings: &settings::Arena,
) -> Result<(String, Option<TimeControl>), Finding> {
    let unchecked = |why: String| Finding::Warning(format!("cannot check arena {id}: {why}"));
    let url = client.url();
    let reply = client.call(&Call::Arena(id.clone())).await;
    let body = reply.map_err(|failure| match failure {
        Failure::NotFound => Finding::Problem(format!(
            "arena {id} does not exist; in arena.join, give its address, such as \
             {url}/tournament/ID"
        )),
        failure => unchecked(failure.to_string()),
    })?;
    let arena = wire::read::<Arena>(&body).flawless();
    let arena = arena.map_err(|unreadable| unchecked(unreadable.to_string()))?;
    if arena.is_finished {
        let warning = format!("arena {id} is over; remove it from arena.join");
        return Err(Finding::Warning(warning));
    }
    let obstacles = obstacles(&arena, id, settings).join(". It also ");
    if !obstacles.is_empty() {
        return Err(Finding::Problem(format!("arena {id} {obstacles}")));
    }
    Ok((describe(&arena, id), arena.time_control()))
}

/// Why the bot could not play there, each with what to do.
fn obstacles(arena: &Arena, id: &Id, settings: &settings::Arena) -> Vec<String> {
    if arena.variant_key().as_deref() != Some(VARIANT) {
        return vec!["is not three-check; remove it from arena.join".to_owned()];
    }
    let mut obstacles = Vec::new();
    if !arena.admits_bots() {
        obstacles.push(
            "does not admit bots; ask its organiser to allow them, or remove it from arena.join"
                .to_owned(),
        );
    }
    if arena.private && !settings.passwords.iter().any(|entry| entry.arena == *id) {
        obstacles.push(format!(
            "needs a password; add \"{id}:PASSWORD\" to arena.passwords"
        ));
    }
    if let Some(battle) = &arena.team_battle {
        let teams = &battle.teams.0;
        let choices = printable(&teams[..teams.len().min(TEAMS_SHOWN)].join(", "), 400);
        match settings.teams.iter().find(|entry| entry.arena == *id) {
            None => obstacles.push(format!(
                "is a team battle; add \"{id}:TEAM\" to arena.teams, with a team that the bot has \
                 joined, such as: {choices}"
            )),
            Some(entry) if !teams.iter().any(|team| team == entry.team.as_str()) => {
                obstacles.push(format!(
                    "has no team {}; in arena.teams, name one such as: {choices}",
                    entry.team
                ));
            }
            Some(_) => {}
        }
    }
    obstacles
}

fn describe(arena: &Arena, id: &Id) -> String {
    let when = match u64::from(arena.seconds_to_start).div_ceil(60) {
        0 => "has started".to_owned(),
        minutes => format!("starts in {}", rounded(Duration::from_mins(minutes))),
    };
    let mut text = format!("arena {id} is three-check, admits bots, and {when}");
    if arena.private {
        text += ". Only joining shows whether the password is right";
    }
    if arena.team_battle.is_some() {
        text += ". The bot must be a member of its team";
    }
    text
}
