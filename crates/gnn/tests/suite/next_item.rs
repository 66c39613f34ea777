//! `sasrec`, and judging any model by every prefix of a session.

use gnn::graph::{Item, User};
use gnn::pipeline::Standings;
use gnn::{Dataset, Job, Model, Protocol, ReadOptions, Request, Seed, Settings, Update};

use crate::future::ids;
use crate::sessions::read;

/// Each line is a user's items in order.
fn ordered(lines: impl IntoIterator<Item = String>) -> Dataset {
    let rows = lines
        .into_iter()
        .enumerate()
        .flat_map(|(user, line)| Vec::from_iter(line.split(' ').map(|item| format!("u{user},{item}"))));
    read("user,item", rows, ReadOptions::default().ordered(true))
}

fn sasrec(rows: Dataset) -> Model {
    let job = Job::new("sasrec").unwrap().settings(Settings::default().dim(32).dropout(0.1));
    job.epochs(60).newest(false).run(rows, &mut ()).unwrap().0
}

/// A last item follows from the one two places before it, and the one in between says nothing.
fn skipping() -> Model {
    let line = |user: u64| {
        let [own, other, noise] = [0, 1, 2].map(|at| Seed::new(user).at(at).value() % 12);
        format!("a{} a{own} n{noise} b{own}", (own + 1 + other % 11) % 12)
    };
    sasrec(ordered((0..600).map(line)))
}

#[test]
fn sasrec_reads_a_history_in_the_order_given() {
    let model = skipping();
    assert_eq!(ids(&model, Request::history(["a3", "a7", "n1"]).k(1)), ["b7"]);
    assert_eq!(ids(&model, Request::history(["a7", "a3", "n1"]).k(1)), ["b3"]);

    let item = |id: &str| model.item(id).unwrap();
    let visitor = model.newcomers(&[["a7", "a3", "n1"].map(item).to_vec()]).unwrap();
    let reasons = visitor.explain(User(0), item("b3"), 3).unwrap();
    let part = |id: &str| reasons.history.iter().find(|own| own.id == id).unwrap().part;
    assert!(part("a3") > 0.1 && part("a3") > 3.0 * part("a7"), "{reasons:?}");

    // A stored user is read just as a new one with the same history.
    let user = model.user("u5").unwrap();
    let own = Vec::from_iter(model.interactions().sequence(user).into_iter().map(|event| event.0));
    let as_new = model.newcomers(&[own]).unwrap().recommend(&[User(0)], 5, &Default::default()).unwrap();
    assert_eq!(model.recommend(&[user], 5, &Default::default()).unwrap(), as_new);
}

#[test]
fn sasrec_takes_one_item_or_a_hundred_thousand_or_unknown_ones() {
    let model = skipping();
    assert_eq!(ids(&model, Request::history(["a3"]).k(3)).len(), 3);
    assert_eq!(ids(&model, Request::history(["a3", "gone", "a7", "n1"]).k(1)), ["b7"]);
    let long = Vec::from_iter((0..100_000).map(|at| Item(at % 20)));
    let lists = model.newcomers(&[long[99_900..].to_vec(), long]).unwrap();
    let lists = lists.recommend(&[User(0), User(1)], 4, &Default::default()).unwrap();
    assert!(lists[0].len() == 4 && lists[0] == lists[1]);

    let error =
        Job::new("sasrec").unwrap().run(ordered(["pen", "ink"].map(String::from)), &mut ()).unwrap_err();
    assert!(error.to_string().contains("two or more"), "{error}");
}

#[test]
fn sasrec_keeps_what_it_knew_through_an_update() {
    let rows = ["x,a1", "x,fresh", "u0,fresh"].map(String::from).into_iter();
    let rows = read("user,item", rows, ReadOptions::default().ordered(true));
    let (model, _) = Update::default().rows(rows).remove_users(["u1"]).run(&skipping(), &mut ()).unwrap();
    assert_eq!(ids(&model, Request::history(["a3", "a7", "n1"]).k(1)), ["b7"]);
    assert_eq!(ids(&model, Request::history(["fresh"]).k(2)).len(), 2);
}

#[test]
fn sasrec_scores_are_log_probabilities_with_a_full_or_a_sampled_softmax() {
    // After the start, one item is four times as likely as another. Two dozen more pad the catalogue.
    let next =
        |user: usize| if user.is_multiple_of(5) { "start rare end" } else { "start usual end" }.to_owned();
    let lines = (0..2000).map(next).chain((0..240).map(|at| format!("p{} q{}", at % 12, at % 12)));
    let rows = ordered(lines);
    for negatives in [64, 26] {
        let settings =
            Settings::default().dim(16).dropout(0.0).lr(0.001).batch(1200).train_negatives(negatives);
        let (model, _) =
            Job::new("sasrec").unwrap().settings(settings).epochs(200).run(rows.clone(), &mut ()).unwrap();
        let list = &model.query(&Request::history(["start"]).k(2)).unwrap().lists[0].items;
        let odds = ((list[0].1 - list[1].1) / 0.1).exp();
        assert!(list[0].0 == "usual" && (3.0..5.3).contains(&odds), "{negatives}: {list:?}, {odds}");
    }
}

#[test]
fn sasrec_learns_from_gaps_in_time() {
    let of_user = |user: u64| {
        let (start, (gap, next)) =
            (1_700_000_000 + 1000 * user, [(5, "soon"), (90_000, "late")][user as usize % 2]);
        [
            format!("u{user},first,{start}"),
            format!("u{user},second,{}", start + gap),
            format!("u{user},{next},{}", start + 2 * gap),
        ]
    };
    let model = sasrec(read("user,item,time", (0..400).flat_map(of_user), ReadOptions::default()));
    let rows = ["x,first,1800000000", "x,second,1800000006", "y,first,1800000000", "y,second,1800100000"];
    let rows = read("user,item,time", rows.map(String::from).into_iter(), ReadOptions::default());
    let lists =
        model.newcomers_of(&rows).unwrap().recommend(&[User(0), User(1)], 1, &Default::default()).unwrap();
    assert_eq!([0, 1].map(|user| model.items().id(lists[user][0].0.0)), ["soon", "late"]);
}

#[test]
fn every_prefix_is_a_case_with_or_without_the_items_seen() {
    let past = ordered(["pen", "pen", "pen", "ink", "ink", "cup"].map(String::from));
    let (model, _) = Job::new("popular").unwrap().run(past, &mut ()).unwrap();
    let rows = "w,ink w,pen w,cup x,pen x,pen y,cup z,cup z,gone".split(' ').map(String::from);
    let test = read("user,item", rows, ReadOptions::default().ordered(true));
    let judged = |repeat: bool| {
        let protocol = Protocol::default().cutoffs([1]).repeat(repeat);
        let standing = Standings::of_prefixes(&model, &test, &protocol).unwrap().1.new_users.unwrap();
        (standing.users, standing.metrics.get("hit@1").unwrap())
    };
    // Without the items seen, pen and then cup are found, and the second pen is no case. With them, only pen is ever first.
    assert_eq!([false, true].map(judged), [(3, 2.0 / 3.0), (4, 0.5)]);
}

#[test]
fn rows_that_the_model_has_learnt_from_are_no_cases() {
    let rows = |lines: &[&str]| ordered(lines.iter().map(|&line| line.into()));
    let past = rows(&["pen ink", "ink cup"]);
    let (model, _) = Job::new("popular").unwrap().run(past.clone(), &mut ()).unwrap();
    let cases = |test: &Dataset, repeat| {
        Standings::of_prefixes(&model, test, &Protocol::default().repeat(repeat))
            .ok()
            .map(|own| own.0.counts().users)
    };
    assert_eq!([cases(&past, false), cases(&past, true)], [None, None]);
    assert_eq!(cases(&rows(&["pen ink cup"]), false), Some(1));
    assert_eq!(cases(&rows(&["gone lost"]), false), None);
}

#[test]
fn a_prefix_never_ends_within_an_order() {
    let rows =
        |text: &str| read("user,item,time,order", text.split(';').map(String::from), ReadOptions::default());
    let (model, _) = Job::new("popular")
        .unwrap()
        .newest(false)
        .run(rows("a,pen,1,1;b,ink,2,2;c,cup,3,3"), &mut ())
        .unwrap();
    let test = rows("x,pen,5,5;x,ink,6,6;x,cup,6,6;y,pen,7,7;y,ink,7,7");
    let counts = Standings::of_prefixes(&model, &test, &Protocol::default()).unwrap().0.counts();
    assert_eq!((counts.users, counts.rows), (1, 2));
}
