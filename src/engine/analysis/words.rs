//! A reason in words.

use shakmaty::Role;

use super::reason::{Claim, Gain, Material, Reason};
use super::settled::Step;
use super::tactic::Tactic;
use crate::rules::pgn::{numbered_line, numbered_san};
use crate::rules::{checks_given, side_name};

/// Lichess's limit for a line of chat.
const MOST_CHARACTERS: usize = 140;
/// The most of the better line, where that is all that can be said.
const PLIES_SAID: usize = 6;

impl Reason {
    /// "4.Nf3 VERDICT: it loses a bishop, left hanging to 4...bxc4; 4.Bb3 was better."
    pub fn sentence(&self, verdict: &str) -> String {
        let start = format!("{} {verdict}: {}", san(&self.played.0[0]), self.words());
        let with_better = format!("{start}; {} was better.", san(&self.better.0[0]));
        let has_named_better = matches!(self.claim, Claim::Missed(_) | Claim::Weaker);
        if has_named_better || with_better.len() > MOST_CHARACTERS {
            return format!("{start}.");
        }
        with_better
    }

    pub fn words(&self) -> String {
        let better = &self.better.0[0];
        match &self.claim {
            Claim::Allowed(gain) => allowed(gain, &self.played.0[1]),
            Claim::Missed(gain) => format!("it missed {}, which {}", san(better), missed(gain)),
            Claim::Drew => "it ends the game in a draw".to_owned(),
            Claim::Weaker => {
                let line = numbered_line(&better.before, &self.better.first(PLIES_SAID).moves());
                format!("it is weaker than {line}")
            }
        }
    }
}

fn allowed(gain: &Gain, reply: &Step) -> String {
    let reply = san(reply);
    match gain {
        Gain::Win { moves: 1 } => format!("it allows a win in one, {reply}"),
        Gain::Win { moves } => {
            format!(
                "it allows a forced win in {}, starting with {reply}",
                number(*moves as usize)
            )
        }
        Gain::Material(material) => {
            let how = match material.tactic {
                Some(Tactic::Hanging) => ", left hanging to",
                Some(Tactic::Fork) => " to the fork",
                Some(Tactic::Pin) => " to a pin after",
                Some(Tactic::DiscoveredCheck) => " to the discovered check",
                Some(Tactic::Recapture) | None => " after",
            };
            format!("it loses {}", trade(material, &format!("{how} {reply}")))
        }
        Gain::Checks { first, count } => {
            let from = if *count > 1 { " starting with" } else { "" };
            format!(
                "it gives away {},{from} {}",
                checks(first, *count),
                san(first)
            )
        }
    }
}

fn missed(gain: &Gain) -> String {
    match gain {
        Gain::Win { moves } => format!("wins in {}", number(*moves as usize)),
        Gain::Material(material) => {
            let (verb, how) = match material.tactic {
                Some(Tactic::Hanging) => ("wins", ", left hanging"),
                Some(Tactic::Fork) => ("wins", " by a fork"),
                Some(Tactic::Pin) => ("wins", " by a pin"),
                Some(Tactic::DiscoveredCheck) => ("wins", " by a discovered check"),
                Some(Tactic::Recapture) => ("wins back", ""),
                None => ("wins", ""),
            };
            format!("{verb} {}", trade(material, how))
        }
        Gain::Checks { first, count } => format!("gains {}", checks(first, *count)),
    }
}

/// "White's second check"
fn checks(first: &Step, count: usize) -> String {
    let side = side_name(first.mover());
    match (count, checks_given(&first.before)[first.mover()]) {
        (1, 0) => format!("{side}'s first check"),
        (1, _) => format!("{side}'s second check"),
        _ => format!("{side}'s first two checks"),
    }
}

/// "a knight for two pawns HOW". Only the largest piece can have been left hanging, so any others
/// come after that is said.
fn trade(material: &Material, how: &str) -> String {
    let price = match &material.given[..] {
        [] => String::new(),
        given => format!(" for {}", pieces(given)),
    };
    let (largest, others) = material.taken.split_at(1);
    if material.tactic == Some(Tactic::Hanging) && !others.is_empty() {
        return format!("{}{how}, and {}{price}", pieces(largest), pieces(others));
    }
    format!("{}{price}{how}", pieces(&material.taken))
}

/// "the queen and two pawns"
fn pieces(roles: &[Role]) -> String {
    const NAMES: [&str; 6] = ["pawn", "knight", "bishop", "rook", "queen", "king"];
    let kinds = roles.chunk_by(Role::eq).map(|kind| {
        let name = NAMES[kind[0] as usize - 1];
        match kind {
            [Role::Queen] => "the queen".to_owned(),
            [_] => format!("a {name}"),
            _ => format!("{} {name}s", number(kind.len())),
        }
    });
    let list = Vec::from_iter(kinds).join(" and ");
    list.replacen(
        " and ",
        ", ",
        list.matches(" and ").count().saturating_sub(1),
    )
}

/// No line that is said has more of anything than these.
fn number(count: usize) -> &'static str {
    ["no", "one", "two", "three", "four", "five"][count]
}

fn san(step: &Step) -> String {
    numbered_san(&step.before, step.mv)
}
