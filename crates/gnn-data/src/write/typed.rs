//! Tables in the formats whose columns have types: Parquet, and NumPy's structured arrays.

use std::io::{self, Write};
use std::sync::Arc;

use npyz::{DType, DTypeError, WriteOptions, WriterBuilder};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, FloatType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use crate::id_map::Strings;
use crate::{AtomicFile, Cell};

const ROWS_IN_A_GROUP: usize = 1 << 18;
const BLOCK_BYTES: usize = 1 << 17;

/// The filled cells of a column. The first one sets the type.
#[derive(Default)]
enum Values {
    #[default]
    Open,
    Texts(Strings),
    Integers(Vec<i64>),
    Reals(Vec<f32>),
    Doubles(Vec<f64>),
}

struct Column {
    name: String,
    values: Values,
    /// For each row, 1 if its cell is filled.
    filled: Vec<i16>,
}

enum Target {
    /// Its header needs the longest text, so all rows wait.
    NumPy(AtomicFile),
    /// Before the first group of rows, which shows the types.
    Parquet(Option<AtomicFile>),
    Started(Box<SerializedFileWriter<AtomicFile>>),
}

pub(super) struct TypedTable {
    columns: Vec<Column>,
    target: Target,
}

impl Column {
    fn push(&mut self, cell: Cell) -> io::Result<()> {
        match (&mut self.values, cell) {
            (_, Cell::Empty) => {}
            (Values::Open, _) => {
                self.values = match cell {
                    Cell::Integer(_) => Values::Integers(Vec::new()),
                    Cell::Real(_) => Values::Reals(Vec::new()),
                    Cell::Double(_) => Values::Doubles(Vec::new()),
                    _ => Values::Texts(Strings::default()),
                };
                return self.push(cell);
            }
            (Values::Texts(texts), Cell::Text(text)) => texts.push(text),
            (Values::Integers(numbers), Cell::Integer(number)) => numbers.push(number),
            (Values::Reals(numbers), Cell::Real(number)) => numbers.push(number),
            (Values::Doubles(numbers), Cell::Double(number)) => numbers.push(number),
            _ => return Err(io::Error::other(format!("the column {} mixes types; write .tsv", self.name))),
        }
        self.filled.push((cell != Cell::Empty).into());
        Ok(())
    }

    fn parquet_type(&mut self) -> io::Result<Arc<Type>> {
        if let Values::Open = self.values {
            self.values = Values::Texts(Strings::default());
        }
        let (physical, logical) = match self.values {
            Values::Integers(_) => (Physical::INT64, None),
            Values::Reals(_) => (Physical::FLOAT, None),
            Values::Doubles(_) => (Physical::DOUBLE, None),
            _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(&self.name, physical).with_logical_type(logical);
        Ok(field.with_repetition(Repetition::OPTIONAL).build()?.into())
    }

    /// NumPy's name for the type, and its bytes.
    fn numpy_type(&self) -> (String, usize) {
        let letters = match &self.values {
            Values::Integers(_) => return ("<i8".into(), 8),
            Values::Reals(_) => return ("<f4".into(), 4),
            Values::Doubles(_) => return ("<f8".into(), 8),
            Values::Texts(texts) => texts.iter().map(|text| text.chars().count()).fold(1, usize::max),
            Values::Open => 1,
        };
        (format!("<U{letters}"), 4 * letters)
    }

    /// Puts the filled cell at a position, or else what stands for a gap, over these zeros.
    #[inline]
    fn put_bytes(&self, at: Option<usize>, bytes: &mut [u8]) {
        match (&self.values, at) {
            (Values::Texts(texts), Some(at)) => {
                for (bytes, letter) in bytes.as_chunks_mut().0.iter_mut().zip(texts.get(at).chars()) {
                    *bytes = u32::from(letter).to_le_bytes();
                }
            }
            (Values::Integers(numbers), Some(at)) => bytes.copy_from_slice(&numbers[at].to_le_bytes()),
            (Values::Reals(numbers), _) => {
                bytes.copy_from_slice(&at.map_or(f32::NAN, |at| numbers[at]).to_le_bytes())
            }
            (Values::Doubles(numbers), _) => {
                bytes.copy_from_slice(&at.map_or(f64::NAN, |at| numbers[at]).to_le_bytes())
            }
            _ => {}
        }
    }
}

impl TypedTable {
    pub fn new(file: AtomicFile, names: &[&str], is_numpy: bool) -> Self {
        let column = |&name: &&str| Column { name: name.into(), values: Values::Open, filled: Vec::new() };
        let target = if is_numpy { Target::NumPy(file) } else { Target::Parquet(Some(file)) };
        Self { columns: names.iter().map(column).collect(), target }
    }

    fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.filled.len())
    }

    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        if self.rows() == ROWS_IN_A_GROUP {
            self.write_group()?;
        }
        self.columns.iter_mut().zip(cells).try_for_each(|(column, &cell)| column.push(cell))
    }

    /// The file, filled and ready to commit.
    pub fn finish(mut self) -> io::Result<AtomicFile> {
        self.write_group()?;
        let rows = self.rows();
        match self.target {
            Target::NumPy(mut file) => write_numpy(&self.columns, rows, &mut file).map(|()| file),
            Target::Started(writer) => Ok(writer.into_inner()?),
            Target::Parquet(_) => Err(io::Error::other("an earlier row could not be written")),
        }
    }

    fn write_group(&mut self) -> io::Result<()> {
        if let Target::Parquet(file) = &mut self.target
            && let Some(file) = file.take()
        {
            let fields = self.columns.iter_mut().map(Column::parquet_type).collect::<io::Result<_>>()?;
            let schema = Type::group_type_builder("rows").with_fields(fields).build()?;
            let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
            self.target =
                Target::Started(SerializedFileWriter::new(file, schema.into(), properties.into())?.into());
        }
        let Target::Started(writer) = &mut self.target else { return Ok(()) };
        let mut group = writer.next_row_group()?;
        for Column { values, filled, .. } in &mut self.columns {
            let mut out = group.next_column()?.expect("the schema has every column");
            let filled = std::mem::take(filled);
            let levels = Some(&filled[..]);
            match values {
                Values::Open => unreachable!("the schema has set every type"),
                Values::Texts(texts) => {
                    let texts = Vec::from_iter(std::mem::take(texts).iter().map(ByteArray::from));
                    out.typed::<ByteArrayType>().write_batch(&texts, levels, None)
                }
                Values::Integers(numbers) => {
                    out.typed::<Int64Type>().write_batch(&std::mem::take(numbers), levels, None)
                }
                Values::Reals(numbers) => {
                    out.typed::<FloatType>().write_batch(&std::mem::take(numbers), levels, None)
                }
                Values::Doubles(numbers) => {
                    out.typed::<DoubleType>().write_batch(&std::mem::take(numbers), levels, None)
                }
            }?;
            out.close()?;
        }
        Ok(group.close().map(drop)?)
    }
}

/// A row's bytes, for a type that is known only at run time.
#[derive(Default)]
struct Record(Vec<u8>);

impl npyz::Serialize for Record {
    type TypeWriter = Self;

    fn writer(_: &DType) -> Result<Self, DTypeError> {
        Ok(Self::default())
    }
}

impl npyz::TypeWrite for Record {
    type Value = Self;

    fn write_one<W: Write>(&self, mut file: W, record: &Self) -> io::Result<()> {
        file.write_all(&record.0)
    }
}

fn write_numpy(columns: &[Column], rows: usize, file: &mut AtomicFile) -> io::Result<()> {
    let types = Vec::from_iter(columns.iter().map(Column::numpy_type));
    let field = |(column, (name, _)): (&Column, &(String, usize))| npyz::Field {
        name: column.name.clone(),
        dtype: DType::Plain(name.parse().expect("NumPy has these types")),
    };
    let fields = DType::Record(columns.iter().zip(&types).map(field).collect());
    let mut writer = WriteOptions::new().dtype(fields).shape(&[rows as u64]).writer(file).begin_nd()?;
    let (width, mut taken) = (types.iter().map(|(_, bytes)| bytes).sum::<usize>(), vec![0; columns.len()]);
    // Some rows at a time, a column after the other, since a wide table has more columns than the cache can follow.
    let (mut block, mut record) = (Vec::new(), Record::default());
    let block_rows = (BLOCK_BYTES / width.max(1)).max(1);
    for first in (0..rows).step_by(block_rows) {
        block.clear();
        block.resize(block_rows.min(rows - first) * width, 0);
        let mut start = 0;
        for ((column, (_, bytes)), taken) in columns.iter().zip(&types).zip(&mut taken) {
            for (row, &filled) in block.chunks_exact_mut(width).zip(&column.filled[first..]) {
                column.put_bytes((filled == 1).then_some(*taken), &mut row[start..start + bytes]);
                *taken += usize::from(filled == 1);
            }
            start += bytes;
        }
        for row in block.chunks_exact(width) {
            row.clone_into(&mut record.0);
            writer.push(&record)?;
        }
    }
    writer.finish()
}
