//! The games that a soak plays.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Options, Play};

/// The bot's one legal reply to this is g7g6.
const FORCED_LINE: &str = "e2e4 f7f6 d1h5 g7g6";
/// Time enough for the bot to be waiting when the check comes.
const FORCED_THINK_MS: u64 = 10;
/// In all of one bot's paced games. With 60 other calls, that leaves 20 of the budget of 180.
const MOVES_PER_MINUTE: u64 = 100;
const LONGEST_GAME_MOVES: usize = 300;

pub struct PlannedGame {
    pub terms: Value,
    /// How many of a bot's slots it takes. Each slot has an equal share of the bot's moves.
    pub slots: usize,
}

pub fn plan(options: &Options) -> VecDeque<PlannedGame> {
    let mut rng = fastrand::Rng::with_seed(options.seed);
    let mut games = VecDeque::new();
    for index in 0..options.games {
        let mut terms = json!({
            "opponent": {"name": format!("Guest{}", rng.u8(..)), "resigns_at": 200},
            "white": options.play != Play::Forced && rng.bool(),
            "initial_ms": options.clock_ms[0],
            "increment_ms": options.clock_ms[1],
            "rated": true,
        });
        let mut slots = 1;
        let mut think_ms = rng.u64(20..150);
        match options.play {
            Play::Long => terms["script"] = long_line().into(),
            Play::Forced => {
                terms["script"] = FORCED_LINE.into();
                think_ms = FORCED_THINK_MS;
            }
            Play::Normal if options.paced => {
                let moves = length_in_moves(index, options.games, &mut rng);
                terms["lasts_plies"] = moves.map(|moves| 2 * moves).into();
                // A very long game goes twice as fast, or the whole soak would wait for it.
                if moves.is_some_and(|moves| moves >= 100) {
                    slots = options.concurrency.min(2);
                }
                let least = 60_000 * options.concurrency as u64 / (MOVES_PER_MINUTE * slots as u64);
                think_ms = rng.u64(least..=least + least / 10);
            }
            Play::Normal => {}
        }
        terms["opponent"]["think_ms"] = think_ms.into();
        games.push_back(PlannedGame { terms, slots });
    }
    games
}

/// One game in 50 is very long. Those come in the first half, so that none holds up the end. One
/// in ten has no set length: it is played out against a weak opponent, and ends on the board.
fn length_in_moves(index: usize, games: usize, rng: &mut fastrand::Rng) -> Option<usize> {
    match index + 1 {
        25 if games >= 50 => Some(LONGEST_GAME_MOVES),
        number if number % 25 == 0 && number <= games / 2 => {
            Some(rng.usize(100..=LONGEST_GAME_MOVES))
        }
        number if number % 10 == 1 => None,
        _ => Some(rng.usize(20..=60)),
    }
}

/// Knights go out and back between small pawn moves, so the position stays even and full.
fn long_line() -> String {
    let rounds = [
        "a2a3 a7a6",
        "h2h3 h7h6",
        "b2b3 b7b6",
        "d2d3 d7d6",
        "a3a4 a6a5",
        "e2e3 e7e6",
        "c1b2 c8b7",
        "b1d2 b8d7",
        "f1e2 f8e7",
        "c2c3 c7c6",
        "d1c2 d8c7",
        "a1d1 a8d8",
        "g2g3 g7g6",
    ];
    rounds
        .map(|round| format!("g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1 f6g8 {round}"))
        .join(" ")
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, FromArgMatches};

    use super::*;
    use crate::lab::soak::Args;

    #[test]
    fn the_long_line_is_legal_and_long() {
        let game = crate::rules::Game::default().continued(&long_line());
        assert_eq!(game.unwrap().ply(), 130);
    }

    #[test]
    fn the_default_games_are_full_length_and_fit_the_budget_and_their_clocks() {
        let matches = Args::augment_args(clap::Command::new("soak")).get_matches_from(["soak"]);
        let options = Options::new(&Args::from_arg_matches(&matches).unwrap());
        let games = plan(&options);
        let plies = || {
            games
                .iter()
                .filter_map(|game| game.terms["lasts_plies"].as_u64())
        };
        assert_eq!(plies().filter(|&plies| plies >= 200).count(), 20);
        assert_eq!((plies().min(), plies().max()), (Some(40), Some(600)));
        for game in &games {
            let think_ms = game.terms["opponent"]["think_ms"].as_u64().unwrap();
            let moves_per_slot = 60_000 / think_ms / game.slots as u64;
            assert!(moves_per_slot * options.concurrency as u64 <= 100);
            assert!(think_ms < options.clock_ms[1]);
        }
    }
}
