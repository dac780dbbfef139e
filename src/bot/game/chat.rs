//! The greeting, the goodbye and the chat commands.

use std::time::Duration;

use super::play::Play;
use crate::bot::context::Context;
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

#[derive(Clone, Copy, strum::EnumString)]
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
}

#[derive(Default)]
pub struct Chat {
    /// For each room, when its allowance of answers is whole again.
    allowance_full_at: [Moment; 2],
    answers: u32,
}

pub fn greet(game: &Id, info: &GameInfo, cx: &mut Context) {
    let mut greeting = cx.settings.chat.greeting.clone();
    if !cx.settings.chat.commands {
        greeting = without_commands(&greeting);
    }
    say(game, Room::Player, &fill_in(&greeting, info), cx);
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

/// `text` without the sentences that name a chat command.
fn without_commands(text: &str) -> String {
    let is_command = |word: &&str| {
        let word = word.trim_end_matches(|c: char| !c.is_alphabetic());
        word.parse::<Command>().is_ok()
    };
    let words: Vec<&str> = text.split_whitespace().collect();
    let sentences: Vec<&[&str]> = words
        .split_inclusive(|word| word.ends_with(['.', '!', '?']))
        .filter(|sentence| !sentence.iter().any(is_command))
        .collect();
    sentences.concat().join(" ")
}

fn say(game: &Id, room: Room, text: &str, cx: &mut Context) {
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

        let full_at = self.allowance_full_at[room as usize].max(now);
        let throttled = self.answers >= MAX_ANSWERS || full_at > now + ANSWER_GAP * (BURST - 1);
        let first_word = line.text.split_whitespace().next().unwrap_or_default();
        let answer = match (first_word.parse(), room) {
            _ if throttled || !cx.settings.chat.commands => return,
            (Ok(Command::Help), _) => HELP.to_owned(),
            (Ok(Command::Name), _) => {
                let version = env!("CARGO_PKG_VERSION");
                format!("{me} runs thrice {version}, a three-check engine")
            }
            (Ok(Command::Wait), Room::Player) if play.absence.can_wait_longer() => {
                play.absence.wait_longer(now);
                "I will wait another minute for your first move".to_owned()
            }
            (Ok(Command::Eval), Room::Player) => "I only tell that to spectators".to_owned(),
            (Ok(Command::Eval), Room::Spectator) => match &play.last_report {
                Some(report) => {
                    format!("My evaluation: {} at depth {}", report.score, report.depth)
                }
                None => "No evaluation yet".to_owned(),
            },
            (Ok(Command::Wait) | Err(_), _) => return,
        };
        self.allowance_full_at[room as usize] = full_at + ANSWER_GAP;
        self.answers += 1;
        say(game, room, &answer, cx);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greeting_loses_only_the_sentences_about_commands() {
        let greeting = "Good luck, {opponent}! Type !help for my commands. Try !wait. Have fun";
        assert_eq!(
            without_commands(greeting),
            "Good luck, {opponent}! Have fun"
        );
    }
}
