//! Decodes some columns of a Parquet file into Arrow's record batches.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::{LogicalType, Type as PhysicalType};
use parquet::errors::ParquetError;
use parquet::file::reader::ChunkReader;

use super::cells::marked_as_uuid;
use super::shared_file::SharedFile;
use crate::error::one_line;

const LEAST_PART: i64 = 1 << 17;

#[derive(Clone)]
pub(super) struct ParquetFile {
    storage: Storage,
    metadata: ArrowReaderMetadata,
}

#[derive(Clone)]
enum Storage {
    File(SharedFile),
    Memory(Bytes),
}

/// The parquet crate meets some kinds of damage with an assertion.
fn guarded<T>(work: impl FnOnce() -> Result<T, ParquetError>) -> io::Result<T> {
    let result = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(ParquetError::General("it cannot be decoded".into())));
    result.map_err(|cause| {
        io::Error::other(format!("not a whole Parquet file ({})", one_line(&cause.to_string())))
    })
}

impl ParquetFile {
    /// A file at `path` is read in place, and anything else from `stream` into memory, since the index is at the end.
    pub fn open(path: Option<&Path>, mut stream: impl Read) -> io::Result<Self> {
        let storage = match path {
            Some(path) => Storage::File(SharedFile::new(File::open(path)?)?),
            None => {
                let mut all = Vec::new();
                stream.read_to_end(&mut all)?;
                Storage::Memory(all.into())
            }
        };
        let metadata = guarded(|| match &storage {
            Storage::File(file) => metadata_of(file),
            Storage::Memory(bytes) => metadata_of(bytes),
        })?;
        Ok(Self { storage, metadata })
    }

    pub fn schema(&self) -> SchemaRef {
        self.metadata.schema().clone()
    }

    /// Runs of row groups, each with enough rows to repay a thread.
    pub fn parts(&self) -> Vec<Range<usize>> {
        let (groups, mut parts) = (self.metadata.metadata().row_groups(), Vec::new());
        let (mut first, mut rows) = (0, 0_i64);
        for (end, group) in (1..).zip(groups) {
            rows = rows.saturating_add(group.num_rows());
            if rows >= LEAST_PART || end == groups.len() {
                parts.push(first..end);
                (first, rows) = (end, 0);
            }
        }
        parts
    }

    /// Some row groups in batches of so many rows, with these columns in the order of the file.
    pub fn batches(
        &self,
        groups: Range<usize>,
        columns: &[usize],
        rows: usize,
    ) -> impl Iterator<Item = io::Result<RecordBatch>> + use<> {
        let opened = guarded(|| match &self.storage {
            Storage::File(file) => self.reader(file.clone(), groups, columns, rows),
            Storage::Memory(bytes) => self.reader(bytes.clone(), groups, columns, rows),
        });
        let (mut reader, error) =
            opened.map_or_else(|error| (None, Some(error)), |reader| (Some(reader), None));
        let next = move || guarded(|| Ok(reader.as_mut().and_then(Iterator::next).transpose()?)).transpose();
        error.map(Err).into_iter().chain(std::iter::from_fn(next))
    }

    fn reader(
        &self,
        storage: impl ChunkReader + 'static,
        groups: Range<usize>,
        columns: &[usize],
        rows: usize,
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        let projection = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        ParquetRecordBatchReaderBuilder::new_with_metadata(storage, self.metadata.clone())
            .with_row_groups(groups.collect())
            .with_projection(projection)
            .with_batch_size(rows)
            .build()
    }
}

fn metadata_of(storage: &impl ChunkReader) -> Result<ArrowReaderMetadata, ParquetError> {
    // Parquet's own types say all that is needed, whichever program wrote the file.
    let plain = ArrowReaderMetadata::load(storage, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
    let stored = plain.parquet_schema().root_schema().get_fields();
    let fields = plain.schema().fields().iter().zip(stored).map(|(field, stored)| {
        let field = Field::clone(field);
        let is_int96 = stored.is_primitive() && stored.get_physical_type() == PhysicalType::INT96;
        match field.data_type() {
            // Spark's times, whose range is too wide for nanoseconds.
            DataType::Timestamp(..) if is_int96 => {
                field.with_data_type(DataType::Timestamp(TimeUnit::Microsecond, None))
            }
            _ if stored.get_basic_info().logical_type_ref() == Some(&LogicalType::Uuid) => {
                marked_as_uuid(field)
            }
            _ => field,
        }
    });
    let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
    ArrowReaderMetadata::try_new(plain.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))
}
