use gnn_embed::ratings::{Biases, Sampler};
use gnn_graph::{Pattern, Seed};
use gnn_recommend::ratings::{Ratings, Scale};
use rand::RngExt;

#[test]
fn biases_leave_no_gradient_in_their_objective() {
    let mut random = Seed::new(1).random();
    // Enough for two blocks of users. The last user and item have no ratings.
    let pairs =
        Vec::from_iter((0..150_000).map(|_| (random.random_range(0..2000), random.random_range(0..1500))));
    let pattern = Pattern::from_pairs((2001, 1501), pairs.into_iter()).unwrap();
    let values = Vec::from_iter(
        pattern.pairs().map(|(user, item)| (user % 3 + item % 4 + random.random_range(0..2)) as f32),
    );
    let ratings = Ratings { pattern: &pattern, values: &values, times: None, scale: Scale::of(&values) };
    let fitted = Biases { user_l2: 2.0, item_l2: 7.0, sweeps: 200 }.fit(&ratings);
    let mut users = Vec::from_iter(fitted.user_bias.iter().map(|bias| 2.0 * bias));
    let mut items = Vec::from_iter(fitted.item_bias.iter().map(|bias| 7.0 * bias));
    for (entry, (user, item)) in pattern.pairs().enumerate() {
        let error =
            fitted.user_bias[user as usize] + fitted.item_bias[item as usize] - ratings.standard(entry);
        users[user as usize] += error;
        items[item as usize] += error;
    }
    assert!(users.iter().chain(&items).all(|gradient| gradient.abs() < 1e-4), "{users:?} {items:?}");
}

#[test]
fn sweeps_over_many_ratings_reach_their_noise_with_the_same_bits_on_any_threads() {
    let mut random = Seed::new(1).random();
    let pairs =
        Vec::from_iter((0..150_000).map(|_| (random.random_range(0..3000), random.random_range(0..1000))));
    let pattern = Pattern::from_pairs((3000, 1000), pairs.into_iter()).unwrap();
    // The noise is a thirteenth of the variance.
    let rating = |(user, item): (u32, u32)| ((user + item) % 2) as f32 + random.random_range(-0.25..0.25);
    let values = Vec::from_iter(pattern.pairs().map(rating));
    let errors = |threads| {
        let ratings = Ratings { pattern: &pattern, values: &values, times: None, scale: Scale::of(&values) };
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut sampler = Sampler::new(ratings, 2, 30, Seed::new(1)).unwrap();
            Vec::from_iter((0..30).map(|_| sampler.sweep().unwrap()))
        })
    };
    let alone = errors(1);
    assert!((13.0 * alone[29] - 1.0).abs() < 0.05, "{alone:?}");
    assert_eq!(alone, errors(3));
}
