//! Prints what the stand-ins saw, and decides whether the soak has passed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::Options;

/// The bot's own limit of 60, and a tenth more for calls that are bunched on their way.
const MAX_SIDE_CALLS: usize = 66;

/// The parts of a stand-in's report that matter here.
#[derive(Deserialize)]
struct Report {
    games: BTreeMap<String, Game>,
    violations: Vec<String>,
    most_at_once: usize,
    faults: usize,
    over_budget: usize,
    most_calls: usize,
    most_side_calls: usize,
}

#[derive(Deserialize)]
struct Game {
    status: String,
    won: Option<bool>,
    plies: usize,
    clock_ms: u64,
    illegal_moves: u32,
    late_moves_played: u32,
    forced_reply_micros: Vec<u64>,
    forfeit: Option<Value>,
}

/// `reports` has one for each bot, in order.
pub fn judge(options: &Options, reports: &[Value]) -> anyhow::Result<()> {
    let reports: Vec<Report> = reports
        .iter()
        .map(Report::deserialize)
        .collect::<Result<_, _>>()?;
    print_summary(&reports);
    let mut failures = Vec::new();
    for (number, report) in (1..).zip(&reports) {
        for (id, game) in &report.games {
            if let Some(forfeit) = &game.forfeit {
                say!(
                    "forfeit: bot {number}, game {id}, {} at ply {}: {forfeit}",
                    game.status,
                    game.plies
                );
            }
        }
        for failure in failures_in(report, options.concurrency, options.paced) {
            failures.push(format!("bot {number} {failure}"));
        }
    }
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn print_summary(reports: &[Report]) {
    let games: Vec<&Game> = reports
        .iter()
        .flat_map(|report| report.games.values())
        .collect();
    let most = |figure: fn(&Report) -> usize| reports.iter().map(figure).max().unwrap_or(0);
    say!(
        "{} games, at most {} at once for a bot, {} faults injected",
        games.len(),
        most(|report| report.most_at_once),
        reports.iter().map(|report| report.faults).sum::<usize>()
    );
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    for game in &games {
        let verb = match game.won {
            Some(true) => "won",
            Some(false) => "lost",
            None => "drawn",
        };
        *endings
            .entry(format!("{verb} by {}", game.status))
            .or_default() += 1;
    }
    for (ending, count) in &endings {
        say!("{count:8} {ending}");
    }
    say!(
        "least time left: {:.1} s; longest game: {} plies; {} plies in all",
        games.iter().map(|game| game.clock_ms).min().unwrap_or(0) as f64 / 1000.0,
        games.iter().map(|game| game.plies).max().unwrap_or(0),
        games.iter().map(|game| game.plies).sum::<usize>()
    );
    say!(
        "most calls in a minute: {}, and {} besides moves",
        most(|report| report.most_calls),
        most(|report| report.most_side_calls)
    );
    say!(
        "forfeits: {}; moves played in a later position than they were sent in: {}",
        games.iter().filter(|game| game.forfeit.is_some()).count(),
        games.iter().map(|game| game.late_moves_played).sum::<u32>()
    );
    let mut forced: Vec<u64> = games
        .iter()
        .flat_map(|game| &game.forced_reply_micros)
        .copied()
        .collect();
    forced.sort_unstable();
    if let Some(&median) = forced.get(forced.len() / 2) {
        say!(
            "median reply to {} forced moves: {:.2} ms",
            forced.len(),
            median as f64 / 1000.0
        );
    }
}

/// What one bot did wrong.
fn failures_in(report: &Report, concurrency: usize, paced: bool) -> Vec<String> {
    let mut failures = Vec::new();
    for (id, game) in &report.games {
        if game
            .forfeit
            .as_ref()
            .is_some_and(|forfeit| forfeit["avoidable"] == true)
        {
            failures.push(format!("forfeited {id}, which it could have saved"));
        }
        if game.status == "aborted" {
            failures.push(format!("aborted {id}"));
        }
        if game.illegal_moves > 0 {
            failures.push(format!("sent an illegal move in {id}"));
        }
    }
    if report.most_at_once > concurrency {
        failures.push(format!("played {} games at once", report.most_at_once));
    }
    for violation in &report.violations {
        failures.push(format!("broke a limit: {violation}"));
    }
    if report.over_budget > 0 {
        failures.push(format!(
            "made {} calls beyond the budget",
            report.over_budget
        ));
    }
    if paced && report.most_side_calls > MAX_SIDE_CALLS {
        failures.push(format!(
            "made {} calls besides moves in a minute",
            report.most_side_calls
        ));
    }
    failures
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_failure_is_found() {
        let passing = json!({
            "games": {"g": {
                "status": "outoftime", "won": false, "plies": 9, "clock_ms": 0,
                "illegal_moves": 0, "late_moves_played": 1, "forced_reply_micros": [],
                "forfeit": {"avoidable": false},
            }},
            "violations": [], "most_at_once": 4, "faults": 1,
            "over_budget": 0, "most_calls": 180, "most_side_calls": 66,
        });
        let count =
            |report: &Value| failures_in(&Report::deserialize(report).unwrap(), 4, true).len();
        assert_eq!(count(&passing), 0);
        for (field, value) in [
            ("/games/g/forfeit/avoidable", json!(true)),
            ("/games/g/status", json!("aborted")),
            ("/games/g/illegal_moves", json!(1)),
            ("/violations", json!(["chat"])),
            ("/most_at_once", json!(5)),
            ("/over_budget", json!(1)),
            ("/most_side_calls", json!(67)),
        ] {
            let mut report = passing.clone();
            *report.pointer_mut(field).unwrap() = value;
            assert_eq!(count(&report), 1, "{field}");
        }
    }
}
