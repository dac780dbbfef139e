//! The recordings in the data folder. The ring is kept there and not in memory, so that it costs an
//! idle bot nothing and outlasts a crash.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::entry::{HEADER, Record};
use crate::lichess::Id;
use crate::util::whole_file::{self, Draft};

const FOLDER: &str = "recordings";

/// Numbered files, of which only the latest are kept.
pub struct Series {
    pub folder: PathBuf,
    name: &'static str,
    kept: usize,
    /// The most that `append` lets a file grow to, unless one line alone is longer.
    file_bytes: u64,
}

pub struct Recordings {
    pub ring: Series,
    /// They are in the ring too, but a busy bot soon overwrites that.
    pub problems: Series,
    /// One in each file.
    pub games: Series,
}

impl Recordings {
    pub fn in_data_folder(data_dir: &Path) -> Self {
        let series = |name, kept, file_bytes| Series {
            folder: data_dir.join(FOLDER),
            name,
            kept,
            file_bytes,
        };
        Self {
            ring: series("ring", 8, 512 << 10),
            problems: series("problems", 2, 32 << 10),
            games: series("game", 20, 0),
        }
    }
}

impl Series {
    /// Oldest first, each with its number.
    fn numbered_files(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let number_of = |path: &Path| -> Option<u64> {
            let rest = path.file_name()?.to_str()?.strip_prefix(self.name)?;
            rest.split(['-', '.']).nth(1)?.parse().ok()
        };
        let mut files = Vec::new();
        for entry in entries {
            let path = entry?.path();
            files.extend(number_of(&path).map(|number| (number, path)));
        }
        files.sort();
        Ok(files)
    }

    /// Oldest first.
    pub fn files(&self) -> io::Result<Vec<PathBuf>> {
        let numbered = self.numbered_files()?;
        Ok(numbered.into_iter().map(|(_, path)| path).collect())
    }

    /// Shows `visit` every record that can be read, oldest first.
    pub fn read(&self, mut visit: impl FnMut(Record)) -> io::Result<()> {
        for path in self.files()? {
            let file = match File::open(path) {
                // A running bot has just dropped it.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                file => file?,
            };
            for line in BufReader::new(file).split(b'\n') {
                if let Some(record) = Record::from_line(&String::from_utf8_lossy(&line?)) {
                    visit(record);
                }
            }
        }
        Ok(())
    }

    pub fn append(&self, mut lines: &str) -> io::Result<()> {
        if let Some(path) = self.files()?.last() {
            let fitting;
            (fitting, lines) = lines.split_at(whole_lines_within(lines, self.room_in(path)?));
            let mut file = File::options().append(true).open(path)?;
            file.write_all(fitting.as_bytes())?;
        }
        while let Some(first) = lines.split_inclusive('\n').next() {
            let room = self.file_bytes.saturating_sub(HEADER.len() as u64 + 1);
            let fitting;
            (fitting, lines) = lines.split_at(whole_lines_within(lines, room).max(first.len()));
            self.add_file("", fitting)?;
        }
        Ok(())
    }

    /// In bytes. A file of another version has none.
    fn room_in(&self, path: &Path) -> io::Result<u64> {
        let file = File::open(path)?;
        let room = self.file_bytes.saturating_sub(file.metadata()?.len());
        let header = BufReader::new(file).split(b'\n').next().transpose()?;
        let is_this_version = header.as_deref() == Some(HEADER.as_bytes());
        Ok(if is_this_version { room } else { 0 })
    }

    /// It takes the place of any earlier file of this game.
    pub fn save_game(&self, game: &Id, lines: &str) -> io::Result<()> {
        let label = format!(".{game}");
        let ending = format!("{label}.txt");
        let is_same_game = |path: &PathBuf| path.to_string_lossy().ends_with(&ending);
        match self.files()?.into_iter().find(is_same_game) {
            Some(path) => whole_file::replace(&path, format!("{HEADER}\n{lines}").as_bytes()),
            None => self.add_file(&label, lines),
        }
    }

    fn add_file(&self, label: &str, lines: &str) -> io::Result<()> {
        let files = self.numbered_files()?;
        let number = files.last().map_or(1, |(last, _)| last.saturating_add(1));
        let path = self
            .folder
            .join(format!("{}-{number}{label}.txt", self.name));
        fs::create_dir_all(&self.folder)?;
        create_private(&path, &format!("{HEADER}\n{lines}"))?;
        for (_, old) in files.iter().rev().skip(self.kept - 1) {
            fs::remove_file(old)?;
        }
        Ok(())
    }
}

/// The length of as many of the first lines as fit in so many bytes.
fn whole_lines_within(lines: &str, bytes: u64) -> usize {
    let start = &lines[..lines.floor_char_boundary(bytes as usize)];
    start.rfind('\n').map_or(0, |at| at + 1)
}

/// For its owner only. Fails with `AlreadyExists` if the name is taken.
pub fn create_private(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = Draft::of_new_file(path)?;
    whole_file::restrict_to_owner(draft.path())?;
    draft.write_all(text.as_bytes())?;
    draft.publish()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bot::recording::entry::Entry;

    #[test]
    fn the_ring_keeps_the_latest_4_mib_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let ring = Recordings::in_data_folder(folder.path()).ring;
        for unix_ms in 0..600 {
            let entry = Entry::Settings("x".repeat(10_000));
            ring.append(&(Record { unix_ms, entry }.to_line() + "\n"))
                .unwrap();
        }
        let size = |path: PathBuf| path.metadata().unwrap().len();
        let total: u64 = ring.files().unwrap().into_iter().map(size).sum();
        assert!((3500 << 10..4200 << 10).contains(&total), "{total}");
        let mut dates = Vec::new();
        ring.read(|record| dates.push(record.unix_ms)).unwrap();
        assert_eq!(dates, Vec::from_iter(dates[0]..600));
    }

    #[test]
    fn the_last_20_games_are_kept_once_each() {
        let folder = tempfile::tempdir().unwrap();
        let games = Recordings::in_data_folder(folder.path()).games;
        for number in 0..25 {
            let game = format!("g{number}").try_into().unwrap();
            games.save_game(&game, "begun").unwrap();
            games.save_game(&game, &format!("game {number}")).unwrap();
        }
        let read = |path| fs::read_to_string(path).unwrap();
        let texts: Vec<String> = games.files().unwrap().into_iter().map(read).collect();
        let expected = (5..25).map(|number| format!("{HEADER}\ngame {number}"));
        assert_eq!(texts, Vec::from_iter(expected));
    }
}
