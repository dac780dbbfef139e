//! The analysis as text for a terminal.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Position};

use crate::cli::board;
use crate::engine::analysis::{BestLines, Judgement, Mark, MoveReview, Review, percent};
use crate::rules::input::NamedPosition;
use crate::rules::pgn::{PgnGame, numbered_line, numbered_san};
use crate::rules::{Ending, Game, side_name, write_fen};
use crate::util::text::printable;

/// Enough to fill a row.
const BEST_LINE_PLIES: usize = 10;

/// `next_moves` has no lines unless the game is unfinished.
pub fn game(
    number: u64,
    game: &PgnGame,
    review: &Review,
    verdict: String,
    next_moves: &BestLines,
) -> String {
    let player = |color: Color| match game.tag(side_name(color)) {
        None | Some("" | "?") => side_name(color).to_owned(),
        Some(name) => printable(name, 40),
    };
    let [white, black] = [player(Color::White), player(Color::Black)];
    let mut lines = vec![format!("Game {number}: {white} - {black}, {}", game.result)];
    let moves = review.moves();
    if moves.is_empty() {
        return format!("{}\nIt has no moves.\n\n", lines[0]);
    }
    let marks = Vec::from_iter(moves.iter().filter_map(|mv| Some((mv, mv.mark()?))));
    lines.extend(marks.iter().map(|(mv, mark)| move_rows(mv, mark)));
    for color in [Color::White, Color::Black] {
        lines.push(format!("{}: {}", side_name(color), tally(&marks, color)));
    }
    lines.push(verdict);
    lines.extend(best_lines(game.game.position(), next_moves));
    lines.join("\n") + "\n\n"
}

fn move_rows(mv: &MoveReview, Mark { judgement, reason }: &Mark) -> String {
    let played = numbered_san(&mv.position, mv.played) + judgement.symbol();
    format!(
        "  {played:13} {:10} {:3}% -> {:3}%  {}\n      played: {}\n      better: {}",
        names(*judgement).0,
        mv.percent_before(),
        mv.percent_after_for(mv.mover()),
        reason.words(),
        numbered_line(&mv.position, &reason.played.moves()),
        numbered_line(&mv.position, &reason.better.moves()),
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

fn tally(marks: &[(&MoveReview, Mark)], color: Color) -> String {
    let count_of = |judgement: Judgement| {
        let count = marks
            .iter()
            .filter(|(mv, mark)| mv.mover() == color && mark.judgement == judgement)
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
    lines.extend(best_lines(position, best));
    lines.join("\n") + "\n\n"
}

fn best_lines(position: &ThreeCheck, best: &BestLines) -> Vec<String> {
    let mut rows = Vec::new();
    if !best.lines.is_empty() {
        let depth = best.depth;
        rows.push(format!("Best lines at depth {depth}, scored for White:"));
    }
    for line in &best.lines {
        let score = line.score.for_white(position.turn());
        rows.push(format!(
            "  {:>7} {:3}%  {}",
            score.to_string(),
            percent(score, position),
            numbered_line(
                position,
                &line.moves[..line.moves.len().min(BEST_LINE_PLIES)]
            )
        ));
    }
    rows
}

fn standing(game: &Game) -> String {
    let Some(outcome) = game.outcome() else {
        return format!("{} to move.", side_name(game.turn()));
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
        Some(winner) => format!("{} has won by {how}.", side_name(winner)),
        None => format!("Drawn by {how}."),
    }
}
