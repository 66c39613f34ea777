//! Writes a Parquet table of ids and vectors.

use std::io::Write;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, FloatType};
use parquet::errors::{ParquetError, Result as Outcome};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::Vectors;

const SCHEMA: &str = "message vectors {
    required binary id (STRING);
    required group vector (LIST) { repeated group list { required float element; } }
}";
const NUMBERS_IN_A_GROUP: usize = 1 << 22;

pub(super) fn write(Vectors { ids, table }: &Vectors, file: impl Write + Send) -> Outcome<()> {
    let properties = WriterProperties::builder().set_dictionary_enabled(false).build();
    let mut writer =
        SerializedFileWriter::new(file, Arc::new(parse_message_type(SCHEMA)?), Arc::new(properties))?;
    let (mut ids, width) = (ids.iter(), table.width());
    let missing = || ParquetError::General("the schema lacks a column".into());
    for values in table.values().chunks(NUMBERS_IN_A_GROUP.next_multiple_of(width)) {
        let mut group = writer.next_row_group()?;
        let names: Vec<ByteArray> = ids.by_ref().take(values.len() / width).map(ByteArray::from).collect();
        let mut column = group.next_column()?.ok_or_else(missing)?;
        column.typed::<ByteArrayType>().write_batch(&names, None, None)?;
        column.close()?;
        // A repetition level of 0 starts a row.
        let repeats: Vec<i16> = (0..values.len()).map(|at| i16::from(at % width > 0)).collect();
        let mut column = group.next_column()?.ok_or_else(missing)?;
        column.typed::<FloatType>().write_batch(values, Some(&vec![1; values.len()]), Some(&repeats))?;
        column.close()?;
        group.close()?;
    }
    writer.close().map(drop)
}
