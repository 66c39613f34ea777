//! Feature vectors from the columns of a table.

use gnn_data::{ItemOptions, ItemTable, Vectoriser};
use proptest::prelude::*;

use crate::{seeded, source};

fn table(text: &str) -> ItemTable {
    ItemTable::read(&source(text), &ItemOptions::default()).unwrap()
}

fn cosine(table: &ItemTable, one: usize, other: usize) -> f32 {
    let features = Vectoriser::fit(table, None).unwrap().transform(table, table.ids());
    let of_other = |feature| features.position(other as u32, feature).map_or(0.0, |at| features.values()[at]);
    features.row_entries(one).map(|(feature, value)| value * of_other(feature)).sum()
}

#[test]
fn each_column_is_understood_by_its_cells() {
    let row = |at: usize| {
        format!(
            "i{at},Pen {at},Office > Pens > P{},{at}.99,2024-01-{:02},97831614{at:05},https://a.example/{at}.jpg,EUR,,red|blue {}\n",
            at % 3,
            at + 1,
            at % 2
        )
    };
    let table = table(&format!(
        "item,title,path,price,added,ean,image,currency,note,tags\n{}",
        String::from_iter((0..20).map(row))
    ));
    assert_eq!(
        Vectoriser::fit(&table, None).unwrap().to_string(),
        "title as text, path as categories, price as numbers, added as numbers, tags as categories; left out: ean (codes), \
         image (codes), currency (one value), note (empty)"
    );
}

#[test]
fn markup_is_text_and_a_long_path_has_few_terms() {
    let row = |at| {
        format!(
            "i{at},<ul><li>size {}</li></ul>,{}\n",
            at % 2,
            "a>".repeat(if at == 0 { 500_000 } else { 2 })
        )
    };
    let table = table(&format!("item,specs,path\n{}", String::from_iter((0..6).map(row))));
    let vectoriser = Vectoriser::fit(&table, None).unwrap();
    assert_eq!(vectoriser.to_string(), "specs as text, path as categories");
    assert!(vectoriser.features() < 30);
}

#[test]
fn users_keep_only_what_sorts_them_into_groups() {
    let row = |at| format!("u{at},Ann{},DE89 3704 {at},{at} High St,Town {},{}\n", at % 2, at % 2, 20 + at);
    let table = table(&format!("id,first,iban,home,city_name,age\n{}", String::from_iter((0..20).map(row))));
    assert_eq!(Vectoriser::of_groups(&table).columns(), ["city_name", "age"]);
}

#[test]
fn paths_have_their_worked_tf_idf_cosine() {
    let table = table("item,path\na,x>y\nb,x>z\nc,w>y\n");
    // Two rows of three have `x`, and one has each other start of a path.
    let [shared, own] = [2.0_f32, 1.0].map(|rows| (1.0 + (4.0 / (1.0 + rows)).ln()).powi(2));
    assert!((cosine(&table, 0, 1) - shared / (shared + own)).abs() < 1e-6);
    assert_eq!(cosine(&table, 0, 2), 0.0);
    let spaced = self::table("item,path\na,x y>z\nb,X\u{a0} Y > z\nc,w>z\n");
    assert!(cosine(&spaced, 0, 1) > 0.9999);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_text_gives_a_unit_vector_or_none(cells in prop::collection::vec("\\PC{0,30}|<[a-z/ >&;#0-9]{0,20}", 1..8)) {
        let mut table = ItemTable::new(vec!["title".into(), "other".into()]);
        cells.iter().enumerate().for_each(|(at, cell)| table.push(&at.to_string(), &[cell, cell]).unwrap());
        for row in 0..cells.len() {
            let square = cosine(&table, row, row);
            prop_assert!(square == 0.0 || (square - 1.0).abs() < 1e-4, "{square}");
        }
    }
}
