//! Decides which column holds what.

use super::date::{is_clock, parse_date};
use super::events::is_known_event;
use super::names::{Role, VAGUE_EVENT, VAGUE_TIME, best_ranked, plain, rating_column};
use super::options::{Need, ReadOptions};
use super::rules::ReadRules;
use super::signals::Signal;
use super::values::are_durations;
use crate::error::{counted, listed, quoted};
use crate::id_map::Strings;
use crate::interactions::RatingColumn;
use crate::table::{
    Header, Layout, NumberFormat, Sample, Separator, TypedColumns, Wanted, is_missing, is_number,
};

/// The column taken for each role.
pub(super) struct Choice {
    columns: [Option<usize>; Role::ALL.len()],
    /// The most fields that a row may fill.
    pub width: usize,
    /// The fewest fields that a row may have.
    pub least_width: usize,
    /// The column with the time of day, if that of the times has only dates.
    pub clock: Option<usize>,
    /// The columns that say what became of a row.
    pub signals: Vec<(usize, Signal)>,
    /// Why an optional column was not taken.
    pub notes: Vec<String>,
}

/// Whether a row names both the user's and the item's column, or every column that was asked for by name.
pub(super) fn names_columns(fields: &Strings, options: &ReadOptions) -> bool {
    let mut given = options.names.iter().flatten().peekable();
    if given.peek().is_some() && given.all(|name| !find_named(fields.iter(), name).is_empty()) {
        return true;
    }
    let earlier =
        |role| options.earlier.as_ref().and_then(|rules| rules.name_of(role)).filter(|name| !name.is_empty());
    let has =
        |role: Role| fields.iter().any(|field| role.rank(field).is_some() || earlier(role) == Some(field));
    has(Role::User) && has(Role::Item)
}

/// Whether two columns could both be the users, the items, the times or the orders.
pub(crate) fn are_rivals(one: &str, other: &str) -> bool {
    [Role::User, Role::Item, Role::Time, Role::Order]
        .iter()
        .any(|role| role.rank(one).and(role.rank(other)).is_some())
}

pub(crate) fn is_known(name: &str) -> bool {
    Role::USUAL.iter().any(|role| role.rank(name).is_some())
}

/// The columns called `wanted`, exactly if any is and otherwise apart from case and punctuation.
pub(super) fn find_named<'a>(names: impl Iterator<Item = &'a str>, wanted: &str) -> Vec<usize> {
    let loose = plain(wanted);
    best_ranked(names.map(|name| {
        if name == wanted.trim() { Some(0) } else { (!loose.is_empty() && plain(name) == loose).then_some(1) }
    }))
}

impl Choice {
    /// Fails with the problem and the setting that settles it.
    pub fn make(layout: &Layout, header: &Header, options: &ReadOptions) -> Result<Self, String> {
        let data = &layout.rows[header.first_row..];
        let most_filled = data.iter().map(|row| row.fields.filled()).max().unwrap_or(0);
        let width = header.names.as_ref().map_or(layout.width.min(most_filled.max(2)), Vec::len);
        let mut choice = Self {
            columns: [None; Role::ALL.len()],
            width,
            least_width: width,
            clock: None,
            signals: Vec::new(),
            notes: Vec::new(),
        };
        if width < 2 {
            let start = layout.rows.first().map_or("", |row| row.fields.get(0));
            return Err(format!(
                "found one column ({}) where a user and an item are needed; name the separator with `delimiter`",
                quoted(start)
            ));
        }

        if let Some(columns) = &options.columns {
            let needed = columns.0.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            if needed > width.max(layout.width) {
                return Err(format!(
                    "`columns` lists {} but the file has {width}",
                    counted(needed, "column")
                ));
            }
            choice.width = width.max(columns.0.len());
            choice.columns = Role::ALL.map(|role| columns.0.iter().position(|&listed| listed == Some(role)));
        } else if header.names.is_none() {
            match options.earlier.as_deref().filter(|rules| rules.places_columns(layout, width)) {
                Some(rules) => {
                    choice.columns = Role::ALL.map(|role| rules.position_of(role).filter(|&at| at < width))
                }
                None => choice.take_in_order(layout, header)?,
            }
        }
        choice.take_given_names(header, options)?;
        if let (Some(names), None) = (&header.names, &options.columns) {
            let clock = find_clock(names, data);
            options.earlier.iter().for_each(|rules| choice.take_earlier_names(names, rules));
            choice.take_known_names(names, data, clock.map(|[_, clock]| clock), options)?;
            let date = choice.column(Role::Time).filter(|_| options.names[Role::Time as usize].is_none());
            choice.clock = clock.filter(|&[day, _]| Some(day) == date).map(|[_, clock]| clock);
        }

        for &role in &Role::ALL[2..] {
            match options.need(role) {
                Need::Ignore => choice.columns[role as usize] = None,
                Need::Required if choice.column(role).is_none() => {
                    let name = role.name();
                    return Err(format!(
                        "this job needs {} {name} column and found none; name it with `{name}_column` or `columns`{}",
                        if name.starts_with(['e', 'o']) { "an" } else { "a" },
                        if role == Role::Time {
                            ", or pass `ordered` if each user's rows are in order"
                        } else {
                            ""
                        }
                    ));
                }
                _ => {}
            }
        }
        choice.take_signals(header, data, options);
        // Where the columns are named, a row may leave out the last ones if nothing is taken from them.
        if header.names.is_some() || options.columns.is_some() {
            choice.least_width =
                choice.columns[..Role::USUAL.len()].iter().flatten().max().map_or(0, |last| last + 1);
        }
        Ok(choice)
    }

    /// Whether a row has the names of the users' and the items' columns, in any places.
    #[inline]
    pub fn is_named_by(&self, header: &Header, fields: &Strings) -> bool {
        let Some(names) = &header.names else { return false };
        [Role::User, Role::Item].iter().all(|&role| {
            let name = self.column(role).and_then(|column| names.get(column));
            // A name such as `0` or `a` may well be an id too.
            name.is_some_and(|name| {
                fields.iter().any(|field| field == name) && name.len() > 1 && !is_number(name)
            })
        })
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.columns[role as usize]
    }

    /// The columns to read.
    pub fn wanted(&self, options: &ReadOptions) -> Wanted {
        let signals = self.signals.iter().map(|&(column, _)| column);
        let all = Vec::from_iter(self.columns.into_iter().flatten().chain(self.clock).chain(signals));
        // Guests are named in text, and a column with a second role is needed as text.
        let alone =
            |role| self.column(role).filter(|column| all.iter().filter(|&own| own == column).count() == 1);
        let id = |role| alone(role).filter(|_| options.guests.is_empty());
        let typed = TypedColumns {
            // A date is joined with its time of day as text.
            time: self.column(Role::Time).filter(|_| self.clock.is_none()),
            rating: alone(Role::Rating),
            ids: id(Role::User).zip(id(Role::Item)).map(Into::into),
        };
        let guards_likes = !(options.every_row || self.is_by_position(options));
        Wanted { columns: Some(all), typed, list: self.column(Role::Item), guards_likes }
    }

    fn take_in_order(&mut self, layout: &Layout, header: &Header) -> Result<(), String> {
        let data = &layout.rows[header.first_row..];
        let is_integer = |field: &str| field.bytes().all(|byte| byte.is_ascii_digit());
        let widest_table = if layout.separator == Separator::Blanks { 4 } else { 8 };
        if self.width > widest_table && data.iter().all(|row| row.fields.iter().all(is_integer)) {
            return Err(
                "the rows are long runs of numbers without a header; if each is a user and that user's \
                        items pass `lists`, and otherwise say which is which with `columns`"
                    .into(),
            );
        }
        let (first, taken) = (header.first_column, (self.width - header.first_column).min(Role::USUAL.len()));
        self.columns = std::array::from_fn(|role| (role < taken).then_some(first + role));
        // As Unix times, such numbers would lie in the first hours of 1970.
        let lacks_times = taken == 3
            || has_only(data, first + 3, |field| field.parse().is_ok_and(|own: f64| own.abs() < 1e4));
        match (2..self.width - first).find(|&column| lacks_times && has_only(data, first + column, is_date)) {
            Some(_) if taken == 3 => self.columns.swap(Role::Rating as usize, Role::Time as usize),
            Some(column) => {
                return Err(format!(
                    "the dates are in column {}, so the columns are not user, item, rating and time; say which is which with `columns`",
                    first + column + 1
                ));
            }
            None => {}
        }
        Ok(())
    }

    fn take_given_names(&mut self, header: &Header, options: &ReadOptions) -> Result<(), String> {
        for role in Role::ALL {
            let Some(wanted) = &options.names[role as usize] else { continue };
            let setting = format!("`{}_column` {}", role.name(), quoted(wanted));
            let Some(names) = &header.names else {
                return Err(format!(
                    "no header has a column for {setting}; take columns by position with `columns`"
                ));
            };
            match find_named(names.iter().map(String::as_str), wanted)[..] {
                [] => return Err(format!("{setting} is not among the columns {}", listed(names))),
                [column] => self.columns[role as usize] = Some(column),
                _ => {
                    return Err(format!(
                        "{setting} fits several columns; take one by position with `columns`"
                    ));
                }
            }
        }
        match Role::ALL
            .into_iter()
            .find_map(|role| self.column(role).filter(|&column| !self.is_free(column, role)))
        {
            Some(column) => Err(format!("column {} is named for two roles", column + 1)),
            None => Ok(()),
        }
    }

    fn take_earlier_names(&mut self, names: &[String], rules: &ReadRules) {
        for role in Role::ALL {
            let found = rules.name_of(role).map(|name| find_named(names.iter().map(String::as_str), name));
            if let (None, Some(&[column])) = (self.column(role), found.as_deref())
                && self.is_free(column, role)
            {
                self.columns[role as usize] = Some(column);
            }
        }
    }

    /// The columns of statuses and labels that were chosen, or else all that have such a name.
    fn take_signals(&mut self, header: &Header, rows: &[Sample], options: &ReadOptions) {
        let earlier = options.earlier.as_deref().and_then(|rules| rules.header_of_width(self.width));
        let (names, by_name) =
            (header.names.as_deref().or(earlier).unwrap_or_default(), !self.is_by_position(options));
        let signal_of =
            |column: usize| Signal::of(names.get(column)?, rows.iter().map(|row| row.fields.get(column)));
        let free = (0..names.len()).filter(|&column| by_name && !self.columns.contains(&Some(column)));
        let mut signals = Vec::from_iter(free.filter_map(|column| Some((column, signal_of(column)?))));
        // Stars say more than a `liked` beside them.
        let has_stars = self.rating_column(header) == RatingColumn::Stars;
        let takes_labels = self.column(Role::Label).is_none() && !has_stars;
        signals.retain(|&(_, signal)| match signal {
            Signal::Label | Signal::Vote => takes_labels,
            Signal::Status => self.column(Role::Status).is_none(),
            Signal::Cancelled | Signal::Disliked => true,
        });
        let is_flag = |&column: &usize| signal_of(column) == Some(Signal::Cancelled);
        let status = |column| (column, if is_flag(&column) { Signal::Cancelled } else { Signal::Status });
        signals.extend(self.column(Role::Status).map(status));
        signals.extend(self.column(Role::Label).map(|column| (column, Signal::Label)));
        let is_wanted = |signal| {
            options.need(if matches!(signal, Signal::Label | Signal::Vote) {
                Role::Label
            } else {
                Role::Status
            }) != Need::Ignore
        };
        self.signals = signals.into_iter().filter(|&(_, signal)| is_wanted(signal)).collect();
    }

    /// Whether this file's columns, or those of the earlier one, were listed one by one.
    fn is_by_position(&self, options: &ReadOptions) -> bool {
        options.columns.is_some() || options.earlier.as_ref().is_some_and(|rules| rules.by_position)
    }

    pub fn rating_column(&self, header: &Header) -> RatingColumn {
        let Some(column) = self.column(Role::Rating) else { return RatingColumn::Unnamed };
        if self.column(Role::Quantity) == Some(column) {
            return RatingColumn::Quantities;
        }
        header
            .names
            .as_ref()
            .and_then(|names| names.get(column))
            .map(|name| rating_column(name))
            .unwrap_or_default()
    }

    /// Quantities may also serve as ratings, and orders as users.
    fn is_free(&self, column: usize, role: Role) -> bool {
        let shared = [[Role::Rating, Role::Quantity], [Role::User, Role::Order]];
        let may_share =
            |other: Role| other == role || shared.contains(&[role, other]) || shared.contains(&[other, role]);
        Role::ALL.into_iter().all(|other| self.column(other) != Some(column) || may_share(other))
    }

    /// Whether a column that is only called `time` says how long something took, as it did in any earlier file.
    fn has_durations(&self, name: &String, column: usize, rows: &[Sample], options: &ReadOptions) -> bool {
        let earlier = options.earlier.as_ref().and_then(|rules| rules.header.as_ref());
        // A later file may have too few rows to tell, but it may also have real times under that name.
        let is_small = |cell: &str| NumberFormat::EITHER.number(cell).is_some_and(|number| number < 1e9);
        Role::Time.rank(name) == Some(VAGUE_TIME)
            && options.need(Role::Time) != Need::Required
            && ((earlier.is_some_and(|names| names.contains(name)) && has_only(rows, column, is_small))
                || self.column(Role::User).is_some_and(|users| are_durations(rows, users, column)))
    }

    fn take_known_names(
        &mut self,
        names: &[String],
        rows: &[Sample],
        clock: Option<usize>,
        options: &ReadOptions,
    ) -> Result<(), String> {
        let mut unknown = Vec::new();
        // Statuses and labels may have several columns, so they are found among the signals.
        for role in Role::ALL.into_iter().filter(|role| !matches!(role, Role::Status | Role::Label)) {
            if self.column(role).is_some() || options.need(role) == Need::Ignore {
                continue;
            }
            // Shopify calls an order's number its name.
            let is_order = |name: &str| {
                role == Role::Order && name == "Name" && names.iter().any(|name| name.starts_with("Lineitem"))
            };
            let rank = |name: &String| role.rank(name).or(is_order(name).then_some(u8::MAX));
            let is_passed_over = |name: &String| {
                let earlier = options.earlier.as_ref().and_then(|rules| rules.header.as_ref());
                let is_binding = matches!(role, Role::User | Role::Item) || self.is_by_position(options);
                is_binding && earlier.is_some_and(|earlier| earlier.contains(name))
            };
            let has_events = |column| rows.iter().any(|row| is_known_event(row.fields.get(column)));
            let ranks = names.iter().enumerate().map(|(column, name)| {
                let is_open = self.is_free(column, role) && Some(column) != clock && !is_passed_over(name);
                rank(name).filter(|&rank| {
                    is_open && ((role, rank) != (Role::Event, VAGUE_EVENT) || has_events(column))
                })
            });
            let name = role.name();
            match best_ranked(ranks)[..] {
                [] if matches!(role, Role::User | Role::Item) => unknown.push(name),
                [] => {}
                [column]
                    if role == Role::Time && self.has_durations(&names[column], column, rows, options) =>
                {
                    let name = quoted(&names[column]);
                    self.notes.push(format!("times not kept (column {name} seems to hold durations; if not, name it with `time_column`)"));
                }
                [column] => self.columns[role as usize] = Some(column),
                ref several => {
                    let (first, several) = (several[0], listed(several.iter().map(|&column| &names[column])));
                    let problem =
                        format!("any of {several} could be the {name}; choose with `{name}_column`");
                    // Without these, returns, dislikes and low ratings would pass for likes.
                    let are_stars =
                        role == Role::Rating && rating_column(&names[first]) == RatingColumn::Stars;
                    let tells_likes =
                        matches!(role, Role::Quantity | Role::Event) || (are_stars && !options.every_row);
                    if options.need(role).is_strict() || tells_likes {
                        return Err(problem);
                    } else if role == Role::Rating {
                        self.notes.push(format!("ratings not kept ({problem})"));
                    } else {
                        self.columns[role as usize] = Some(first);
                        self.notes.push(problem);
                    }
                }
            }
        }
        if unknown.is_empty() {
            return Ok(());
        }
        let earlier = |role: &&str| {
            options.earlier.as_ref()?.name_of(if *role == "user" { Role::User } else { Role::Item })
        };
        if let Some((role, name)) = unknown.iter().find_map(|role| Some((role, earlier(role)?))) {
            return Err(format!(
                "the model's {role}s came from the column {}, which is not among {}; name another with `{role}_column`",
                quoted(name),
                listed(names)
            ));
        }
        let settings: Vec<_> = unknown.iter().map(|name| format!("`{name}_column`")).collect();
        Err(format!(
            "cannot tell the {} among the columns {}; pass {}, or `no_header` if this row is data",
            unknown.join(" and the "),
            listed(names),
            settings.join(" and ")
        ))
    }
}

/// Whether a column has values, and all of them pass a test.
fn has_only(rows: &[Sample], column: usize, test: fn(&str) -> bool) -> bool {
    let mut cells = rows.iter().map(|row| row.fields.get(column)).filter(|cell| !is_missing(cell)).peekable();
    cells.peek().is_some() && cells.all(test)
}

fn is_date(field: &str) -> bool {
    !is_number(field) && parse_date(field).is_some()
}

/// A column of days such as `order_date`, and the one beside it, such as `order_time`, that has the times of day.
fn find_clock(names: &[String], rows: &[Sample]) -> Option<[usize; 2]> {
    (0..names.len()).filter(|&day| Role::Time.rank(&names[day]).is_some()).find_map(|day| {
        let wanted = format!("{}time", plain(&names[day]).strip_suffix("date")?);
        let clock = names.iter().position(|name| plain(name) == wanted)?;
        (has_only(rows, day, |cell| is_date(cell) && !cell.contains(':')) && has_only(rows, clock, is_clock))
            .then_some([day, clock])
    })
}

/// A column as messages name it: by its name, or by its number counted from 1.
pub(crate) fn label(header: &Header, column: usize) -> String {
    match header.names.as_ref().and_then(|names| names.get(column)).filter(|name| !name.is_empty()) {
        Some(name) => format!("column {}", quoted(name)),
        None => format!("column {}", column + 1),
    }
}

/// A column as summaries name it: by its bare name, or else as [`label`] does.
pub(super) fn summary_name(header: &Header, column: usize) -> String {
    let name = header.names.as_ref().and_then(|names| names.get(column)).filter(|name| !name.is_empty());
    name.cloned().unwrap_or_else(|| label(header, column))
}
