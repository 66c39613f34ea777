use std::borrow::Cow;
use std::fmt;
use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::Error;
use crate::error::quoted;

pub(crate) const MAX_ID_BYTES: usize = 1024;
const MAX_IDS: usize = u32::MAX as usize;

/// Strings stored end to end, which spares an allocation and 16 bytes for each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    /// The parts of `text` up to each of these rising places.
    pub fn cut(text: &str, ends: impl Iterator<Item = usize>) -> Self {
        Self { text: text.into(), ends: ends.collect() }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The string at a position; empty past the last.
    #[inline]
    pub fn get(&self, at: usize) -> &str {
        let Some(&end) = self.ends.get(at) else { return "" };
        &self.text[at.checked_sub(1).map_or(0, |before| self.ends[before])..end]
    }

    #[inline]
    pub fn push(&mut self, string: &str) {
        self.text.push_str(string);
        self.ends.push(self.text.len());
    }

    /// Adds the string that `write` appends.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut String)) {
        write(&mut self.text);
        self.ends.push(self.text.len());
    }

    /// Adds an id, and gives its index.
    pub fn push_id(&mut self, id: &str) -> Result<u32, Error> {
        check_id(id)?;
        if self.len() == MAX_IDS {
            return Err(Error::Invalid(format!("there are more than {MAX_IDS} distinct ids")));
        }
        self.push(id);
        Ok(self.len() as u32 - 1)
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|at| self.get(at))
    }

    /// All strings, with nothing between them.
    #[inline]
    pub fn joined(&self) -> &str {
        &self.text
    }

    /// Whether every string is empty.
    pub fn all_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// The number of strings up to the last that is not empty.
    pub fn filled(&self) -> usize {
        (0..self.len()).rfind(|&at| !self.get(at).is_empty()).map_or(0, |last| last + 1)
    }
}

impl<T: AsRef<str>> FromIterator<T> for Strings {
    fn from_iter<I: IntoIterator<Item = T>>(strings: I) -> Self {
        let mut all = Self::default();
        strings.into_iter().for_each(|string| all.push(string.as_ref()));
        all
    }
}

/// The ids of some rows. An integer stands for its digits.
pub(crate) enum Ids {
    Texts(Strings),
    Integers(Vec<i64>),
}

impl Ids {
    pub fn len(&self) -> usize {
        match self {
            Self::Texts(ids) => ids.len(),
            Self::Integers(ids) => ids.len(),
        }
    }

    /// Whether a row has the id of the one before it.
    pub fn repeats_at(&self, row: usize) -> bool {
        match self {
            Self::Texts(ids) => ids.get(row - 1) == ids.get(row),
            Self::Integers(ids) => ids[row - 1] == ids[row],
        }
    }

    /// Adds a row's id to `texts`.
    pub fn spell(&self, row: usize, texts: &mut Strings) {
        match self {
            Self::Texts(ids) => texts.push(ids.get(row)),
            Self::Integers(ids) => texts.push(itoa::Buffer::new().format(ids[row])),
        }
    }
}

/// Text ids, numbered from 0 in order of first appearance. `007` and `7` are different ids.
///
/// What data frames and spreadsheets make of an id is that id: `17.0` is `17`, `1e+05` is `100000`, and `="007"` is `007`. The
/// spelling that came first is kept.
#[derive(Clone, Default)]
pub struct IdMap {
    ids: Strings,
    /// Made at the first lookup, since many jobs have none.
    indices: OnceLock<HashTable<u32>>,
    hasher: RandomState,
}

impl IdMap {
    /// An empty map.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of ids.
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether there are no ids.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The index of an id, if it is known.
    #[inline]
    pub fn index(&self, id: &str) -> Option<u32> {
        let plain = canonical(id);
        let (indices, hash) = (self.indices(), self.hasher.hash_one(&*plain));
        let exact = indices.find(hash, |&index| self.id(index) == id);
        exact.or_else(|| indices.find(hash, |&index| canonical(self.id(index)) == plain)).copied()
    }

    /// The id at an index; empty for an index past the last.
    #[inline]
    pub fn id(&self, index: u32) -> &str {
        self.ids.get(index as usize)
    }

    /// The index of an id, which is added if it is new.
    ///
    /// Fails for an empty id, an id of more than 1,024 bytes, or more ids than 32 bits can number.
    #[inline]
    pub fn intern(&mut self, id: &str) -> Result<u32, Error> {
        self.index(id).map_or_else(|| self.add(id), Ok)
    }

    /// The ids in order of their indices.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.ids.iter()
    }

    /// Adds an id from a stored file, where two spellings of one id may have an index each. Fails if it has this very one.
    pub fn push_stored(&mut self, id: &str) -> Result<u32, Error> {
        match self.index(id) {
            Some(index) if self.id(index) == id => Err(repeated_id()),
            _ => self.add(id),
        }
    }

    /// The same for all ids at once, which is quicker.
    pub fn of_stored<'a>(ids: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let mut map = Self::new();
        ids.into_iter().try_for_each(|id| map.ids.push_id(id).map(drop))?;
        Ok(Self { indices: map.indexed().ok_or_else(repeated_id)?.into(), ..map })
    }

    /// All ids, with nothing between them.
    pub(crate) fn joined(&self) -> &str {
        self.ids.joined()
    }

    /// The ids whose index `keep` accepts.
    pub(crate) fn filtered(&self, keep: impl Fn(usize) -> bool) -> Self {
        let mut ids = Strings::default();
        self.iter().enumerate().filter(|&(index, _)| keep(index)).for_each(|(_, id)| ids.push(id));
        Self::of_distinct(ids)
    }

    pub(crate) fn of_distinct(ids: Strings) -> Self {
        Self { ids, ..Self::default() }
    }

    #[inline]
    fn indices(&self) -> &HashTable<u32> {
        self.indices.get_or_init(|| self.indexed().expect("the ids are distinct"))
    }

    /// `None` if an id stands twice.
    fn indexed(&self) -> Option<HashTable<u32>> {
        let (Self { ids, hasher, .. }, mut indices) = (self, HashTable::with_capacity(self.len()));
        // With the hashes at hand, several insertions wait for memory at once.
        let hashes = Vec::from_iter(ids.iter().map(|id| hash(hasher, id)));
        for (index, &hash) in hashes.iter().enumerate() {
            let is_same =
                |&other: &u32| hashes[other as usize] == hash && ids.get(other as usize) == ids.get(index);
            let Entry::Vacant(place) = indices.entry(hash, is_same, |&other| hashes[other as usize]) else {
                return None;
            };
            place.insert(index as u32);
        }
        Some(indices)
    }

    fn add(&mut self, id: &str) -> Result<u32, Error> {
        let index = self.ids.push_id(id)?;
        let hash_at = |&index: &u32| hash(&self.hasher, self.ids.get(index as usize));
        if let Some(indices) = self.indices.get_mut() {
            indices.insert_unique(hash_at(&index), index, hash_at);
        }
        Ok(index)
    }
}

fn repeated_id() -> Error {
    Error::invalid("an id stands twice")
}

#[inline]
fn hash(hasher: &RandomState, id: &str) -> u64 {
    hasher.hash_one(&*canonical(id))
}

/// The spelling by which ids are compared.
#[inline]
pub(crate) fn canonical(id: &str) -> Cow<'_, str> {
    let may_be_converted = match id.as_bytes() {
        [b'=', b'"', _, .., b'"'] => return id[2..id.len() - 1].into(),
        [.., b'+', _, _] => true,
        [b'0'..=b'9' | b'-', .., b'0'] => id.trim_end_matches('0').ends_with('.'),
        _ => false,
    };
    may_be_converted.then(|| whole_number(id)).flatten().map_or(id.into(), Cow::Owned)
}

/// The digits of a whole number that is written as `17.0` or `1.5e+05`. A code such as `007.0` or `12E3` is none.
#[cold]
fn whole_number(id: &str) -> Option<String> {
    let (sign, unsigned) = id.split_at(usize::from(id.starts_with('-')));
    let (digits, exponent) =
        unsigned.split_once("e+").or(unsigned.split_once("E+")).unwrap_or((unsigned, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let (fraction, zeros) = (fraction.trim_end_matches('0'), exponent.parse::<usize>().ok()?);
    let is_number =
        !whole.is_empty() && whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
    let is_plain = !whole.starts_with('0') || (whole == "0" && zeros == 0);
    (is_number && is_plain && fraction.len() <= zeros).then(|| format!("{sign}{whole}{fraction:0<zeros$}"))
}

#[inline(always)]
pub(crate) fn check_id(id: &str) -> Result<(), Error> {
    #[cold]
    fn refusal(id: &str) -> Error {
        Error::Invalid(match id {
            "" => "an id is empty".into(),
            _ => format!("the id {} is longer than {MAX_ID_BYTES} bytes", quoted(id)),
        })
    }
    if is_id(id) { Ok(()) } else { Err(refusal(id)) }
}

#[inline(always)]
pub(crate) fn is_id(text: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&text.len())
}

impl PartialEq for IdMap {
    fn eq(&self, other: &Self) -> bool {
        self.ids == other.ids
    }
}

impl Eq for IdMap {}

impl fmt::Debug for IdMap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.iter()).finish()
    }
}
