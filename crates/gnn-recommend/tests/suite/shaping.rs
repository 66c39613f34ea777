//! Quotas, diversity, places for new items, fallbacks and audiences, against slow and obvious versions.

use gnn_data::{Dataset, IdMap, Interactions, ItemTable};
use gnn_graph::{Csr, Item, Pattern, Seed, User};
use gnn_recommend::{
    Blend, DotProduct, Error, Fallback, ListOptions, Model, NeighbourScorer, Protocol, Query, Request,
    Scorer, Table,
};
use rand::RngExt;

const USERS: usize = 12;
/// More than two pools, so that one can run dry.
const ITEMS: usize = 260;
const WIDTH: usize = 4;

fn ids(count: usize) -> IdMap {
    let mut ids = IdMap::new();
    (0..count).for_each(|id| assert!(ids.intern(&id.to_string()).is_ok()));
    ids
}

/// Nearly all items have one brand. Some have none, and some two.
fn brands(item: usize) -> &'static [&'static str] {
    match item % 64 {
        0 => &[],
        1 => &["bolt"],
        2 => &["Bolt", "Core"],
        3 => &["core"],
        _ => &["acme"],
    }
}

/// Every tenth item has no user, and the others have three or more.
fn is_new(item: usize) -> bool {
    item.is_multiple_of(10)
}

fn seen() -> Pattern {
    let pairs = (0..USERS as u32).flat_map(|user| (0..ITEMS as u32).map(move |item| (user, item)));
    let has =
        |&(user, item): &(u32, u32)| !is_new(item as usize) && ((user + item) % 4 == 0 || item < 9 * user);
    Pattern::from_pairs((USERS, ITEMS), pairs.filter(has)).unwrap()
}

fn tables(seed: u64) -> DotProduct {
    let mut random = Seed::new(seed).random();
    let [users, items] = [USERS, ITEMS].map(|rows| {
        Table::new(Vec::from_iter((0..rows * WIDTH).map(|_| random.random_range(-1.0..1.0))), rows, WIDTH)
            .unwrap()
    });
    DotProduct::new(users, items, vec![0.0; ITEMS]).unwrap()
}

fn model_of(scorer: impl Into<Scorer>) -> Model {
    let mut table = ItemTable::new(vec!["brand".into(), "size".into()]);
    for item in 0..ITEMS {
        table.push(&item.to_string(), &[&brands(item).join(" | "), &(item % 7).to_string()]).unwrap();
    }
    Model::new("mf", ids(USERS), ids(ITEMS), Interactions::new(seen()), scorer).unwrap().with_catalogue(table)
}

fn neighbours() -> Model {
    let weight =
        |from: u32, step: u32| ((from * 7 + step * 13) % ITEMS as u32, ((from + step) as f32).sin().abs());
    let rows = (0..ITEMS as u32).map(|from| {
        let mut row = Vec::from_iter((0..9).map(|step| weight(from, step)));
        row.sort_by_key(|entry| entry.0);
        row.into_iter()
    });
    model_of(NeighbourScorer::new(Csr::on(&seen(), None), Csr::from_rows(ITEMS, rows)).unwrap())
}

type Listed = Vec<(usize, f32)>;

#[track_caller]
fn lists(model: &Model, request: &Request) -> Vec<Listed> {
    let numbered = |(id, score): (&str, f32)| (id.parse().unwrap(), score);
    model
        .query(request)
        .unwrap()
        .into_iter()
        .map(|list| list.items.into_iter().map(numbered).collect())
        .collect()
}

fn fits(list: &Listed, item: usize, [of_brand, of_size]: [usize; 2]) -> bool {
    let has = |other: usize, brand: &str| brands(other).iter().any(|own| own.eq_ignore_ascii_case(brand));
    brands(item).iter().all(|brand| list.iter().filter(|other| has(other.0, brand)).count() < of_brand)
        && list.iter().filter(|other| other.0 % 7 == item % 7).count() < of_size
        && list.iter().all(|other| other.0 != item)
}

#[test]
fn quotas_and_places_for_new_items_are_those_of_a_walk_down_the_whole_ranking() {
    let queries =
        [Query::All, Query::Histories(vec![vec!["7".into()], vec![]]), Query::SimilarItems(vec!["7".into()])];
    let cases = [(10, [2, 9], 0), (40, [1, 9], 0), (20, [99, 3], 25), (12, [4, 2], 50), (60, [99, 99], 100)];
    for (seed, query) in (0..9).zip(queries.iter().cycle()) {
        let (model, plain) =
            (model_of(tables(seed)), Request::new(query.clone(), ListOptions::default()).deny(["65"]));
        for (k, most, percent) in cases {
            let walk = |ranking: Listed| {
                let mut list = Listed::new();
                while list.len() < k {
                    let is_due = list.iter().filter(|own| is_new(own.0)).count()
                        < (percent * (list.len() + 1) + 50) / 100;
                    let mut open = ranking.iter().filter(|own| fits(&list, own.0, most));
                    let new = open.clone().find(|own| is_due && is_new(own.0));
                    let Some(&next) = new.or(open.next()) else { break };
                    list.push(next);
                }
                list
            };
            let expected = Vec::from_iter(lists(&model, &plain.clone().k(ITEMS)).into_iter().map(walk));
            let shaped = plain.clone().k(k).max_per("Brand", most[0]).max_per("size", most[1]);
            assert_eq!(
                lists(&model, &shaped.new_share(percent as f64 / 100.0)),
                expected,
                "{query:?}, k {k}"
            );
        }
    }
}

fn cosine(one: &[f32], other: &[f32]) -> f32 {
    let dot = |one: &[f32], other: &[f32]| one.iter().zip(other).map(|(one, other)| one * other).sum::<f32>();
    dot(one, other) / (dot(one, one) * dot(other, other)).sqrt()
}

#[test]
fn diversity_is_maximal_marginal_relevance_by_vectors_or_else_by_users() {
    let (tables, seen) = (tables(1), seen());
    let by_vectors = Vec::from_iter((0..ITEMS).map(|item| tables.item_vectors().row(item).to_vec()));
    let users =
        |item: u32| (0..USERS as u32).map(|user| f32::from(u8::from(seen.contains(user, item)))).collect();
    for (model, vectors) in
        [(model_of(tables), by_vectors), (neighbours(), (0..ITEMS as u32).map(users).collect())]
    {
        let choose = |mut pool: Listed| {
            let (highest, lowest, mut list) = (pool[0].1, pool[pool.len() - 1].1, Listed::new());
            while list.len() < 8 {
                let merit = |&(item, score): &(usize, f32)| {
                    let likeness = list
                        .iter()
                        .map(|other| cosine(&vectors[item], &vectors[other.0]))
                        .fold(0.0, f32::max);
                    0.6 * (score - lowest) / (highest - lowest) - 0.4 * likeness
                };
                let best = (0..pool.len())
                    .rev()
                    .max_by(|&one, &other| merit(&pool[one]).total_cmp(&merit(&pool[other])));
                list.push(pool.remove(best.unwrap()));
            }
            list
        };
        let expected = Vec::from_iter(lists(&model, &Request::all().k(100)).into_iter().map(choose));
        let plain = Request::all().k(8);
        assert_eq!(lists(&model, &plain.clone().diversity(0.4)), expected);
        assert_ne!(lists(&model, &plain), expected);
        assert_eq!(lists(&model, &plain.clone().diversity(0.0)), lists(&model, &plain));
    }
}

#[test]
fn all_rules_hold_together_and_a_list_is_the_same_alone() {
    let model = model_of(tables(2));
    let shaped = |request: Request| request.k(10).max_per("size", 2).diversity(0.5).new_share(0.2);
    for (user, list) in lists(&model, &shaped(Request::all())).into_iter().enumerate() {
        assert!((0..10).all(|at| fits(&list[..at].to_vec(), list[at].0, [99, 2])), "{list:?}");
        assert!(list.iter().filter(|own| is_new(own.0)).count() >= 2, "{list:?}");
        assert_eq!(lists(&model, &shaped(Request::users([user.to_string()]))), [list]);
    }
}

#[test]
fn wrong_options_are_named() {
    let model = model_of(tables(1));
    for (request, words) in [
        (Request::all().max_per("brand", 0), "not a quota"),
        (Request::all().max_per("maker", 1), "no column \"maker\""),
        (Request::all().diversity(f64::NAN), "`diversity` must be between 0 and 1"),
        (Request::all().new_share(20.0), "`new_share` must be between 0 and 1"),
        (Request::all().new_below(0), "`new_below`"),
        (Request::audience(["1"]).matching("size=1"), "`where` is for lists of items"),
        (Request::audience(["zz"]), "unknown item"),
    ] {
        let error = model.query(&request).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    let warnings = neighbours().query(&Request::all().new_share(0.1)).unwrap().notices.warnings;
    assert!(warnings[0].contains("no item has fewer than 3 users"), "{warnings:?}");
}

#[test]
fn an_unknown_user_falls_back_on_a_cart_or_else_on_popular_items() {
    let model = model_of(tables(1));
    let users =
        [("3", ""), ("zz", ""), ("yy", "7"), ("4", "7")].map(|(user, item)| (user.into(), vec![item.into()]));
    let shaped = |request: Request| request.max_per("size", 2).deny(["1"]);
    let request = shaped(Request::new(Query::UsersWithHistories(users.into()), ListOptions::default()));
    assert!(matches!(model.query(&request), Err(Error::UnknownUser(id)) if id == "zz"));

    let request = request.fallback(Fallback::Popular);
    let answer = model.query(&request).unwrap();
    let marks =
        Vec::from_iter(answer.lists.iter().map(|list| (&*list.id, list.is_fallback, list.is_popular)));
    assert_eq!(marks, [("3", false, false), ("zz", true, true), ("yy", true, false), ("4", false, false)]);
    assert_eq!(answer.notices.unknown_users, ["zz", "yy"]);
    let alone = [
        Request::users(["3"]),
        Request::history([""]),
        Request::history(["7"]),
        Request::user_with_history("4", ["7"]),
    ];
    assert_eq!(lists(&model, &request), alone.map(|request| lists(&model, &shaped(request)).remove(0)));
}

#[test]
fn similar_lists_for_all_items_are_those_for_each() {
    let model = model_of(tables(1));
    let request = |query| Request::new(query, ListOptions::default()).k(4).matching("size>1");
    let each = |query: fn(Vec<String>) -> Query| {
        Vec::from_iter((0..ITEMS).flat_map(|item| lists(&model, &request(query(vec![item.to_string()])))))
    };
    assert_eq!(lists(&model, &request(Query::AllSimilarItems)), each(Query::SimilarItems));
    assert_eq!(lists(&model, &request(Query::AllBoughtTogether)), each(Query::BoughtTogether));
}

#[test]
fn an_audience_has_the_users_without_the_item_by_their_worked_scores() {
    let blend = Blend::new(vec![(tables(1).into(), 0.5), (tables(2).into(), 0.5)], seen()).unwrap();
    let (seen, all) = (seen(), Vec::from_iter((0..ITEMS as u32).map(Item)));
    for (model, is_standardised) in
        [(model_of(tables(1)), true), (model_of(blend), true), (neighbours(), false)]
    {
        let score = |user: usize, item: usize| {
            let scores = model.recommender().score_items(User(user as u32), &all);
            let mean = scores.iter().sum::<f32>() / ITEMS as f32;
            let deviation =
                (scores.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / ITEMS as f32).sqrt();
            let activity = (seen.row(user).len() as f32).ln();
            if is_standardised { (scores[item] - mean) / deviation + activity } else { scores[item] }
        };
        let found = lists(&model, &Request::audience(["201", "77"]).k(5).deny(["2"]));
        for (item, list) in [201, 77].into_iter().zip(found) {
            let open = (0..USERS).filter(|&user| user != 2 && !seen.contains(user as u32, item as u32));
            let mut expected = Vec::from_iter(open.map(|user| (user, score(user, item))));
            expected.sort_by(|one, other| other.1.total_cmp(&one.1));
            let is_close = |(own, other): (&(usize, f32), &(usize, f32))| {
                own.0 == other.0 && (own.1 - other.1).abs() < 1e-4
            };
            assert!(
                list.len() == 5 && list.iter().zip(&expected).all(is_close),
                "{list:?}, not {expected:?}"
            );
        }
        let owners = Request::audience(["201"]).allow(["3", "7"]);
        assert_eq!(
            [false, true].map(|seen| lists(&model, &owners.clone().include_seen(seen))[0].len()),
            [0, 2]
        );
    }
}

#[test]
fn the_cost_of_shaping_is_that_of_the_lists_that_are_served() {
    let model = model_of(tables(3));
    let request = Request::all().k(5).diversity(0.7).new_share(0.4);
    let (plain, shaped) = (lists(&model, &Request::all().k(5)), lists(&model, &request));
    // Each user's test rows are their plain list, and an item that the model lacks.
    let of_user = |user: usize| {
        let items = plain[user].iter().map(|own| own.0.to_string()).chain(["zz".into()]);
        items.map(move |item| (user.to_string(), item))
    };
    let pairs = Vec::from_iter((0..USERS).flat_map(of_user));
    let test = Dataset::from_pairs(pairs.iter().map(|(user, item)| (&**user, &**item))).unwrap();
    let protocol = Protocol::default().cutoffs([5]);
    let cost = model.shaping_cost(&test, &protocol, &request.options).unwrap();

    let kept = plain
        .iter()
        .zip(&shaped)
        .map(|(plain, shaped)| shaped.iter().filter(|own| plain.contains(own)).count());
    let recall = kept.sum::<usize>() as f64 / (6 * USERS) as f64;
    let figures = |name| [&cost.plain, &cost.shaped].map(|metrics| metrics.get(name).unwrap());
    let whole = model.evaluate(&test, &protocol).unwrap();
    for (found, expected) in [
        (figures("recall@5")[1], recall),
        (cost.recall_lost, 5.0 / 6.0 - recall),
        (figures("ndcg@5")[0], whole.metrics().get("ndcg@5").unwrap()),
    ] {
        assert!((found - expected).abs() < 1e-9, "{found}, not {expected}");
    }
    assert!(
        figures("diversity@5")[1] > figures("diversity@5")[0]
            && figures("new@5")[1] >= 0.4
            && cost.recall_lost > 0.0
    );
}
