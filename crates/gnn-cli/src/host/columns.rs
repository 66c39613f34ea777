//! Collects rows of results as Arrow columns.

use anyhow::{Result, bail};
use gnn_data::Cell;
use gnn_data::arrow_array::RecordBatch;
use gnn_data::arrow_array::builder::{
    ArrayBuilder, Float32Builder, Float64Builder, Int64Builder, LargeStringBuilder, NullBuilder,
};

/// The host is asked whether to stop after so many rows.
const BLOCK: usize = 1 << 16;

pub struct Columns {
    columns: Vec<(String, Column)>,
    rows: usize,
}

/// The first filled cell sets the type.
enum Column {
    Empty(NullBuilder),
    Texts(LargeStringBuilder),
    Integers(Int64Builder),
    Reals(Float32Builder),
    Doubles(Float64Builder),
}

impl Columns {
    pub fn new(header: &[&str]) -> Self {
        let empty = |&name: &&str| (name.into(), Column::Empty(NullBuilder::new()));
        Self { columns: header.iter().map(empty).collect(), rows: 0 }
    }

    pub fn row(&mut self, cells: &[Cell]) -> Result<()> {
        self.rows += 1;
        if self.rows.is_multiple_of(BLOCK) {
            super::check_stop()?;
        }
        self.columns.iter_mut().zip(cells).try_for_each(|((_, column), &cell)| column.push(cell))
    }

    /// Gives the table to the host.
    pub fn finish(self) -> Result<()> {
        let arrays =
            self.columns.into_iter().map(|(name, mut column)| (name, column.builder().finish(), true));
        let rows = RecordBatch::try_from_iter_with_nullable(arrays)?;
        super::keep(|outcome| outcome.rows = Some(rows));
        Ok(())
    }
}

impl Column {
    fn push(&mut self, cell: Cell) -> Result<()> {
        match (&mut *self, cell) {
            (Self::Empty(nulls), Cell::Empty) => nulls.append_null(),
            (Self::Empty(nulls), _) => {
                let gaps = nulls.len();
                *self = match cell {
                    Cell::Integer(_) => Self::Integers(Int64Builder::new()),
                    Cell::Real(_) => Self::Reals(Float32Builder::new()),
                    Cell::Double(_) => Self::Doubles(Float64Builder::new()),
                    _ => Self::Texts(LargeStringBuilder::new()),
                };
                (0..gaps).try_for_each(|_| self.push(Cell::Empty))?;
                self.push(cell)?;
            }
            (Self::Texts(texts), Cell::Text(text)) => texts.append_value(text),
            (Self::Integers(numbers), Cell::Integer(number)) => numbers.append_value(number),
            (Self::Reals(numbers), Cell::Real(number)) => numbers.append_value(number),
            (Self::Doubles(numbers), Cell::Double(number)) => numbers.append_value(number),
            (Self::Texts(texts), Cell::Empty) => texts.append_null(),
            (Self::Integers(numbers), Cell::Empty) => numbers.append_null(),
            (Self::Reals(numbers), Cell::Empty) => numbers.append_null(),
            (Self::Doubles(numbers), Cell::Empty) => numbers.append_null(),
            _ => bail!("a column of the results mixes types; write them to a .tsv file with `out`"),
        }
        Ok(())
    }

    fn builder(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Self::Empty(nulls) => nulls,
            Self::Texts(texts) => texts,
            Self::Integers(numbers) => numbers,
            Self::Reals(numbers) => numbers,
            Self::Doubles(numbers) => numbers,
        }
    }
}
