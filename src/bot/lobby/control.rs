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
            OperatorCommand::Pause => pause(lobby, games),
            OperatorCommand::Resume => resume(lobby),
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
                    lobby.on_operator_challenge(request, offer, timeout, cx);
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
            let outcome = cx
                .ledger
                .get(id.as_str())
                .map_or(Outcome::Void, |game| game.outcome);
            cx.outbox
                .push(Action::Report(request, Report::GameOver(outcome)));
        }
    }
}

fn pause(lobby: &mut Guarded<Lobby>, games: &Games) -> Report {
    lobby.unguarded().set_paused(true);
    Report::Done(format!(
        "Paused: no new game is taken until `thrice resume` or a restart. Games to finish: {}.",
        games.to_finish()
    ))
}

fn resume(lobby: &mut Guarded<Lobby>) -> Report {
    if lobby.is_stopping() {
        return Report::Refused("the bot is stopping; start it again once it has exited".into());
    }
    let was_paused = lobby.is_paused();
    lobby.unguarded().set_paused(false);
    Report::Done(if was_paused {
        "Resumed: taking games again.".into()
    } else {
        "The bot was not paused.".into()
    })
}

/// Blocks and levels are remembered for each account.
fn not_signed_in() -> Report {
    Report::Refused("the bot has not signed in yet; try again once it is connected".into())
}

fn choose_level(user: &Id, choice: LevelChoice, cx: &mut Context) -> Report {
    if cx.account.is_none() {
        return not_signed_in();
    }
    cx.state.edit_levels().choose(user, choice);
    let level = cx.state.levels().level_of(Some(user), &cx.settings.levels);
    Report::Done(level.map_or(LevelChoice::Max, LevelChoice::Fixed).into())
}

fn block(user: &Id, cx: &mut Context) -> Report {
    if cx.account.is_none() {
        return not_signed_in();
    }
    if !cx.state.is_blocked(user) && cx.state.blocked().count() >= MAX_BLOCKED {
        return Report::Refused(format!(
            "{MAX_BLOCKED} users are blocked already; put more in challenge.block_list"
        ));
    }
    cx.state.set_blocked(user, true);
    Report::Done(format!(
        "Blocked {user}. A game that is already running is played out."
    ))
}

fn unblock(user: &Id, cx: &mut Context) -> Report {
    if cx.account.is_none() {
        return not_signed_in();
    }
    let was_blocked = cx.state.is_blocked(user);
    cx.state.set_blocked(user, false);
    if cx.settings.challenge.block_list.names(user) {
        Report::Refused(format!(
            "{user} is in challenge.block_list; take the name out there, and run `thrice reload`"
        ))
    } else if was_blocked {
        Report::Done(format!("Unblocked {user}."))
    } else {
        Report::Done(format!("{user} was not blocked."))
    }
}
