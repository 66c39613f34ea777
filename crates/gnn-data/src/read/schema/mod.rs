//! Tables with a few columns of known roles: edges, labels, node types and signals.

mod choice;
mod options;

use choice::choose;
pub(crate) use choice::{ColumnRole, Kind};
pub use options::TableOptions;

use super::columns::{find_named, label, summary_name};
use super::names::{Role, plain};
use super::row_key_note;
use crate::error::quoted;
use crate::id_map::Strings;
use crate::table::{
    Header, Input, Layout, NumberFormat, Pieces, Records, Sample, Separator, Wanted, elements, find_header,
    is_plain_id, is_square,
};
use crate::{Error, IdMap, Source};

/// A file's rows, by the roles of their fields.
pub(crate) struct Schema {
    pub records: Records,
    pub format: String,
    /// The rows above the data, in lower case and with blanks between the fields.
    pub preamble: Vec<String>,
    pub blank_ids: usize,
    pub repeated_headers: usize,
    pub header: Header,
    /// Why the nodes may be in another column than the one taken.
    pub doubt: Option<String>,
    kind: &'static Kind,
    columns: Vec<(ColumnRole, usize)>,
    /// The fewest fields that a row may have, and the most that it may fill.
    widths: (usize, usize),
    pub number_format: NumberFormat,
}

impl Schema {
    pub fn open(source: &Source, options: &TableOptions, kind: &'static Kind) -> Result<Self, Error> {
        Self::open_among(source, options, kind, &IdMap::new())
    }

    /// `known` ids settle whether a blank in a list of ids ends the id.
    pub fn open_among(
        source: &Source,
        options: &TableOptions,
        kind: &'static Kind,
        known: &IdMap,
    ) -> Result<Self, Error> {
        let input = Input::open(source, options.encoding, kind.encoding_remedy)?;
        let is_header = |fields: &Strings| {
            let is_named = |(_, name): &(String, String)| !find_named(fields.iter(), name).is_empty();
            let has = |role: &ColumnRole| fields.iter().any(|field| role.rank(field).is_some());
            kind.schema[..kind.required].iter().all(has)
                || (!options.names.is_empty() && options.names.iter().all(is_named))
        };
        let before_attributes = separator_before_attributes(&input);
        let given = options.delimiter.map(|delimiter| delimiter.0).or(before_attributes);
        let mut layout = Layout::detect(&input, given, &is_header)?;
        if layout.rows.is_empty() {
            return Err(Error::in_file(source, "the file is empty"));
        }
        if kind.schema.contains(&ColumnRole::Target) && !options.chooses_columns() && is_square(layout.body())
        {
            return Err(Error::in_file(source, "this is an adjacency matrix; give a row for each edge"));
        }
        if kind.required == 1 && layout.separator == Separator::Blanks {
            let mut rows = layout.body().iter().map(|row| &row.fields);
            let has_columns = options.columns.as_ref().is_some_and(|list| list.contains(','))
                || (rows.clone().all(|row| row.len() == layout.width)
                    && rows.any(|row| known.index(row.get(0)).is_some()));
            if !has_columns {
                layout = Layout::under(&input, Separator::Nothing);
            }
        }
        let is_known = |name: &str| kind.schema.iter().any(|role| role.rank(name).is_some());
        let mut header = find_header(&layout, options.header, &is_header, &is_known);
        if options.header.is_none() && is_data(&header, &layout) {
            header = find_header(&layout, Some(false), &is_header, &is_known);
        }
        let width = header.names.as_ref().map_or(layout.width, Vec::len);
        let columns = choose(kind, &layout, &header, width, options)
            .map_err(|problem| header.error(source, problem))?;
        let has_attributes = has_attributes(&layout, &header);
        let words = |row: &Sample| row.fields.iter().collect::<Vec<_>>().join(" ").to_lowercase();
        let preamble = layout.rows[..header.first_row].iter().map(words).collect();
        let needed = columns.iter().map(|&(_, column)| column + 1).max().unwrap_or(0);
        let node = columns.iter().find(|taken| taken.0 == ColumnRole::Node && !options.chooses_columns());
        let doubt = node.and_then(|&(_, node)| {
            let note = row_key_note(&header, &layout.rows[header.first_row..], node, kind.columns_setting)?;
            Some(format!("{note} and the rest in order"))
        });
        // A node may list its neighbours or its labels. Where both ends are lists, those are the ids, such as coordinates.
        let first_end = layout
            .rows
            .get(header.first_row)
            .zip(columns.first())
            .map(|(row, taken)| row.fields.get(taken.1));
        let list = columns.iter().find(|taken| matches!(taken.0, ColumnRole::Target | ColumnRole::Label));
        let wanted = Wanted {
            list: list
                .filter(|_| !has_attributes && first_end.and_then(elements).is_none())
                .map(|taken| taken.1),
            ..Wanted::columns(columns.iter().map(|taken| taken.1))
        };
        Ok(Self {
            doubt,
            records: Records::with(wanted, input, &layout, &header)?,
            format: layout.describe(),
            preamble,
            blank_ids: 0,
            repeated_headers: 0,
            kind,
            header,
            columns,
            widths: (needed, if has_attributes { usize::MAX } else { width }),
            number_format: NumberFormat::of(&layout),
        })
    }

    /// Moves to the next row that has its ids. False at the end of the file.
    pub fn advance(&mut self) -> Result<bool, Error> {
        while self.records.advance()? {
            let fields = &self.records.fields;
            if fields.len() < self.widths.0
                || (fields.len() > self.widths.1 && fields.filled() > self.widths.1)
            {
                let is_edges = self.kind.columns_setting == "`columns`";
                let remedy = if is_edges {
                    "mend the row, with quotes around an id that holds the separator, or pass `lists` if each line is a node and its neighbours"
                } else {
                    "give one value on each row, with quotes around one that holds the separator"
                };
                let expected = if fields.len() < self.widths.0 { self.widths.0 } else { self.widths.1 };
                return Err(self.records.wrong_width(expected, remedy));
            }
            let ids =
                self.kind.schema[..self.kind.required].iter().filter(|&&role| role != ColumnRole::Value);
            if ids.clone().any(|&role| self.field(role).is_empty()) {
                self.blank_ids += 1;
            } else if self.records.repeats(&self.header) {
                self.repeated_headers += 1;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What `take` has made of the plain rows that start at the next one, if any do. Their ids need no further check.
    pub fn next_piece<T: Default + Send>(
        &mut self,
        pieces: &mut Pieces<T>,
        take: impl Fn(&Strings, &mut T) -> bool + Sync,
    ) -> Option<T> {
        if !self.records.nears_piece(pieces) {
            return None;
        }
        let ids = Vec::from_iter(
            self.kind.schema[..self.kind.required].iter().filter_map(|&role| self.column(role)),
        );
        let Self { records, header, widths, .. } = self;
        records.next_piece(pieces, |fields, _, rows| {
            (widths.0..=widths.1).contains(&fields.len())
                && ids.iter().all(|&column| is_plain_id(fields.get(column)))
                && !header.is_repeated_by(fields)
                && take(fields, rows)
        })
    }

    #[inline]
    pub fn column(&self, role: ColumnRole) -> Option<usize> {
        self.columns.iter().find(|&&(known, _)| known == role).map(|&(_, column)| column)
    }

    /// Empty if the file has no such column.
    #[inline]
    pub fn field(&self, role: ColumnRole) -> &str {
        self.column(role).map_or("", |column| self.records.fields.get(column))
    }

    pub fn number(&self, role: ColumnRole, text: &str, remedy: &str) -> Result<f64, Error> {
        self.number_format.number(text).ok_or_else(|| {
            let column = label(&self.header, self.column(role).unwrap_or(0));
            let hint = self.number_format.hint(text);
            self.records.error(format!("in {column}, {} is not a finite number{hint}{remedy}", quoted(text)))
        })
    }

    /// Each role and its column, as a summary shows them.
    pub fn taken(&self) -> impl Iterator<Item = (ColumnRole, String)> {
        self.columns.iter().map(|&(role, column)| (role, summary_name(&self.header, column)))
    }

    /// The same on one line, as in `node = id, label = class`.
    pub fn describe_columns(&self) -> String {
        let columns = self.taken().map(|(role, column)| format!("{} = {column}", role.name()));
        columns.collect::<Vec<_>>().join(", ")
    }

    /// Whether the header calls the two ends users and items.
    pub fn names_users_and_items(&self) -> bool {
        let name = |role| self.header.names.as_ref()?.get(self.column(role)?);
        let is = |side: Role, role| name(role).and_then(|name| side.rank(name)).is_some_and(|rank| rank < 2);
        is(Role::User, ColumnRole::Source) && is(Role::Item, ColumnRole::Target)
    }
}

/// Whether a supposed header is an edge between nodes that are called like columns, as in a graph of words.
fn is_data(header: &Header, layout: &Layout) -> bool {
    let Some(names) = header.names.as_ref().filter(|_| layout.keys.is_none()) else { return false };
    let is_surely_header = names.iter().skip(2).any(|name| ColumnRole::Weight.rank(name).is_some())
        || matches!(&names[..], [source, target, ..] if plain(source) == "source" && plain(target) == "target");
    if is_surely_header {
        return false;
    }
    let mut others = layout.rows.iter().filter(|row| !row.is_marked() && !row.fields.iter().eq(names));
    others.any(|row| {
        row.fields.len() == names.len()
            && row
                .fields
                .iter()
                .take(2)
                .any(|id| !id.is_empty() && names.iter().take(2).any(|name| name == id))
    })
}

/// What separates the fields of a file whose edges are followed by dictionaries, which have separators of their own.
fn separator_before_attributes(input: &Input) -> Option<Separator> {
    let line =
        input.start().lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    let (ids, attributes) = line.split_once('{').filter(|_| line.ends_with('}'))?;
    match ids.chars().last().filter(|_| attributes.starts_with(['\'', '}']))? {
        ' ' => Some(Separator::Blanks),
        mark @ ('\t' | ',' | ';' | '|') => Some(Separator::Character(mark)),
        _ => None,
    }
}

/// Whether edges are followed by a dictionary of attributes, as NetworkX writes them.
fn has_attributes(layout: &Layout, header: &Header) -> bool {
    layout.rows.get(header.first_row).is_some_and(|row| row.fields.get(2).starts_with('{'))
}
