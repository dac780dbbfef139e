//! Combines two saves of one game, so that a guess is corrected and nothing known is lost.

use super::{GameInfo, GameRecord};

pub fn merge(older: GameRecord, newer: GameRecord) -> GameRecord {
    let mut info = merge_info(&older.info, &newer.info);
    let (mut record, other) = if has_truer_moves(&newer, &older) {
        (newer, older)
    } else {
        (older, newer)
    };
    info.plies = record.info.plies;
    record.info = info;
    add_missing_notes(&mut record, &other);
    record
}

/// The players and the clock stay as first saved.
fn merge_info(older: &GameInfo, newer: &GameInfo) -> GameInfo {
    let mut info = older.clone();
    info.rating = older.rating.or(newer.rating);
    info.opponent_rating = older.opponent_rating.or(newer.opponent_rating);
    info.rating_change = newer.rating_change.or(older.rating_change);
    info.in_arena |= newer.in_arena;
    if let Some(level) = newer.level {
        info.note_level(level);
    }
    if older.may_lack_moves || !older.has_known_ending() {
        info.may_lack_moves = newer.may_lack_moves;
    }
    if !older.has_known_ending() {
        info.outcome = newer.outcome;
        info.ending.clone_from(&newer.ending);
        // If nothing was played after a guessed end, the guess was the nearer to the true time.
        if older.ended_ms.is_none() || newer.ended_ms.is_none() || newer.plies > older.plies {
            info.ended_ms = newer.ended_ms;
        }
    }
    info
}

/// A shorter list is true after a takeback, but not if it comes with a guess, is missing
/// altogether, or would cut a finished game short.
fn has_truer_moves(newer: &GameRecord, older: &GameRecord) -> bool {
    if older.info.has_known_ending() {
        return newer.info.plies > older.info.plies;
    }
    let may_lack_moves = newer.info.has_guessed_ending() || newer.moves.is_empty();
    !(may_lack_moves && older.moves.starts_with(&newer.moves))
}

/// Takes clocks and evaluations from `other`, as far as the two have the same moves.
fn add_missing_notes(record: &mut GameRecord, other: &GameRecord) {
    let pairs = record
        .moves
        .split_whitespace()
        .zip(other.moves.split_whitespace());
    let shared_plies = pairs.take_while(|(ours, theirs)| ours == theirs).count();
    for (ply, &clock) in other.clocks_ms.iter().enumerate().take(shared_plies) {
        match record.clocks_ms.get_mut(ply) {
            Some(own) => *own = own.or(clock),
            None => record.clocks_ms.push(clock),
        }
    }
    for &stats in other.stats.iter().filter(|stats| stats.ply < shared_plies) {
        match record.stats.iter_mut().find(|own| own.ply == stats.ply) {
            Some(own) if own.score.is_none() && stats.score.is_some() => *own = stats,
            Some(_) => {}
            None => record.stats.push(stats),
        }
    }
    record.stats.sort_by_key(|stats| stats.ply);
}
