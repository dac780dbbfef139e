//! The greeting, the goodbye and the chat commands.

use std::time::Duration;

use super::level::LevelAccess;
use super::play::Play;
use crate::bot::context::Context;
use crate::config::Settings;
use crate::lichess::wire::ChatLine;
use crate::lichess::{Call, Id, MAX_CHAT, Room};
use crate::store::GameInfo;
use crate::text::printable;
use crate::time::Moment;

const LINE_LIFETIME: Duration = Duration::from_secs(20);
/// Each room gets this many answers at once, then one in each `ANSWER_GAP`.
const BURST: u32 = 4;
const ANSWER_GAP: Duration = Duration::from_secs(10);
const MAX_ANSWERS: u32 = 30;
const HELP: &str = "Commands: !name, !wait (more time for your first move), !eval (for spectators)";

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(ascii_case_insensitive)]
enum Command {
    #[strum(serialize = "!help", serialize = "!commands")]
    Help,
    #[strum(serialize = "!name")]
    Name,
    #[strum(serialize = "!wait")]
    Wait,
    #[strum(serialize = "!eval")]
    Eval,
    #[strum(serialize = "!level")]
    Level,
}

impl Command {
    fn is_on(self, settings: &Settings) -> bool {
        settings.chat.commands && (self != Self::Level || settings.levels.enabled)
    }
}

#[derive(Default)]
pub struct Chat {
    /// For each room, when its allowance of answers is whole again.
    allowance_full_at: [Moment; 2],
    answers: u32,
}

pub fn greet(game: &Id, info: &GameInfo, level_access: &LevelAccess, cx: &mut Context) {
    let template = &cx.settings.chat.greeting;
    let mention_levels = Command::Level.is_on(&cx.settings) && !template.is_empty();
    let greeting = fill_in(&without_commands_that_are_off(template, &cx.settings), info);
    let lines = match level_access.greeting(cx).filter(|_| mention_levels) {
        Some(about_levels) if greeting.len() + about_levels.len() < MAX_CHAT => {
            vec![format!("{greeting} {about_levels}")]
        }
        Some(about_levels) => vec![greeting, about_levels],
        None => vec![greeting],
    };
    for line in lines {
        say(game, Room::Player, &line, cx);
    }
}

pub fn say_goodbye(game: &Id, info: &GameInfo, cx: &mut Context) {
    let goodbye = fill_in(&cx.settings.chat.goodbye, info);
    say(game, Room::Player, &goodbye, cx);
}

fn fill_in(template: &str, info: &GameInfo) -> String {
    template
        .replace("{me}", &info.account)
        .replace("{opponent}", &info.opponent)
}

/// `text` without the sentences that name a chat command that is turned off.
fn without_commands_that_are_off(text: &str, settings: &Settings) -> String {
    let is_off = |word: &&str| {
        let word = word.trim_end_matches(|c: char| !c.is_alphabetic());
        word.parse()
            .is_ok_and(|command: Command| !command.is_on(settings))
    };
    let words: Vec<&str> = text.split_whitespace().collect();
    if !words.iter().any(is_off) {
        return text.to_owned();
    }
    let sentences: Vec<&[&str]> = words
        .split_inclusive(|word| word.ends_with(['.', '!', '?']))
        .filter(|sentence| !sentence.iter().any(is_off))
        .collect();
    sentences.concat().join(" ")
}

pub fn say(game: &Id, room: Room, text: &str, cx: &mut Context) {
    let mut text = printable(text, MAX_CHAT);
    // Lichess counts UTF-16 units.
    while text.encode_utf16().count() > MAX_CHAT {
        text.pop();
    }
    if !text.trim().is_empty() {
        let game = game.clone();
        cx.outbox
            .enqueue(Call::Chat { game, room, text }, cx.now() + LINE_LIFETIME);
    }
}

impl Chat {
    pub fn on_line(&mut self, game: &Id, line: &ChatLine, play: &mut Play, cx: &mut Context) {
        let now = cx.now();
        let room = if line.room == "spectator" {
            Room::Spectator
        } else {
            Room::Player
        };
        let me = &play.sheet.record.info.account;
        if line.username.eq_ignore_ascii_case(me) || line.username == "lichess" {
            return;
        }
        let from = printable(&line.username, 64);
        tracing::info!(%game, %room, from, text = printable(&line.text, MAX_CHAT), "chat");

        let mut words = line.text.split_whitespace();
        let command = words.next().and_then(|word| word.parse().ok());
        let Some(command) = command.filter(|_| cx.settings.chat.commands) else {
            return;
        };
        // A command takes effect even if its answer is one too many.
        let Some(answer) = carry_out(command, words.next(), room, play, cx) else {
            return;
        };
        let full_at = self.allowance_full_at[room as usize].max(now);
        if self.answers < MAX_ANSWERS && full_at <= now + ANSWER_GAP * (BURST - 1) {
            self.allowance_full_at[room as usize] = full_at + ANSWER_GAP;
            self.answers += 1;
            say(game, room, &answer, cx);
        }
    }
}

/// Returns the answer, if there is one. Only the opponent can write in the players' room.
fn carry_out(
    command: Command,
    argument: Option<&str>,
    room: Room,
    play: &mut Play,
    cx: &mut Context,
) -> Option<String> {
    Some(match (command, room) {
        (Command::Help, _) if Command::Level.is_on(&cx.settings) => {
            format!("{HELP}, !level (an easier casual game)")
        }
        (Command::Help, _) => HELP.to_owned(),
        (Command::Name, _) => {
            let me = &play.sheet.record.info.account;
            let version = env!("CARGO_PKG_VERSION");
            format!("{me} runs thrice {version}, a three-check engine")
        }
        (Command::Wait, Room::Player) if play.absence.can_wait_longer() => {
            play.absence.wait_longer(cx.now());
            "I will wait another minute for your first move".to_owned()
        }
        (Command::Wait, _) => return None,
        (Command::Eval, Room::Player) => "I only tell that to spectators".to_owned(),
        (Command::Eval, Room::Spectator) => match &play.last_report {
            Some(report) => format!("My evaluation: {} at depth {}", report.score, report.depth),
            None => "No evaluation yet".to_owned(),
        },
        (Command::Level, Room::Player) => play.level_access.on_command(argument, cx),
        (Command::Level, Room::Spectator) => play.level_access.describe(cx),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_loses_only_the_sentences_about_commands_that_are_off() {
        let greeting = "Good luck! Type !help for my commands. Try !level 1. Have fun";
        for (settings, expected) in [
            ("", greeting),
            ("chat.commands = false", "Good luck! Have fun"),
            (
                "levels.enabled = false",
                "Good luck! Type !help for my commands. Have fun",
            ),
        ] {
            let settings = crate::config::for_test(settings);
            assert_eq!(without_commands_that_are_off(greeting, &settings), expected);
        }
    }
}
