//! Data whose users never return, and data that has an order in place of times.

use gnn::data::{Shares, SplitMethod};
use gnn::pipeline::{Reader, Standings};
use gnn::{Dataset, Job, Model, Protocol, ReadOptions, Request, Seed, Settings, Source, Update};

use crate::future::ids;

const PAGES: u64 = 150;

/// Each session starts at a random page, and mostly goes on to the page after it.
fn clicks(sessions: std::ops::Range<u64>) -> Vec<(u64, u64, u64)> {
    let of_session = |session: u64| {
        let draw = move |step: u64, among: u64| Seed::new(session).at(step).value() % among;
        (0..3 + draw(100, 4)).scan(draw(101, PAGES), move |page, step| {
            *page = if draw(step, 5) == 0 { draw(50 + step, PAGES) } else { (*page + 1) % PAGES };
            Some((session, *page, 1_700_000_000 + 600 * session + step))
        })
    };
    sessions.flat_map(of_session).collect()
}

pub fn read(header: &str, rows: impl Iterator<Item = String>, options: ReadOptions) -> Dataset {
    let text = String::from_iter([header.to_owned()].into_iter().chain(rows).map(|line| line + "\n"));
    Dataset::read(&Source::bytes("clicks.csv", text.into_bytes()), &options).unwrap()
}

fn timed(rows: &[(u64, u64, u64)]) -> Dataset {
    let lines = rows.iter().map(|(session, page, time)| format!("s{session},p{page},{time}"));
    read("user,item,time", lines, ReadOptions::default())
}

fn ordered(rows: &[(u64, u64, u64)]) -> Dataset {
    let lines = rows.iter().map(|(session, page, _)| format!("s{session},p{page}"));
    read("user,item", lines, ReadOptions::default().ordered(true))
}

fn history(model: &Model, user: &str) -> Vec<String> {
    let sequence = model.interactions().sequence(model.user(user).unwrap());
    sequence.into_iter().map(|(item, _)| model.items().id(item.0).into()).collect()
}

fn at_3() -> Protocol {
    Protocol::default().cutoffs([3])
}

#[test]
fn sessions_are_judged_from_their_first_clicks() {
    let (model, report) = Job::default().protocol(at_3()).run(timed(&clicks(0..1500)), &mut ()).unwrap();
    let new = report.standings.new_users.unwrap();
    assert!(report.model == "auto" && report.standings.sessions && report.metrics == new.metrics);
    let (recall, lead) = (new.metrics.get("recall@3").unwrap(), new.lead.unwrap());
    assert!(recall > 0.45 && lead.recall > 0.4 && (130..170).contains(&new.users), "{recall}, {lead:?}");

    let (all, later) = Standings::of(&model, &timed(&clicks(1500..1900)), &at_3()).unwrap();
    assert!(all.metrics().get("recall@3") == Some(0.0) && later.known_users.is_none() && later.sessions);
    let later = later.new_users.unwrap();
    assert!((later.metrics.get("recall@3").unwrap() - recall).abs() < new.interval + later.interval);
}

#[test]
fn a_new_user_is_shown_the_first_half_and_never_part_of_an_order() {
    let header = "user,item,time,order";
    let rows = |text: &str| read(header, text.split(';').map(String::from), ReadOptions::default());
    let past = rows("a,pen,1,1;a,ink,2,2;b,pen,3,3;b,ink,4,4;c,cup,5,5;c,tea,6,6");
    let (model, _) = Job::new("itemknn").unwrap().newest(false).run(past, &mut ()).unwrap();
    // x goes from pen to ink, y from cup to ink, and z has one order.
    let later = rows("x,pen,7,7;x,ink,8,8;y,cup,7,9;y,ink,8,10;z,pen,9,11;z,ink,9,11");
    let (_, standings) = Standings::of(&model, &later, &Protocol::default().cutoffs([1])).unwrap();
    let new = standings.new_users.unwrap();
    assert_eq!((new.users, new.metrics.get("recall@1")), (2, Some(0.5)));
}

#[test]
fn an_order_stands_in_for_times() {
    let rows = clicks(0..800);
    let (model, report) = Job::default().protocol(at_3()).run(ordered(&rows), &mut ()).unwrap();
    assert_eq!(
        (&*report.model, report.split, report.newest.is_none()),
        ("auto", SplitMethod::LeaveLast, true)
    );
    assert!(report.metrics.get("recall@3") > Some(0.7), "{:?}", report.metrics);
    assert_eq!(ids(&model, Request::history(["p90", "p20", "p21"]).k(1)), ["p22"]);
    assert_eq!(ids(&model, Request::history(["p20", "p90", "p91"]).k(1)), ["p92"]);

    // The last item of each user is the same, whether times or the order tell it.
    let job = Job::new("transitions").unwrap().split(SplitMethod::LeaveLast, Shares::default());
    let job = job.settings(Settings::default().fade(1e6).recency(1.0).span(1.0).backward(0.0).balance(0.0));
    let [by_order, by_time] =
        [ordered, timed].map(|read| job.clone().newest(false).run(read(&rows), &mut ()).unwrap().1);
    let gap = by_order.metrics.get("hit@20").unwrap() - by_time.metrics.get("hit@20").unwrap();
    // Only ties may fall another way.
    assert!(by_order.held_out == by_time.held_out && gap.abs() < 0.005, "{gap}");
    let error = job.split(SplitMethod::Time, Shares::default()).run(ordered(&rows), &mut ()).unwrap_err();
    assert!(error.to_string().contains("`split=leave-last`"), "{error}");
}

#[test]
fn the_order_survives_saving_and_later_rows_come_after_it() {
    let rows = [(0, 9, 0), (1, 3, 0), (0, 3, 0), (0, 9, 0), (1, 5, 0), (0, 5, 0)];
    let (model, _) = Job::new("transitions").unwrap().run(ordered(&rows), &mut ()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("m.gnn")).unwrap();
    let model = Model::load(folder.path().join("m.gnn")).unwrap();
    assert_eq!(history(&model, "s0"), ["p9", "p3", "p9", "p5"]);

    let options = ReadOptions::default().like(model.read_rules()).unwrap().follows_earlier(true);
    let update =
        Update::default().rows(read("user,item", ["s1,p7", "s1,p9"].map(String::from).into_iter(), options));
    let (model, _) = update.run(&model, &mut ()).unwrap();
    assert_eq!(history(&model, "s1"), ["p3", "p5", "p7", "p9"]);
    assert!(update.run(&model, &mut ()).unwrap().1.unchanged);
}

#[test]
fn times_in_a_later_file_only_order_the_rows_of_an_ordered_model() {
    let (model, _) = Job::new("transitions").unwrap().run(ordered(&clicks(0..300)), &mut ()).unwrap();
    let updated = |rows| Update::default().rows(rows).run(&model, &mut ()).unwrap().0;
    let (by_time, by_order) = (timed(&[(0, 70, 9), (0, 40, 8)]), ordered(&[(0, 40, 0), (0, 70, 0)]));
    let lists = |rows: &Dataset| {
        let users = model.newcomers_of(rows).unwrap();
        users.recommend(&[gnn::graph::User(0)], 9, &Default::default()).unwrap()
    };
    assert_eq!(lists(&by_time), lists(&by_order));
    let [by_time, by_order] = [by_time, by_order].map(updated);
    assert!(by_time.interactions().is_ordered() && by_time.interactions() == by_order.interactions());
}

#[test]
fn histories_without_times_keep_the_order_of_their_file() {
    let (model, _) = Job::new("transitions").unwrap().run(timed(&clicks(0..800)), &mut ()).unwrap();
    let text = "user,item\nx,p20\nx,p90\ny,p90\ny,p20\n";
    let reader = Reader::new(&model, ReadOptions::default()).unwrap();
    let rows = reader.interactions(&Source::bytes("new.csv", text.as_bytes().to_vec()), &mut ()).unwrap();
    let users = [0, 1].map(gnn::graph::User);
    let lists = model.newcomers_of(&rows).unwrap().recommend(&users, 1, &Default::default()).unwrap();
    assert_eq!([0, 1].map(|user| model.items().id(lists[user][0].0.0)), ["p91", "p21"]);
}

#[test]
fn one_time_on_all_rows_gives_way_to_their_order() {
    let rows = ["a,ink,5", "a,pen,5", "b,pen,5"].map(String::from).into_iter();
    assert!(read("user,item,time", rows, ReadOptions::default().ordered(true)).interactions().is_ordered());
}

#[test]
fn an_order_sets_the_split_of_any_model() {
    let (_, report) = Job::new("popular").unwrap().run(ordered(&clicks(0..100)), &mut ()).unwrap();
    assert_eq!(report.split, SplitMethod::LeaveLast);
}

#[test]
fn older_rows_are_no_test_of_new_users() {
    let (model, _) = Job::new("transitions").unwrap().run(timed(&clicks(300..600)), &mut ()).unwrap();
    assert!(Standings::of(&model, &timed(&clicks(0..300)), &at_3()).unwrap().1.new_users.is_none());
}
