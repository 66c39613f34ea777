//! Public data: what there is, where it is kept and how it is fetched.

#[cfg(feature = "fetch")]
mod fetch;
mod folder;
mod sets;

#[cfg(feature = "fetch")]
pub use fetch::Fetcher;
pub use folder::DataFolder;
pub(crate) use folder::Located;

use crate::Error;
use crate::error::quoted;

/// A public dataset in the registry. It belongs to its makers.
///
/// ```
/// let set = gnn_data::PublicSet::find("gowalla")?;
/// assert_eq!(set.files()[0].name(), "train.txt");
/// # Ok::<(), gnn_data::Error>(())
/// ```
#[derive(Debug)]
pub struct PublicSet {
    name: &'static str,
    kind: Kind,
    summary: &'static str,
    licence: &'static str,
    credit: &'static str,
    example: &'static str,
    supply: Distribution,
    files: &'static [PublicFile],
}

/// A file of a [`PublicSet`].
#[derive(Debug)]
pub struct PublicFile {
    name: &'static str,
    bytes: u64,
    sha256: &'static str,
    /// Its name at the source.
    original: &'static str,
    /// What `@name` alone stands for.
    uses: &'static [Use],
    is_lists: bool,
    is_latin1: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Interactions,
    Graph,
    Graphs,
}

/// What a reader wants of a set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Use {
    Data,
    Labels,
    Features,
    Items,
}

#[derive(Debug)]
enum Distribution {
    /// The address of a folder that holds the files.
    Folder(&'static str),
    /// The address of a folder, and an archive in it that holds the files in a folder named as the set.
    Zip(&'static str, PublicFile),
    /// The terms forbid mirrors, so this says where a person gets the files.
    Makers(&'static str),
}

impl PublicSet {
    /// Every set.
    pub fn all() -> &'static [Self] {
        sets::ALL
    }

    /// The set of this name, in any case and with or without `@`.
    pub fn find(name: &str) -> Result<&'static Self, Error> {
        let bare = name.strip_prefix('@').unwrap_or(name);
        Self::all().iter().find(|set| set.name.eq_ignore_ascii_case(bare)).ok_or_else(|| {
            let names = Vec::from_iter(Self::all().iter().map(Self::name)).join(", ");
            Error::Invalid(format!(
                "there is no public dataset {}; there are {names}, and @shop and @karate are built in",
                quoted(name)
            ))
        })
    }

    /// Its name, which is also that of its folder.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// `interactions`, `graph`, or `graphs` for a folder in TU format.
    pub fn kind(&self) -> &'static str {
        ["interactions", "graph", "graphs"][self.kind as usize]
    }

    /// What it holds, in a few words.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// The terms of use, as far as its source states them.
    pub fn licence(&self) -> &'static str {
        self.licence
    }

    /// Whom to cite.
    pub fn credit(&self) -> &'static str {
        self.credit
    }

    /// A command that uses it.
    pub fn example(&self) -> &'static str {
        self.example
    }

    /// The address of its files or their archive or, if it [is not downloaded](Self::is_downloadable), where to get them.
    pub fn source(&self) -> String {
        match &self.supply {
            Distribution::Folder(address) => format!("{address}/"),
            Distribution::Zip(address, archive) => format!("{address}/{}", archive.original),
            Distribution::Makers(place) => (*place).into(),
        }
    }

    /// False if its terms forbid mirrors, so that it has to be got by hand.
    pub fn is_downloadable(&self) -> bool {
        !matches!(self.supply, Distribution::Makers(_))
    }

    /// Its files.
    pub fn files(&self) -> &'static [PublicFile] {
        self.files
    }

    /// The size of all its files.
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(PublicFile::bytes).sum()
    }
}

impl PublicFile {
    const fn new(name: &'static str, bytes: u64, sha256: &'static str) -> Self {
        Self { name, bytes, sha256, original: name, uses: &[], is_lists: false, is_latin1: false }
    }

    const fn originally(self, original: &'static str) -> Self {
        Self { original, ..self }
    }

    const fn used_as(self, uses: &'static [Use]) -> Self {
        Self { uses, ..self }
    }

    const fn lists(self) -> Self {
        Self { is_lists: true, ..self }
    }

    const fn latin1(self) -> Self {
        Self { is_latin1: true, ..self }
    }

    /// Its name in the set's folder.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Its SHA-256, in lower-case hexadecimal.
    pub fn sha256(&self) -> &'static str {
        self.sha256
    }
}
