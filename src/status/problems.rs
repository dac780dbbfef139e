//! Keeps the latest problems, and notes when each is over.

use std::collections::VecDeque;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::util::problem::{Notice, Problem, Subject};

/// Problems that are still going on are kept besides these.
const KEPT: usize = 30;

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
    key: Option<(Problem, Subject)>,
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
            .any(|listed| listed.ongoing && listed.key == Some((problem, Subject::Bot)))
    }

    /// A problem that is reported again while it lasts, or in the same words, keeps its one place.
    pub fn record(&self, notice: &Notice, now_ms: u64) {
        let key = Some((notice.problem, notice.subject.clone()));
        let text = notice.full_text();
        let mut problems = self.0.lock();
        if !notice.problem.lasts() {
            problems.retain(|listed| listed.key != key || listed.text != text);
        }
        let same = problems
            .iter_mut()
            .find(|listed| listed.ongoing && listed.key == key);
        match same {
            Some(listed) if notice.is_over => {
                listed.ongoing = false;
                listed.over_at_ms = Some(now_ms);
            }
            Some(listed) => listed.text = text,
            None if notice.is_over => {}
            None => problems.push_front(ListedProblem {
                at_ms: now_ms,
                is_error: notice.problem.is_error(),
                text,
                ongoing: notice.problem.lasts(),
                over_at_ms: None,
                key,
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

    fn stream_of(game: &str, is_over: bool) -> Notice {
        let notice = Problem::GameStream.notice(game).about(game);
        Notice { is_over, ..notice }
    }

    #[test]
    fn a_problem_has_one_place_until_it_is_over_and_outlasts_a_flood() {
        let problems = Problems::default();
        for (now, game, is_over) in [(1, "a", false), (2, "b", false), (3, "a", false)] {
            problems.record(&stream_of(game, is_over), now);
        }
        problems.record(&stream_of("b", true), 4);
        let listed = |index: usize| {
            let listed = &problems.latest()[index];
            (listed.text.clone(), listed.at_ms, listed.over_at_ms)
        };
        assert_eq!(listed(0), ("a".into(), 1, None));
        assert_eq!(listed(1), ("b".into(), 2, Some(4)));

        for now in 5..100 {
            problems.record(&Problem::Bug.notice(now.to_string()), now);
        }
        assert_eq!(problems.latest().len(), KEPT + 1);
        assert_eq!(listed(0), ("a".into(), 1, None));
    }
}
