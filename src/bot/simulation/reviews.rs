//! Which games are reviewed, in what order, and who is told.

use super::*;

const SUMMARY: &str = "2.Nf3 was the turning point: it allows 2...d5; 2.d4 was better.";

impl Sim {
    fn play_and_end(&mut self, kind: &str, bot_wins: bool) -> String {
        let game = self.start_manual(json!({"opponent": {"is": kind}, "moves": "e2e4 e7e5"}));
        self.run(1.0);
        self.in_game(
            &game,
            json!({"end": {"status": "resign", "bot_wins": bot_wins}}),
        );
        self.run(1.0);
        game
    }

    /// Returns the priority that it had.
    fn finish_review(&mut self) -> Option<SearchPriority> {
        let job = self.review.clone()?;
        let review = GameReview {
            summary: SUMMARY.to_owned(),
            ..GameReview::default()
        };
        self.tell(Input::Reviewed(job.serial, Some(review)));
        self.run(1.0);
        Some(job.priority)
    }

    fn reviews_told(&self) -> usize {
        let lines = self.fields(Route::Chat, "text");
        lines.iter().filter(|line| *line == SUMMARY).count()
    }
}

#[test]
fn only_a_person_who_lost_is_told_and_every_game_is_stored() {
    let chat = Some(SearchPriority::ChatReview);
    let idle = Some(SearchPriority::IdleReview);
    for (settings, kind, bot_wins, priority) in [
        ("", "human", true, chat),
        ("", "human", false, idle),
        ("", "bot", true, idle),
        ("", "ai", true, idle),
        ("review.chat = false", "human", true, idle),
        ("review.games = false", "human", true, chat),
        ("review.games = false", "bot", true, None),
    ] {
        let mut sim = Sim::new(settings);
        let game = sim.play_and_end(kind, bot_wins);
        assert_eq!(sim.finish_review(), priority, "{settings} {kind}");
        assert_eq!(sim.reviews_told(), usize::from(priority == chat));
        assert_eq!(sim.reviews.contains_key(&game), priority.is_some());
    }
}

#[test]
fn a_waiting_player_goes_first_and_the_interrupted_review_follows() {
    let mut sim = Sim::new("");
    let with_bot = sim.play_and_end("bot", true);
    let with_person = sim.play_and_end("human", true);
    sim.finish_review();
    assert_eq!(Vec::from_iter(sim.reviews.keys()), [&with_person]);
    sim.finish_review();
    assert!(sim.reviews.contains_key(&with_bot) && sim.review.is_none());
    assert_eq!(sim.reviews_told(), 1);
}

#[test]
fn a_game_that_is_open_on_a_page_is_reviewed_next_and_once() {
    let mut sim = Sim::new("");
    let running = sim.play_and_end("bot", true);
    sim.play_and_end("bot", true);
    let mut open = GameRecord::default();
    (open.info.id, open.moves) = ("OnThePage".to_owned(), "d2d4 d7d5".to_owned());
    for _ in 0..2 {
        sim.tell(Input::ReviewWanted(Box::new(open.clone())));
        sim.tell(Input::ReviewWanted(Box::new(open.clone())));
        sim.finish_review();
    }
    assert!(sim.reviews.contains_key(&running) && sim.reviews.contains_key("OnThePage"));
    sim.finish_review();
    assert!(sim.reviews.len() == 3 && sim.review.is_none());
}
