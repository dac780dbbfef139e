//! Finds where a game ends, and checks its words. pgn-reader parses the game, but on its own it
//! passes over words that it cannot read, ends a game at any blank line, ends a tag at a quote
//! that is not escaped, and holds no game to a size.

use pgn_reader::{Outcome, RawTag};

use super::read::{GameText, Problem};
use super::spelling::plain_san;

pub const MAX_GAME_BYTES: usize = 1 << 20;

/// Keeps the scan of a line of unclosed tags from taking quadratic time.
const MOST_QUOTES_IN_A_TAG: usize = 64;

/// Besides white space, these end a word.
const PUNCTUATION: &str = "{}()[;!?*.$…";

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Tags,
    Moves,
    AfterResult,
}

#[derive(Default)]
pub struct Scanner {
    game: GameText,
    stage: Stage,
    bytes: usize,
    has_event_tag: bool,
    in_comment: bool,
    /// After `;` or `%`, which comment out the rest of their line.
    in_line_comment: bool,
    after_blank_line: bool,
    open_variations: usize,
}

impl Scanner {
    /// Takes in a line. If the game ends in it or before it, gives the part that is not the game's.
    /// An overlong line comes in pieces, and `is_new` holds only for the first.
    pub fn push_line<'a>(&mut self, line: &'a str, is_new: bool) -> Option<&'a str> {
        if is_new {
            self.in_line_comment = line.starts_with('%') && !self.in_comment;
        }
        if self.in_line_comment {
            return None;
        }
        let mut rest = line.trim();
        while !rest.is_empty() {
            if self.ends_before(rest) {
                return Some(rest);
            }
            self.after_blank_line = false;
            let after = self.take_token(rest);
            self.bytes = self.bytes.saturating_add(rest.len() - after.len());
            if self.bytes > MAX_GAME_BYTES {
                self.game.problem = Some(Problem::TooLarge);
            }
            rest = after;
        }
        if !self.after_blank_line {
            self.game.push(" ");
        }
        self.after_blank_line = line.trim().is_empty();
        None
    }

    /// None if there was nothing but comments.
    pub fn finish(mut self) -> Option<GameText> {
        if self.in_comment {
            self.game.problem.get_or_insert(Problem::OpenComment);
        } else if self.open_variations > 0 {
            self.game.problem.get_or_insert(Problem::OpenVariation);
        }
        let is_game = !self.game.tags.is_empty() || self.stage != Stage::Tags;
        (is_game || self.game.problem.is_some()).then_some(self.game)
    }

    fn ends_before(&self, text: &str) -> bool {
        if self.in_comment {
            // A comment that was never closed must not swallow the rest of the file.
            return text.starts_with("[Event \"");
        }
        if let Some((name, _, _)) = split_tag(text) {
            return self.stage != Stage::Tags || name == "Event" && self.has_event_tag;
        }
        let is_first_move = text.starts_with("1.") && !text.starts_with("1..");
        match self.stage {
            Stage::Tags => false,
            Stage::Moves => self.after_blank_line && self.open_variations == 0 && is_first_move,
            Stage::AfterResult => self.after_blank_line || !text.starts_with(['{', ';', ' ', '\t']),
        }
    }

    /// Takes the first tag, comment, word or character of `text`, and gives what follows it.
    fn take_token<'a>(&mut self, text: &'a str) -> &'a str {
        if self.in_comment || text.starts_with('{') {
            let end = text.find('}');
            self.in_comment = end.is_none();
            let (comment, rest) = text.split_at(end.map_or(text.len(), |at| at + 1));
            self.game.push(comment);
            return rest;
        }
        if let Some((name, value, rest)) = split_tag(text) {
            self.has_event_tag |= name == "Event";
            self.game.push_tag(name, RawTag(value.as_bytes()));
            return rest;
        }
        if let Some(comment) = text.strip_prefix(';') {
            self.in_line_comment = true;
            self.game
                .push(&format!("{{{}}}", comment.replace('}', ")")));
            return "";
        }
        if let Some(rest) = text.strip_prefix("e.p.") {
            return rest;
        }
        let (token, rest) = split_token(text);
        match token {
            "[" => self.game.cannot_read(text),
            "}" | ")" if self.open_variations == 0 => self.game.cannot_read(token),
            _ => self.take_word(token),
        }
        rest
    }

    fn take_word(&mut self, word: &str) {
        let word = word.replace(['–', '—'], "-").replace('½', "1/2");
        if let Some(san) = plain_san(&word) {
            self.stage = Stage::Moves;
            self.game.push(&format!(" {san}"));
        } else if word.parse::<Outcome>().is_ok() {
            if self.open_variations == 0 {
                self.stage = Stage::AfterResult;
                self.game.push(&format!(" {word}"));
            }
        } else if word.contains(char::is_alphabetic) {
            // A novelty, a diagram and en passant.
            if !["N", "D", "ep"].contains(&word.as_str()) {
                self.game.cannot_read(&word);
            }
        } else {
            // Move numbers, glyphs, brackets and signs such as `+-`.
            self.open_variations += usize::from(word == "(");
            self.open_variations -= usize::from(word == ")");
            self.game.push(if word.is_ascii() { &word } else { " " });
        }
    }
}

/// Whether a line outside any game starts one: with a tag, a comment, a move or its number.
pub fn starts_game(line: &str) -> bool {
    let (word, rest) = split_token(line);
    let is_move_number = word.parse::<u32>().is_ok() && rest.starts_with(['.', '…']);
    split_tag(line).is_some() || word == "{" || is_move_number || plain_san(word).is_some()
}

/// The name and value of the tag that `text` starts with, and what follows it.
fn split_tag(text: &str) -> Option<(&str, &str, &str)> {
    let inside = text.strip_prefix('[')?.trim_start();
    let name_end = inside.find(|c: char| !c.is_ascii_alphanumeric() && !"_+#=:-".contains(c))?;
    let (name, rest) = inside.split_at(name_end);
    if name.is_empty() {
        return None;
    }
    let rest = rest.trim_start().strip_prefix('"')?;
    for (at, _) in rest.match_indices('"').take(MOST_QUOTES_IN_A_TAG) {
        let value = &rest[..at];
        let backslashes = value.len() - value.trim_end_matches('\\').len();
        if let Some(after) = rest[at + 1..].trim_start().strip_prefix(']')
            && (backslashes.is_multiple_of(2) || after.is_empty())
        {
            return Some((name, value, after));
        }
    }
    None
}

/// The first word of `text`, or else its first character, and what follows.
fn split_token(text: &str) -> (&str, &str) {
    let word_end = text.find(|c: char| c.is_whitespace() || PUNCTUATION.contains(c));
    let end = word_end.unwrap_or(text.len());
    text.split_at(text.ceil_char_boundary(end.max(1)))
}
