//! Relations from the columns of an item table.

use super::{Pairs, Relation, is_word};
use crate::error::quoted;
use crate::read::title_column;
use crate::table::NumberFormat;
use crate::{Error, ItemTable};

/// A column of measures, such as prices, is cut into so many ranges of about equally many items.
const RANGES: usize = 10;

impl Relation {
    /// From each item to its values in a column, which `|` separates. Numbers with decimals are cut into ten ranges.
    /// The relation and its type are called as the column is, in lower case.
    pub fn of_column(table: &ItemTable, column: &str) -> Result<Self, Error> {
        let (at, word) = (table.column(column)?, word_for(column));
        let cells = Vec::from_iter((0..table.ids().len() as u32).map(|row| table.value(row, at)));
        let (ranges, mut pairs) = (Ranges::of(&cells), Pairs::default());
        for (item, cell) in table.ids().iter().zip(cells) {
            match ranges.as_ref().zip(measure(cell)) {
                Some((ranges, number)) => pairs.push(item, ranges.name(number))?,
                None => cell
                    .split('|')
                    .map(str::trim)
                    .filter(|value| !value.is_empty())
                    .try_for_each(|value| pairs.push(item, value))?,
            }
        }
        let notes = ranges.map(|_| "numbers cut into ranges".to_owned()).into_iter().collect();
        pairs.finish(format!("item:{word}:{word}").parse()?, format!("column {}", quoted(column)), notes)
    }

    /// The same for each column but the titles that sorts items into groups: it has several values, and those have two
    /// items or more on average.
    pub fn of_attributes(table: &ItemTable) -> Vec<Self> {
        let titles = title_column(table.columns());
        let columns = table.columns().iter().enumerate().filter(|&(at, _)| Some(at) != titles);
        let mut relations: Vec<Self> = Vec::new();
        for relation in columns.filter_map(|(_, column)| Self::of_column(table, column).ok()) {
            // A column that is called `user` need not hold the users of the interactions.
            if relation.is_grouping()
                && !["user", "item"].contains(&relation.name())
                && relations.iter().all(|earlier| earlier.name != relation.name)
            {
                relations.push(relation);
            }
        }
        relations
    }

    /// The targets of the source with this id.
    pub fn targets_of(&self, source: &str) -> Vec<&str> {
        let targets = self.ids[0].index(source).map(|row| self.pairs.row(row as usize));
        targets.unwrap_or_default().iter().map(|&target| self.ids[1].id(target)).collect()
    }

    /// Whether it has several values, and those have two items or more on average.
    pub fn is_grouping(&self) -> bool {
        (2..=self.pairs.entries() / 2).contains(&self.ids[1].len())
    }
}

pub(super) fn word_for(column: &str) -> String {
    column.trim().to_lowercase().replace(|letter| !is_word(letter), "_")
}

fn measure(cell: &str) -> Option<f64> {
    NumberFormat::EITHER.amount(cell)
}

/// Each range's largest number and its name.
struct Ranges(Vec<(f64, String)>);

impl Ranges {
    /// `None` unless the cells are mostly numbers, of many values and not all whole, as codes would be.
    fn of(cells: &[&str]) -> Option<Self> {
        let mut numbers = Vec::from_iter(cells.iter().filter_map(|cell| measure(cell)));
        numbers.sort_by(f64::total_cmp);
        let (filled, distinct) =
            (cells.iter().filter(|cell| !cell.is_empty()).count(), numbers.chunk_by(|a, b| a == b).count());
        if 2 * numbers.len() < filled
            || distinct <= RANGES
            || numbers.iter().all(|number| number.fract() == 0.0)
        {
            return None;
        }
        let (mut ranges, mut first) = (Vec::new(), 0);
        for last in (1..=RANGES).map(|range| numbers[range * numbers.len() / RANGES - 1]) {
            let end = numbers.partition_point(|&number| number <= last);
            if end > first {
                ranges.push((last, format!("{} to {last}", numbers[first])));
                first = end;
            }
        }
        Some(Self(ranges))
    }

    fn name(&self, number: f64) -> &str {
        &self.0[self.0.partition_point(|range| range.0 < number)].1
    }
}
