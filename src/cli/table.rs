//! Text in columns.

use std::io::{self, Write};

use crate::util::text::printable;

/// In characters.
const MAX_CELL: usize = 160;

pub fn table<const N: usize>(
    out: &mut impl Write,
    header: Option<[&str; N]>,
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let header = header.map(|header| header.map(str::to_owned));
    let rows = Vec::from_iter(header.into_iter().chain(rows));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0).min(MAX_CELL));
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{:width$}  ", printable(cell, MAX_CELL));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
