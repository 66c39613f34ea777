//! Copies a stream that should be a known file.

use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::counted;
use crate::{Error, PublicFile};

/// Which end of a transfer failed.
pub(super) enum Fault {
    Source(String),
    Disk(io::Error),
}

impl Fault {
    pub fn error(self, address: &str, path: &Path) -> Error {
        match self {
            Self::Source(problem) => Error::Download { address: address.into(), problem },
            Self::Disk(cause) => Error::writing(path.display(), cause),
        }
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        Self::Source(describe(error))
    }
}

fn describe(error: ureq::Error) -> String {
    match error {
        ureq::Error::StatusCode(404) => "the server has no such file (status 404)".into(),
        ureq::Error::StatusCode(status) => format!("the server answered with status {status}"),
        ureq::Error::Timeout(_) => "the server is silent or too slow; try again, or raise `timeout`".into(),
        ureq::Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

/// Never writes more than the file's size. Unless this succeeds, what was written must be thrown away.
pub(super) fn copy_verified(
    input: &mut dyn Read,
    file: &PublicFile,
    out: &mut dyn Write,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Fault> {
    let (mut hash, mut done, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
    let size = counted(file.bytes as usize, "byte");
    loop {
        let chunk = match input.read(&mut buffer) {
            Ok(0) => break,
            Ok(length) => &buffer[..length],
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            Err(cause) => {
                let cause = describe(cause.into());
                return Err(Fault::Source(format!("it broke off after {done} of {size}: {cause}")));
            }
        };
        done += chunk.len() as u64;
        if done > file.bytes {
            return Err(Fault::Source(format!("it is longer than the {size} of {}", file.name)));
        }
        hash.update(chunk);
        out.write_all(chunk).map_err(Fault::Disk)?;
        progress(done);
    }
    let found = format!("{:x}", hash.finalize());
    if done < file.bytes {
        Err(Fault::Source(format!("it ends after {done} of the {size} of {}", file.name)))
    } else if found != file.sha256 {
        Err(Fault::Source(format!("its checksum (SHA-256) is {found}, and should be {}", file.sha256)))
    } else {
        Ok(())
    }
}
