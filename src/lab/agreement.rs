//! `thrice lab agreement`: how often a level, or a UCI engine, picks the move that a person played.

use anyhow::Context;

use super::human::{HumanGames, decisions};
use super::pace::MoveLimit;
use super::player::{Player, option};
use crate::engine::moves::Move;
use crate::engine::{Control, Engine, Level, Limits};
use crate::rules::Game;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    games: HumanGames,
    /// The levels to measure
    #[arg(long, value_delimiter = ',', value_parser = level, default_value = "1,2,3,4,5")]
    levels: Vec<Level>,
    /// Seeds the levels' choices
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Measure this UCI engine in place of the levels
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["levels", "seed"])]
    engine: Option<String>,
    /// A UCI option for that engine; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = option, requires = "engine")]
    option: Vec<(String, String)>,
    /// That engine's limit for each move, of depth, movetime and nodes
    #[arg(long, default_value = "depth=5", requires = "engine")]
    limit: MoveLimit,
}

fn level(text: &str) -> Result<Level, &'static str> {
    let number = text.trim().parse().ok();
    number.and_then(Level::new).ok_or("expected 1 to 8")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let games = args.games.read()?;
    if let Some(command) = &args.engine {
        let mut player = Player::start(command, &args.option)?;
        let name = player.name.clone();
        return measure(&name, &games, |game| {
            let mv = player.choose_move(game, Some(&args.limit), Default::default());
            Ok(mv.context("the engine gave no legal move")?.into())
        });
    }
    let mut engine = Engine::new(1)?;
    for &level in &args.levels {
        // Games share their first positions, which should not share one draw.
        let mut seeds = fastrand::Rng::with_seed(args.seed);
        measure(&format!("Level {level}"), &games, |game| {
            let limits = Limits::default();
            let analysis =
                engine.search_at_level(game, level, seeds.u64(..), &limits, &Control::untimed());
            let line = analysis.lines.first().context("the level gave no move")?;
            Ok(line.moves[0])
        })?;
    }
    Ok(())
}

/// One game's counts.
struct Count {
    agreed: u32,
    moves: u32,
}

fn measure(
    name: &str,
    games: &[Game],
    mut choose: impl FnMut(&Game) -> anyhow::Result<Move>,
) -> anyhow::Result<()> {
    let bar = super::progress_bar(Some(games.len() as u64), "games");
    let mut counts = Vec::new();
    for game in games {
        let mut agreed = 0;
        for (before, played) in decisions(game) {
            agreed += u32::from(choose(&before)? == played.into());
        }
        let moves = game.ply() as u32;
        counts.push(Count { agreed, moves });
        bar.inc(1);
    }
    bar.finish_and_clear();
    say!("{name}: {}", summary(&counts));
    Ok(())
}

/// The 95% interval is computed over games, as one player's moves are not independent.
fn summary(counts: &[Count]) -> String {
    let agreed: u32 = counts.iter().map(|count| count.agreed).sum();
    let moves: u32 = counts.iter().map(|count| count.moves).sum();
    let share = f64::from(agreed) / f64::from(moves);
    let text = format!("{agreed} of {moves} moves, {:.1}%", 100.0 * share);
    if counts.len() < 2 {
        return text;
    }
    let residual = |count: &Count| f64::from(count.agreed) - share * f64::from(count.moves);
    let squares: f64 = counts.iter().map(|count| residual(count).powi(2)).sum();
    let games = counts.len() as f64;
    let margin = 1.96 * (squares * games / (games - 1.0)).sqrt() / f64::from(moves);
    let [low, high] = [share - margin, share + margin].map(|end| 100.0 * end.clamp(0.0, 1.0));
    format!("{text} [{low:.1}, {high:.1}]")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_comes_from_the_spread_between_games() {
        // Shares of 0.4 and 0.6 have a standard error of 0.1.
        let counts = [40, 60].map(|agreed| Count { agreed, moves: 100 });
        assert_eq!(summary(&counts), "100 of 200 moves, 50.0% [30.4, 69.6]");
        assert_eq!(summary(&counts[..1]), "40 of 100 moves, 40.0%");
    }
}
