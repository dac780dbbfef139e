//! Reviews one game on a thread of its own, for as long as the search pool lends it a core.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Inbox;
use super::search_thread::yield_to_network;
use crate::bot::context::guard;
use crate::bot::context::message::{Input, ReviewJob, SearchPriority};
use crate::engine::analysis::{Effort, Review};
use crate::engine::{Control, Engine};
use crate::store::GameReview;
use crate::util::problem::Problem;

/// A review is many searches, each with its own `Control`. This pauses or stops the running one.
#[derive(Default)]
struct Gate {
    has_core: bool,
    stopped: bool,
    search: Option<Arc<Control>>,
}

impl Gate {
    fn apply_to_search(&self) {
        let Some(search) = &self.search else { return };
        search.allow_threads(self.has_core.into());
        if self.stopped {
            search.stop();
        }
    }
}

/// Dropping it stops the review.
pub struct ReviewThread {
    pub priority: SearchPriority,
    gate: Arc<Mutex<Gate>>,
}

impl ReviewThread {
    /// The review waits until it is given a core.
    pub fn spawn(job: ReviewJob, inbox: Inbox) -> io::Result<Self> {
        let thread = Self {
            priority: job.priority,
            gate: Arc::default(),
        };
        let gate = Arc::clone(&thread.gate);
        let work = move || {
            yield_to_network();
            let review = guard::catch(|| review(&job, &gate)).unwrap_or_else(|| {
                let text = "a bug struck a review; that game goes without";
                Problem::Bug.notice(text).publish();
                None
            });
            inbox.send_from_thread(Input::Reviewed(job.serial, review));
        };
        std::thread::Builder::new()
            .name("review".into())
            .spawn(work)?;
        Ok(thread)
    }

    pub fn set_has_core(&self, has_core: bool) {
        let mut gate = self.gate.lock();
        gate.has_core = has_core;
        gate.apply_to_search();
    }
}

impl Drop for ReviewThread {
    fn drop(&mut self) {
        let mut gate = self.gate.lock();
        gate.stopped = true;
        gate.apply_to_search();
    }
}

/// None if it was stopped, or got no memory.
fn review(job: &ReviewJob, gate: &Mutex<Gate>) -> Option<GameReview> {
    let mut engine = Engine::new(Review::HASH_MB).ok()?;
    let effort = Effort::for_review(&job.game, job.kilonodes);
    let mut review = Review::new(&job.game, job.loser, effort);
    while !review.is_done() {
        let control = Arc::new(review.control());
        {
            let mut gate = gate.lock();
            if gate.stopped {
                return None;
            }
            gate.search = Some(Arc::clone(&control));
            gate.apply_to_search();
        }
        review.step(&mut engine, &control);
    }
    Some(GameReview::of(&review))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use shakmaty::Color;

    use super::*;
    use crate::bot::context::message::Serial;
    use crate::rules::Game;

    #[test]
    fn a_review_searches_only_while_it_has_a_core() {
        let (inbox, mut inputs) = Inbox::new();
        let job = ReviewJob {
            serial: Serial(1),
            game: Game::default().continued("f2f3 e7e5 g2g4 d8h4").unwrap(),
            loser: Some(Color::White),
            kilonodes: 100,
            priority: SearchPriority::ChatReview,
        };
        let thread = ReviewThread::spawn(job, inbox).unwrap();
        std::thread::sleep(Duration::from_secs(2));
        assert!(inputs.is_empty());
        thread.set_has_core(true);
        let Some((Input::Reviewed(_, Some(review)), _)) = inputs.blocking_recv() else {
            panic!("no review");
        };
        assert_eq!(review.turning_point.unwrap().ply % 2, 0);
    }
}
