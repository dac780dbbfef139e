//! Plays a book's lines out against a rival who errs, to find where real games will leave it.

use parking_lot::Mutex;
use shakmaty::Color;

use crate::engine::board::Board;
use crate::engine::book::{Book, DECIDED};
use crate::engine::moves::Move;
use crate::engine::net::SharedNet;
use crate::engine::{Engine, Limits};
use crate::rules::Game;

const MAX_PLIES: usize = 40;
/// White wins without a book.
const SHARE_AS_BLACK: f32 = 0.85;
/// A rival's nodes for a move are between these powers of two.
const RIVAL_NODES_LOG_2: std::ops::Range<f32> = 8.0..15.0;
/// It takes its second choice this often, as another evaluation would...
const SECOND_CHOICE_SHARE: f32 = 0.2;
/// ...unless that is this much worse.
const SECOND_CHOICE_MARGIN: i32 = 200;

pub struct Rival {
    engine: Engine,
    rng: fastrand::Rng,
}

impl Rival {
    pub fn new(net: SharedNet) -> std::io::Result<Self> {
        Ok(Self {
            engine: Engine::with_net(1, net)?,
            rng: fastrand::Rng::new(),
        })
    }

    /// Plays one game up to its first position without an entry, and gives its moves and that
    /// position. None if it is decided first. The rival's moves to known positions are added to
    /// the book.
    pub fn play_until_out_of_book(&mut self, book: &Mutex<Book>) -> Option<(Vec<Move>, Board)> {
        self.engine.clear();
        let book_side = Color::from_black(self.rng.f32() < SHARE_AS_BLACK);
        let mut game = Game::default();
        let mut line = Vec::new();
        while game.ply() < MAX_PLIES && game.outcome().is_none() {
            let board = Board::from(game.position());
            if book.lock().entry(&board).is_none() {
                return Some((line, board));
            }
            let mv = if game.turn() == book_side {
                let choice = book.lock().choose(&board, &mut self.rng)?;
                (choice.score.abs() < DECIDED).then_some(choice.mv)?
            } else if game.ply() == 0 {
                book.lock().draw_opponents_move(&board, &mut self.rng)?
            } else {
                self.search(&game)?
            };
            book.lock().follow(&board, mv);
            line.push(mv);
            game.play(mv.to_uci().to_move(game.position()).ok()?);
        }
        None
    }

    fn search(&mut self, game: &Game) -> Option<Move> {
        let (least, most) = (RIVAL_NODES_LOG_2.start, RIVAL_NODES_LOG_2.end);
        let nodes = (least + (most - least) * self.rng.f32()).exp2() as u64;
        let limits = Limits {
            soft_nodes: Some(nodes),
            extra_lines: usize::from(self.rng.f32() < SECOND_CHOICE_SHARE),
            ..Limits::default()
        };
        let lines = crate::lab::search(&mut self.engine, game, &limits).lines;
        let least_score = lines.first()?.score.0 - SECOND_CHOICE_MARGIN;
        let line = lines.iter().rfind(|line| line.score.0 >= least_score)?;
        line.moves.first().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exits(book: &str) -> std::collections::BTreeSet<String> {
        let book = Mutex::new(Book::parse(&format!("thrice book 1\n{book}")).unwrap());
        let mut rival = Rival::new(SharedNet::embedded().unwrap()).unwrap();
        rival.rng.seed(1);
        let games = (0..20).filter_map(|_| rival.play_until_out_of_book(&book));
        let text = |line: Vec<Move>| Vec::from_iter(line.iter().map(Move::to_string)).join(" ");
        games.map(|(line, _)| text(line)).collect()
    }

    #[test]
    fn the_rival_plays_its_own_moves_and_a_decided_game_ends() {
        // The book expects a blunder, which no search would play.
        let book = ": e2e4 0\ne2e4: e7e6 0\ne2e4 e7e6: f1a6 SCORE";
        let open = exits(&book.replace("SCORE", "0"));
        let is_reply = |line: &&String| line.starts_with("e2e4 e7e6 ") && !line.ends_with("f1a6");
        assert!(open.iter().filter(is_reply).count() >= 2, "{open:?}");
        let decided = exits(&book.replace("SCORE", "900"));
        assert_eq!(decided.iter().filter(is_reply).count(), 0, "{decided:?}");
    }
}
