//! An open file that several threads read, each at its own place. Clones of a `File` would share one.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

#[derive(Clone)]
pub(super) struct SharedFile {
    file: Arc<Mutex<File>>,
    length: u64,
    place: u64,
}

impl SharedFile {
    pub fn new(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: Mutex::new(file).into(), place: 0 })
    }
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.place))?;
        file.read(buffer).inspect(|&read| self.place += read as u64)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, place: u64) -> Result<Self::T, ParquetError> {
        Ok(BufReader::new(Self { place, ..self.clone() }))
    }

    fn get_bytes(&self, place: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner).get_bytes(place, length)
    }
}
