use anyhow::Result;
use clap::Args;
use gnn_data::{DateOrder, Delimiter, Encoding, EventWeights, ReadOptions, TableOptions};
use gnn_pipeline::Reader;
use gnn_recommend::Model;

use crate::UsageError;

/// How to read a file of interactions.
#[derive(Args)]
pub struct Reading {
    #[command(flatten)]
    pub text: TextFlags,
    #[command(flatten)]
    own: InteractionFlags,
}

/// What interactions and graphs share.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Reading")]
pub struct TextFlags {
    /// Each line is a user and that user's items, or a node and its neighbours
    #[arg(long)]
    pub lists: bool,
    /// The file's columns in order: user,item,rating,time,order,quantity,event,status,label, or for a graph source,target,weight,type; _ skips one
    #[arg(long, value_name = "NAMES")]
    columns: Option<String>,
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
    pub encoding: Option<Encoding>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Reading")]
struct InteractionFlags {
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
    /// The header's name for the orders; one without a user is a guest's
    #[arg(long, value_name = "NAME")]
    order_column: Option<String>,
    /// The header's name for the quantities; a negative one is a return
    #[arg(long, value_name = "NAME")]
    quantity_column: Option<String>,
    /// The header's name for the kinds of event
    #[arg(long, value_name = "NAME")]
    event_column: Option<String>,
    /// The header's name for the orders' statuses; a cancelled one is no like
    #[arg(long, value_name = "NAME")]
    status_column: Option<String>,
    /// The header's name for whether the user took the item that was shown
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// What each kind weighs, as in view=1,cart=3,purchase=5; * is any other, 0 sets a row aside, below 0 is a dislike or a return
    #[arg(long, value_name = "EVENT=X,...")]
    event_weights: Option<EventWeights>,
    /// A user id that stands for a guest, such as 0; repeatable
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    guest: Vec<String>,
    /// Whether 01/02/24 starts with the day (dmy), the month (mdy) or the year (ymd)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Take lower ratings for dislikes (default: those below the middle of the scale)
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_rating: Option<f32>,
    /// Count every row as a like, whatever its rating, label, status or event, as most papers do
    #[arg(long, conflicts_with = "min_rating")]
    every_row: bool,
    /// Each user's rows are in order, the oldest first; this stands in for times
    #[arg(long)]
    ordered: bool,
}

impl TextFlags {
    fn has_header(&self) -> Option<bool> {
        (self.header || self.no_header).then_some(self.header)
    }

    /// Whether any flag but the encoding is given.
    pub fn shape_a_table(&self) -> bool {
        *self != Self { encoding: self.encoding, ..Self::default() }
    }

    pub fn table_options(&self) -> TableOptions {
        let options = super::side_options(&self.columns, self.encoding);
        let options = self.delimiter.into_iter().fold(options, TableOptions::delimiter);
        self.has_header().into_iter().fold(options, TableOptions::header)
    }
}

impl Reading {
    /// For further rows of a model, which are read as its own were.
    pub fn reader<'a>(&self, model: &'a Model) -> Result<Reader<'a>> {
        Ok(Reader::new(model, self.options()?)?)
    }

    /// Whether any flag is given that a graph does not have.
    pub fn is_for_interactions(&self) -> bool {
        self.own != InteractionFlags::default()
    }

    pub fn options(&self) -> Result<ReadOptions> {
        let mut options = ReadOptions::default()
            .lists(self.text.lists)
            .every_row(self.own.every_row)
            .ordered(self.own.ordered);
        macro_rules! pass_on {
            ($group:ident: $($flag:ident),*) => {
                $(options = self.$group.$flag.clone().into_iter().fold(options, ReadOptions::$flag);)*
            };
        }
        pass_on!(text: delimiter, encoding);
        pass_on!(own: user_column, item_column, rating_column, time_column, date_order, min_rating);
        pass_on!(own: order_column, quantity_column, event_column, status_column, label_column, event_weights, guest);
        options = self.text.has_header().into_iter().fold(options, ReadOptions::header);
        if let Some(columns) = &self.text.columns {
            options =
                options.columns(columns.parse().map_err(|error| UsageError(format!("--columns: {error}")))?);
        }
        Ok(options)
    }
}
