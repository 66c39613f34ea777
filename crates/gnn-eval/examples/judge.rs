//! Judges lists from any recommender against what users went on to choose.

use gnn_eval::{Metrics, Outcome};

fn main() {
    let ann = Outcome::of_list(&["pen", "ink", "paper"], &["paper", "pen"]);
    let bob = Outcome::of_list(&["tea", "cup", "pot"], &["cup"]);
    for (name, value) in Metrics::mean_over([ann, bob].iter(), &[3], 10.0).iter() {
        println!("{name}\t{value:.4}");
    }
}
