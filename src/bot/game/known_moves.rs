//! Asks the book and the past games about a game's position.

use shakmaty::Move;

use crate::bot::context::Context;
use crate::bot::context::message::SearchReport;
use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::{USUAL_NODES_PER_SECOND, Variety};
use crate::engine::experience::{KnownMoves, Pairing};
use crate::engine::time::TimeLimit;
use crate::rules::{Game, parse_move};
use crate::store::GameInfo;

/// From this expected score on, the win is not in doubt. A lead of 512 in rating gives it.
const SURE_WIN: f32 = 0.95;

/// The book is left out if there is time to search more nodes than went into its entry.
pub fn known_moves(info: &GameInfo, game: &Game, time: TimeLimit, cx: &Context) -> KnownMoves {
    let usual_speed = USUAL_NODES_PER_SECOND * cx.settings.engine.threads as u64;
    let nodes = time.nodes_at(cx.search_speed.unwrap_or(usual_speed));
    let uses_book =
        cx.settings.engine.book && cx.book.has_searched(&Board::from(game.position()), nodes);
    let pairing = Pairing {
        opponent: &info.opponent,
        rated: info.rated,
    };
    cx.experience
        .known_moves(game, pairing, uses_book.then_some(&*cx.book))
}

/// A move in a position that the book has, with the reply that the book expects. None if it takes a
/// search.
pub fn book_move(
    info: &GameInfo,
    game: &Game,
    time: TimeLimit,
    cx: &mut Context,
) -> Option<(Move, SearchReport)> {
    let expected_score = cx
        .ledger
        .expected_score(&info.opponent, info.color(), info.rating_lead());
    let variety = if expected_score >= SURE_WIN {
        Variety::Wide
    } else {
        Variety::Usual
    };
    let choice = known_moves(info, game, time, cx).without_search(variety, &mut cx.rng)?;
    let after = Board::from(game.position()).after(choice.mv);
    let reply = cx.book.choose(&after, &mut cx.rng);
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
