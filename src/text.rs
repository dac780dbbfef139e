//! Text from and for people: files as they save them, their words, and their notation.

use std::io::{self, Read};
use std::path::Path;

/// Reads a text file of at most `limit` bytes, as [`decode`] does.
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
