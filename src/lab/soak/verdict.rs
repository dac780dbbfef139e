//! Prints what the stand-ins saw, and decides whether the soak has passed.

use std::collections::BTreeMap;

use crate::standin::{GameReport, Report};

/// `reports` has one for each bot, in order.
pub fn judge(reports: &[Report], concurrency: usize) -> anyhow::Result<()> {
    print_summary(reports);
    let mut failures = Vec::new();
    for (number, report) in (1..).zip(reports) {
        for failure in failures_in(report, concurrency) {
            failures.push(format!("bot {number} {failure}"));
        }
    }
    anyhow::ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn print_summary(reports: &[Report]) {
    let games: Vec<&GameReport> = reports
        .iter()
        .flat_map(|report| report.games.values())
        .collect();
    let most = |figure: fn(&Report) -> usize| reports.iter().map(figure).max().unwrap_or(0);
    say!(
        "{} games, at most {} at once for a bot, {} faults injected",
        games.len(),
        most(|report| report.most_at_once),
        reports.iter().map(|report| report.faults).sum::<u64>()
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
fn failures_in(report: &Report, concurrency: usize) -> Vec<String> {
    let mut failures = Vec::new();
    for (id, game) in &report.games {
        if let Some(clock_ms) = game.forfeit {
            let (status, ply) = (&game.status, game.plies);
            failures.push(format!(
                "forfeited {id} by {status} at ply {ply}, in a turn that began with {clock_ms} ms"
            ));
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
    failures
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_failure_is_found() {
        let count = |change: fn(&mut Report, &mut GameReport)| {
            let (mut report, mut game) = (Report::default(), GameReport::default());
            change(&mut report, &mut game);
            report.games.insert("g".into(), game);
            failures_in(&report, 4).len()
        };
        assert_eq!(count(|report, _| report.most_at_once = 4), 0);
        assert_eq!(count(|report, _| report.most_at_once = 5), 1);
        assert_eq!(count(|report, _| report.over_budget = 1), 1);
        assert_eq!(count(|report, _| report.violations.push("chat".into())), 1);
        assert_eq!(count(|_, game| game.forfeit = Some(9000)), 1);
        assert_eq!(count(|_, game| game.status = "aborted".into()), 1);
        assert_eq!(count(|_, game| game.illegal_moves = 1), 1);
    }
}
