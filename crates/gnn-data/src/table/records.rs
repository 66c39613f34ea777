//! The rows of a table, whatever its format and however many files it has.

use std::fmt::Display;

use super::file_rows::{FileRows, Selection};
use super::frame::{Decoded, TypedColumns};
use super::header::{Header, find_header};
use super::input::{Input, LaterFiles, OpenFile};
use super::layout::{Format, Layout};
use super::list_cell::elements;
use super::pieces::Pieces;
use super::scan::Separator;
use crate::Error;
use crate::error::{counted, quoted};
use crate::id_map::{Ids, Strings, is_id};
use crate::interactions::Moment;
use crate::read::{is_column_name, tells_likes};

/// What a reader wants of a table.
#[derive(Default)]
pub(crate) struct Wanted {
    /// The columns that it reads, if not all. Any other may be blank.
    pub columns: Option<Vec<usize>>,
    /// Those among them that it takes from [`Records::moment`] and [`Records::integer_ids`].
    pub typed: TypedColumns,
    /// The one in which a list stands for a row for each element.
    pub list: Option<usize>,
    /// Whether a column that comes too late to be read is refused if it [tells likes](tells_likes).
    pub guards_likes: bool,
}

impl Wanted {
    pub fn columns(columns: impl IntoIterator<Item = usize>) -> Self {
        Self { columns: Some(columns.into_iter().collect()), ..Self::default() }
    }
}

/// The rows of data in a table, one at a time, without the empty lines.
pub(crate) struct Records {
    rows: FileRows,
    later: LaterFiles,
    /// How many of those have been opened.
    files: usize,
    selection: Selection,
    separator: Separator,
    /// Whether a row may be a header again.
    pub is_plain_text: bool,
    list: Option<usize>,
    /// The rows that a list still stands for, from the last to the next.
    unnested: Vec<Strings>,
    /// The current row.
    pub fields: Strings,
    /// Its file, and the line on which it starts.
    pub file: String,
    pub line: u64,
}

/// Rows of a typed table, in columns.
pub(crate) struct Batch<'a> {
    decoded: &'a Decoded,
    rows: &'a FileRows,
}

impl Batch<'_> {
    pub fn len(&self) -> usize {
        self.decoded.waiting.end
    }

    /// The cells of a column, unless it is typed or comes from the names of folders.
    pub fn cells(&self, column: usize) -> Option<&Strings> {
        self.decoded.columns.get(self.rows.own_column(column)?).filter(|cells| cells.len() > 0)
    }

    /// The times, if they are dates or timestamps.
    pub fn moments(&self) -> &[Moment] {
        &self.decoded.moments
    }

    /// The times, if they are integers.
    pub fn ticks(&self) -> &[i64] {
        self.decoded.ticks.as_ref().map_or(&[], |ticks| &ticks.1)
    }

    /// The ratings, if they are numbers.
    pub fn ratings(&self) -> &[f32] {
        self.decoded.ratings.as_ref().map_or(&[], |ratings| &ratings.1)
    }
}

impl Records {
    /// With every column.
    pub fn new(input: Input, layout: &Layout, header: &Header) -> Result<Self, Error> {
        Self::with(Wanted::default(), input, layout, header)
    }

    pub fn with(wanted: Wanted, input: Input, layout: &Layout, header: &Header) -> Result<Self, Error> {
        let Wanted { columns: used, typed, list, guards_likes } = wanted;
        let selection = Selection { names: header.names.clone(), used, typed, guards_likes };
        Ok(Self {
            file: input.first.name.clone(),
            rows: FileRows::new(input.first, layout, header, &selection)?,
            later: input.later,
            files: 0,
            selection,
            separator: layout.separator,
            is_plain_text: matches!(layout.format, Format::Text | Format::Excel),
            list,
            unnested: Vec::new(),
            fields: Strings::default(),
            line: 0,
        })
    }

    /// Moves to the next row. False at the end of the table.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        if let Some(row) = self.unnested.pop() {
            self.fields = row;
            return Ok(true);
        }
        self.line = loop {
            match self.rows.next(&mut self.fields)? {
                Some(line) => break line,
                None if self.open_next_file()? => {}
                None => return Ok(false),
            }
        };
        if let Some(column) = self.list
            && may_be_list(self.fields.get(column))
        {
            self.unnest(column);
        }
        Ok(true)
    }

    /// The current row's time, if its column is typed.
    #[inline]
    pub fn moment(&self) -> Option<Moment> {
        self.rows.typed()?.moment()
    }

    /// Its user and item, if their columns are typed.
    #[inline]
    pub fn integer_ids(&self) -> Option<[i64; 2]> {
        self.rows.typed()?.ids()
    }

    /// The batch of a typed table that begins with the current row, if all its ids are plain.
    #[inline]
    pub fn batch(&self) -> Option<Batch<'_>> {
        Some(Batch { decoded: self.rows.typed()?.batch()?, rows: &self.rows })
    }

    /// The users and the items of that batch, which is then done with.
    pub fn take_batch(&mut self) -> Option<[Ids; 2]> {
        self.rows.take_batch()
    }

    /// Whether one of these pieces of a text may start at the next row.
    #[inline]
    pub fn nears_piece<T: Default + Send>(&mut self, pieces: &Pieces<T>) -> bool {
        self.rows.lines().is_some_and(|lines| pieces.is_due(self.files, &lines.text))
            && self.unnested.is_empty()
    }

    /// Moves past that piece, if one does. [`Self::line`] is then its first.
    pub fn next_piece<T: Default + Send>(
        &mut self,
        pieces: &mut Pieces<T>,
        take: impl Fn(&Strings, u64, &mut T) -> bool + Sync,
    ) -> Option<T> {
        let lines = self.rows.lines()?;
        self.line = lines.text.line;
        lines.next_piece(pieces, self.files, take)
    }

    /// Whether nothing but blanks and separators follows the current row in a file of text.
    pub(super) fn is_last(&mut self) -> Result<bool, Error> {
        self.rows.has_ended_text()
    }

    /// An error about the current row.
    pub fn error(&self, problem: impl Display) -> Error {
        Error::at_line(&self.file, self.line, problem)
    }

    /// An error for a row with too few or too many fields.
    pub fn wrong_width(&self, width: usize, remedy: &str) -> Error {
        let fields = if self.fields.len() == width { self.fields.filled() } else { self.fields.len() };
        let (start, found) = (quoted(self.fields.get(0)), counted(fields, "field"));
        self.error(format!("the row that starts {start} has {found} where {width} are expected; {remedy}"))
    }

    /// Whether the current row repeats the header, as happens when files are joined.
    #[inline]
    pub fn repeats(&self, header: &Header) -> bool {
        self.is_plain_text && header.is_repeated_by(&self.fields)
    }

    /// Makes a row of each element, with the elements of any other list of that length beside it. An empty list is a blank.
    #[cold]
    fn unnest(&mut self, column: usize) {
        let is_used = |at: usize| self.selection.used.as_ref().is_none_or(|used| used.contains(&at));
        let lists = Vec::from_iter(
            self.fields.iter().enumerate().map(|(at, cell)| elements(cell).filter(|_| is_used(at))),
        );
        let Some(length) = lists[column].as_ref().map(Strings::len) else { return };
        let row = |place: usize| {
            let cell = |(at, list): (usize, &Option<Strings>)| match list {
                Some(list) if list.len() == length => list.get(place).to_owned(),
                _ if is_used(at) => self.fields.get(at).to_owned(),
                _ => String::new(),
            };
            Strings::from_iter(lists.iter().enumerate().map(cell))
        };
        self.unnested = (1..length).rev().map(row).collect();
        self.fields = row(0);
    }

    #[cold]
    fn open_next_file(&mut self) -> Result<bool, Error> {
        while let Some(file) = self.later.open_next()? {
            if !file.content.is_empty() {
                let (layout, header) = self.layout_of(&file)?;
                self.file.clone_from(&file.name);
                self.files += 1;
                self.rows = FileRows::new(file, &layout, &header, &self.selection)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A later file has its columns by name or, if the first has no names, by position.
    fn layout_of(&self, file: &OpenFile) -> Result<(Layout, Header), Error> {
        let names = self.selection.names.as_deref();
        let is_name = |field: &str| match names {
            Some(names) => !field.is_empty() && names.iter().any(|name| name.eq_ignore_ascii_case(field)),
            None => is_column_name(field),
        };
        let least = names.map_or(2, |names| names.len().saturating_sub(file.partition.len()).clamp(1, 2));
        let is_header = |fields: &Strings| fields.iter().filter(|field| is_name(field)).count() >= least;
        let mut layout = Layout::of_file(file, Some(self.separator), &is_header)?;
        if names.is_some() && layout.keys.is_none() && !layout.rows.iter().any(|row| is_header(&row.fields)) {
            layout = Layout::of_file(file, None, &is_header)?;
        }
        let has_header = names.is_some() || layout.rows.first().is_some_and(|row| is_header(&row.fields));
        let header = find_header(&layout, (!has_header).then_some(false), &is_header, &|_| false);
        if names.is_none() && header.names.is_some() {
            return Err(Error::in_file(&file.name, "this file has a header, and the first one has none"));
        }
        let mut own = header.names.iter().flatten().enumerate().filter(|_| self.selection.guards_likes);
        let cells = |column| layout.rows[header.first_row..].iter().map(move |row| row.fields.get(column));
        if let Some((_, name)) =
            own.find(|&(column, name)| !is_name(name) && tells_likes(name, cells(column)))
        {
            let problem = "which the first file lacks; add it there, or choose the columns with `columns`";
            return Err(Error::in_file(
                &file.name,
                format!("this file has the column {}, {problem}", quoted(name)),
            ));
        }
        Ok((layout, header))
    }
}

/// The id in a cell. Database clients write these where there is no value, but `NA` and `null` may be somebody's name.
#[inline(always)]
pub(crate) fn without_null(cell: &str) -> &str {
    if matches!(cell, "NULL" | "\\N") { "" } else { cell }
}

/// Whether a cell is an id just as it stands.
#[inline(always)]
pub(crate) fn is_plain_id(cell: &str) -> bool {
    is_id(without_null(cell)) && !may_be_list(cell)
}

/// By its byte, since `starts_with` calls `memcmp` for each row.
#[inline]
fn may_be_list(cell: &str) -> bool {
    cell.as_bytes().first() == Some(&b'[')
}
