//! One move of ours: from the search, through its deadline, to getting it to the server.

use std::time::Duration;

use shakmaty::{Move, Position};

use super::stream::{ClockPressure, GameStream, refusal_wait};
use crate::bot::context::Context;
use crate::bot::message::{Action, SearchJob, SearchReport, Serial};
use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::Book;
use crate::engine::time::Budget;
use crate::lichess::limits::back_off;
use crate::lichess::{Call, Failure, Id, Reply};
use crate::rules::{Game, parse_move};
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);

/// A search that the engine has been asked for.
pub struct Search {
    pub serial: Serial,
    /// The history that it is for.
    pub moves: Vec<Move>,
    pub report: Option<SearchReport>,
    pub ended: bool,
}

impl Search {
    pub fn start(id: &Id, game: Game, budget: Budget, ponder: bool, cx: &mut Context) -> Self {
        let (serial, moves) = (cx.outbox.new_serial(), game.moves().to_vec());
        cx.outbox.push(Action::Search(
            id.clone(),
            Box::new(SearchJob {
                serial,
                only: cx.losing_moves.moves_to_search(game.position()),
                game,
                budget,
                ponder,
            }),
        ));
        Self {
            serial,
            moves,
            report: None,
            ended: false,
        }
    }

    /// Its best move so far, if that is legal in `game`.
    pub fn best(&self, game: &Game) -> Option<(Move, SearchReport)> {
        let report = self.report.clone()?;
        Some((parse_move(game.position(), &report.best).ok()?, report))
    }
}

/// A move that needs no thought: the only one, or one that wins on the spot.
pub fn obvious_move(game: &Game) -> Option<Move> {
    match game.position().legal_moves()[..] {
        [only] => Some(only),
        _ => game.winning_move(),
    }
}

/// A move from the opening book, with the reply that the book expects.
pub fn book_move(game: &Game, cx: &mut Context) -> Option<(Move, SearchReport)> {
    let book = cx.settings.engine.book.then(Book::embedded)?;
    let board = Board::from(game.position());
    let choice = book.choose(
        &board,
        &|key, mv| cx.losing_moves.lost_with_book_move(key, mv),
        &mut cx.rng,
    )?;
    let reply = book.choose(&board.after(choice.mv), &|_, _| false, &mut cx.rng);
    let report = SearchReport {
        best: choice.mv.to_string(),
        reply: reply.map(|reply| reply.mv.to_string()),
        score: Score(choice.score),
        depth: 0,
        nodes: 0,
        nodes_per_second: 0,
    };
    Some((parse_move(game.position(), &report.best).ok()?, report))
}

/// For when the search gives nothing: the biggest capture that does not lose on the spot.
pub fn fallback_move(game: &Game) -> Option<Move> {
    game.position().legal_moves().into_iter().max_by_key(|&mv| {
        let mut next = game.clone();
        next.play(mv);
        (next.winning_move().is_none(), mv.capture())
    })
}

/// A chosen move on its way. It is sent again only while the same move is still owed.
pub struct Delivery {
    pub mv: Move,
    call: Call,
    pub first_sent: Moment,
    last_sent: Moment,
    attempts: u32,
    /// None once the server has answered: from then on only the stream can say that it is still owed.
    resend_at: Option<Moment>,
    answered_at: Moment,
    /// When to suspect the stream of hiding the move's echo.
    resync_at: Moment,
}

impl Delivery {
    pub fn new(game: &Id, mv: Move, offer_draw: bool, now: Moment) -> Self {
        let call = Call::Move {
            game: game.clone(),
            uci: crate::rules::uci(mv),
            offer_draw,
        };
        Self {
            mv,
            call,
            first_sent: now,
            last_sent: now,
            attempts: 0,
            resend_at: Some(now),
            answered_at: now,
            resync_at: Moment::NEVER,
        }
    }

    pub fn poll(&mut self, stream: &mut GameStream, pressure: ClockPressure, cx: &mut Context) {
        let patience = pressure.share(30, SECOND / 3, SECOND * 3 / 2) + pressure.lag * 2;
        if self
            .resend_at
            .is_some_and(|at| cx.timers.due_or_schedule(at))
        {
            // A slow request is left to finish; whichever of the two lands second is refused.
            cx.outbox.push(Action::Call(self.call.clone()));
            (self.last_sent, self.attempts) = (cx.now(), self.attempts + 1);
            self.resend_at = Some(cx.now() + patience);
            self.resync_at = self.resync_at.min(cx.now() + patience);
            cx.timers.schedule(cx.now() + patience);
        }
        if cx.timers.due_or_schedule(self.resync_at) {
            stream.request_resync();
            self.resync_at = cx.now() + patience * 2;
            cx.timers.schedule(self.resync_at);
        }
    }

    pub fn replied(&mut self, uci: &str, reply: &Reply, pressure: ClockPressure, cx: &mut Context) {
        let Call::Move {
            game, uci: ours, ..
        } = &self.call
        else {
            return;
        };
        if uci != ours || self.resend_at.is_none() {
            return;
        }
        if let (Err(failure), 1) = (reply, self.attempts) {
            tracing::warn!(%game, "a move failed: {failure}; trying again while it is owed");
        }
        self.answered_at = cx.now();
        self.resend_at = match reply {
            Err(Failure::RateLimited { retry_after }) => {
                Some(cx.now() + refusal_wait(*retry_after, pressure))
            }
            Err(failure) if failure.is_transient() => Some(cx.now() + self.pause(pressure, cx)),
            _ => None,
        };
    }

    /// The stream asked for at `asked_at` shows the move still unplayed.
    pub fn still_owed(&mut self, asked_at: Moment, pressure: ClockPressure, cx: &mut Context) {
        if self.resend_at.is_none() && asked_at >= self.answered_at {
            self.resend_at = Some(self.last_sent + self.pause(pressure, cx));
        }
    }

    fn pause(&self, pressure: ClockPressure, cx: &mut Context) -> Duration {
        back_off(
            SECOND / 10,
            pressure.share(30, SECOND / 2, SECOND * 2),
            self.attempts,
            &mut cx.rng,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::game_at;
    use crate::rules::uci;

    #[test]
    fn the_fallback_does_not_walk_into_the_third_check() {
        // Taking the knight would open the back rank to the rook.
        let game = game_at("r5k1/5ppp/8/3n4/8/8/5PPP/3R2K1 w - - 3+1");
        let mut next = game.clone();
        next.play(fallback_move(&game).unwrap());
        assert_eq!(next.winning_move(), None);
        assert_eq!(
            uci(fallback_move(&game_at("r5k1/5ppp/8/3n4/8/7P/5PP1/3R2K1 w - - 3+3")).unwrap()),
            "d1d5"
        );
    }
}
