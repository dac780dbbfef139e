//! `thrice rivals`.

use std::io::{self, BufWriter, Write};

use super::table::table;
use crate::bot::runtime::read_field;
use crate::config::Settings;
use crate::status::reasons::FieldRow;
use crate::store::{Location, Reader};
use crate::util::text::escaped;

pub fn run(as_json: bool, settings: Settings) -> anyhow::Result<()> {
    let location = Location::in_folder(&settings.storage.data_dir);
    let rows = match Reader::open(&location)? {
        Some(reader) => read_field(&reader, settings.into())?,
        None => Vec::new(),
    };
    let mut out = BufWriter::new(io::stdout().lock());
    if as_json {
        writeln!(out, "{}", escaped(&serde_json::to_string_pretty(&rows)?))?;
    } else if rows.is_empty() {
        eprintln!(
            "No bot has used {location}. If it keeps its data elsewhere, set THRICE_DATA_DIR."
        );
    } else {
        let cells = rows.iter().map(FieldRow::cells);
        table(&mut out, &FieldRow::HEADER, cells)?;
    }
    Ok(out.flush()?)
}
