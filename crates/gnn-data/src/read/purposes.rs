//! Tables with a few columns of known purposes: edges, labels, node types and signals.

use super::columns::{find_named, label};
use super::names::{Role, among, best_ranked, first_true, plain};
use super::values::parse_number;
use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::table::{Header, Layout, Records, Separator, Text, find_header};
use crate::{Delimiter, Encoding, Error, Source};

/// How to read a table about a graph. By default everything is worked out from the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct TableOptions {
    columns: Option<String>,
    names: Vec<(String, String)>,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) header: Option<bool>,
    pub(crate) encoding: Option<Encoding>,
}

impl TableOptions {
    /// Gives the columns' purposes in order, as in `source,target,_,weight`, where `_` skips one.
    pub fn columns(self, purposes: impl Into<String>) -> Self {
        Self { columns: Some(purposes.into()), ..self }
    }

    /// Takes the column for a purpose, such as `weight`, by its name in the header.
    pub fn column(mut self, purpose: impl Into<String>, name: impl Into<String>) -> Self {
        self.names.push((purpose.into(), name.into()));
        self
    }

    /// Sets what separates the fields.
    pub fn delimiter(self, delimiter: Delimiter) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Says whether the file has a header.
    pub fn header(self, header: bool) -> Self {
        Self { header: Some(header), ..self }
    }

    /// Sets the encoding of a file that has no byte-order mark and is not UTF-8.
    pub fn encoding(self, encoding: Encoding) -> Self {
        Self { encoding: Some(encoding), ..self }
    }
}

/// What a column is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Source,
    Target,
    Weight,
    Type,
    Node,
    Label,
    Value,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        ["source", "target", "weight", "type", "node", "label", "value"][self as usize]
    }

    /// How well a header's name fits; the lowest rank wins.
    pub fn rank(self, name: &str) -> Option<u8> {
        let bare = plain(name);
        let is = |names: &str| among(names, &bare);
        let numbered = |stems: &str, marks: &str| {
            marks.chars().any(|mark| bare.strip_suffix(mark).is_some_and(|stem| among(stems, stem)))
        };
        const ENDS: &str = "node nodeid id vertex user protein gene author person";
        first_true(&match self {
            Self::Source => [
                is(
                    "source src from sourceid srcid fromid fromnode fromnodeid sourcenode startid head follower citing",
                ),
                numbered(ENDS, "1a"),
                Role::User.rank(name).is_some(),
            ],
            Self::Target => [
                is(
                    "target dst dest to targetid dstid toid tonode tonodeid targetnode endid destination tail followee cited",
                ),
                numbered(ENDS, "2b"),
                Role::Item.rank(name).is_some(),
            ],
            Self::Weight => {
                [is("weight weights edgeweight"), is("strength score combinedscore"), is("value count")]
            }
            Self::Type => [is("edgetype nodetype relation relationship"), is("type kind"), false],
            Self::Node => {
                [is("node nodeid vertex index"), is("id"), is("name") || Role::User.rank(name).is_some()]
            }
            Self::Label => {
                [is("label labels class"), is("group category community cluster"), is("type club topic tag")]
            }
            Self::Value => [is("coefficient"), is("value signal"), is("score heat")],
        })
    }
}

/// A kind of file.
pub(crate) struct Kind {
    /// In the order of a file without a header.
    pub purposes: &'static [Purpose],
    /// How many of them, from the first, every file has.
    pub required: usize,
    /// The flag that lists the columns.
    pub columns_flag: &'static str,
    pub encoding_remedy: &'static str,
}

/// A file's rows, by the purposes of their fields.
pub(crate) struct PurposeTable {
    pub records: Records,
    pub format: String,
    pub blank_ids: usize,
    pub repeated_headers: usize,
    kind: &'static Kind,
    header: Header,
    columns: Vec<(Purpose, usize)>,
    /// The fewest fields that a row may have, and the most that it may fill.
    widths: (usize, usize),
    decimal_comma: bool,
}

impl PurposeTable {
    pub fn open(source: &Source, options: &TableOptions, kind: &'static Kind) -> Result<Self, Error> {
        let text = Text::open(source, options.encoding, kind.encoding_remedy)?;
        let is_header = |fields: &Strings| {
            let is_named = |(_, name): &(String, String)| !find_named(fields.iter(), name).is_empty();
            let has = |purpose: &Purpose| fields.iter().any(|field| purpose.rank(field).is_some());
            kind.purposes[..kind.required].iter().all(has)
                || (!options.names.is_empty() && options.names.iter().all(is_named))
        };
        let mut layout = Layout::detect(&text, options.delimiter.map(|delimiter| delimiter.0), &is_header)?;
        if layout.rows.is_empty() {
            return Err(Error::in_file(source, "the file is empty"));
        }
        // In a list of ids, blanks that split only some lines belong to the ids.
        let is_ragged = layout.body().iter().any(|row| row.fields.len() != layout.width);
        if kind.required == 1 && layout.separator == Separator::Blanks && is_ragged {
            layout = Layout::under(&text, Separator::Nothing);
        }
        let is_known = |name: &str| kind.purposes.iter().any(|purpose| purpose.rank(name).is_some());
        let mut header = find_header(&layout, options.header, &is_header, &is_known);
        if options.header.is_none() && is_data(&header, &layout) {
            header = find_header(&layout, Some(false), &is_header, &is_known);
        }
        let width = header.names.as_ref().map_or(layout.width, Vec::len);
        let columns =
            choose(kind, &layout, &header, width, options).map_err(|problem| match header.names {
                Some(_) => Error::at_line(source, header.line, problem),
                None => Error::in_file(source, problem),
            })?;
        let has_attributes = layout.separator == Separator::Blanks && has_attributes(&layout, &header);
        let needed = columns.iter().map(|&(_, column)| column + 1).max().unwrap_or(0);
        Ok(Self {
            records: Records::new(text, &layout, &header),
            format: layout.describe(),
            blank_ids: 0,
            repeated_headers: 0,
            kind,
            header,
            columns,
            widths: (needed, if has_attributes { usize::MAX } else { width }),
            decimal_comma: layout.separator == Separator::SEMICOLON,
        })
    }

    /// Moves to the next row that has its ids. False at the end of the file.
    pub fn advance(&mut self) -> Result<bool, Error> {
        while self.records.advance()? {
            let fields = &self.records.fields;
            if fields.len() < self.widths.0
                || (fields.len() > self.widths.1 && fields.filled() > self.widths.1)
            {
                let is_edges = self.kind.columns_flag == "--columns";
                let remedy = if is_edges {
                    "mend the row, with quotes around an id that holds the separator, or pass --lists if each line is a node and its neighbours"
                } else {
                    "give one value on each row, with quotes around one that holds the separator"
                };
                let expected = if fields.len() < self.widths.0 { self.widths.0 } else { self.widths.1 };
                return Err(self.records.wrong_width(expected, remedy));
            }
            let ids =
                self.kind.purposes[..self.kind.required].iter().filter(|&&purpose| purpose != Purpose::Value);
            if ids.clone().any(|&purpose| self.field(purpose).is_empty()) {
                self.blank_ids += 1;
            } else if self.records.repeats(&self.header) {
                self.repeated_headers += 1;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub fn column(&self, purpose: Purpose) -> Option<usize> {
        self.columns.iter().find(|&&(known, _)| known == purpose).map(|&(_, column)| column)
    }

    /// Empty if the file has no such column.
    #[inline]
    pub fn field(&self, purpose: Purpose) -> &str {
        self.column(purpose).map_or("", |column| self.records.fields.get(column))
    }

    pub fn number(&self, purpose: Purpose, text: &str, remedy: &str) -> Result<f64, Error> {
        parse_number(text, self.decimal_comma).ok_or_else(|| {
            let column = label(&self.header, self.column(purpose).unwrap_or(0));
            self.records.error(format!("in {column}, {} is not a finite number{remedy}", quoted(text)))
        })
    }

    /// Each purpose and its column, as a summary shows them.
    pub fn taken(&self) -> impl Iterator<Item = (Purpose, String)> {
        let name =
            |column: usize| self.header.names.as_ref()?.get(column).filter(|name| !name.is_empty()).cloned();
        self.columns.iter().map(move |&(purpose, column)| {
            (purpose, name(column).unwrap_or_else(|| label(&self.header, column)))
        })
    }

    pub fn skipped_lines(&self) -> usize {
        self.header.skipped
    }
}

/// Whether a supposed header is an edge between nodes that are called like columns, as in a graph of words.
fn is_data(header: &Header, layout: &Layout) -> bool {
    let Some(names) = header.names.as_ref().filter(|_| layout.keys.is_none()) else { return false };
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

/// Whether edges are followed by a dictionary of attributes, as NetworkX writes them.
fn has_attributes(layout: &Layout, header: &Header) -> bool {
    layout.rows.get(header.first_row).is_some_and(|row| row.fields.get(2).starts_with('{'))
}

fn choose(
    kind: &Kind,
    layout: &Layout,
    header: &Header,
    width: usize,
    options: &TableOptions,
) -> Result<Vec<(Purpose, usize)>, String> {
    let (required, flag) = (&kind.purposes[..kind.required], kind.columns_flag);
    let all: Vec<&str> = kind.purposes.iter().map(|purpose| purpose.name()).collect();
    if width < required.len() {
        let start = layout.rows.first().map_or("", |row| row.fields.get(0));
        let remedy = if flag == "--columns" { "; name the separator with --delimiter" } else { "" };
        return Err(format!(
            "found one column ({}) where a {} and a {} are needed{remedy}",
            quoted(start),
            all[0],
            all[1]
        ));
    }
    let purpose_of = |name: &str| {
        let known = kind.purposes.iter().find(|purpose| purpose.name().eq_ignore_ascii_case(name)).copied();
        known.ok_or_else(|| {
            format!(
                "{} is not a column; {flag} lists {} or _ for each, in order",
                quoted(name),
                all.join(", ")
            )
        })
    };

    let mut columns: Vec<(Purpose, usize)> = Vec::new();
    for (column, name) in options.columns.iter().flat_map(|list| list.split(',').map(str::trim).enumerate()) {
        if name != "_" {
            columns.push((purpose_of(name)?, column));
        }
        if column >= width {
            return Err(format!("{flag} lists more than the file's {}", counted(width, "column")));
        }
    }
    for (purpose, wanted) in &options.names {
        let names = header.names.as_deref().unwrap_or_default();
        match find_named(names.iter().map(String::as_str), wanted)[..] {
            [column] => columns.push((purpose_of(purpose)?, column)),
            _ if names.is_empty() => {
                return Err(format!("no header has a column for --{purpose}-column; use {flag}"));
            }
            _ => {
                return Err(format!(
                    "--{purpose}-column {} is not one of the columns {}",
                    quoted(wanted),
                    listed(names)
                ));
            }
        }
    }
    if (0..columns.len())
        .any(|at| columns[..at].iter().any(|other| other.0 == columns[at].0 || other.1 == columns[at].1))
    {
        return Err("a column or a purpose is named twice".into());
    }

    match (&options.columns, &header.names) {
        (Some(_), _) => {}
        (None, Some(names)) => take_known_names(kind, names, &mut columns)?,
        (None, None) => {
            let data = &layout.rows[header.first_row..];
            let filled =
                data.iter().map(|row| row.fields.filled()).max().unwrap_or(0).clamp(required.len(), width);
            if filled > kind.purposes.len() && !has_attributes(layout, header) {
                let lists = if flag == "--columns" {
                    ", or pass --lists if each line is a node and its neighbours"
                } else {
                    ""
                };
                return Err(format!(
                    "there are {filled} columns and no header; say which is which with {flag}{lists}"
                ));
            }
            // A third column holds weights if it holds any number, and otherwise types. A fourth is often a time.
            let has_numbers = has_attributes(layout, header)
                || data.iter().any(|row| row.fields.get(2).replace(',', ".").parse::<f64>().is_ok());
            let fits = |purpose: &&Purpose| has_numbers || **purpose != Purpose::Weight;
            columns.extend(kind.purposes.iter().filter(fits).copied().zip(0..filled.min(3)));
        }
    }
    if let Some(missing) = required.iter().find(|&&purpose| columns.iter().all(|taken| taken.0 != purpose)) {
        let among = header
            .names
            .as_ref()
            .map_or(String::new(), |names| format!(" among the columns {}", listed(names)));
        return Err(format!(
            "cannot tell the {}{among}; name them in order with {flag}, as in {}",
            missing.name(),
            all[..2].join(",")
        ));
    }
    columns.sort_by_key(|&(purpose, _)| kind.purposes.iter().position(|&known| known == purpose));
    Ok(columns)
}

fn take_known_names(
    kind: &Kind,
    names: &[String],
    columns: &mut Vec<(Purpose, usize)>,
) -> Result<(), String> {
    let mut missing = Vec::new();
    let is_free = |columns: &[(Purpose, usize)], column: usize| columns.iter().all(|taken| taken.1 != column);
    for (at, &purpose) in kind.purposes.iter().enumerate() {
        if columns.iter().any(|taken| taken.0 == purpose) {
            continue;
        }
        let ranks = names
            .iter()
            .enumerate()
            .map(|(column, name)| purpose.rank(name).filter(|_| is_free(columns, column)));
        match best_ranked(ranks)[..] {
            [] => missing.extend((at < kind.required).then_some(purpose)),
            [column] => columns.push((purpose, column)),
            // Two columns of users are the two ends of an edge.
            [_, _] if names.len() == 2 => missing.push(purpose),
            ref several => {
                let several = listed(several.iter().map(|&column| &names[column]));
                return Err(format!(
                    "any of {several} could be the {}; name them in order with {}",
                    purpose.name(),
                    kind.columns_flag
                ));
            }
        }
    }
    // Where as many columns are left as are needed, their order says it.
    let free: Vec<usize> = (0..names.len()).filter(|&column| is_free(columns, column)).collect();
    if free.len() == missing.len() {
        columns.extend(missing.into_iter().zip(free));
    }
    Ok(())
}
