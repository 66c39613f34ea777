use std::path::Path;

use anyhow::Result;
use clap::Args;
use gnn_data::{
    Dataset, DateOrder, Delimiter, Encoding, EventWeights, Need, Pairs, ReadOptions, Source, TableOptions,
};
use gnn_recommend::Model;
use serde_json::{Map, Value};

use super::source;
use crate::console::{Console, counted};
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
    /// The file's columns in order: user,item,rating,time,order,quantity,event, or for a graph source,target,weight,type; _ skips one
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
    /// What each kind weighs, as in view=1,cart=3,purchase=5; * is any other, 0 sets a row aside, below 0 is a return
    #[arg(long, value_name = "EVENT=X,...")]
    event_weights: Option<EventWeights>,
    /// A user id that stands for a guest, such as 0; repeatable
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    guest: Vec<String>,
    /// Whether 01/02/2024 starts with the day (dmy) or the month (mdy)
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// Set aside rows that are rated lower
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    min_rating: Option<f32>,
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
    pub fn min_rating(&self) -> Option<f32> {
        self.own.min_rating
    }

    pub fn weighs_events(&self) -> bool {
        self.own.event_weights.is_some()
    }

    /// The flags that say which rows count and how much. A model keeps them among its settings.
    pub fn lasting(&self) -> Result<Map<String, Value>> {
        let InteractionFlags { min_rating, event_weights, guest, .. } = &self.own;
        let least = min_rating.map(|least| least.to_string().parse::<f64>()).transpose()?;
        let flags = [
            ("min_rating", least.map(Value::from)),
            ("event_weights", event_weights.as_ref().map(|weights| weights.to_string().into())),
            ("guest", Some(guest.clone().into()).filter(|_| !guest.is_empty())),
        ];
        Ok(flags.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect())
    }

    /// Reads further rows for a model, with the [`lasting`](Self::lasting) flags of its training unless others are given.
    pub fn read_for(&self, model: &Model, data: &Path, console: Console) -> Result<Dataset> {
        let (given, settings) = (self.lasting()?, model.settings());
        let stored = |name: &str| settings.get(name).filter(|_| !given.contains_key(name));
        let decays = model.parts().iter().any(|(_, settings)| settings.contains_key("decay"));
        let mut options =
            self.options(if decays { Need::IfPresent } else { Need::IfClear })?.follows_earlier(true);
        if let Some(least) = stored("min_rating").and_then(Value::as_f64) {
            console.note(format_args!("as in training, --min-rating is {least}"));
            options = options.min_rating(least as f32);
        }
        if let Some(weights) = stored("event_weights").and_then(Value::as_str) {
            console.note(format_args!("as in training, --event-weights is {weights}"));
            options = options.event_weights(weights.parse()?);
        }
        let guests =
            stored("guest").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        read_dataset(&source(data)?, &guests.fold(options, ReadOptions::guest), console)
    }

    /// Whether any flag is given that a graph does not have.
    pub fn is_for_interactions(&self) -> bool {
        self.own != InteractionFlags::default()
    }

    /// Reads a path, `-` or `@name`, and says what was understood.
    pub fn read(&self, data: &Path, times: Need, console: Console) -> Result<Dataset> {
        read_dataset(&source(data)?, &self.options(times)?, console)
    }

    /// The same for a file that must have ratings.
    pub fn read_ratings(&self, data: &Path, times: Need, console: Console) -> Result<Dataset> {
        let data = read_dataset(
            &source(data)?,
            &self.options(times)?.ratings(Need::Required).latest_times(true),
            console,
        )?;
        rating_notes::of_file(&data, console);
        Ok(data)
    }

    /// The same for rows that must stay in order.
    pub fn read_pairs(&self, pairs: &Path, times: Need, console: Console) -> Result<Pairs> {
        let pairs = Pairs::read(&source(pairs)?, &self.options(times)?)?;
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

    fn options(&self, times: Need) -> Result<ReadOptions> {
        let mut options = ReadOptions::default().lists(self.text.lists).times(times);
        macro_rules! pass_on {
            ($group:ident: $($flag:ident),*) => {
                $(options = self.$group.$flag.clone().into_iter().fold(options, ReadOptions::$flag);)*
            };
        }
        pass_on!(text: delimiter, encoding);
        pass_on!(own: user_column, item_column, rating_column, time_column, date_order, min_rating);
        pass_on!(own: order_column, quantity_column, event_column, event_weights, guest);
        options = self.text.has_header().into_iter().fold(options, ReadOptions::header);
        if let Some(columns) = &self.text.columns {
            options =
                options.columns(columns.parse().map_err(|error| WrongCall(format!("--columns: {error}")))?);
        }
        Ok(options)
    }
}

fn read_dataset(source: &Source, options: &ReadOptions, console: Console) -> Result<Dataset> {
    let data = Dataset::read(source, options)?;
    console.note(data.summary());
    Ok(data)
}
