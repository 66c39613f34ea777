//! The files of a folder in TU format.

use std::path::{Path, PathBuf};

use gnn_graph::Dense;

use crate::error::{counted, listed, one_line, quoted};
use crate::features::parse_feature;
use crate::table::{Header, Input, Layout, NumberFormat, Records};
use crate::{Error, IdMap, Source};

/// A row's number from 1 to `most`, counted from 0.
pub(super) fn number(row: &Records, at: usize, width: usize, noun: &str, most: usize) -> Result<u32, Error> {
    if row.fields.filled() != width {
        return Err(row.wrong_width(width, "mend the row"));
    }
    let text = row.fields.get(at);
    let number = text.parse::<u32>().ok().filter(|&number| (1..=most).contains(&(number as usize)));
    let range = if most == u32::MAX as usize { "from 1 on".into() } else { format!("from 1 to {most}") };
    number
        .map(|number| number - 1)
        .ok_or_else(|| row.error(format!("{} is not the number of a {noun}, {range}", quoted(text))))
}

/// The folder, and the name that its files start with.
pub(super) struct Files(PathBuf, String);

type Take<'a> = &'a mut dyn FnMut(&Records) -> Result<(), Error>;

impl Files {
    pub fn find(folder: &Path) -> Result<Self, Error> {
        let remedy =
            "give a folder in TU format, with NAME_A.txt, NAME_graph_indicator.txt and NAME_graph_labels.txt";
        if folder.is_file() {
            return Err(Error::in_file(folder.display(), format!("this is a file; {remedy}")));
        }
        let entries = std::fs::read_dir(folder).map_err(|cause| Error::reading(folder.display(), cause))?;
        let name = |entry: std::fs::DirEntry| {
            Some(entry.file_name().to_str()?.trim_end_matches(".gz").strip_suffix("_A.txt")?.to_owned())
        };
        // Archives from macOS have a hidden twin of each file.
        let mut names =
            Vec::from_iter(entries.flatten().filter_map(name).filter(|name| !name.starts_with("._")));
        names.sort();
        names.dedup();
        match &names[..] {
            [name] => Ok(Self(folder.into(), name.clone())),
            [] => Err(Error::in_file(folder.display(), format!("there is no file of edges; {remedy}"))),
            _ => Err(Error::in_file(
                folder.display(),
                format!("it holds the sets {}; give each a folder", listed(&names)),
            )),
        }
    }

    /// Hands each row of a file to `take`, and returns the file if it exists.
    fn optional(&self, part: &str, take: Take) -> Result<Option<Source>, Error> {
        let paths = ["txt", "txt.gz"].map(|ending| self.0.join(format!("{}_{part}.{ending}", self.1)));
        let Some(source) = paths.into_iter().find(|path| path.exists()).map(Source::path) else {
            return Ok(None);
        };
        let input = Input::open(&source, None, "save it as UTF-8")?;
        let layout = Layout::detect(&input, None, &|_| false)?;
        let comments = layout.rows.iter().take_while(|row| row.is_marked()).count();
        let mut records = Records::new(input, &layout, &Header::none(comments))?;
        while records.advance()? {
            take(&records)?;
        }
        Ok(Some(source))
    }

    pub fn required(
        &self,
        part: &str,
        mut take: impl FnMut(&Records) -> Result<(), Error>,
    ) -> Result<Source, Error> {
        let missing =
            || Error::in_file(self.0.display(), format!("{}_{part}.txt is missing", one_line(&self.1)));
        self.optional(part, &mut take)?.ok_or_else(missing)
    }

    /// The distinct rows of a file that has one for each of `count` nodes or graphs, and each one's index among them.
    pub fn names(&self, part: &str, count: usize, noun: &str) -> Result<Option<(IdMap, Vec<u32>)>, Error> {
        let (mut names, mut of) = (IdMap::new(), Vec::new());
        let source = self.optional(part, &mut |row| {
            let name = Vec::from_iter(row.fields.iter().take(row.fields.filled())).join(" ");
            names.intern(&name).map(|index| of.push(index)).map_err(|error| row.error(error))
        })?;
        source.map(|source| check_rows(&source, of.len(), count, noun).map(|()| (names, of))).transpose()
    }

    pub fn attributes(&self, nodes: usize) -> Result<Option<Dense>, Error> {
        let (mut values, mut width) = (Vec::new(), None);
        let source = self.optional("node_attributes", &mut |row| {
            let width = *width.get_or_insert(row.fields.filled());
            if row.fields.filled() != width {
                return Err(row.wrong_width(width, "every node needs equally many numbers"));
            }
            let mut fields = row.fields.iter().take(width);
            fields.try_for_each(|field| {
                parse_feature(field, NumberFormat::EITHER)
                    .map(|value| values.push(value))
                    .map_err(|problem| row.error(problem))
            })
        })?;
        let (Some(source), width) = (source, width.unwrap_or(1)) else { return Ok(None) };
        check_rows(&source, values.len() / width, nodes, "node")?;
        Dense::new(values, width).map(Some).map_err(|error| Error::in_file(source, error))
    }
}

fn check_rows(source: &Source, rows: usize, expected: usize, noun: &str) -> Result<(), Error> {
    if rows == expected {
        return Ok(());
    }
    Err(Error::in_file(
        source,
        format!("it has {}, and the graph indicator has {}", counted(rows, "row"), counted(expected, noun)),
    ))
}
