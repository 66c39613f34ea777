use std::path::Path;

use anyhow::Result;
use clap::Args;
use gnn_data::{
    Dataset, DateOrder, Delimiter, Encoding, EventWeights, Need, Pairs, ReadOptions, ReadRules, TableOptions,
};
use gnn_recommend::Model;

use super::source;
use crate::console::{Console, counted};
use crate::tables::plain;
use crate::{WrongCall, rating_notes};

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
    /// Whether 01/02/2024 starts with the day (dmy) or the month (mdy)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Take lower ratings for dislikes (default: those below the middle of the scale)
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_rating: Option<f32>,
    /// Count every row as a like, whatever its rating, label, status or event, as most papers do
    #[arg(long, conflicts_with = "min_rating")]
    every_row: bool,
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
    pub fn weighs_events(&self) -> bool {
        self.own.event_weights.is_some()
    }

    /// The options for further rows of a model, which are read as its own were.
    pub fn options_for(&self, model: &Model, console: Console) -> Result<ReadOptions> {
        let stored = model.read_rules().settings();
        let is_given =
            [("min_rating", self.own.min_rating.is_some()), ("event_weights", self.weighs_events())];
        for (name, _) in
            is_given.into_iter().filter(|&(name, is_given)| !is_given && stored.contains_key(name))
        {
            console.note(format_args!(
                "as in training, --{} is {}",
                name.replace('_', "-"),
                plain(&stored[name])
            ));
        }
        let decays = model.parts().iter().any(|(_, settings)| settings.contains_key("decay"));
        self.options(if decays { Need::IfPresent } else { Need::IfClear }, Some(model.read_rules()))
    }

    /// Reads rows to add to a model, or the histories of new users. Neither needs to have a like.
    pub fn read_for(&self, model: &Model, data: &Path, console: Console) -> Result<Dataset> {
        read_dataset(data, &self.options_for(model, console)?.follows_earlier(true), console)
    }

    /// Whether any flag is given that a graph does not have.
    pub fn is_for_interactions(&self) -> bool {
        self.own != InteractionFlags::default()
    }

    /// Reads a file by the flags alone.
    pub fn read(&self, data: &Path, times: Need, console: Console) -> Result<Dataset> {
        read_dataset(data, &self.options(times, None)?, console)
    }

    /// Reads rows for a model that must stay in order.
    pub fn read_pairs(&self, model: &Model, pairs: &Path, times: Need, console: Console) -> Result<Pairs> {
        let pairs = Pairs::read(&source(pairs)?, &self.options(times, Some(model.read_rules()))?)?;
        console.note(pairs.summary());
        if pairs.summary().set_aside() > 0 {
            let rows = counted(pairs.summary().set_aside(), "row");
            console.warn(format_args!(
                "{}: {rows} set aside, and missing from the result",
                pairs.summary().source()
            ));
        }
        Ok(pairs)
    }

    /// The flags, and for all that they leave open the rules of an `earlier` file.
    pub fn options(&self, times: Need, earlier: Option<&ReadRules>) -> Result<ReadOptions> {
        let mut options =
            ReadOptions::default().lists(self.text.lists).times(times).every_row(self.own.every_row);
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
                options.columns(columns.parse().map_err(|error| WrongCall(format!("--columns: {error}")))?);
        }
        Ok(earlier.into_iter().try_fold(options, ReadOptions::like)?)
    }
}

/// Reads a path, `-` or `@name`, and says what was understood.
pub fn read_dataset(data: &Path, options: &ReadOptions, console: Console) -> Result<Dataset> {
    let data = Dataset::read(&source(data)?, options)?;
    console.note(data.summary());
    Ok(data)
}

/// The same for a file that must have ratings.
pub fn read_ratings(data: &Path, options: &ReadOptions, console: Console) -> Result<Dataset> {
    let data = read_dataset(data, &options.clone().ratings(Need::Required).latest_times(true), console)?;
    rating_notes::of_file(&data, console);
    Ok(data)
}
