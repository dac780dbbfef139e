//! Carries out the operator's commands.

use crate::bot::context::Context;
use crate::bot::context::guard::Guarded;
use crate::bot::context::message::Action;
use crate::bot::context::operator_command::{OperatorCommand, Report, RequestId};
use crate::bot::game::sessions::Games;
use crate::bot::lobby::Lobby;
use crate::bot::memory::persistent_state::MAX_BLOCKED;
use crate::config::settings::LevelChoice;
use crate::lichess::Id;
use crate::store::Outcome;

#[derive(Default)]
pub struct CommandHandler {
    awaited_games: Vec<(RequestId, Id)>,
}

impl CommandHandler {
    pub fn on_command(
        &mut self,
        request: RequestId,
        command: OperatorCommand,
        lobby: &mut Guarded<Lobby>,
        games: &Games,
        cx: &mut Context,
    ) {
        let report = match command {
            OperatorCommand::Pause => pause(lobby.unguarded(), games),
            OperatorCommand::Resume => resume(lobby.unguarded()),
            // Blocks and levels are remembered for each account.
            OperatorCommand::Block(_)
            | OperatorCommand::Unblock(_)
            | OperatorCommand::Level(..)
                if cx.account.is_none() =>
            {
                let why = "the bot has not signed in yet; try again once it is connected";
                Report::Refused(why.into())
            }
            OperatorCommand::Block(user) => block(&user, cx),
            OperatorCommand::Unblock(user) => unblock(&user, cx),
            OperatorCommand::Level(user, choice) => {
                let report = choose_level(&user, choice, cx);
                return cx.outbox.push(Action::Report(request, report));
            }
            OperatorCommand::ReadBook => {
                cx.outbox.push(Action::ReadBook);
                Report::Done("Reading the book again.".into())
            }
            OperatorCommand::Challenge { offer, timeout } => {
                lobby.update(cx, |lobby, cx| {
                    lobby
                        .operator_challenges
                        .add(request, offer, timeout, cx.now());
                });
                return;
            }
            OperatorCommand::AwaitGame(id) => return self.awaited_games.push((request, id)),
        };
        if let Report::Done(text) = &report {
            tracing::info!("{text}");
        }
        cx.outbox.push(Action::Report(request, report));
    }

    /// Nobody waits for this command's report any more.
    pub fn on_abandoned(
        &mut self,
        request: RequestId,
        lobby: &mut Guarded<Lobby>,
        cx: &mut Context,
    ) {
        self.awaited_games.retain(|(other, _)| *other != request);
        lobby.update(cx, |lobby, _| lobby.withdraw_operator_challenge(request));
    }

    pub fn poll(&mut self, games: &Games, cx: &mut Context) {
        let is_over = |(_, id): &mut (RequestId, Id)| !games.has_session(id);
        for (request, id) in self.awaited_games.extract_if(.., is_over) {
            let outcome = cx.ledger.outcome(&id).unwrap_or(Outcome::Void);
            cx.outbox
                .push(Action::Report(request, Report::GameOver(outcome)));
        }
    }
}

fn pause(lobby: &mut Lobby, games: &Games) -> Report {
    lobby.paused = true;
    Report::Done(format!(
        "Paused: no new game is taken until `thrice resume` or a restart. Games to finish: {}.",
        games.to_finish()
    ))
}

fn resume(lobby: &mut Lobby) -> Report {
    if lobby.stopping {
        Report::Refused("the bot is stopping; start it again once it has exited".into())
    } else if std::mem::take(&mut lobby.paused) {
        Report::Done("Resumed: taking games again.".into())
    } else {
        Report::Done("The bot was not paused.".into())
    }
}

fn choose_level(user: &Id, choice: LevelChoice, cx: &mut Context) -> Report {
    cx.state.edit().levels.choose(user, choice);
    let level = cx.state.levels.level_of(Some(user), &cx.settings.levels);
    Report::Done(LevelChoice::from(level).into())
}

fn block(user: &Id, cx: &mut Context) -> Report {
    if !cx.state.is_blocked(user) && cx.state.blocked.len() >= MAX_BLOCKED {
        return Report::Refused(format!(
            "{MAX_BLOCKED} users are blocked already; put more in challenge.block_list"
        ));
    }
    cx.state.edit().blocked.insert(user.to_lowercase());
    Report::Done(format!(
        "Blocked {user}. A game that is already running is played out."
    ))
}

fn unblock(user: &Id, cx: &mut Context) -> Report {
    let (now, id) = (cx.now(), user.to_lowercase());
    let state = cx.state.edit();
    let was_blocked = state.blocked.remove(&id);
    state.challenged_bots.remove(&id);
    state.opponents.no_shows.remove(&id);
    state.opponents.pardons.insert(id, now);
    if cx.settings.challenge.block_list.names(user) {
        Report::Refused(format!(
            "{user} is in challenge.block_list; take the name out there, and run `thrice reload`"
        ))
    } else if was_blocked {
        Report::Done(format!("Unblocked {user}."))
    } else {
        Report::Done(format!(
            "{user} was not blocked. Any wait of theirs is over, apart from games_per_day."
        ))
    }
}
