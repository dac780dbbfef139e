//! The games that a soak plays.

use super::{Args, Play};
use crate::standin::{Player, Terms};

/// The bot's one legal reply to this is g7g6.
const FORCED_LINE: &str = "e2e4 f7f6 d1h5 g7g6";
/// Time enough for the bot to be waiting when the check comes.
const FORCED_THINK_MS: u64 = 10;
/// In all of one bot's games. With 60 other calls, that leaves 20 of the budget of 180.
const MOVES_PER_MINUTE: u64 = 100;

/// Of the game with this index, counted from 0.
pub fn terms(args: &Args, index: usize, rng: &mut fastrand::Rng) -> Terms {
    let mut terms = Terms {
        opponent: Player {
            name: format!("Guest{}", rng.u8(..)),
            think_ms: rng.u64(20..150),
            resigns_at: Some(200),
            ..Player::default()
        },
        white: args.play != Some(Play::Forced) && rng.bool(),
        initial_ms: Some(args.clock.time.as_millis() as u64),
        increment_ms: args.clock.increment.as_millis() as u64,
        rated: true,
        ..Terms::default()
    };
    match args.play {
        // That is 65 moves for the bot, with either colour.
        Some(Play::Long) => terms.lasts_plies = Some(129),
        Some(Play::Forced) => {
            terms.script = Some(FORCED_LINE.to_owned());
            terms.opponent.think_ms = FORCED_THINK_MS;
        }
        None if args.no_faults => {}
        None => {
            let least = 60_000 * u64::from(args.concurrency) / MOVES_PER_MINUTE;
            terms.opponent.think_ms = rng.u64(least..=least + least / 10);
            // One game in 50 is very long. Those come first, so that none holds up the end.
            let very_long_games = args.games as usize / 50;
            terms.lasts_plies = match index {
                0 if very_long_games > 0 => Some(600),
                _ if index < very_long_games => Some(rng.usize(200..=600)),
                // Played out against a weak opponent, so that it ends on the board.
                _ if index.is_multiple_of(10) => None,
                _ => Some(rng.usize(40..=120)),
            };
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use clap::{Args as _, FromArgMatches};

    use super::*;

    #[test]
    fn the_default_games_are_full_length_and_fit_the_budget_and_their_clocks() {
        let matches = Args::augment_args(clap::Command::new("soak")).get_matches_from(["soak"]);
        let args = Args::from_arg_matches(&matches).unwrap();
        let mut rng = fastrand::Rng::with_seed(args.seed);
        let games = Vec::from_iter((0..1000).map(|index| terms(&args, index, &mut rng)));
        let plies = || games.iter().filter_map(|game| game.lasts_plies);
        assert_eq!(plies().filter(|&plies| plies >= 200).count(), 20);
        assert_eq!((plies().min(), plies().max()), (Some(40), Some(600)));
        for game in &games {
            let think_ms = game.opponent.think_ms;
            assert!(60_000 / think_ms * u64::from(args.concurrency) <= 100);
            assert!(think_ms < game.increment_ms);
        }
    }
}
