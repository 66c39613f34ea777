//! The `.npz` file of a sparse matrix, as `scipy.sparse.save_npz` writes it.

use std::fs::File;
use std::io::{self, BufReader, Read};

use gnn_graph::Csr;
use gnn_graph::memory::check_memory;
use npyz::NpyFile;
use zip::ZipArchive;

use crate::vectors::numbers;
use crate::{Error, Source};

/// Each row takes memory, so beyond these the file's entries have to vouch for their number.
pub(crate) const MOST_EMPTY_ROWS: u64 = 1_000_000;

pub(crate) fn is_npz(source: &Source) -> bool {
    source
        .as_path()
        .and_then(|path| path.extension())
        .is_some_and(|ending| ending.eq_ignore_ascii_case("npz"))
}

/// `None` unless the file is called `.npz`.
pub(crate) fn read(source: &Source) -> Result<Option<Csr>, Error> {
    let Some(path) = source.as_path().filter(|_| is_npz(source)) else { return Ok(None) };
    let file = File::open(path).map_err(|cause| Error::reading(source, cause))?;
    let unreadable =
        |cause| format!("not a whole CSR, CSC or COO matrix from scipy.sparse.save_npz ({cause})");
    matrix(file).map(Some).map_err(|cause| Error::in_file(source, unreadable(cause)))
}

fn matrix(file: File) -> io::Result<Csr> {
    let mut archive = ZipArchive::new(BufReader::new(file))?;
    let mut bytes = |name: &str| {
        let member = archive
            .by_name(&format!("{name}.npy"))
            .map_err(|_| io::Error::other(format!("it has no {name}")))?;
        let (size, mut bytes) = (member.size(), Vec::new());
        check_memory(10.0 * size as f64, "use a smaller matrix").map_err(io::Error::other)?;
        member.take(size).read_to_end(&mut bytes).map(|_| bytes)
    };
    let mut format = bytes("format")?;
    format.retain(|&byte| byte != 0);
    let values = numbers(NpyFile::new(&*bytes("data")?)?, |value| value as f32)?;
    // A negative index becomes one that is past every shape.
    let index = |value: f64| if value < 0.0 { u32::MAX } else { value as u32 };
    let mut indices = |name: &str| numbers(NpyFile::new(&*bytes(name)?)?, index);
    let expanded = |offsets: Vec<u32>| {
        let runs =
            (0..).zip(offsets.windows(2)).map(|(line, run)| (line, run[1].saturating_sub(run[0]) as usize));
        Vec::from_iter(
            runs.flat_map(|(line, length)| std::iter::repeat_n(line, length)).take(values.len() + 1),
        )
    };
    let [rows, columns] = match format.last_chunk() {
        Some(b"csr") => [expanded(indices("indptr")?), indices("indices")?],
        Some(b"csc") => [indices("indices")?, expanded(indices("indptr")?)],
        Some(b"coo") => [indices("row")?, indices("col")?],
        _ => return Err(io::Error::other("it has another format")),
    };
    let most = MOST_EMPTY_ROWS + 16 * values.len() as u64;
    let shape = match indices("shape")?[..] {
        [rows, columns] if rows.min(columns) > 0 && u64::from(rows.max(columns)) <= most => {
            (rows as usize, columns as usize)
        }
        _ => return Err(io::Error::other("its shape is empty, or far too large for its entries")),
    };
    if [rows.len(), columns.len()] != [values.len(); 2] || !values.iter().all(|value| value.abs() <= 1e18) {
        return Err(io::Error::other("it does not have a finite number for each entry"));
    }
    Csr::from_triplets(shape, (0..values.len()).map(|at| (rows[at], columns[at], values[at])))
        .map_err(io::Error::other)
}
