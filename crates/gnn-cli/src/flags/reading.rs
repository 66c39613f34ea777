use std::path::Path;

use clap::Args;
use gnn_data::{Columns, Dataset, DateOrder, Delimiter, Encoding, Need, ReadOptions, Source};

use crate::console::Console;

#[derive(Args)]
#[command(next_help_heading = "Reading")]
pub struct Reading {
    /// Each line is a user followed by that user's items
    #[arg(long)]
    lists: bool,
    /// The file's columns in order, such as user,item,rating,time; _ skips one
    #[arg(long, value_name = "NAMES")]
    columns: Option<Columns>,
    /// The header's name for the users
    #[arg(long, value_name = "NAME")]
    user_column: Option<String>,
    /// The header's name for the items
    #[arg(long, value_name = "NAME")]
    item_column: Option<String>,
    /// The header's name for the ratings
    #[arg(long, value_name = "NAME")]
    rating_column: Option<String>,
    /// The header's name for the times
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// What separates fields: one character, tab, space or ::
    #[arg(long, value_name = "TEXT")]
    delimiter: Option<Delimiter>,
    /// The first row holds names
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// The text encoding, such as latin1 (default: UTF-8, or what a byte-order mark says)
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// Whether 01/02/2024 starts with the day (dmy) or the month (mdy)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Set aside rows that are rated lower
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_rating: Option<f32>,
}

impl Reading {
    /// Reads a path, `-` or `@name`, and says what was understood.
    pub fn read(&self, data: &Path, times: Need, console: Console) -> Result<Dataset, gnn_data::Error> {
        let mut options = ReadOptions::default().lists(self.lists).times(times);
        macro_rules! pass_on {
            ($($flag:ident),*) => {$(
                if let Some(value) = self.$flag.clone() {
                    options = options.$flag(value);
                }
            )*};
        }
        pass_on!(
            columns,
            user_column,
            item_column,
            rating_column,
            time_column,
            delimiter,
            encoding,
            date_order,
            min_rating
        );
        if self.header || self.no_header {
            options = options.header(self.header);
        }
        let data = Dataset::read(&Source::parse(data.as_os_str())?, &options)?;
        console.note(data.summary());
        Ok(data)
    }
}
