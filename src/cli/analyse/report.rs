//! The analysis as text for a terminal.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Position};

use crate::cli::board;
use crate::engine::analysis::{BestLines, Judgement, Line, MoveReview, Review, expectation};
use crate::rules::input::NamedPosition;
use crate::rules::pgn::{PgnGame, numbered_line, numbered_san};
use crate::rules::{Ending, Game, write_fen};
use crate::util::text::printable;

/// A better line is long enough to show its point, and a best line to fill a row.
pub const BETTER_LINE_PLIES: usize = 6;
const BEST_LINE_PLIES: usize = 10;

pub fn game(number: u64, game: &PgnGame, review: &Review, verdict: String) -> String {
    let player = |color: Color| match game.tag(side(color)) {
        None | Some("" | "?") => side(color).to_owned(),
        Some(name) => printable(name, 40),
    };
    let [white, black] = [player(Color::White), player(Color::Black)];
    let mut lines = vec![format!("Game {number}: {white} - {black}, {}", game.result)];
    let moves = review.moves();
    if moves.is_empty() {
        return format!("{}\nIt has no moves.\n\n", lines[0]);
    }
    for mv in &moves {
        if let Some(judgement) = mv.judgement() {
            lines.push(move_row(mv, judgement));
        }
    }
    for color in [Color::White, Color::Black] {
        lines.push(format!("{}: {}", side(color), tally(&moves, color)));
    }
    lines.push(verdict);
    lines.join("\n") + "\n\n"
}

fn move_row(mv: &MoveReview, judgement: Judgement) -> String {
    let played = numbered_san(&mv.position, mv.played) + judgement.symbol();
    let reason = mv.reason().map(|reason| format!("{reason}; "));
    format!(
        "  {played:13} {:10} {:>4} -> {:>4}  {}better: {}",
        names(judgement).0,
        percent(mv.expected_before()),
        percent(mv.expected_after_for(mv.mover())),
        reason.unwrap_or_default(),
        line_text(&mv.position, &mv.best, BETTER_LINE_PLIES),
    )
}

/// For one, and for many.
fn names(judgement: Judgement) -> (&'static str, &'static str) {
    match judgement {
        Judgement::Inaccuracy => ("inaccuracy", "inaccuracies"),
        Judgement::Mistake => ("mistake", "mistakes"),
        Judgement::Blunder => ("blunder", "blunders"),
    }
}

fn tally(moves: &[MoveReview], color: Color) -> String {
    let count_of = |judgement: Judgement| {
        let count = moves
            .iter()
            .filter(|mv| mv.mover() == color && mv.judgement() == Some(judgement))
            .count();
        let (one, many) = names(judgement);
        format!("{count} {}", if count == 1 { one } else { many })
    };
    Judgement::ALL.map(count_of).join(", ")
}

pub fn position(number: u64, named: &NamedPosition, best: &BestLines) -> String {
    let position = &named.position;
    let game = Game::new(position.clone());
    let name = match &named.name {
        Some(name) => format!(" ({})", printable(name, 60)),
        None => String::new(),
    };
    let mut lines = vec![format!("Position {number}{name}: {}", write_fen(position))];
    lines.extend(board::draw(position.board()));
    let checks = game.checks_given();
    lines.push(format!(
        "{} Checks given: White {}, Black {}.",
        standing(&game),
        checks.white,
        checks.black
    ));
    if !best.lines.is_empty() {
        lines.push(format!(
            "Best lines at depth {}, scored for White:",
            best.depth
        ));
    }
    for line in &best.lines {
        let score = line.score.for_white(position.turn());
        lines.push(format!(
            "  {:>7} {:>4}  {}",
            score.to_string(),
            percent(expectation(score, position)),
            line_text(position, line, BEST_LINE_PLIES)
        ));
    }
    lines.join("\n") + "\n\n"
}

fn standing(game: &Game) -> String {
    let Some(outcome) = game.outcome() else {
        return format!("{} to move.", side(game.turn()));
    };
    let how = match outcome.ending {
        Ending::Mate => "mate",
        Ending::ThirdCheck => "the third check",
        Ending::Stalemate => "stalemate",
        Ending::BareKings => "bare kings",
        Ending::FiftyMoves => "the fifty-move rule",
        Ending::Repetition => "repetition",
    };
    match outcome.winner {
        Some(winner) => format!("{} has won by {how}.", side(winner)),
        None => format!("Drawn by {how}."),
    }
}

fn line_text(position: &ThreeCheck, line: &Line, plies: usize) -> String {
    numbered_line(position, line.first_moves(plies))
}

fn side(color: Color) -> &'static str {
    color.fold_wb("White", "Black")
}

fn percent(expected: f32) -> String {
    format!("{:.0}%", 100.0 * expected)
}
