//! What each INPUT of `thrice analyse` names.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor};
use std::path::PathBuf;

use anyhow::{Context, bail};
use shakmaty::variant::ThreeCheck;

use super::format;
use crate::config::Settings;
use crate::engine::analysis::REVIEW_KILONODES;
use crate::rules::pgn::starts_game;
use crate::rules::{looks_like_fen, parse_epd, write_fen};
use crate::store::{GameRecord, Location, Reader};
use crate::util::text::printable;

pub struct Source {
    /// For messages.
    pub name: String,
    /// A stored game has the bot's own setting, and so gets the bot's own review.
    pub review_kilonodes: u64,
    /// For a stored game that thrice lost at full strength. It takes the place of the verdict.
    pub why_lost: Option<String>,
    place: Place,
}

enum Place {
    StandardInput,
    File(PathBuf),
    Text(String),
}

impl Source {
    /// The settings are read only for a stored game, so that a fault in them stops nothing else.
    pub fn all(
        words: &[PathBuf],
        settings: impl Fn() -> anyhow::Result<Settings>,
    ) -> anyhow::Result<Vec<Self>> {
        let mut sources = Vec::new();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let mut text = word.to_string_lossy().trim().to_owned();
            let source = if text == "-" {
                Self::new("standard input", Place::StandardInput)
            } else if word.exists() {
                Self::new(&text, Place::File(word.clone()))
            } else if is_position(&text) || is_moves(&text) {
                // Without quotes, the shell hands over each field or move as a word of its own.
                let is_whole = text.contains(char::is_whitespace);
                let continues = |word: &&PathBuf| {
                    !is_whole && !word.exists() && !is_position(&word.to_string_lossy())
                };
                while let Some(word) = words.next_if(continues) {
                    text = format!("{text} {}", word.display());
                }
                Self::new(&text, Place::Text(typed_game_or_position(&text)?))
            } else if let Some(id) = game_id(&text) {
                let settings = settings()?;
                let record = stored_game(&id, &settings)?;
                let pgn = record
                    .pgn()
                    .with_context(|| format!("the stored game {id} is damaged"))?;
                Self {
                    review_kilonodes: settings.review.kilonodes,
                    why_lost: record.why_lost(),
                    ..Self::new(&id, Place::Text(pgn))
                }
            } else {
                bail!(
                    "there is no file {:?}; INPUT is a PGN or EPD file, a FEN, moves, a stored \
                     game's id, or - for standard input. Save a game from the web as PGN first",
                    printable(&text, 200)
                );
            };
            sources.push(source);
        }
        Ok(sources)
    }

    fn new(name: &str, place: Place) -> Self {
        Self {
            name: printable(name, 200),
            review_kilonodes: REVIEW_KILONODES,
            why_lost: None,
            place,
        }
    }

    /// Fails for a file of another format.
    pub fn open(&self) -> anyhow::Result<Box<dyn BufRead + '_>> {
        let name = &self.name;
        let cannot_read = || format!("cannot read {name}");
        let mut bytes: Box<dyn BufRead> = match &self.place {
            Place::StandardInput => Box::new(io::stdin().lock()),
            Place::File(path) => {
                Box::new(BufReader::new(File::open(path).with_context(cannot_read)?))
            }
            Place::Text(text) => Box::new(Cursor::new(text)),
        };
        let in_a_command = match &self.place {
            Place::File(_) if name.contains(' ') => format!("\"{name}\""),
            Place::File(_) => name.clone(),
            _ => "FILE".to_owned(),
        };
        let head = bytes.fill_buf().with_context(cannot_read)?;
        if let Some(refusal) = format::refusal(head, &in_a_command) {
            bail!("{name} {refusal}");
        }
        Ok(bytes)
    }
}

fn is_position(text: &str) -> bool {
    looks_like_fen(text) || text.split_whitespace().next() == Some("startpos")
}

/// `1.pgn` starts like a game, but is meant as a file.
fn is_moves(text: &str) -> bool {
    starts_game(text) && !text.to_lowercase().ends_with(".pgn")
}

/// As PGN or a FEN. A position may be followed by `moves`, as in UCI.
fn typed_game_or_position(text: &str) -> anyhow::Result<String> {
    if !is_position(text) {
        return Ok(text.to_owned());
    }
    let (position, moves) = text.split_once(" moves ").unwrap_or((text, ""));
    let position = position.replace("startpos", &write_fen(&ThreeCheck::default()));
    let fen = write_fen(&parse_epd(&position)?.0);
    if moves.is_empty() {
        return Ok(position);
    }
    Ok(format!("[Variant \"Three-check\"] [FEN \"{fen}\"] {moves}"))
}

/// An id, or the one in a game's address, where a player's own goes on after eight characters.
fn game_id(text: &str) -> Option<String> {
    let text = text.replacen("/game/export/", "/", 1);
    let id = match text.split_once("lichess.org/") {
        Some((_, path)) => path.get(..8)?,
        None => &text,
    };
    (!id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric())).then(|| id.to_owned())
}

fn stored_game(id: &str, settings: &Settings) -> anyhow::Result<GameRecord> {
    let location = Location::in_folder(&settings.storage.data_dir);
    let record = match Reader::open(&location)? {
        Some(reader) => reader.game(id)?,
        None => None,
    };
    let Some(record) = record else {
        bail!(
            "there is no file {id:?}, and no game with that id in {location}; `thrice history` \
             lists the ids, and THRICE_DATA_DIR says where the games are kept. For somebody \
             else's game, save {}/game/export/{id} and name that file",
            settings.lichess.url
        );
    };
    Ok(record)
}
