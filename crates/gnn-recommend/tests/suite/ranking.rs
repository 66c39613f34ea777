use gnn_eval::Outcome;
use gnn_graph::{Item, Pattern, Seed, User};
use gnn_recommend::{DotProduct, Filter, HeldOut, Protocol, Recommender, Scores, Table, evaluate, top_k};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

/// Small whole numbers, so that scores are exact and ties are common.
struct World {
    model: DotProduct,
    seen: Pattern,
    held: Pattern,
}

impl World {
    fn new(users: usize, items: usize, width: usize, seed: u64) -> Self {
        let mut random = Seed::new(seed).random();
        let mut numbers = |count| (0..count).map(|_| random.random_range(-2..=2) as f32).collect::<Vec<_>>();
        let [left, right] =
            [users, items].map(|rows| Table::new(numbers(rows * width), rows, width).unwrap());
        let model = DotProduct::new(left, right, numbers(items)).unwrap();
        let mut pairs = |share| {
            let all = (0..users as u32).flat_map(|user| (0..items as u32).map(move |item| (user, item)));
            let chosen: Vec<_> = all.filter(|_| random.random_bool(share)).collect();
            Pattern::from_pairs((users, items), chosen.into_iter()).unwrap()
        };
        Self { model, seen: pairs(0.2), held: pairs(0.1) }
    }

    fn sorted(&self, user: User) -> Vec<(Item, f32)> {
        let score = |item: usize| {
            let terms =
                self.model.user_vectors().row(user.index()).iter().zip(self.model.item_vectors().row(item));
            (
                Item(item as u32),
                self.model.bias()[item] + terms.map(|(left, right)| left * right).sum::<f32>(),
            )
        };
        let mut all: Vec<_> = (0..self.model.items()).map(score).collect();
        all.retain(|(item, _)| !self.seen.contains(user.0, item.0));
        all.sort_by(|left, right| right.1.partial_cmp(&left.1).unwrap());
        all
    }
}

/// The same scores, handed over as a recommender from another crate would.
struct Foreign<'a>(&'a DotProduct);

impl Recommender for Foreign<'_> {
    fn users(&self) -> usize {
        self.0.users()
    }

    fn items(&self) -> usize {
        self.0.items()
    }

    fn score_block(&self, users: &[User], scores: &mut Scores) {
        let items: Vec<Item> = (0..self.items() as u32).map(Item).collect();
        let by_user: Vec<_> = users.iter().map(|&user| self.0.score_items(user, &items)).collect();
        scores
            .push(&Vec::from_iter(items.iter().flat_map(|item| by_user.iter().map(|row| row[item.index()]))));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn lists_are_the_head_of_a_stable_sort(users in 1..150usize, items in 1..300usize, width in 0..20usize, k in 0..40usize, seed: u64) {
        let world = World::new(users, items, width, seed);
        let everyone: Vec<User> = (0..users as u32).map(User).collect();
        let filter = Filter::new().allow((0..250).map(Item)).deny((0..300).step_by(7).map(Item));
        let expected = |&user| world.sorted(user).into_iter().filter(|(item, _)| item.0 < 250 && item.0 % 7 != 0).take(k).collect();
        let expected: Vec<Vec<_>> = everyone.iter().map(expected).collect();
        prop_assert_eq!(&top_k(&world.model, &world.seen, &everyone, k, &filter).unwrap(), &expected);
        prop_assert_eq!(&top_k(&Foreign(&world.model), &world.seen, &everyone, k, &filter).unwrap(), &expected);
    }

    #[test]
    fn ranks_are_places_in_that_sort(users in 60..150usize, items in 30..300usize, width in 0..20usize, seed: u64) {
        let world = World::new(users, items, width, seed);
        let known = world.seen.column_counts();
        prop_assume!(!known.contains(&0) && (0..users).all(|user| !world.seen.row(user).is_empty()));
        let held_out = HeldOut::new(&world.held, &world.seen);
        // With every item as a negative, sampling must give the ranks of full ranking.
        for protocol in [Protocol::default(), Protocol::default().negatives(items, Seed::new(1))] {
            for (user, outcome, _) in evaluate(&world.model, &world.seen, &held_out, &protocol).unwrap().per_user() {
                let list: Vec<u32> = world.sorted(user).iter().map(|(item, _)| item.0).collect();
                let held = world.held.row(user.index()).iter().copied().filter(|&item| !world.seen.contains(user.0, item));
                prop_assert_eq!(outcome, &Outcome::of_list(&list, &Vec::from_iter(held)));
            }
        }
    }
}

/// A hundred users who each hold out another of a hundred items, all with equal scores.
fn all_tied() -> (DotProduct, Pattern, HeldOut) {
    let no_vectors = || Table::new(Vec::new(), 101, 0).unwrap();
    // User 100 and item 100 exist only so that everyone else has a training row.
    let seen = Pattern::from_pairs((101, 101), (0..100).flat_map(|at| [(at, 100), (100, at)])).unwrap();
    let held = Pattern::from_pairs((101, 101), (0..100).map(|at| (at, at))).unwrap();
    let held_out = HeldOut::new(&held, &seen);
    (DotProduct::new(no_vectors(), no_vectors(), vec![0.0; 101]).unwrap(), seen, held_out)
}

#[test]
fn ties_never_look_at_the_labels() {
    let (model, seen, held_out) = all_tied();
    let evaluation = evaluate(&model, &seen, &held_out, &Protocol::default().cutoffs([10])).unwrap();
    assert_eq!(evaluation.metrics().get("recall@10"), Some(0.1));
    assert_eq!(evaluation.metrics().get("coverage@10"), Some(10.0 / 101.0));
}

#[test]
fn sampled_negatives_bound_the_rank_and_do_not_favour_ties() {
    let (model, seen, held_out) = all_tied();
    let protocol = Protocol::default().cutoffs([5, 10]).negatives(9, Seed::new(1));
    let evaluation = evaluate(&model, &seen, &held_out, &protocol).unwrap();
    assert_eq!(evaluation.metrics().get("recall@10"), Some(1.0));
    assert!((0.4..0.6).contains(&evaluation.metrics().get("recall@5").unwrap()));
}

/// Large enough for items to be screened before they are scored.
#[test]
fn many_users_get_the_lists_that_each_would_get_alone() {
    let world = World::new(300, 4000, 24, 1);
    let everyone: Vec<User> = (0..300).rev().map(User).collect();
    for filter in [Filter::new().deny((0..4000).step_by(3).map(Item)), Filter::new().include_seen(true)] {
        let lists = |users: &[User]| top_k(&world.model, &world.seen, users, 5, &filter).unwrap();
        let in_full = top_k(&Foreign(&world.model), &world.seen, &everyone, 5, &filter).unwrap();
        // The first few are scored in full, and the rest through the screen that is then kept.
        assert!(Vec::from_iter(everyone.chunks(1).flat_map(lists)) == in_full);
        assert!(lists(&everyone) == in_full);
    }
}
