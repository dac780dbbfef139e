//! Collects the text of one game for pgn-reader, which on its own passes over words that it cannot
//! read, ends a game at any blank line, and holds no game to a size.

use pgn_reader::SanPlus;

use super::PgnGame;
use super::read::{PgnError, read};
use super::write::escape;

pub const MAX_GAME_BYTES: usize = 1 << 20;

/// Keeps the scan of a line of unclosed tags from taking quadratic time.
const MOST_QUOTES_IN_A_TAG: usize = 64;

/// Besides white space, these end a word.
const PUNCTUATION: &str = "{}()[;!?*.$…";

#[derive(Default)]
pub struct Scanner {
    tags: String,
    /// On one line, with every move in plain SAN. It stops at the first problem.
    movetext: String,
    problem: Option<Problem>,
    bytes: usize,
    has_event_tag: bool,
    /// A move, a move number or a result has come, so the tags are over.
    has_movetext: bool,
    has_result: bool,
    in_comment: bool,
    after_blank_line: bool,
    open_variations: usize,
}

/// What cut a game's text short.
#[derive(Debug)]
pub(super) enum Problem {
    TooLarge,
    Unreadable(String),
    OpenComment,
    OpenVariation,
}

impl Scanner {
    /// Whether a line outside any game starts one: with a tag, a comment, a move or its number.
    pub fn starts_game(line: &str) -> bool {
        let word = first_word(line);
        let is_move_number = is_number(word) && line[word.len()..].starts_with(['.', '…']);
        split_tag(line).is_some()
            || line.starts_with('{')
            || is_move_number
            || plain_san(word).is_some()
    }

    /// Takes in a line. If the game ends in it or before it, gives the part that is not the game's.
    pub fn push_line<'a>(&mut self, line: &'a str, is_cut: bool) -> Option<&'a str> {
        let mut rest = line.trim();
        if rest.is_empty() {
            self.after_blank_line = true;
            return None;
        }
        if line.starts_with('%') && !self.in_comment {
            return None;
        }
        while !rest.is_empty() {
            if self.ends_before(rest) {
                return Some(rest);
            }
            self.after_blank_line = false;
            let after = self.take_token(rest);
            self.bytes = self.bytes.saturating_add(rest.len() - after.len());
            if self.bytes > MAX_GAME_BYTES || is_cut {
                self.problem = Some(Problem::TooLarge);
            }
            rest = after;
        }
        self.bytes = self.bytes.saturating_add(1);
        self.push(" ");
        None
    }

    /// None if there was nothing but comments.
    pub fn finish(mut self) -> Option<Result<PgnGame, PgnError>> {
        if self.in_comment {
            self.push("}");
            self.problem.get_or_insert(Problem::OpenComment);
        } else if self.open_variations > 0 {
            self.problem.get_or_insert(Problem::OpenVariation);
        }
        if self.tags.is_empty() && !self.has_movetext && self.problem.is_none() {
            return None;
        }
        let text = format!("{}\n{}\n", self.tags, self.movetext);
        Some(read(&text, self.problem))
    }

    fn ends_before(&self, text: &str) -> bool {
        if self.in_comment {
            // A comment that was never closed must not swallow the rest of the file.
            return text.starts_with("[Event \"");
        }
        if let Some((name, _, _)) = split_tag(text) {
            return self.has_movetext || name == "Event" && self.has_event_tag;
        }
        if self.has_result {
            let is_comment = text.starts_with(['{', ';']) || text.starts_with(char::is_whitespace);
            return !is_comment || self.after_blank_line;
        }
        let is_first_move = text.starts_with("1.") && !text.starts_with("1..");
        self.after_blank_line && self.has_movetext && self.open_variations == 0 && is_first_move
    }

    /// Takes the first tag, comment, word or character of `text`, and gives what follows it.
    fn take_token<'a>(&mut self, text: &'a str) -> &'a str {
        if self.in_comment {
            let end = text.find('}');
            self.in_comment = end.is_none();
            let (comment, rest) = text.split_at(end.map_or(text.len(), |at| at + 1));
            self.push(comment);
            return rest;
        }
        if let Some((name, value, rest)) = split_tag(text) {
            self.has_event_tag |= name == "Event";
            if self.problem.is_none() {
                // People do not escape the quotes in a value, and programs do.
                let value = value.replace("\\\"", "\"").replace("\\\\", "\\");
                self.tags += &format!("[{name} \"{}\"]\n", escape(&value));
            }
            return rest;
        }
        if let Some(comment) = text.strip_prefix(';') {
            self.push(&format!("{{{}}}", comment.replace('}', ")")));
            return "";
        }
        if let Some(rest) = text.strip_prefix("e.p.") {
            return rest;
        }
        let word = first_word(text);
        if !word.is_empty() {
            self.take_word(word);
            return &text[word.len()..];
        }
        let mut characters = text.chars();
        match characters.next() {
            Some('{') => {
                self.in_comment = true;
                self.push("{");
            }
            Some('(') => {
                self.open_variations += 1;
                self.push("(");
            }
            Some(')') if self.open_variations > 0 => {
                self.open_variations -= 1;
                self.push(")");
            }
            Some('*') => self.take_word("*"),
            Some(mark @ ('!' | '?' | '$')) => self.push(&mark.to_string()),
            Some(')' | '}') => self.cannot_read(&text[..1]),
            Some('[') => self.cannot_read(text),
            _ => self.push(" "),
        }
        characters.as_str()
    }

    fn take_word(&mut self, word: &str) {
        let spelled = word.replace(['–', '—'], "-").replace('½', "1/2");
        if ["1-0", "0-1", "1/2-1/2", "*"].contains(&spelled.as_str()) {
            self.has_movetext = true;
            if self.open_variations == 0 {
                self.has_result = true;
                self.push(&format!(" {spelled} "));
            }
        } else if is_number(word) {
            self.has_movetext = true;
            // The number of a glyph counts. That of a move does not.
            if self.movetext.ends_with('$') {
                self.push(&format!("{word} "));
            }
        } else if let Some(san) = plain_san(&spelled) {
            self.has_movetext = true;
            self.push(&format!(" {san} "));
        } else if !is_annotator_sign(word) {
            self.cannot_read(word);
        }
    }

    fn cannot_read(&mut self, text: &str) {
        let quoted = text.chars().take(40).collect();
        self.problem.get_or_insert(Problem::Unreadable(quoted));
    }

    fn push(&mut self, text: &str) {
        if self.problem.is_none() {
            self.movetext.push_str(text);
        }
    }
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

fn first_word(text: &str) -> &str {
    let end = text.find(|c: char| c.is_whitespace() || PUNCTUATION.contains(c));
    &text[..end.unwrap_or(text.len())]
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// `+-`, `±` and their like, `N` for a novelty, `D` for a diagram and `ep` for en passant.
fn is_annotator_sign(word: &str) -> bool {
    ["N", "D", "ep"].contains(&word) || !word.contains(char::is_alphanumeric)
}

/// Reads SAN, and also `0-0`, `♘f3`, `Ng1-f3` and `Nf6++`.
fn plain_san(word: &str) -> Option<SanPlus> {
    let bare = word.trim_end_matches(['+', '#']);
    let suffix = word[bare.len()..].get(..1).unwrap_or_default();
    let mut text = String::new();
    for character in bare.chars() {
        match character {
            '♔' | '♚' => text.push('K'),
            '♕' | '♛' => text.push('Q'),
            '♖' | '♜' => text.push('R'),
            '♗' | '♝' => text.push('B'),
            '♘' | '♞' => text.push('N'),
            '♙' | '♟' => {}
            '0' | 'o' if !text.ends_with('Z') => text.push('O'),
            '-' if text.ends_with(|c: char| c.is_ascii_digit()) => {}
            _ => text.push(character),
        }
    }
    text.push_str(suffix);
    text.parse().ok()
}
