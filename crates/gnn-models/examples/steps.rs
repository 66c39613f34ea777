//! Trains LightGCN with a loop of one's own, on two groups of users with different tastes.

use gnn_graph::{Pattern, Seed, User};
use gnn_models::{Backend, Settings, Trainer};
use gnn_recommend::{Filter, top_k};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let pairs = (0..20).flat_map(|user| (0..10).map(move |item| (user, item)));
    let seen =
        Pattern::from_pairs((20, 10), pairs.filter(|&(user, item)| user % 2 == item % 2 && user != item))?;
    let mut trainer = Trainer::new(&Settings::default().dim(16), &seen, Seed::new(1), Backend::default())?;
    while trainer.epochs() < 30 {
        trainer.step()?;
    }
    println!("for user 3: {:?}", top_k(&trainer.recommender()?, &seen, &[User(3)], 1, &Filter::new())?);
    Ok(())
}
