//! What the INPUT of `thrice analyse` names.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::config::Settings;
use crate::rules::{looks_like_fen, parse_epd};
use crate::store::{Location, Reader};
use crate::text::printable;

pub struct Source {
    /// For messages.
    pub name: String,
    pub bytes: Box<dyn Read>,
}

impl Source {
    /// `words` are several only for a FEN without quotes. The settings are read only for a stored
    /// game, so that a fault in them stops nothing else.
    pub fn open(
        words: &[PathBuf],
        settings: impl FnOnce() -> anyhow::Result<Settings>,
    ) -> anyhow::Result<Self> {
        let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
        let text = texts.join(" ");
        let name = printable(&text, 200);
        match words {
            [_] if text == "-" => Ok(Self {
                name: "standard input".to_owned(),
                bytes: Box::new(io::stdin().lock()),
            }),
            [path] if path.exists() => Self::file(name, path),
            _ if looks_like_fen(&text) => {
                parse_epd(&text)?;
                Ok(Self::text(name, text))
            }
            [_] if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric()) => {
                Self::stored_game(name, &settings()?)
            }
            [_] => bail!(
                "there is no file {name:?}; INPUT is a PGN or EPD file, a FEN, a stored game's id, \
                 or - for standard input"
            ),
            _ => bail!("give one INPUT; for several files, use `cat FILES | thrice analyse -`"),
        }
    }

    fn file(name: String, path: &Path) -> anyhow::Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        Ok(Self {
            name,
            bytes: Box::new(file),
        })
    }

    fn text(name: String, text: String) -> Self {
        Self {
            name,
            bytes: Box::new(Cursor::new(text)),
        }
    }

    fn stored_game(id: String, settings: &Settings) -> anyhow::Result<Self> {
        let location = Location::in_folder(&settings.storage.data_dir);
        let record = match Reader::open(&location)? {
            Some(reader) => reader.game(&id)?,
            None => None,
        };
        let Some(record) = record else {
            bail!(
                "there is no file {id:?}, and no game with that id in {location}; `thrice history` \
                 lists the ids, and THRICE_DATA_DIR says where the games are kept"
            );
        };
        let pgn = record
            .pgn()
            .with_context(|| format!("the stored game {id} is damaged"))?;
        Ok(Self::text(id, pgn))
    }
}
