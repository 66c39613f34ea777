//! Private copies of a file. A mapping of the file itself would crash the process if someone overwrote it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use crc32fast::Hasher;
use gnn_kernels::map_parts;
use memmap2::{Mmap, MmapMut};

/// The bytes that a thread takes at a time.
const PART: usize = 16 << 20;

pub type Copier = fn(File) -> io::Result<Mmap>;

/// A file and its first bytes, which tell whether it is worth copying.
pub fn open(path: &Path) -> io::Result<(File, Vec<u8>)> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let (mut file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok((file, start))
}

pub fn in_memory(file: File) -> io::Result<Mmap> {
    // Anonymous pages are aligned as a mapping is.
    let mut memory = MmapMut::map_anon(file.metadata()?.len() as usize)?;
    // Only advice: with huge pages a large table is filled and scanned sooner.
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    fill(&file, &mut memory)?;
    memory.make_read_only()
}

#[cfg(unix)]
fn fill(file: &File, memory: &mut [u8]) -> io::Result<()> {
    use std::os::unix::fs::FileExt;
    let parts = memory.chunks_mut(PART).zip((0..).step_by(PART)).collect();
    map_parts(parts, |(part, offset)| file.read_exact_at(part, offset)).into_iter().collect()
}

#[cfg(not(unix))]
fn fill(mut file: &File, memory: &mut [u8]) -> io::Result<()> {
    file.read_exact(memory)
}

/// The CRC-32 of some bytes.
pub fn checksum(bytes: &[u8]) -> u32 {
    let of_part = |part: &[u8]| Hasher::new_with_initial_len(crc32fast::hash(part), part.len() as u64);
    let mut whole = Hasher::new();
    map_parts(bytes.chunks(PART).collect(), of_part).iter().for_each(|part| whole.combine(part));
    whole.finalize()
}

pub fn on_disk(mut file: File) -> io::Result<Mmap> {
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut file, &mut copy)?;
    #[allow(unsafe_code)]
    // SAFETY: no other program can open the copy, and this is its last use.
    unsafe {
        Mmap::map(&copy)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_file_of_several_parts_is_copied_and_summed_whole() {
        let (bytes, mut file) =
            (Vec::from_iter((0..2 * PART + 5).map(|at| (at % 251) as u8)), tempfile::tempfile().unwrap());
        file.write_all(&bytes).unwrap();
        file.rewind().unwrap();
        assert!(in_memory(file).unwrap()[..] == bytes);
        assert_eq!(checksum(&bytes), crc32fast::hash(&bytes));
    }
}
