//! The greeting, the goodbye and the chat commands.

use std::time::Duration;

use super::offers::OffersAndClaims;
use crate::bot::context::Context;
use crate::bot::message::SearchReport;
use crate::lichess::wire::ChatLine;
use crate::lichess::{Call, Id, MAX_CHAT, Room};
use crate::time::Moment;

const LINE_LIFETIME: Duration = Duration::from_secs(20);
/// Each room gets this many answers at once, then one in each `ANSWER_GAP`.
const BURST: u32 = 4;
const ANSWER_GAP: Duration = Duration::from_secs(10);
const MAX_ANSWERS: u32 = 30;

#[derive(Default)]
pub struct Chat {
    /// For each room, when its allowance of answers is whole again.
    rested_at: [Moment; 2],
    answers: u32,
}

/// Says a configured line to the opponent.
pub fn announce(game: &Id, template: &str, opponent: &str, cx: &mut Context) {
    let text = template
        .replace("{me}", &cx.account.name)
        .replace("{opponent}", opponent);
    say(game, Room::Player, &text, cx);
}

fn say(game: &Id, room: Room, text: &str, cx: &mut Context) {
    // Lichess counts UTF-16 units.
    let mut length = 0;
    let fits = |c: &char| {
        length += c.len_utf16();
        length <= MAX_CHAT
    };
    let text: String = crate::text::printable(text, MAX_CHAT)
        .chars()
        .take_while(fits)
        .collect();
    if !text.trim().is_empty() {
        cx.outbox.enqueue(
            Call::Chat {
                game: game.clone(),
                room,
                text,
            },
            cx.now() + LINE_LIFETIME,
        );
    }
}

impl Chat {
    pub fn on_line(
        &mut self,
        game: &Id,
        line: &ChatLine,
        report: Option<&SearchReport>,
        offers: &mut OffersAndClaims,
        cx: &mut Context,
    ) {
        let room = if line.room == "spectator" {
            Room::Spectator
        } else {
            Room::Player
        };
        let is_ours = [cx.account.id.as_str(), "lichess"]
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&line.username));
        let rested_at = self.rested_at[room as usize].max(cx.now());
        let throttled =
            self.answers >= MAX_ANSWERS || rested_at > cx.now() + ANSWER_GAP * (BURST - 1);
        if !cx.settings.chat.commands || is_ours || throttled {
            return;
        }
        let answer = match (
            line.text
                .split_whitespace()
                .next()
                .unwrap_or_default()
                .to_lowercase()
                .as_str(),
            room,
        ) {
            ("!help" | "!commands", _) => {
                "Commands: !name, !wait (more time for your first move), !eval (for spectators)"
                    .to_owned()
            }
            ("!name", _) => format!(
                "{} runs thrice {}, a three-check engine",
                cx.account.name,
                env!("CARGO_PKG_VERSION")
            ),
            ("!wait", Room::Player) if offers.wait_longer(cx.now()) => {
                "I will wait another minute for your first move".to_owned()
            }
            ("!eval", Room::Player) => "I only tell that to spectators".to_owned(),
            ("!eval", Room::Spectator) => report.map_or("No evaluation yet".to_owned(), |report| {
                format!("My evaluation: {} at depth {}", report.score, report.depth)
            }),
            _ => return,
        };
        self.rested_at[room as usize] = rested_at + ANSWER_GAP;
        self.answers += 1;
        say(game, room, &answer, cx);
    }
}
