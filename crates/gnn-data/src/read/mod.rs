//! From rows of text to interactions, item tables and lists of ids.

mod collector;
mod columns;
mod date;
mod events;
mod guests;
mod id_notes;
mod ids;
mod interactions;
mod items;
mod names;
mod numbering;
mod options;
mod purposes;
mod relation;
mod rows;
mod rules;
mod signals;
mod summary;
mod table_rows;
mod values;

pub(crate) use collector::Collector;
pub(crate) use columns::label as column_label;
pub use events::EventWeights;
pub(crate) use id_notes::{id_notes, null_note, row_key_note, twins_note};
pub use ids::{read_ids, read_user_ids};
pub(crate) use interactions::{LISTS_HAVE_NO_COLUMNS, read_interactions, read_rows_in_order};
pub use items::ItemOptions;
pub(crate) use items::read_items;
pub(crate) use names::{is_description, title_column};
pub use options::{Columns, DateOrder, Need, ReadOptions};
pub use purposes::TableOptions;
pub(crate) use purposes::{Kind, Purpose, PurposeTable};
pub(crate) use relation::read_relation;
pub use rules::ReadRules;
pub use summary::ReadSummary;
pub(crate) use values::parse_amount;
