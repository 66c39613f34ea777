//! The rows of one file of a table, in the columns of the table's first file.

use super::frame::{FrameRows, TypedColumns};
use super::header::Header;
use super::input::{Content, OpenFile};
use super::layout::Layout;
use super::lines::Lines;
use crate::Error;
use crate::error::{listed, quoted};
use crate::id_map::{Ids, Strings};

/// The columns of a table, and which of them a reader needs.
pub(super) struct Selection {
    pub names: Option<Vec<String>>,
    /// Rising. `None` stands for all.
    pub used: Option<Vec<usize>>,
    pub typed: TypedColumns,
    /// As [`Wanted`](super::Wanted) has it.
    pub guards_likes: bool,
}

pub(super) struct FileRows {
    rows: Rows,
    /// The file's own columns among those in use.
    used: Vec<usize>,
    /// Where the table's columns come from, unless the file has them all in their order.
    places: Option<Vec<Place>>,
    /// A row as the file has it, and the number of its columns.
    own: (Strings, usize),
}

enum Rows {
    Text(Box<Lines>),
    /// With the file's name and the number of rows given.
    Typed(Box<FrameRows>, String, u64),
}

enum Place {
    Column(usize),
    Constant(String),
}

impl FileRows {
    pub fn new(
        file: OpenFile,
        layout: &Layout,
        header: &Header,
        selection: &Selection,
    ) -> Result<Self, Error> {
        let all = header.names.as_deref().unwrap_or_default();
        let own = &all[..all.len().saturating_sub(layout.partition_columns)];
        let places = match selection.names.as_deref().filter(|&names| names != own) {
            Some(names) => Some(places(names, own, &file, selection)?),
            None => None,
        };
        let own_column = |column: usize| own_column(places.as_deref(), column);
        let mut used = Vec::from_iter(selection.used.iter().flatten().copied().filter_map(own_column));
        used.sort_unstable();
        used.dedup();
        let rows = match file.content {
            Content::Text(text) | Content::Sheet(text) => Rows::Text(
                Lines::new(text, layout, header, own, selection.guards_likes && file.again.is_none()).into(),
            ),
            Content::Frame(frame) => {
                used.retain(|&column| column < own.len());
                let TypedColumns { time, rating, ids } = selection.typed;
                let ids = ids.and_then(|[users, items]| Some([own_column(users)?, own_column(items)?]));
                let typed = TypedColumns {
                    time: time.and_then(own_column),
                    rating: rating.and_then(own_column),
                    ids,
                };
                let rows = frame.rows(selection.used.as_ref().map(|_| &used[..]), typed);
                Rows::Typed(rows.into(), file.name, 0)
            }
        };
        Ok(Self { rows, used, places, own: (Strings::default(), own.len()) })
    }

    /// Puts the next row into `fields`, and gives its line, which in a typed table is its number.
    #[inline]
    pub fn next(&mut self, fields: &mut Strings) -> Result<Option<u64>, Error> {
        let (own, width) = (&mut self.own.0, self.own.1);
        let row = if self.places.is_some() { &mut *own } else { &mut *fields };
        let line = match &mut self.rows {
            Rows::Text(lines) => lines.next(row, &self.used)?.then_some(lines.line),
            Rows::Typed(rows, name, count) => {
                *count += 1;
                rows.next(row).map_err(|cause| Error::reading(name, cause))?.then_some(*count)
            }
        };
        if let Some(places) = &self.places {
            fields.clear();
            // A row with too few or too many fields keeps that fault, for its reader to report.
            let is_cut = self.used.last().is_some_and(|&last| own.len() <= last);
            for place in &places[..if is_cut { own.len().min(1) } else { places.len() }] {
                fields.push(match place {
                    &Place::Column(column) => own.get(column),
                    Place::Constant(value) => value,
                });
            }
            own.iter().skip(width).for_each(|extra| fields.push(extra));
        }
        Ok(line)
    }

    #[inline]
    pub fn typed(&self) -> Option<&FrameRows> {
        if let Rows::Typed(rows, ..) = &self.rows { Some(rows) } else { None }
    }

    /// The file's own number for a column of the table, unless its folders give that.
    pub fn own_column(&self, column: usize) -> Option<usize> {
        own_column(self.places.as_deref(), column)
    }

    pub fn take_batch(&mut self) -> Option<[Ids; 2]> {
        let Rows::Typed(rows, _, count) = &mut self.rows else { return None };
        rows.take_batch().inspect(|[users, _]| *count += users.len() as u64 - 1)
    }

    /// Its lines, if they are text with the table's columns in their order.
    #[inline]
    pub fn lines(&mut self) -> Option<&mut Lines> {
        if let (Rows::Text(lines), None) = (&mut self.rows, &self.places) { Some(lines) } else { None }
    }

    /// Whether the row that was given last ends a file of text.
    pub fn has_ended_text(&mut self) -> Result<bool, Error> {
        if let Rows::Text(lines) = &mut self.rows { lines.is_exhausted() } else { Ok(false) }
    }
}

fn own_column(places: Option<&[Place]>, column: usize) -> Option<usize> {
    match places.map(|places| places.get(column)) {
        Some(Some(&Place::Column(own))) => Some(own),
        Some(_) => None,
        None => Some(column),
    }
}

/// For each of the table's `names`, its place among a file's `own` columns or its folders.
fn places(
    names: &[String],
    own: &[String],
    file: &OpenFile,
    selection: &Selection,
) -> Result<Vec<Place>, Error> {
    let place = |(column, name): (usize, &String)| {
        let is_same = |other: &String| other.eq_ignore_ascii_case(name);
        let in_file =
            own.get(column).is_some_and(is_same).then_some(column).or_else(|| own.iter().position(is_same));
        let in_folders = file.partition.iter().rfind(|(other, _)| is_same(other));
        match (in_file, in_folders) {
            (Some(own), _) => Ok(Place::Column(own)),
            (None, Some((_, value))) => Ok(Place::Constant(value.clone())),
            _ if selection.used.as_ref().is_some_and(|used| !used.contains(&column)) => {
                Ok(Place::Constant(String::new()))
            }
            _ => {
                let (wanted, found) = if own.is_empty() {
                    (format!("the columns {}", listed(names)), "no header with those names".into())
                } else {
                    (format!("the column {}", quoted(name)), format!("only {}", listed(own)))
                };
                Err(Error::in_file(
                    &file.name,
                    format!("the first file has {wanted}, and this one has {found}"),
                ))
            }
        }
    };
    names.iter().enumerate().map(place).collect()
}
