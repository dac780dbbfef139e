//! Text from and for people: files as they save them, their words, and their notation.

use std::io::{self, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

/// Reads a text file of at most `limit` bytes: UTF-8, UTF-16 with a byte order mark, or a legacy
/// encoding such as Windows-1252. Any line ending becomes `\n`.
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

/// Text in whatever encoding the bytes have, without the invisible characters that editors leave.
pub fn decode(bytes: &[u8]) -> String {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The detector takes its prior from a country's domain. Without a Western one it misreads
    // short text, such as `£5` in Windows-1252.
    let encoding = detector.guess(Some(b"uk"), Utf8Detection::Allow);
    // A byte order mark overrides the guess. Joined files can hold further marks.
    let (text, _, _) = encoding.decode(bytes);
    text.replace(['\0', '\u{feff}', '\u{200b}', '\u{1a}'], "")
        .replace("\r\n", "\n")
        .replace('\r', "\n")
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
    fn short_western_text_is_not_taken_for_another_script() {
        for text in [
            "£5",
            "¡Buena suerte!",
            "Ólafsson, Friðrik",
            "½-½",
            "I’m – 5 €",
        ] {
            assert_eq!(decode(&encoding_rs::WINDOWS_1252.encode(text).0), text);
            assert_eq!(decode(text.as_bytes()), text);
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
