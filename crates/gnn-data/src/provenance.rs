//! What a model remembers of the files behind it.

use std::collections::BTreeMap;

use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::id_map::canonical;
use crate::{Dataset, IdMap, ReadRules};

/// How a dataset's files were read, which have been applied, and which users were removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Provenance {
    /// For later files.
    pub rules: ReadRules,
    /// Each file's number of rows and their digest, which does not depend on their order or on how they were saved.
    pub files: Vec<[u64; 2]>,
    /// The digest of the last two rows of the latest file, if that had no times.
    pub ending: Option<u64>,
    /// By a hash of a removed user's id, the Unix time from which that user's rows count again.
    pub removed: BTreeMap<u64, i64>,
}

impl Provenance {
    /// Whether these rows are those of one of its files.
    pub fn has_file(&self, file: &Dataset) -> bool {
        self.files.contains(&file.fingerprint())
    }

    /// Whether the user with this id was removed.
    pub fn has_removed(&self, id: &str) -> bool {
        !self.removed.is_empty() && self.removed.contains_key(&hash_of(id))
    }
}

/// The first 8 bytes of the id's SHA-256.
pub(crate) fn hash_of(id: &str) -> u64 {
    let digest = Sha256::digest(canonical(id).as_bytes());
    u64::from_le_bytes(digest[..8].try_into().expect("a digest has 32 bytes"))
}

pub(crate) fn hashes_of(ids: &IdMap) -> Vec<u64> {
    (0..ids.len() as u32).into_par_iter().with_min_len(1 << 12).map(|index| hash_of(ids.id(index))).collect()
}

impl Dataset {
    /// Its entry among the [files](Provenance::files).
    pub(crate) fn fingerprint(&self) -> [u64; 2] {
        let (users, items) = (hashes_of(&self.users), hashes_of(&self.items));
        let add = |one: [u64; 2], other: [u64; 2]| [one[0] + other[0], one[1].wrapping_add(other[1])];
        let of_user = |rows: &mut Vec<_>, user: usize| {
            self.interactions.history(user, rows);
            rows.iter().map(|row| [1, row.digest(users[user], items[row.item as usize])]).fold([0; 2], add)
        };
        (0..users.len())
            .into_par_iter()
            .with_min_len(1 << 10)
            .map_init(Vec::new, of_user)
            .reduce(|| [0; 2], add)
    }

    /// What a model of it has to remember.
    pub fn provenance(&self) -> Provenance {
        let mut provenance = self.provenance.clone();
        if self.is_one_file {
            provenance.files.push(self.fingerprint());
        }
        provenance
    }
}
