//! Private copies of a file. A mapping of the file itself would crash the process if someone overwrote it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use memmap2::{Mmap, MmapMut};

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

pub fn in_memory(mut file: File) -> io::Result<Mmap> {
    // Anonymous pages are aligned as a mapping is.
    let mut memory = MmapMut::map_anon(file.metadata()?.len() as usize)?;
    // Only advice: with huge pages a large table is filled and scanned sooner.
    #[cfg(target_os = "linux")]
    memory.advise(memmap2::Advice::HugePage).ok();
    file.read_exact(&mut memory)?;
    memory.make_read_only()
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
