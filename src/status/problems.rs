//! Keeps the latest warnings and errors from the log, and notes when a problem is over.

use std::collections::VecDeque;
use std::fmt::{Debug, Write};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tracing::field::Field;
use tracing::{Event, Level};

use crate::problem::Problem;

/// Problems that are still going on are kept besides these.
const KEPT: usize = 30;

/// A line of the log that reports a problem, or the end of one.
#[derive(Clone, Debug, Default)]
pub struct Notice {
    pub problem: Option<Problem>,
    pub game: Option<String>,
    pub is_resolution: bool,
    pub is_error: bool,
    pub text: String,
}

impl Notice {
    /// None for the other lines.
    pub fn of(event: &Event<'_>) -> Option<Self> {
        let metadata = event.metadata();
        let is_resolution = metadata.fields().field("resolved").is_some();
        if *metadata.level() > Level::WARN && !is_resolution {
            return None;
        }
        let mut notice = Self {
            is_resolution,
            is_error: *metadata.level() == Level::ERROR,
            ..Self::default()
        };
        event.record(&mut |field: &Field, value: &dyn Debug| notice.add_field(field.name(), value));
        notice.text = crate::lichess::redact(&notice.text);
        Some(notice)
    }

    fn add_field(&mut self, name: &str, value: &dyn Debug) {
        let value = format!("{value:?}");
        match name {
            "message" => self.text += &value,
            "problem" | "resolved" => self.problem = value.parse().ok(),
            _ => {
                let _ = write!(self.text, " ({name} {value})");
            }
        }
        if name == "game" {
            self.game = Some(value);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListedProblem {
    /// When it was first reported.
    pub at_ms: u64,
    pub is_error: bool,
    /// The latest report.
    pub text: String,
    pub ongoing: bool,
    pub over_at_ms: Option<u64>,
    #[serde(skip)]
    problem: Option<Problem>,
    #[serde(skip)]
    game: Option<String>,
}

#[derive(Default)]
pub struct Problems(Mutex<VecDeque<ListedProblem>>);

impl Problems {
    /// Those that are going on, and then the others, newest first.
    pub fn latest(&self) -> Vec<ListedProblem> {
        let mut problems: Vec<ListedProblem> = self.0.lock().iter().cloned().collect();
        problems.sort_by_key(|listed| !listed.ongoing);
        problems
    }

    pub fn is_ongoing(&self, problem: Problem) -> bool {
        let problems = self.0.lock();
        problems
            .iter()
            .any(|listed| listed.ongoing && listed.problem == Some(problem))
    }

    /// A problem that is reported again while it lasts keeps its one place.
    pub fn record(&self, notice: &Notice, now_ms: u64) {
        let mut problems = self.0.lock();
        let same = problems.iter_mut().find(|listed| {
            listed.ongoing && listed.problem == notice.problem && listed.game == notice.game
        });
        match same {
            Some(listed) if notice.is_resolution => {
                listed.ongoing = false;
                listed.over_at_ms = Some(now_ms);
            }
            Some(listed) => listed.text.clone_from(&notice.text),
            None if notice.is_resolution => {}
            None => problems.push_front(ListedProblem {
                at_ms: now_ms,
                is_error: notice.is_error,
                text: notice.text.clone(),
                ongoing: notice.problem.is_some_and(Problem::lasts),
                over_at_ms: None,
                problem: notice.problem,
                game: notice.game.clone(),
            }),
        }
        let past = problems.iter().filter(|listed| !listed.ongoing).count();
        if past > KEPT
            && let Some(oldest) = problems.iter().rposition(|listed| !listed.ongoing)
        {
            problems.remove(oldest);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stream_of(game: &str, is_resolution: bool) -> Notice {
        Notice {
            problem: Some(Problem::GameStream),
            game: Some(game.to_owned()),
            is_resolution,
            text: game.to_owned(),
            ..Notice::default()
        }
    }

    #[test]
    fn a_problem_has_one_place_until_it_is_over_and_outlasts_a_flood() {
        let problems = Problems::default();
        for (now, game, is_resolution) in [(1, "a", false), (2, "b", false), (3, "a", false)] {
            problems.record(&stream_of(game, is_resolution), now);
        }
        problems.record(&stream_of("b", true), 4);
        let listed = |index: usize| {
            let listed = &problems.latest()[index];
            (listed.text.clone(), listed.at_ms, listed.over_at_ms)
        };
        assert_eq!(listed(0), ("a".into(), 1, None));
        assert_eq!(listed(1), ("b".into(), 2, Some(4)));

        for now in 5..100 {
            problems.record(&Notice::default(), now);
        }
        assert_eq!(problems.latest().len(), KEPT + 1);
        assert_eq!(listed(0), ("a".into(), 1, None));
    }
}
