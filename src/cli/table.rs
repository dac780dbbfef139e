//! Text in columns.

use std::io::{self, Write};

use crate::util::text::printable;

/// In characters.
const MAX_CELL: usize = 160;

/// The rows are all of one length. An empty `header` is left out.
pub fn table(
    out: &mut impl Write,
    header: &[&str],
    rows: impl Iterator<Item: Into<Vec<String>>>,
) -> io::Result<()> {
    let mut rows: Vec<Vec<String>> = rows.map(Into::into).collect();
    if !header.is_empty() {
        rows.insert(0, header.iter().map(|&title| title.to_owned()).collect());
    }
    let columns = rows.first().map_or(0, Vec::len);
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = Vec::from_iter((0..columns).map(|it| width(it).unwrap_or(0).min(MAX_CELL)));
    for row in &rows {
        let mut line = String::new();
        for (cell, &width) in row.iter().zip(&widths) {
            line += &format!("{:width$}  ", printable(cell, MAX_CELL));
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
