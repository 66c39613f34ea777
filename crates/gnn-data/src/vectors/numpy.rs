//! A `.npy` matrix, with its ids in a text file beside it.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use npyz::{NpyFile, Order, WriteOptions, WriterBuilder};

use super::{Parts, Vectors, push_id};
use crate::{AtomicFile, Error, Existing, IdMap, WriteLock};

/// The ids on the lines of a file, and as a JSON array, which serves if one of them has a line break.
pub(super) fn ids_paths(path: &Path) -> [PathBuf; 2] {
    ["ids.txt", "ids.json"].map(|ending| path.with_extension(ending))
}

pub(super) fn check_ids(path: &Path) -> Result<(), Error> {
    let [lines, json] = ids_paths(path);
    [(lines, ""), (json, "[\"")].iter().try_for_each(|(list, start)| {
        AtomicFile::check(list)?;
        Existing::require(list, "list of ids", |file| file.text().is_some_and(|text| text.starts_with(start)))
    })
}

pub(super) fn write(Vectors { ids, table }: &Vectors, path: &Path) -> Result<(), Error> {
    let [lines, json] = ids_paths(path);
    let (list, stale) = if ids.iter().any(|id| id.contains(['\n', '\r'])) {
        (
            AtomicFile::fill(&json, |file| Ok(serde_json::to_writer(file, &Vec::from_iter(ids.iter()))?))?,
            lines,
        )
    } else {
        (AtomicFile::fill(&lines, |file| ids.iter().try_for_each(|id| writeln!(file, "{id}")))?, json)
    };
    let matrix = AtomicFile::fill(path, |file| {
        let shape = [table.rows() as u64, table.width() as u64];
        let mut writer = WriteOptions::new().default_dtype().shape(&shape).writer(file).begin_nd()?;
        writer.extend(table.values().iter().copied())?;
        writer.finish()
    })?;
    // Two writers at once could leave the matrix of one with the ids of the other.
    let _lock = WriteLock::acquire(path, || {})?;
    matrix.commit().and_then(|()| list.commit())?;
    match fs::remove_file(&stale) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(Error::writing(stale.display(), cause)),
        _ => Ok(()),
    }
}

pub(super) fn read(path: &Path) -> Result<Parts, Error> {
    let file = File::open(path).map_err(|cause| Error::reading(path.display(), cause))?;
    let (values, rows, width) = read_matrix(file).map_err(|cause| {
        Error::in_file(path.display(), format!("not a whole NumPy matrix of numbers ({cause})"))
    })?;
    let [lines, json] = ids_paths(path);
    let (is_json, mut ids) = (json.exists() && !lines.exists(), IdMap::new());
    let list = if is_json { json } else { lines };
    match fs::read_to_string(&list) {
        Ok(text) if is_json => {
            let all: Vec<String> =
                serde_json::from_str(&text).map_err(|cause| Error::in_file(list.display(), cause))?;
            all.iter()
                .try_for_each(|id| push_id(&mut ids, id))
                .map_err(|error| Error::in_file(list.display(), error))?;
        }
        Ok(text) => {
            for (line, id) in (1..).zip(text.trim_start_matches('\u{feff}').trim_end().lines()) {
                push_id(&mut ids, id.trim()).map_err(|error| Error::at_line(list.display(), line, error))?;
            }
        }
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            (0..rows).try_for_each(|row| push_id(&mut ids, &row.to_string()))?
        }
        Err(cause) => return Err(Error::reading(list.display(), cause)),
    }
    if ids.len() != rows {
        return Err(Error::in_file(
            list.display(),
            format!("there are {} ids for {rows} vectors", ids.len()),
        ));
    }
    Ok((ids, values, width))
}

fn read_matrix(file: File) -> io::Result<(Vec<f32>, usize, usize)> {
    let bytes = file.metadata()?.len();
    let matrix = NpyFile::new(BufReader::new(file))?;
    let &[rows, width] = matrix.shape() else {
        return Err(io::Error::other("it does not have two dimensions"));
    };
    if width == 0 || rows.saturating_mul(width) > bytes {
        return Err(io::Error::other("its numbers do not fill its shape"));
    }
    let (rows, width, order) = (rows as usize, width as usize, matrix.order());
    let mut values = numbers(matrix, |value| value as f32)?;
    if order == Order::Fortran {
        values = (0..rows * width).map(|at| values[at % width * rows + at / width]).collect();
    }
    Ok((values, rows, width))
}

/// An array of floats, integers or booleans, in the file's order.
pub(crate) fn numbers<T>(mut array: NpyFile<impl Read>, convert: impl Fn(f64) -> T) -> io::Result<Vec<T>> {
    macro_rules! try_types {
        ($($type:ty),*) => {$(
            array = match array.try_data::<$type>() {
                Ok(values) => return values.map(|value| Ok(convert(value? as f64))).collect(),
                Err(array) => array,
            };
        )*};
    }
    try_types!(f32, f64, i8, i16, i32, i64, u8, u16, u32, u64);
    let truths = array.try_data::<bool>().map_err(|_| io::Error::other("it has another type"))?;
    truths.map(|truth| Ok(convert(u8::from(truth?).into()))).collect()
}
