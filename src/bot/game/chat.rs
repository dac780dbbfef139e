//! The greeting, the goodbye and the chat commands.

use std::time::Duration;

use super::level::{LevelAccess, congratulation};
use super::play::Play;
use crate::bot::context::Context;
use crate::bot::game::chat_commands::{self, Command};
use crate::config::Settings;
use crate::lichess::wire::ChatLine;
use crate::lichess::{Call, Id, MAX_CHAT, Room};
use crate::store::GameInfo;
use crate::util::text::printable;
use crate::util::time::Moment;

const LINE_LIFETIME: Duration = Duration::from_secs(60);
/// Each room gets this many answers at once, then one in each `ANSWER_GAP`.
const BURST: u32 = 4;
const ANSWER_GAP: Duration = Duration::from_secs(10);
const MAX_ANSWERS: u32 = 30;

#[derive(Default)]
pub struct Chat {
    /// For each room, when it could get a full `BURST` of answers again.
    allowance_full_at: [Moment; 2],
    answers: u32,
    pub owes_spectators_a_greeting: bool,
}

pub fn greet(game: &Id, info: &GameInfo, level_access: &LevelAccess, cx: &mut Context) {
    let template = &cx.settings.chat.greeting;
    let greeting = fill_in(&without_commands_that_are_off(template, &cx.settings), info);
    let lines = match level_access.greeting(cx).filter(|_| !template.is_empty()) {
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
    if !goodbye.is_empty()
        && let Some(line) = congratulation(info, cx)
    {
        say(game, Room::Player, &line, cx);
    }
}

fn fill_in(template: &str, info: &GameInfo) -> String {
    template
        .replace("{me}", &info.account)
        .replace("{opponent}", &info.opponent)
}

/// `text` without the sentences that name a chat command that is turned off.
fn without_commands_that_are_off(text: &str, settings: &Settings) -> String {
    let is_off = |word: &&str| Command::from_bot(word).is_some_and(|it| !it.is_on(settings));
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
    /// It waits until both sides have moved, so that it holds up no answer to the opponent.
    pub fn greet_spectators(&mut self, game: &Id, ply: usize, cx: &mut Context) {
        let is_due = ply >= 2 && std::mem::take(&mut self.owes_spectators_a_greeting);
        if is_due && cx.settings.chat.commands && !cx.settings.chat.greeting.is_empty() {
            say(game, Room::Spectator, chat_commands::FOR_SPECTATORS, cx);
        }
    }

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

        let info = &play.sheet.record.info;
        if room == Room::Player {
            play.opponent_seen_at = now;
        }
        let command = if info.opponent_is_bot && from.eq_ignore_ascii_case(&info.opponent) {
            Command::from_bot(&line.text)
        } else {
            Command::from_person(&line.text)
        };
        let Some(command) = command.filter(|_| cx.settings.chat.commands) else {
            return;
        };
        // A command takes effect even if its answer is one too many.
        let answer = carry_out(command, room, play, cx);
        let full_at = self.allowance_full_at[room as usize].max(now);
        if self.answers < MAX_ANSWERS && full_at <= now + ANSWER_GAP * (BURST - 1) {
            self.allowance_full_at[room as usize] = full_at + ANSWER_GAP;
            self.answers += 1;
            say(game, room, &answer, cx);
        }
    }
}

/// Returns the answer. Only the opponent can write in the players' room.
fn carry_out(command: Command, room: Room, play: &mut Play, cx: &mut Context) -> String {
    match (command, room) {
        (Command::Help, _) => chat_commands::help(&cx.settings),
        (Command::Unknown, _) => format!(
            "I don't know that one. {}",
            chat_commands::help(&cx.settings)
        ),
        (Command::Name, _) => {
            let me = &play.sheet.record.info.account;
            let version = env!("CARGO_PKG_VERSION");
            format!("{me} runs thrice {version}, a three-check engine")
        }
        (Command::Wait, Room::Player) if play.absence.can_wait_longer() => {
            play.absence.wait_longer(cx.now());
            "I will wait another minute for your first move".to_owned()
        }
        (Command::Wait, _) => "I only wait longer for my opponent's first move".to_owned(),
        (Command::Eval, Room::Player) => "I only tell that to spectators".to_owned(),
        (Command::Eval, Room::Spectator) => match play.sheet.record.last_evaluation() {
            Some((score, depth)) => format!("My evaluation: {score} at depth {depth}"),
            None => "No evaluation yet".to_owned(),
        },
        (Command::Level(choice), Room::Player) => play.level_access.on_command(choice, cx),
        (Command::Level(_), Room::Spectator) => play.level_access.describe(cx),
    }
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
