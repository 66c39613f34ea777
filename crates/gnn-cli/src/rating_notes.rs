//! What a person should know of a file of ratings.

use gnn_data::Dataset;
use gnn_recommend::Model;
use gnn_recommend::ratings::Scale;

use crate::console::{Console, counted};

pub fn of_file(data: &Dataset, console: Console) {
    let (rows, file) = (data.interactions(), data.summary().source());
    let Scale { least, most, mean, .. } = Scale::of(rows.ratings().unwrap_or_default());
    console.note(format_args!("{file}: ratings from {least} to {most}, with the mean {mean:.2}"));
    let repeated = rows.counts().unwrap_or_default().iter().filter(|&&count| count > 1).count();
    if repeated > 0 {
        let (pairs, by) =
            (counted(repeated, "pair"), if rows.times().is_some() { "time" } else { "place in the file" });
        console
            .warn(format_args!("{file}: {pairs} rated more than once; the latest rating is kept, by {by}"));
    }
}

/// For a model with this scale.
pub fn of_test(test: &Dataset, (least, most): (f32, f32), uses_times: bool, console: Console) {
    let (rows, file) = (test.interactions(), test.summary().source());
    let outside =
        rows.ratings().unwrap_or_default().iter().filter(|rating| !(least..=most).contains(*rating)).count();
    if 100 * outside > rows.len() {
        console.warn(format_args!(
            "{file}: {} outside the model's scale, {least} to {most}",
            counted(outside, "rating")
        ));
    }
    if uses_times && rows.times().is_none() {
        of_missing_times(file, console);
    }
}

pub fn of_missing_times(file: &str, console: Console) {
    console.warn(format_args!(
        "{file} has no times, so its rows are predicted for after the last day of training"
    ));
}

/// For JSON, with the digits that were read.
pub fn scale(model: &Model) -> Option<[Option<f64>; 2]> {
    model.rating_scale().map(|(least, most)| [least, most].map(|end| end.to_string().parse().ok()))
}
