//! Pages as text. The program's browser tests open them.

use gnn_report::{Bars, Chart, Figure, HeatMap, Lines, Lists, Map, Page, Table};

fn page_of(chart: impl Into<Chart>) -> String {
    Page::new("page").section("section", [Figure::new("figure", chart, "reading")]).html()
}

/// The picture of a chart of lines for a wide screen, and that for a narrow one.
fn both_pictures(html: &str) -> [&str; 2] {
    html.split_once(r#"<div class="narrow">"#).unwrap().into()
}

/// An attribute's value in each element of a kind.
fn attributes<'a>(html: &'a str, element: &str, name: &str) -> Vec<&'a str> {
    let value = |rest: &'a str| rest.split_once(&format!(" {name}=\""))?.1.split('"').next();
    html.split(&format!("<{element}")).skip(1).filter_map(value).collect()
}

fn numbers(html: &str, element: &str, name: &str) -> Vec<f64> {
    attributes(html, element, name).iter().map(|value| value.parse().unwrap()).collect()
}

/// One chart of each kind, with this text wherever one fits.
fn charts(text: &str, values: &[f64]) -> [Chart; 6] {
    let (each, own) = (|| values.iter().copied(), || text.to_owned());
    let places = each().map(|value| (own(), [value as f32, 1.0]));
    let labels = (0..values.len()).map(|at| vec![[text, "plain"][at % 2]]);
    [
        Lines::new(text, text).line(text, each().map(|value| [value, value])).mark(1.0, text).into(),
        Bars::new(text, text, each().map(|_| text)).series(text, each()).spreads(each()).into(),
        HeatMap::new([text; 3], each().map(|_| text)).row(text, each()).into(),
        Table::new(text, [text]).row(text, [(own(), true)]).into(),
        Lists::new().case(text, text).list(text, [(own(), own(), true)]).into(),
        Map::new([text; 2], places).by_label(text, labels).by_count(text, 0..).into(),
    ]
}

#[test]
fn every_text_stays_text() {
    let page = |text: &str| {
        let figures = charts(text, &[1.0, 2.0]).map(|chart| Figure::new(text, chart, text));
        let page = Page::new(text).fact(text, text).note(text).warning(text).absent(text).setting(text, text);
        page.conclusion(text).term(text, text).series([text]).section(text, figures).html()
    };
    // Of equal length, and in the same place in the alphabet, so that nothing else differs.
    let (marked, plain) = (page("Z\"><script>&"), page("ZZZZZZZZZZZZ"));
    assert!(plain.matches("ZZZZZZZZZZZZ").count() > 60);
    assert_eq!(marked, plain.replace("ZZZZZZZZZZZZ", "Z&quot;&gt;&lt;script&gt;&amp;"));
}

#[test]
fn bars_are_as_tall_as_their_values_and_stand_on_one_line() {
    let html = page_of(Bars::new("x", "y", ["a", "b"]).series("one", [0.1, 0.4]).series("two", [0.2, 0.0]));
    let [lefts, tops, heights] = ["x", "y", "height"].map(|name| numbers(&html, "rect", name));
    for (at, value) in [0.1, 0.4, 0.2, 0.0].into_iter().enumerate() {
        assert!((heights[at] - heights[1] * value / 0.4).abs() < 0.11 && heights[1] > 200.0);
        assert!((tops[at] + heights[at] - tops[3]).abs() < 0.11);
    }
    assert!(lefts[0] < lefts[2] && lefts[2] < lefts[1] && lefts[1] < lefts[3]);
}

#[test]
fn bars_on_their_sides_are_as_long_as_their_values() {
    let html = page_of(Bars::new("x", "y", ["a", "b"]).series("one", [0.1, 0.4]).series("two", [0.2, 0.0]));
    assert_eq!(attributes(&html, "line", "x1"), ["0%"; 4]);
    assert_eq!(attributes(&html, "line", "x2"), ["25%", "50%", "100%", "0%"]);
}

#[test]
fn counts_are_labelled_without_decimals() {
    let [counts, shares] =
        [29.0, 0.25].map(|value| page_of(Bars::new("x", "y", ["a"]).series("one", [value])));
    assert!(counts.contains(">29</text>") && shares.contains(">0.250</text>"));
}

#[test]
fn a_lines_points_lie_on_the_grid_lines_of_their_values() {
    let html = page_of(Lines::new("x", "y").line("one", [[1.0, 10.0], [2.0, 30.0], [4.0, 20.0]]));
    for html in both_pictures(&html) {
        let height_of = |tick: &str| {
            let before = html.split_once(&format!("text-anchor=\"end\">{tick}<")).unwrap().0;
            numbers(before, "text", "y").pop().unwrap() - 4.0
        };
        assert_eq!(numbers(html, "circle", "cy"), ["10", "30", "20"].map(height_of));
        let across = numbers(html, "circle", "cx");
        assert!((across[2] - across[1] - 2.0 * (across[1] - across[0])).abs() < 0.3);
    }
}

#[test]
fn a_long_line_is_thinned_and_keeps_its_ends() {
    let line = |step| {
        let points = (0..=100_001).step_by(step).map(|at| [f64::from(at); 2]);
        let html = page_of(Lines::new("x", "y").line("one", points));
        Vec::from_iter(attributes(&html, "polyline", "points")[0].split_whitespace().map(String::from))
    };
    let (all, ends) = (line(1), line(100_001));
    assert!((500..=1001).contains(&all.len()) && (&all[0], all.last()) == (&ends[0], ends.last()));
}

#[test]
fn a_named_series_keeps_its_colour() {
    let bars = Bars::new("x", "y", ["a"]).series("third", [1.0]).series("first", [1.0]);
    let page = Page::new("page").series(["first", "second", "third"]);
    let html = page.section("section", [Figure::new("figure", bars, "reading")]).html();
    assert_eq!(attributes(&html, "g", "class"), ["t2", "t0"]);
}

#[test]
fn odd_numbers_leave_no_trace() {
    let odd = [f64::NAN, f64::INFINITY, f64::MAX, -1.0, 0.0];
    for values in [&[][..], &[0.0], &[7.0, 7.0], &odd[..2], &odd] {
        for html in charts("text", values).map(page_of) {
            assert!(!html.contains("NaN") && !html.contains("inf"), "{values:?}");
        }
    }
}
