//! Writes vectors as rows of text: an id, then numbers.

use std::io::{self, Write};
use std::path::Path;

use super::Vectors;
use crate::{Cell, Error, TableWriter};

pub(super) fn write_table(vectors: &Vectors, path: Option<&Path>) -> Result<(), Error> {
    let names: Vec<String> = (0..vectors.table.width()).map(|column| format!("x{column}")).collect();
    let header: Vec<&str> = ["id"].into_iter().chain(names.iter().map(String::as_str)).collect();
    let mut writer =
        path.map_or_else(|| TableWriter::to_stdout(&header), |path| TableWriter::replacing(path, &header))?;
    writer.drop_header_of_tabs();
    writer.rows(vectors.table.rows(), |row| {
        let numbers = vectors.table.row(row).iter().copied().map(Cell::Real);
        [Cell::Text(vectors.ids.id(row as u32))].into_iter().chain(numbers).collect()
    })?;
    writer.finish()
}

pub(super) fn write_word2vec(vectors: &Vectors, file: &mut impl Write) -> io::Result<()> {
    writeln!(file, "{} {}", vectors.table.rows(), vectors.table.width())?;
    for (id, row) in vectors.ids.iter().zip(vectors.table.iter()) {
        write!(file, "{id}")?;
        row.iter().try_for_each(|value| write!(file, " {value}"))?;
        writeln!(file)?;
    }
    Ok(())
}
