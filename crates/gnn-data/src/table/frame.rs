//! A typed table, from Parquet or from Arrow in memory. It has no separator, header or notation to work out, and only the
//! columns in use are decoded.

use std::io;
use std::mem::take;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::ahead::chained_ahead;
use super::cells::{floats, integers, moments, push_float, texts};
use super::layout::{Format, SAMPLE_ROWS};
use super::parquet::ParquetFile;
use super::records::is_plain_id;
use crate::error::quoted;
use crate::id_map::{Ids, Strings};
use crate::interactions::Moment;

/// So many rows stay in the processor's cache between decoding and use.
const BATCH_ROWS: usize = 4096;
/// More would only wait for the one reader of their rows.
const MOST_DECODERS: usize = 4;
/// What each may decode ahead, which is a usual row group of two ids.
const LEAD_BYTES: usize = 32 << 20;

type Batches<T> = Box<dyn Iterator<Item = io::Result<T>> + Send>;

pub(super) struct Frame {
    schema: SchemaRef,
    storage: Storage,
    /// The first rows, in which a column that cannot be read is blank.
    pub first_rows: Vec<Strings>,
}

#[derive(Clone)]
enum Storage {
    Parquet(ParquetFile),
    Memory(Arc<[RecordBatch]>),
}

impl Storage {
    /// Those of some row groups, or all of a table in memory.
    fn batches(&self, groups: Range<usize>, columns: &[usize], rows: usize) -> Batches<RecordBatch> {
        match self {
            Self::Parquet(file) => Box::new(file.batches(groups, columns, rows)),
            Self::Memory(batches) => {
                let slices = batches.iter().flat_map(|batch| {
                    let starts = (0..batch.num_rows()).step_by(rows);
                    starts.map(move |start| batch.slice(start, rows.min(batch.num_rows() - start)))
                });
                let projected = slices.map(|batch| batch.project(columns).map_err(io::Error::other));
                Box::new(Vec::from_iter(projected).into_iter())
            }
        }
    }
}

/// The columns whose values a reader takes as they are, where their types allow it. The text of times and ids is then
/// blank, and that of other numbers is made only for a row that is read alone.
#[derive(Clone, Copy, Default)]
pub(crate) struct TypedColumns {
    pub time: Option<usize>,
    pub rating: Option<usize>,
    /// Of the users and the items. They are typed if both are integers.
    pub ids: Option<[usize; 2]>,
}

impl Frame {
    pub fn of_parquet(file: ParquetFile) -> Self {
        Self { schema: file.schema(), storage: Storage::Parquet(file), first_rows: Vec::new() }.sampled()
    }

    pub fn in_memory(schema: &SchemaRef, batches: &Arc<[RecordBatch]>) -> io::Result<Self> {
        if batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields()) {
            return Err(io::Error::other("its record batches differ in their columns"));
        }
        Ok(Self { schema: schema.clone(), storage: Storage::Memory(batches.clone()), first_rows: Vec::new() }
            .sampled())
    }

    pub fn format(&self) -> Format {
        if let Storage::Parquet(_) = self.storage { Format::Parquet } else { Format::Arrow }
    }

    pub fn names(&self) -> Vec<String> {
        self.schema.fields().iter().map(|field| field.name().trim().into()).collect()
    }

    /// Its rows with the `used` columns, which must rise, or else with all that can be read as text. The others are blank.
    pub fn rows(&self, used: Option<&[usize]>, typed: TypedColumns) -> FrameRows {
        let parts = self.parts(used, typed, BATCH_ROWS);
        FrameRows::new(match rayon::current_num_threads() {
            1 => Box::new(parts.flatten()),
            threads => Box::new(chained_ahead(parts, threads.min(MOST_DECODERS), self.lead(used))),
        })
    }

    /// The batches that fill [`LEAD_BYTES`], if the first rows are typical.
    fn lead(&self, used: Option<&[usize]>) -> usize {
        let cells = self.first_rows.iter().flat_map(|row| row.iter().enumerate());
        let cells = cells.filter(|(column, _)| used.is_none_or(|used| used.binary_search(column).is_ok()));
        let bytes: usize = cells.map(|(_, cell)| cell.len() + size_of::<usize>()).sum();
        LEAD_BYTES.div_ceil(BATCH_ROWS * (bytes / self.first_rows.len().max(1)).max(16))
    }

    /// Runs of batches of so many rows, which can be decoded side by side.
    fn parts(
        &self,
        used: Option<&[usize]>,
        typed: TypedColumns,
        rows: usize,
    ) -> impl Iterator<Item = Batches<Decoded>> + use<> {
        let columns = used.map_or_else(|| Vec::from_iter(0..self.schema.fields().len()), <[usize]>::to_vec);
        let decoder =
            Arc::new(Decoder { schema: self.schema.clone(), columns, needs_all: used.is_some(), typed });
        let storage = self.storage.clone();
        let parts = match &storage {
            Storage::Parquet(file) => file.parts(),
            Storage::Memory(_) => vec![Range::default()],
        };
        parts.into_iter().map(move |part| {
            let (batches, decoder) = (storage.batches(part, &decoder.columns, rows), decoder.clone());
            Box::new(batches.map(move |batch| decoder.decode(&batch?))) as _
        })
    }

    fn sampled(mut self) -> Self {
        let first_rows = |used: Option<&[usize]>| -> io::Result<Vec<Strings>> {
            let mut rows =
                FrameRows::new(Box::new(self.parts(used, TypedColumns::default(), SAMPLE_ROWS).flatten()));
            let (mut sample, mut fields) = (Vec::new(), Strings::default());
            while sample.len() < SAMPLE_ROWS && rows.next(&mut fields)? {
                sample.push(fields.clone());
            }
            Ok(sample)
        };
        // A column that nobody uses must not fail the file.
        self.first_rows = first_rows(None).unwrap_or_else(|_| {
            let readable =
                (0..self.schema.fields().len()).filter(|&column| first_rows(Some(&[column])).is_ok());
            let blank = || vec![Strings::default()];
            first_rows(Some(&Vec::from_iter(readable))).unwrap_or_else(|_| blank())
        });
        self
    }
}

/// A batch of rows as a column of text for each of the frame's, and its typed values.
#[derive(Default)]
pub(super) struct Decoded {
    pub columns: Vec<Strings>,
    pub moments: Vec<Moment>,
    /// The column and the values of times that are integers, and of ratings that are numbers.
    pub ticks: Option<(usize, Vec<i64>)>,
    pub ratings: Option<(usize, Vec<f32>)>,
    ids: Option<[Vec<i64>; 2]>,
    /// The columns of the users and the items, if those are text and all [plain](is_plain_id).
    text_ids: Option<[usize; 2]>,
    /// The rows that have not been given yet.
    pub waiting: Range<usize>,
}

/// What is wanted of each batch.
struct Decoder {
    schema: SchemaRef,
    columns: Vec<usize>,
    needs_all: bool,
    typed: TypedColumns,
}

impl Decoder {
    fn decode(&self, batch: &RecordBatch) -> io::Result<Decoded> {
        let columns = vec![Strings::default(); self.schema.fields().len()];
        let ids_in = |column: usize| integers(batch.column(self.columns.binary_search(&column).ok()?));
        let ids = self.typed.ids.and_then(|[users, items]| Some([ids_in(users)?, ids_in(items)?]));
        let mut decoded = Decoded { columns, ids, waiting: 0..batch.num_rows(), ..Decoded::default() };
        for (&column, array) in self.columns.iter().zip(batch.columns()) {
            if decoded.ids.is_some() && self.typed.ids.is_some_and(|ids| ids.contains(&column)) {
                continue;
            }
            let (field, is_time) = (self.schema.field(column), self.typed.time == Some(column));
            if is_time && let Some(moments) = moments(array) {
                decoded.moments = moments;
            } else if is_time && let Some(ticks) = integers(array) {
                decoded.ticks = Some((column, ticks));
            } else if self.typed.rating == Some(column)
                && let Some(ratings) = floats(array)
            {
                decoded.ratings = Some((column, ratings));
            } else if let Some(texts) = texts(array, field) {
                decoded.columns[column] = texts;
            } else if self.needs_all {
                let (name, kind) = (quoted(field.name()), quoted(&field.data_type().to_string()));
                return Err(io::Error::other(format!(
                    "the column {name} has the type {kind}; cast it to text or numbers"
                )));
            }
        }
        let is_plain = |&column: &usize| {
            decoded.columns.get(column).is_some_and(|ids| ids.len() > 0 && ids.iter().all(is_plain_id))
        };
        Ok(Decoded { text_ids: self.typed.ids.filter(|columns| columns.iter().all(is_plain)), ..decoded })
    }
}

/// The rows of a frame, one at a time.
pub(super) struct FrameRows {
    batches: Batches<Decoded>,
    current: Decoded,
}

impl FrameRows {
    fn new(batches: Batches<Decoded>) -> Self {
        Self { batches, current: Decoded::default() }
    }

    /// Puts the next row into `fields`. False if there is none.
    #[inline]
    pub fn next(&mut self, fields: &mut Strings) -> io::Result<bool> {
        while self.current.waiting.is_empty() {
            let Some(batch) = self.batches.next().transpose()? else { return Ok(false) };
            self.current = batch;
        }
        let Decoded { columns, ticks, ratings, waiting, .. } = &mut self.current;
        let row = waiting.start;
        fields.clear();
        for (column, cells) in columns.iter().enumerate() {
            match (&*ticks, &*ratings) {
                (Some((at, ticks)), _) if *at == column => {
                    fields.push(itoa::Buffer::new().format(ticks[row]))
                }
                (_, Some((at, ratings))) if *at == column => {
                    fields.push_with(|text| push_float(ratings[row], text))
                }
                _ => fields.push(cells.get(row)),
            }
        }
        waiting.start += 1;
        Ok(true)
    }

    /// The user and the item of the row that was given last, if they are typed.
    #[inline]
    pub fn ids(&self) -> Option<[i64; 2]> {
        let row = self.current.waiting.start.checked_sub(1)?;
        self.current.ids.as_ref().map(|[users, items]| [users[row], items[row]])
    }

    /// The batch that begins with the row that was given last, if all its ids are plain.
    #[inline]
    pub fn batch(&self) -> Option<&Decoded> {
        let Decoded { ids, text_ids, waiting, .. } = &self.current;
        (waiting.start == 1 && (ids.is_some() || text_ids.is_some())).then_some(&self.current)
    }

    /// The users and the items of that batch, whose other rows are then left out.
    pub fn take_batch(&mut self) -> Option<[Ids; 2]> {
        self.batch()?;
        let Decoded { mut columns, ids, text_ids, .. } = take(&mut self.current);
        let texts = text_ids.map(|own| own.map(|column| Ids::Texts(take(&mut columns[column]))));
        texts.or(ids.map(|ids| ids.map(Ids::Integers)))
    }

    /// The time of the row that was given last, if it is typed.
    #[inline]
    pub fn moment(&self) -> Option<Moment> {
        self.current.moments.get(self.current.waiting.start.checked_sub(1)?).copied()
    }
}
