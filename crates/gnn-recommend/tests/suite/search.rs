//! Finding items and the values of their attributes.

use gnn_data::{Dataset, ItemTable};
use gnn_recommend::{DotProduct, ListOptions, Model, Request};

/// The id, title, genres and year. Later ones have more users, so popularity alone would reverse them.
const FILMS: [[&str; 4]; 9] = [
    ["a", "300 (2007)", "War", "2007"],
    ["300", "Quiz Show (1994)", "Drama", "1994"],
    ["b", "Godfather, The (1972)", "Crime|Drama", "1972"],
    ["c", "The Godfather Trilogy: 1972-1990 (1992)", "crime", "1992"],
    ["d", "Léon: The Professional (1994)", "Crime", "1994"],
    ["e", "Leon the Pig Farmer (1993)", "", "1993"],
    ["f", "Napoleon Dynamite (2004)", "Comedy", "2004"],
    ["g", "Seven Samurai (七人の侍) (1954)", "Drama", "1954"],
    ["+", "Ocean’s 3000 Straße", "Crime", "2001"],
];

fn model() -> Model {
    let pairs = (0..FILMS.len()).flat_map(|at| (0..=at).map(move |user| (FILMS[user][1], FILMS[at][0])));
    let (users, items, rows) = Dataset::from_pairs(pairs).unwrap().into_parts();
    let mut table = ItemTable::new(["title", "genre", "year"].map(String::from).into());
    FILMS.iter().for_each(|film| table.push(film[0], &film[1..]).unwrap());
    let scorer = DotProduct::of_totals(users.len(), &[1.0; FILMS.len()]).unwrap();
    Model::new("popular", users, items, rows, scorer).unwrap().with_catalogue(table)
}

#[test]
fn the_film_that_was_meant_comes_first() {
    let model = model();
    let found = |text: &str, filters: &ListOptions| {
        Vec::from_iter(model.search(text, filters).unwrap().iter().map(|item| model.items().id(item.0)))
            .join(" ")
    };
    for (text, expected) in [
        ("300", "a 300 +"),
        ("The Godfather", "b c"),
        (" godfather ", "b c"),
        ("Godfather, The (1972)", "b c"),
        ("leon", "d e f"),
        ("LE\u{301}ON pro", "d"),
        ("七人", "g"),
        ("oceans strasse", "+"),
        ("+", "+"),
        ("zz", ""),
    ] {
        assert_eq!(found(text, &ListOptions::default()), expected, "{text}");
    }
    assert_eq!(found("", &Request::all().deny(["+"]).matching("genre=crime").options), "d c b");
}

#[test]
fn attributes_have_their_commonest_values_and_their_range() {
    let (model, two) = (model(), Request::all().k(2).options);
    let summary = |name, text, options| {
        serde_json::to_value(&model.attributes(Some(name), text, options).unwrap()[0]).unwrap()
    };
    let values = serde_json::json!([{ "value": "Crime", "items": 4 }, { "value": "Drama", "items": 3 }]);
    assert_eq!(
        summary("GENRE", "", &two),
        serde_json::json!({ "name": "genre", "values": values, "total": 4 })
    );
    assert_eq!(summary("genre", "com", &two)["total"], 1);
    assert_eq!(summary("year", "", &two)["range"], serde_json::json!([1954.0, 2007.0]));
    assert_eq!(model.attributes(None, "", &Request::all().allow(["b"]).options).unwrap()[1].total, 2);
}
