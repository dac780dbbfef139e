//! How a period went, in one screen: `thrice history --summary`, and the page's last seven days.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::IntoEnumIterator;

use super::rows::{SELECT_RECORDS, read_outcome, read_record};
use super::{LossCause, Reader, Tally};
use crate::lichess::{AI_NAME, ANONYMOUS};
use crate::util::text::printable;

/// Of the rated losses, and of the rules that declined.
const LISTED: usize = 5;
/// A person's game that ends this long after their first belongs to a later visit.
const LATER_VISIT_MS: i64 = 12 * 3600 * 1000;

#[derive(Default, Serialize)]
pub struct Period {
    rating_change: i64,
    /// At full strength. Lichess's computer counts as a bot.
    against_people: ByColor,
    against_bots: ByColor,
    at_a_level: Tally,
    people: People,
    rated_losses: BTreeMap<LossCause, u32>,
    /// Rated, and newest first.
    latest_losses: Vec<Loss>,
    /// The commonest first.
    declines: Vec<Declines>,
}

#[derive(Default, Serialize)]
struct ByColor {
    white: Tally,
    black: Tally,
}

/// Those with an account who finished a game in the period. Their earlier games count too.
#[derive(Clone, Copy, Default, Serialize)]
struct People {
    came: u32,
    played_again: u32,
    came_back: u32,
}

#[derive(Serialize)]
struct Loss {
    id: String,
    opponent: String,
    cause: LossCause,
}

#[derive(Serialize)]
struct Declines {
    rule: String,
    count: u32,
}

impl Reader {
    pub fn period(&self, since_ms: i64) -> anyhow::Result<Period> {
        let declines = format!(
            "SELECT rule, count(*) AS count FROM declines WHERE at_ms >= ?
            GROUP BY rule ORDER BY count DESC, rule LIMIT {LISTED}"
        );
        let mut period = Period {
            people: self.people(since_ms)?,
            declines: self.rows(&declines, &[&since_ms], |row| {
                let (rule, count) = row.try_into()?;
                Ok(Declines { rule, count })
            })?,
            ..Period::default()
        };
        self.add_scores(since_ms, &mut period)?;
        self.add_rated_losses(since_ms, &mut period)?;
        Ok(period)
    }

    fn add_scores(&self, since_ms: i64, period: &mut Period) -> anyhow::Result<()> {
        let query = format!(
            "SELECT level IS NOT NULL AS at_level, {} AS is_person, we_are_white, outcome,
                count(*) AS games, coalesce(sum(rating_change), 0) AS change
            FROM games WHERE +ended_ms >= ? GROUP BY 1, 2, 3, 4",
            is_person()
        );
        self.rows(&query, &[&since_ms], |row| {
            let by_color = if row.get("is_person")? {
                &mut period.against_people
            } else {
                &mut period.against_bots
            };
            let tally = match (row.get("at_level")?, row.get("we_are_white")?) {
                (true, _) => &mut period.at_a_level,
                (false, true) => &mut by_color.white,
                (false, false) => &mut by_color.black,
            };
            *tally += Tally::of(read_outcome(row)?, row.get("games")?);
            period.rating_change += row.get::<_, i64>("change")?;
            Ok(())
        })?;
        Ok(())
    }

    fn people(&self, since_ms: i64) -> anyhow::Result<People> {
        let query = format!(
            "SELECT count(*), count(*) FILTER (WHERE games > 1),
                count(*) FILTER (WHERE span >= {LATER_VISIT_MS})
            FROM (
                SELECT count(*) AS games, max(ended_ms) - min(ended_ms) AS span FROM games
                WHERE outcome IN ('win', 'draw', 'loss') AND opponent != '{ANONYMOUS}' AND {}
                GROUP BY opponent HAVING max(ended_ms) >= ?
            )",
            is_person()
        );
        let counts = self.rows(&query, &[&since_ms], |row| {
            let (came, played_again, came_back) = row.try_into()?;
            Ok(People {
                came,
                played_again,
                came_back,
            })
        })?;
        Ok(counts.first().copied().unwrap_or_default())
    }

    fn add_rated_losses(&self, since_ms: i64, period: &mut Period) -> anyhow::Result<()> {
        const RATED_LOSSES: &str = "WHERE rated AND outcome = 'loss' AND ended_ms >= ?";
        const ON_THE_BOARD: &str = "ending IN ('mate', 'variantEnd', 'resign')";
        // Most losses are counted without reading their moves.
        let query = format!("SELECT count(*) FROM games {RATED_LOSSES} AND {ON_THE_BOARD}");
        let on_the_board = self.rows(&query, &[&since_ms], |row| row.get::<_, u32>(0))?;
        let counts = &mut period.rated_losses;
        counts.extend(LossCause::iter().map(|cause| (cause, 0)));
        counts.insert(LossCause::Chess, on_the_board.iter().sum());
        let query = format!("{SELECT_RECORDS} {RATED_LOSSES} AND NOT {ON_THE_BOARD}");
        let causes = self.rows(&query, &[&since_ms], |row| {
            Ok(read_record(row)?.loss_cause())
        })?;
        for cause in causes.into_iter().flatten() {
            *counts.entry(cause).or_default() += 1;
        }

        let query =
            format!("{SELECT_RECORDS} {RATED_LOSSES} ORDER BY ended_ms DESC LIMIT {LISTED}");
        for record in self.rows(&query, &[&since_ms], read_record)? {
            period.latest_losses.push(Loss {
                cause: record.loss_cause().unwrap_or(LossCause::Chess),
                id: record.info.id,
                opponent: record.info.opponent,
            });
        }
        Ok(())
    }
}

/// `GameInfo::is_against_a_person` in SQL.
fn is_person() -> String {
    format!("(NOT opponent_is_bot AND opponent NOT GLOB '{AI_NAME}*')")
}

impl Period {
    /// Each is a label and a text. One without a label continues the row before it.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let people = format!(
            "{} came, {} played again, {} came back later",
            self.people.came, self.people.played_again, self.people.came_back
        );
        let mut rows = vec![
            ("Rating", format!("{:+}", self.rating_change)),
            ("As White against people", score(self.against_people.white)),
            ("As Black against people", score(self.against_people.black)),
            ("As White against bots", score(self.against_bots.white)),
            ("As Black against bots", score(self.against_bots.black)),
            ("At a level", score(self.at_a_level)),
            ("People", people),
        ];
        let counts = self.rated_losses.iter();
        let counts = Vec::from_iter(counts.map(|(cause, count)| format!("{count} to {cause}")));
        rows.push(("Rated games lost", counts.join(", ")));
        for loss in &self.latest_losses {
            let opponent = printable(&loss.opponent, 30);
            rows.push(("", format!("{}: {opponent}, game {}", loss.cause, loss.id)));
        }
        let mut label = "Most declined for";
        for Declines { rule, count } in &self.declines {
            rows.push((std::mem::take(&mut label), format!("{rule}: {count}")));
        }
        rows
    }
}

fn score(tally: Tally) -> String {
    if tally.games() == 0 {
        return "no games".to_owned();
    }
    let (percent, wins, draws, losses) = (tally.percent(), tally.wins, tally.draws, tally.losses);
    format!("{percent:.0}%: {wins} won, {draws} drawn, {losses} lost")
}
