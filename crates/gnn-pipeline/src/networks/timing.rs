//! How a job on a graph shares its time. Each stage gets a share of what is left, so it makes up for the stages before it.

use gnn_graph::Deadline;

/// The share of a stage that its training may take, before its predictions.
pub(super) const TRAINING: f64 = 0.85;
/// The share of a test for the network that ignores the edges. It comes first, since a hurried one would flatter the model.
pub(super) const BASELINE: f64 = 0.25;
/// The share for choosing recipes, if the chosen ones then learn from the validation examples too.
pub(super) const BEFORE_RELEARNING: f64 = 0.65;
/// The share for trees of links, which then score two more graphs.
pub(super) const LINK_TREES: f64 = 0.5;
/// The share for a final fit of links, before the missing edges are listed.
pub(super) const BEFORE_LISTING: f64 = 0.7;

/// When so many tests should end, which leaves time for a final fit if the job `refits`.
pub(super) fn end_of_tests(deadline: Deadline, tests: usize, refits: bool, is_auto: bool) -> Deadline {
    // A final fit needs a little longer than a test, unless it trains only the recipes that a single test chose.
    let final_fit = match (refits, is_auto && tests == 1) {
        (false, _) => 0.0,
        (true, true) => 0.5,
        (true, false) => 1.2,
    };
    // Tests run side by side.
    let turns = tests.div_ceil(rayon::current_num_threads()) as f64;
    deadline.share(turns / (turns + final_fit))
}

/// For the first of so many recipes. Most need less than an equal share of the time, so each may take two, but only the last may take
/// over half.
pub(super) fn turn(deadline: Deadline, recipes: usize) -> Deadline {
    deadline.share(if recipes == 1 { TRAINING } else { (2.0 / recipes as f64).min(0.5) })
}
