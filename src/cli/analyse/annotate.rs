//! The analysis as annotated PGN.

use std::ops::RangeInclusive;

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use crate::engine::Score;
use crate::engine::analysis::{BestLines, Line, Mark, MoveReview, Review};
use crate::rules::Game;
use crate::rules::input::NamedPosition;
use crate::rules::pgn::{Annotation, PgnGame, line_words};

/// The glyphs from `!` to `?!`, of which a move has at most one.
const MOVE_ASSESSMENTS: RangeInclusive<u8> = 1..=6;

/// Adds the review to the game's own annotations. Doing so twice adds nothing more.
/// `next_moves` become variations of the last move, as no variation can begin after it.
pub fn game(game: &mut PgnGame, review: &Review, verdict: String, next_moves: &BestLines) {
    let moves = review.moves();
    for mv in &moves {
        let annotation = &mut game.annotations[mv.ply];
        set_eval(annotation, mv.score_after_for(Color::White));
        if let Some(mark) = mv.mark() {
            add_mark(annotation, mv, &mark);
        }
    }
    if let Some((last, mv)) = game.annotations.last_mut().zip(moves.last()) {
        add_once(&mut last.comments, verdict);
        for line in &next_moves.lines {
            let words = scored_words(&mv.position, &[mv.played], line);
            add_once(&mut last.variations, words);
        }
    }
    name_annotator(game);
}

/// The best line as the game, and the others as variations. The rest of `chapter` stays.
pub fn position(named: &NamedPosition, chapter: PgnGame, best: &BestLines) -> PgnGame {
    let position = &named.position;
    let mut game = PgnGame {
        game: Game::new(position.clone()),
        result: "*".to_owned(),
        ..chapter
    };
    if game.tag("Event").is_none() {
        let event = named.name.as_deref().unwrap_or("Analysis");
        game.tags.push(("Event".to_owned(), event.to_owned()));
    }
    name_annotator(&mut game);
    let Some((first, others)) = best.lines.split_first() else {
        return game;
    };
    for &mv in &first.moves {
        game.game.play(mv);
        game.annotations.push(Annotation::default());
    }
    if let Some(annotation) = game.annotations.first_mut() {
        set_eval(
            annotation,
            first.score.after_move().for_white(position.turn()),
        );
        for line in others {
            annotation
                .variations
                .push(scored_words(position, &[], line));
        }
    }
    game
}

/// The words of `lead_in` from `start` and then of `line`, whose first move has the evaluation.
fn scored_words(start: &ThreeCheck, lead_in: &[Move], line: &Line) -> Vec<String> {
    let (first, rest) = line.moves.split_at(line.moves.len().min(1));
    let mut game = Game::new(start.clone());
    for &mv in lead_in.iter().chain(first) {
        game.play(mv);
    }
    let mut words = line_words(start, game.moves());
    let eval = eval_command(line.score.after_move().for_white(!game.turn()));
    words.extend(eval.map(|eval| format!("{{ {eval} }}")));
    words.extend(line_words(game.position(), rest));
    words
}

fn name_annotator(game: &mut PgnGame) {
    if game.tag("Annotator").is_none() {
        game.tags
            .push(("Annotator".to_owned(), "thrice".to_owned()));
    }
}

/// A game that is won has no evaluation.
fn eval_command(for_white: Score) -> Option<String> {
    (for_white.mate() != Some(0)).then(|| format!("[%eval {for_white}]"))
}

/// Replaces any evaluation that the move had. It shares a comment with the clock, as on Lichess.
fn set_eval(annotation: &mut Annotation, for_white: Score) {
    let comments = &mut annotation.comments;
    for comment in comments.iter_mut() {
        *comment = without_eval(comment);
    }
    comments.retain(|comment| !comment.is_empty());
    let Some(eval) = eval_command(for_white) else {
        return;
    };
    match comments.first_mut() {
        Some(first) if first.starts_with("[%") => *first = format!("{eval} {first}"),
        _ => comments.insert(0, eval),
    }
}

fn without_eval(comment: &str) -> String {
    let mut parts = comment.split("[%eval ");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (_, after) = part.split_once(']').unwrap_or(("", part));
        text.push_str(after.trim_start());
    }
    text.trim().to_owned()
}

/// The line that proves the reason is a variation that repeats the move. The better line follows.
fn add_mark(annotation: &mut Annotation, mv: &MoveReview, mark: &Mark) {
    annotation
        .nags
        .retain(|nag| !MOVE_ASSESSMENTS.contains(nag));
    annotation.nags.insert(0, mark.judgement.nag());
    add_once(&mut annotation.comments, mark.sentence());
    for line in [&mark.reason.played, &mark.reason.better] {
        let words = line_words(&mv.position, &line.moves());
        add_once(&mut annotation.variations, words);
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}
