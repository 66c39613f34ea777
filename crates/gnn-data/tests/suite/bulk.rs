//! Plain rows are read in bulk, and all others one at a time. Both ways give the same.

use std::collections::BTreeMap;

use gnn_data::{Dataset, Features, GraphData, GraphOptions, IdMap, Source, TableOptions, Vectors};

use crate::{assert_refused, options, pairs, read, source};

const ROWS: usize = 90_000;

/// A user, an item, a rating, a date and a note. No date tells the order of day and month until the middle of the file.
fn row(at: usize) -> [String; 5] {
    let day = if at < ROWS / 2 { 1 + at % 12 * usize::from(at % 5000 == 9) } else { 1 + at % 28 };
    let mut cells = [
        format!("u{}", at * at % 7001),
        format!("{}", at % 4999),
        format!("{}", 1 + at % 5),
        format!("01/{day:02}/{}", 2000 + at % 20),
        String::new(),
    ];
    // The longest note has lines that look like rows, and outlasts a piece of the text.
    let odd = match at % 20_011 {
        3000 => (0, "NULL".into()),
        6000 => (1, "\"[7, 8]\"".into()),
        8000 => (2, "many".into()),
        10_000 => (3, String::new()),
        12_000 => (0, "guest".into()),
        14_000 => (0, "\"a, b\"".into()),
        16_000 => (4, format!("\"\"\"{}\"", "\nv,9,5,01/01/2001,".repeat(5000))),
        _ => return cells,
    };
    cells[odd.0] = odd.1;
    cells
}

fn text(order: [usize; 5], rows: std::ops::Range<usize>, line_end: &str) -> String {
    let header = ["user", "item", "rating", "date", "note"].map(String::from);
    let line = |cells: [String; 5]| order.map(|column| &*cells[column]).join(",") + line_end;
    let rows = rows.map(|at| if at % 30_000 == 500 { header.clone() } else { row(at) });
    [header.clone()].into_iter().chain(rows).map(line).collect()
}

#[test]
fn a_large_file_with_some_odd_rows_gives_what_single_rows_give() {
    let (usual, options) = ([0, 1, 2, 3, 4], options().guest("guest"));
    // A later file with its columns in another order is read a row at a time.
    let files = [text(usual, 0..1, "\n"), text([1, 0, 2, 3, 4], 1..ROWS, "\n")];
    let expected = Dataset::read(&Source::several(files.map(source)), &options).unwrap();
    assert!(expected.users().index("a, b").is_some() && expected.users().index("v").is_none());
    let halves = [0..ROWS / 2, ROWS / 2..ROWS].map(|rows| source(text(usual, rows, "\n")));
    let found = [
        read(text(usual, 0..ROWS, "\n"), options.clone()),
        read(text(usual, 0..ROWS, "\r\n\r\n"), options.clone()),
        Dataset::read(&Source::several(halves), &options).unwrap(),
    ];
    for data in found {
        assert!(pairs(&data) == pairs(&expected) && data.interactions() == expected.interactions());
        assert_eq!(data.summary().set_aside(), expected.summary().set_aside());
    }
}

#[test]
fn orders_quantities_and_events_in_bulk_give_what_single_rows_give() {
    let row = |at: usize| {
        let mut cells = [
            format!("u{}", at / 3 % 7001),
            (at * at % 499).to_string(),
            format!("{}.0", at / 3),
            (1 + at % 3).to_string(),
            ["view", "purchase", "cart", "remove_from_cart"][at % 4].into(),
        ];
        let odd = [
            (0, ""),
            (2, ""),
            (3, "0"),
            (3, "-1"),
            (3, "2 kg"),
            (3, ""),
            (3, "some"),
            (4, "impression"),
            (4, "refund"),
        ];
        odd.get(at % 1009 / 7)
            .filter(|_| (at % 1009).is_multiple_of(7))
            .inspect(|&&(column, cell)| cells[column] = cell.into());
        cells
    };
    let text = |order: [usize; 5], rows: std::ops::Range<usize>| {
        let header = ["user", "item", "order_id", "quantity", "event"].map(String::from);
        let line = |cells: [String; 5]| order.map(|column| &*cells[column]).join(",") + "\n";
        String::from_iter([header].into_iter().chain(rows.map(row)).map(line))
    };
    // Events are plain only from the second stretch of text on.
    let (usual, rows) = ([0, 1, 2, 3, 4], 2 * ROWS);
    let files = [text(usual, 0..2), text([1, 0, 2, 3, 4], 2..rows)];
    let expected = Dataset::read(&Source::several(files.map(source)), &options()).unwrap();
    let found = read(text(usual, 0..rows), options());
    assert!(found.interactions().baskets().is_some());
    assert!(pairs(&found) == pairs(&expected) && found.interactions() == expected.interactions());
    assert_eq!(found.summary().set_aside(), expected.summary().set_aside());
}

#[test]
fn rows_of_numbers_are_read_in_bulk_and_a_repeated_id_is_named_by_its_line() {
    let values = Vec::from_iter((0..2 * ROWS).map(|at| at as f32 / 8.0));
    let line = |(at, row): (usize, &[f32])| {
        format!("n{at},{},{}\n{}", row[0], row[1], if at % 50 == 9 { "\n" } else { "" })
    };
    let text =
        String::from_iter(["node,x,y\n".into()].into_iter().chain(values.chunks(2).enumerate().map(line)));
    let features = |text: String| Features::read(&source(text), &TableOptions::default());
    let vectors = |text: String| Vectors::read(&source(text), None);
    assert_eq!(vectors(text.clone()).unwrap().table().values(), values);
    // The very same features may come again.
    let found = features(format!("{text}n1,0.25,0.375\n")).unwrap();
    assert!(
        (0..ROWS)
            .flat_map(|row| found.matrix().row(row))
            .map(|entry| entry.1)
            .filter(|&value| value != 0.0)
            .eq(values[1..].iter().copied())
    );
    let (faulty, line) = (format!("{text}n1,1,2\nlast,3,4\n"), text.lines().count() + 1);
    for refusal in [features(faulty.clone()).unwrap_err(), vectors(faulty).unwrap_err()] {
        assert!(refusal.to_string().contains(&format!("{line}: the id \"n1\"")), "{refusal}");
    }
}

#[test]
fn a_fault_far_into_a_file_is_named_by_its_line() {
    let rows = String::from_iter((0..300_000).map(|at| format!("u{at},{}\n", at % 99)));
    assert_refused(
        format!("user,item\n\"a\nb\",1\n\n{rows}u1,2,3\n{rows}"),
        options(),
        &["300005", "3 fields"],
    );
}

#[test]
fn of_two_faults_the_first_is_named() {
    let rows = String::from_iter((0..40_000).map(|at| format!("user-{at},{}\n", at % 99)));
    for (middle, line) in [("u1,2,3", "40002"), ("u1,2", "80003")] {
        let text = format!("user,item\n{rows}{middle}\n{rows}");
        assert_refused([text.as_bytes(), b"\xff,1\n"].concat(), options(), &[line]);
    }
}

#[test]
fn a_large_file_of_edges_gives_what_a_plain_map_gives() {
    let edge = |at: usize| {
        let from = if at % 9001 == 77 { "a, b".into() } else { (at * at % 7001).to_string() };
        (from, if at % 9001 == 99 { String::new() } else { (at % 4999).to_string() }, at % 4)
    };
    let line = |(from, to, weight): (String, String, usize)| match from.contains(',') {
        true => format!("\"{from}\",{to},{weight}\nsource,target,weight\n"),
        false => format!("{from},{to},{weight}\n"),
    };
    let text = String::from_iter(
        ["source,target,weight\n".into()].into_iter().chain((0..3 * ROWS).map(edge).map(line)),
    );
    for sides in [["", ""], ["user:", "item:"]] {
        let (mut ids, mut weights) = (IdMap::new(), BTreeMap::new());
        for (from, to, weight) in (0..3 * ROWS).map(edge).filter(|edge| !edge.1.is_empty()) {
            let [from, to] = [(sides[0], from), (sides[1], to)]
                .map(|(side, id)| ids.intern(&format!("{side}{id}")).unwrap());
            *weights.entry((from.min(to), from.max(to))).or_insert(0.0) += weight as f32;
        }
        let options = GraphOptions::default().bipartite(!sides[0].is_empty());
        let data = GraphData::read(&source(text.clone()), &options).unwrap();
        let expected =
            weights.into_iter().filter(|edge| edge.1 > 0.0).map(|((from, to), sum)| (from, to, sum));
        assert!(*data.ids() == ids && data.graph().to_edge_list().iter().eq(expected), "{sides:?}");
    }
    let refusal =
        GraphData::read(&source(format!("{text}1,2,-3\n{text}")), &GraphOptions::default()).unwrap_err();
    assert!(
        refusal.to_string().contains(&format!("{}: the weight -3.0", text.lines().count() + 1)),
        "{refusal}"
    );
}

#[test]
fn a_node_without_neighbours_is_numbered_in_its_turn() {
    let data =
        GraphData::read(&source("a b c\nd\ne a\nb\nf\n"), &GraphOptions::default().lists(true)).unwrap();
    assert!(data.ids().iter().eq(["a", "b", "c", "d", "e", "f"]));
    assert!(data.graph().to_edge_list().iter().eq([(0, 1, 1.0), (0, 2, 1.0), (0, 4, 1.0)]));
}
