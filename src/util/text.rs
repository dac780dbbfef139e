//! Text from and for people: files as they save them, their words, and their notation.

use std::io::{self, Read};
use std::path::Path;

/// Reads a text file of at most `limit` bytes, as [`decode`] does.
pub fn read_file(path: &Path, limit: u64) -> io::Result<String> {
    read(std::fs::File::open(path)?, limit)
}

pub fn read(source: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} KiB",
            limit / 1024
        )));
    }
    Ok(decode(&bytes))
}

/// UTF-8, or what a byte order mark names. Any line ending becomes `\n`, and the invisible
/// characters that editors and joined files leave are dropped.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    text.replace(['\u{feff}', '\u{200b}', '\u{1a}'], "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{a0}', " ")
}

/// Whether [`decode`] met bytes here that are not UTF-8.
pub fn has_unreadable_bytes(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// Whether it could break a line, steer a terminal or turn the text around.
fn steers(c: char) -> bool {
    let is_direction_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    c.is_control()
        || is_direction_mark
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `limit` characters of `text`, with none that could break a line or steer a terminal.
pub fn printable(text: &str, limit: usize) -> String {
    text.chars()
        .take(limit)
        .map(|c| if steers(c) { ' ' } else { c })
        .collect()
}

/// Lines of text, with whatever could steer a terminal written as `\u009b`. Inside a string, JSON
/// and TOML read that as the character itself.
pub fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) && c != '\n' {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Enough of a refused value to find it by, in quotes. Unless it is one short word, that is only
/// its start, as it may be a password in the wrong place.
pub fn excerpt(value: &str) -> String {
    const SHORT: usize = 8;
    let length = value.chars().count();
    if length <= SHORT && !value.contains([':', '=', '/', ' ']) {
        return format!("{value:?}");
    }
    let word = value.chars().take_while(|c| c.is_alphanumeric());
    format!(
        "\"{}…\"",
        String::from_iter(word.take(SHORT.min(length / 2)))
    )
}

/// Minutes plus seconds a move, as Lichess shows a clock.
pub fn clock(initial_seconds: u32, increment_seconds: u32) -> String {
    let minutes = (f64::from(initial_seconds) / 0.6).round() / 100.0;
    format!("{minutes}+{increment_seconds}")
}

/// The choice that `word` is a misspelling or the start of, if any.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(100).collect();
    let likeness =
        |choice: &str| strsim::normalized_damerau_levenshtein(&word, &choice.to_lowercase());
    choices
        .into_iter()
        .filter(|choice| likeness(choice) >= 0.7 || choice.to_lowercase().starts_with(&word))
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_encoding_reads_the_same() {
        let utf16 = |text: &str, to_bytes: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(to_bytes).collect::<Vec<u8>>()
        };
        for bytes in [
            "a=é\nb\n".into(),
            "\u{feff}a=é\r\nb\r\n".into(),
            "a=é\rb\r".into(),
            utf16("\u{feff}a=é\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{feff}a=é\nb\n", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes), "a=é\nb\n");
        }
    }

    #[test]
    fn a_stray_byte_spoils_nothing_else() {
        let text = decode(&["données # caf".as_bytes(), b"\xe9"].concat());
        assert_eq!(text, "données # caf\u{fffd}");
        assert!(has_unreadable_bytes(&text));
    }

    #[test]
    fn foreign_text_cannot_forge_a_line() {
        assert_eq!(
            printable("a\nERROR\u{1b}[2J\u{202e}bcd", 14),
            "a ERROR [2J bc"
        );
    }
}
