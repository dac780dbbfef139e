//! Streams the games and positions out of a PGN or EPD file, one at a time.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use shakmaty::variant::ThreeCheck;

use super::fen::FenError;
use super::pgn::{MAX_GAME_BYTES, PgnError, PgnGame, Scanner, starts_game};
use super::{looks_like_fen, parse_epd};
use crate::util::text::{decode, has_unreadable_bytes};

#[derive(Debug)]
pub struct Entry {
    /// Where it starts, from 1.
    pub line: u64,
    pub content: Content,
}

#[derive(Debug)]
pub enum Content {
    Game(Result<Box<PgnGame>, PgnError>),
    Position(Result<NamedPosition, FenError>),
    /// A line that is part of no game or position, such as a title.
    Text(String),
}

#[derive(Debug)]
pub struct NamedPosition {
    pub position: ThreeCheck,
    /// The `id` of EPD.
    pub name: Option<String>,
}

pub struct Entries<R> {
    lines: Lines<R>,
    /// The rest of the line on which the last game ended.
    left_over: Option<Line>,
    /// From then on, a game that names no variant is standard chess.
    has_named_variant: bool,
}

impl<R: Read> Entries<R> {
    pub fn new(source: R) -> Self {
        // This turns UTF-16 with a byte order mark into UTF-8, and passes all else through.
        let decoded = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .build(source);
        Self {
            lines: Lines {
                source: BufReader::new(decoded),
                count: 0,
                after_carriage_return: false,
                is_within_line: false,
                first_unreadable: None,
            },
            left_over: None,
            has_named_variant: false,
        }
    }

    /// Whether any game so far has had a `Variant` tag.
    pub fn has_named_variant(&self) -> bool {
        self.has_named_variant
    }

    /// The first line so far with bytes that are not UTF-8.
    pub fn first_unreadable_line(&self) -> Option<u64> {
        self.lines.first_unreadable
    }

    fn next_line(&mut self) -> io::Result<Option<Line>> {
        match self.left_over.take() {
            Some(mut line) => {
                self.lines.fill(&mut line)?;
                Ok(Some(line))
            }
            None => self.lines.read(),
        }
    }

    fn read(&mut self) -> io::Result<Option<Entry>> {
        while let Some(line) = self.next_line()? {
            // The rest of an overlong line that is part of no game.
            if !line.is_new {
                continue;
            }
            let number = line.number;
            let text = line.text.trim();
            let content = if text.is_empty() || text.starts_with(['#', ';', '%']) {
                None
            } else if looks_like_fen(text) {
                let fen = without_quotes(text);
                let named = |(position, name)| NamedPosition { position, name };
                Some(Content::Position(parse_epd(fen).map(named)))
            } else if starts_game(text) {
                self.read_game(line)?.map(Content::Game)
            } else {
                Some(Content::Text(line.text))
            };
            if let Some(content) = content {
                return Ok(Some(Entry {
                    line: number,
                    content,
                }));
            }
        }
        Ok(None)
    }

    /// None if there was nothing but comments.
    fn read_game(&mut self, first: Line) -> io::Result<Option<Result<Box<PgnGame>, PgnError>>> {
        let mut scanner = Scanner::default();
        let mut next = Some(first);
        while let Some(mut line) = next {
            if let Some(rest) = scanner.push_line(&line.text, line.is_new) {
                line.text.drain(..line.text.trim_end().len() - rest.len());
                line.is_new = true;
                self.left_over = Some(line);
                break;
            }
            next = self.next_line()?;
        }
        let Some(text) = scanner.finish() else {
            return Ok(None);
        };
        if self.has_named_variant && !text.names_variant() {
            return Ok(Some(Err(PgnError::Untagged)));
        }
        self.has_named_variant = text.names_variant();
        Ok(Some(text.read().map(Box::new)))
    }
}

impl<R: Read> Iterator for Entries<R> {
    type Item = io::Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}

/// Spreadsheets and `echo` on Windows put quotes round a line.
fn without_quotes(text: &str) -> &str {
    let inner = text
        .strip_prefix('"')
        .and_then(|text| text.strip_suffix('"'));
    inner.unwrap_or(text)
}

struct Line {
    number: u64,
    text: String,
    /// False if it carries on from the piece before.
    is_new: bool,
}

/// Lines that end in LF, CRLF or CR. One that is longer than a game may be comes in pieces.
struct Lines<R> {
    source: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    count: u64,
    after_carriage_return: bool,
    is_within_line: bool,
    first_unreadable: Option<u64>,
}

impl<R: Read> Lines<R> {
    fn read(&mut self) -> io::Result<Option<Line>> {
        if self.after_carriage_return && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        self.after_carriage_return = false;
        if self.source.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let is_new = !std::mem::replace(&mut self.is_within_line, true);
        self.count += u64::from(is_new);
        let mut line = Line {
            number: self.count,
            text: String::new(),
            is_new,
        };
        self.fill(&mut line)?;
        Ok(Some(line))
    }

    /// Reads on until the line ends, or is longer than a game may be.
    fn fill(&mut self, line: &mut Line) -> io::Result<()> {
        let mut bytes = Vec::new();
        while self.is_within_line
            && let Some(&byte) = self.source.fill_buf()?.first()
        {
            // A piece ends between characters, which take up to three more bytes in UTF-8.
            let slack = if byte & 0xc0 == 0x80 { 3 } else { 0 };
            if byte == b'\n' || byte == b'\r' {
                self.after_carriage_return = byte == b'\r';
                self.is_within_line = false;
            } else if line.text.len() + bytes.len() > MAX_GAME_BYTES + slack {
                break;
            } else {
                bytes.push(byte);
            }
            self.source.consume(1);
        }
        let text = decode(&bytes);
        if has_unreadable_bytes(&text) {
            self.first_unreadable.get_or_insert(self.count);
        }
        line.text += &text;
        Ok(())
    }
}
