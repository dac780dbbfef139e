//! Text from and for people: files as they save them, their words, and their notation.

use std::io::{self, Read};
use std::path::Path;

/// Reads a text file of at most `limit` bytes: UTF-8 or UTF-16, with or without a byte
/// order mark, or failing those Windows-1252. Any line ending becomes `\n`.
pub fn read_file(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(limit + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} KiB",
            limit / 1024
        )));
    }
    Ok(decode(&bytes))
}

/// Encoding detectors do not help here: they pass over UTF-16 without a byte order mark, and
/// misread short files such as `£5` in Windows-1252.
pub fn decode(bytes: &[u8]) -> String {
    let guess = match bytes {
        [_, 0, ..] => encoding_rs::UTF_16LE,
        [0, _, ..] => encoding_rs::UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    // A byte order mark overrides the guess. Joined files can hold further marks.
    let (text, _, _) = guess.decode(bytes);
    text.replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(['\u{feff}', '\u{200b}', '\u{1a}'], "")
        .replace('\u{a0}', " ")
}

/// At most `limit` characters of `text`, with none that could break a line or steer a terminal.
pub fn printable(text: &str, limit: usize) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .take(limit)
        .map(|c| if steers(c) { ' ' } else { c })
        .collect()
}

/// Minutes plus seconds a move, as Lichess shows a clock.
pub fn clock(initial_seconds: u32, increment_seconds: u32) -> String {
    let minutes = (f64::from(initial_seconds) / 0.6).round() / 100.0;
    format!("{minutes}+{increment_seconds}")
}

/// The choice that `word` is most like.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(100).collect();
    let likeness = |choice: &str| strsim::jaro_winkler(&word, &choice.to_lowercase());
    choices
        .into_iter()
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
            b"a=\xe9\rb\r".to_vec(),
            utf16("\u{feff}a=é\r\nb\r\n", u16::to_le_bytes),
            utf16("\u{feff}a=é\nb\n", u16::to_be_bytes),
            utf16("a=é\nb\n", u16::to_le_bytes),
        ] {
            assert_eq!(decode(&bytes), "a=é\nb\n");
        }
    }

    #[test]
    fn foreign_text_cannot_forge_a_line() {
        assert_eq!(
            printable("a\nERROR\u{1b}[2J\u{202e}bcd", 14),
            "a ERROR [2J bc"
        );
    }
}
