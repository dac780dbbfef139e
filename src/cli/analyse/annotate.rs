//! The analysis as annotated PGN.

use std::ops::RangeInclusive;

use shakmaty::{Color, Position};

use super::report::BETTER_LINE_PLIES;
use crate::engine::Score;
use crate::engine::analysis::{BestLines, Mistake, MoveReview, Review};
use crate::rules::Game;
use crate::rules::input::NamedPosition;
use crate::rules::pgn::{Annotation, PgnGame, line_words};

/// The glyphs from `!` to `?!`, of which a move has at most one.
const MOVE_ASSESSMENTS: RangeInclusive<u8> = 1..=6;

/// Adds the review to the game's own annotations. Doing so twice adds nothing more.
pub fn game(game: &mut PgnGame, review: &Review, verdict: String) {
    for mv in review.moves() {
        let annotation = &mut game.annotations[mv.ply];
        set_eval(annotation, mv.score_after_for(Color::White));
        if let Some(mistake) = mv.mistake() {
            add_mistake(annotation, &mv, mistake);
        }
    }
    if let Some(last) = game.annotations.last_mut() {
        add_comment(last, verdict);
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
    let eval_after = |score: Score| score.after_move().for_white(position.turn());
    if let Some(annotation) = game.annotations.first_mut() {
        set_eval(annotation, eval_after(first.score));
        for line in others {
            let mut words = line_words(position, &line.moves);
            if let Some(eval) = eval_command(eval_after(line.score)) {
                words.insert(words.len().min(1), format!("{{ {eval} }}"));
            }
            annotation.variations.push(words);
        }
    }
    game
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

fn add_mistake(annotation: &mut Annotation, mv: &MoveReview, mistake: Mistake) {
    annotation
        .nags
        .retain(|nag| !MOVE_ASSESSMENTS.contains(nag));
    annotation.nags.insert(0, mistake.judgement.nag());
    add_comment(annotation, mistake.words);
    let words = line_words(&mv.position, mv.best.first_moves(BETTER_LINE_PLIES));
    let starts_alike = |variation: &Vec<String>| variation.first() == words.first();
    if !annotation.variations.iter().any(starts_alike) {
        annotation.variations.push(words);
    }
}

fn add_comment(annotation: &mut Annotation, comment: String) {
    if !annotation.comments.contains(&comment) {
        annotation.comments.push(comment);
    }
}
