//! Tells the files that people mistake for PGN by their first bytes.

use crate::util::text::decode;

/// How each starts, and the command that unpacks it. The Lichess database starts with a frame that
/// zstd skips.
const COMPRESSED: [(&[u8], &str); 7] = [
    (b"\x28\xb5\x2f\xfd", "zstd -dc"),
    (b"\x50\x2a\x4d\x18", "zstd -dc"),
    (b"\x1f\x8b", "gzip -dc"),
    (b"BZh", "bzip2 -dc"),
    (b"\xfd7zXZ", "xz -dc"),
    (b"7z\xbc\xaf", "7z x -so"),
    (b"PK\x03\x04", "unzip -p"),
];

/// What a file that starts with `head` is and what to do, unless it could be PGN or EPD. `file` is
/// its name in a command.
pub fn refusal(head: &[u8], file: &str) -> Option<String> {
    if let Some((_, unpack)) = COMPRESSED.iter().find(|(start, _)| head.starts_with(start)) {
        return Some(format!(
            "is compressed; use `{unpack} {file} | thrice analyse -`"
        ));
    }
    let text = decode(head).trim_start().to_lowercase();
    let starts = |start: &str| text.starts_with(start);
    let refusal = if starts("sqlite format") {
        "is a database; give the id of a stored game, which `thrice history` lists"
    } else if is_json(&text) {
        "is JSON; export the games as PGN, which Lichess does for `Accept: application/x-chess-pgn`"
    } else if starts("<!doctype") || starts("<html") {
        "is a web page; download the game as PGN"
    } else if starts("{\\rtf") || starts("%pdf") {
        "is a formatted document; save the games as plain text"
    } else if text.trim_end_matches('\0').contains('\0') {
        "is not text in UTF-8; export the games as PGN, and save them as UTF-8"
    } else {
        return None;
    };
    Some(refusal.to_owned())
}

/// A comment of PGN also starts with a brace, but not with `{"name":`.
fn is_json(text: &str) -> bool {
    let object = text.trim_start_matches('[').trim_start().strip_prefix('{');
    let name = object.and_then(|object| object.trim_start().strip_prefix('"'));
    name.and_then(|name| name.split_once('"'))
        .is_some_and(|(_, after)| after.trim_start().starts_with(':'))
}
