//! Parquet, Arrow and workbooks give what the same table gives as text.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::*;
use gnn_data::{
    Dataset, Features, GraphData, GraphOptions, ItemOptions, ItemTable, Labels, Source, TableOptions, Vectors,
};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use proptest::prelude::*;

use crate::{assert_fails, assert_refused, options, pairs, read, seeded, source};

/// The table in memory, and as Parquet.
fn both<const N: usize>(columns: [(&str, ArrayRef); N]) -> [Source; 2] {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let halves = vec![batch.slice(0, 1), batch.slice(1, batch.num_rows() - 1)];
    [Source::batches("table", batch.schema(), halves), source(writer.into_inner().unwrap())]
}

fn texts(values: &[&str]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn integers(values: &[i64]) -> ArrayRef {
    Arc::new(Int64Array::from(values.to_vec()))
}

fn floats(values: &[f64]) -> ArrayRef {
    Arc::new(Float64Array::from(values.to_vec()))
}

fn lists(rows: &[&[&str]]) -> ArrayRef {
    let mut builder = ListBuilder::new(StringBuilder::new());
    rows.iter().for_each(|row| builder.append_value(row.iter().map(Some)));
    Arc::new(builder.finish())
}

#[track_caller]
fn assert_alike(data: &Dataset, text: &str) {
    let expected = read(text, options());
    assert_eq!((pairs(data), data.interactions()), (pairs(&expected), expected.interactions()));
}

fn cells(table: &ItemTable, column: usize) -> Vec<&str> {
    (0..table.ids().len() as u32).map(|row| table.value(row, column)).collect()
}

/// pyarrow wrote both files: one in Brotli, with UUIDs, decimals, half floats and nanoseconds beside a NUL, an infinite date and a
/// map; and one with Spark's times.
#[test]
fn each_type_reads_as_its_text_would() {
    let file = include_bytes!("../fixtures/types.parquet");
    let text = "user,item,rating,timestamp\n01234567-89ab-cdef-0123-456789abcdef,17,4.5,1971-01-01\n\
                00000000-0000-0000-0000-0000000000ff,1000,3,2024-01-02 10:30";
    assert_alike(&read(file, options()), text);
    assert_refused(file, options().item_column("extra"), &["\"extra\"", "Map", "cast it"]);

    let items = ItemTable::read(&source(file), &ItemOptions::default()).unwrap();
    assert_eq!(cells(&items, 2), ["1971-01-01T00:00:00Z", "2024-01-02T10:30:00Z"]);
    assert_eq!(cells(&items, 4), ["9999-12-30", "1970-01-01"]);
    let spark =
        ItemTable::read(&source(include_bytes!("../fixtures/int96.parquet")), &ItemOptions::default());
    assert_eq!(cells(&spark.unwrap(), 0), ["9999-01-01T00:00:00Z", "2001-02-03T04:05:06Z"]);
}

#[test]
fn a_damaged_column_matters_only_if_it_is_used() {
    let table = [("user", texts(&["a", "b"])), ("item", texts(&["x", "y"])), ("note", texts(&["QQQQ", "r"]))];
    let batch = RecordBatch::try_from_iter(table).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    let mut file = writer.into_inner().unwrap();
    let at = file.windows(4).position(|bytes| bytes == b"QQQQ").unwrap();
    file[at] = 0xff;
    assert_eq!(pairs(&read(&file, options())), ["a>x", "b>y"]);
    assert_refused(&file, options().item_column("note"), &["Parquet"]);
}

#[test]
fn the_row_groups_of_a_file_come_in_order() {
    let users = Vec::from_iter((0..400_000).map(|row| row * row % 7001));
    let items = Vec::from_iter((0..400_000).map(|row| row % 4999));
    let batch = RecordBatch::try_from_iter([("user", integers(&users)), ("item", integers(&items))]).unwrap();
    let rows = String::from_iter(users.iter().zip(items).map(|(user, item)| format!("{user},{item}\n")));
    for size in [700, 140_000] {
        let file = tempfile::NamedTempFile::new().unwrap();
        let groups = WriterProperties::builder().set_max_row_group_row_count(Some(size)).build();
        let mut writer = ArrowWriter::try_new(file.as_file(), batch.schema(), Some(groups)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let data = pool.install(|| Dataset::read(&Source::path(file.path()), &options())).unwrap();
        assert_alike(&data, &format!("user,item\n{rows}"));
    }
}

#[test]
fn batches_of_plain_text_ids_and_others_give_what_text_gives() {
    // Each oddity falls into a batch of its own, between plain ones.
    let odd = [(5000, "NULL", "x"), (13_000, "", "x"), (21_000, " a1 ", "é"), (29_000, "a", "[1]")];
    let row = |row: usize| match odd.iter().find(|odd| odd.0 == row) {
        Some(&(_, user, item)) => (user.into(), item.into()),
        None => (format!("a{}", row * row % 7001), format!("b{}", row % 4999)),
    };
    let (users, items): (Vec<String>, Vec<String>) = (0..35_000).map(row).unzip();
    let rows = String::from_iter(users.iter().zip(&items).map(|(user, item)| format!("{user},{item}\n")));
    let (users, items) = (Arc::new(StringArray::from(users)), Arc::new(LargeStringArray::from(items)));
    for table in both([("user", users), ("item", items)]) {
        let data = Dataset::read(&table, &options()).unwrap();
        assert_alike(&data, &format!("user,item\n{rows}"));
        assert_eq!((data.summary().rows(), data.summary().set_aside()), (35_000, 2));
    }
}

#[test]
fn batches_with_ratings_and_times_give_what_text_gives() {
    // The second batch lacks a rating, and the third a time.
    let rows = 0..14_000_i64;
    let rating = |row: i64| (row != 5000).then_some(1 + row % 5);
    let time = |row: i64| (row != 9000).then_some(1_600_000_000 + row * row % 99_991);
    let cell = |value: Option<i64>| value.map_or(String::new(), |value| value.to_string());
    let line = |row| format!("{},{},{},{}\n", row % 701, row % 499, cell(rating(row)), cell(time(row)));
    let text = format!("user,item,rating,time\n{}", String::from_iter(rows.clone().map(line)));
    let times: [ArrayRef; 2] = [
        Arc::new(TimestampSecondArray::from_iter(rows.clone().map(time))),
        Arc::new(Int64Array::from_iter(rows.clone().map(time))),
    ];
    for times in times {
        let [users, items] =
            [701, 499].map(|count| integers(&Vec::from_iter(rows.clone().map(|row| row % count))));
        let ratings = Arc::new(Int64Array::from_iter(rows.clone().map(rating)));
        for table in both([("user", users), ("item", items), ("rating", ratings), ("time", times)]) {
            assert_alike(&Dataset::read(&table, &options()).unwrap(), &text);
        }
    }
}

#[test]
fn typed_numbers_mean_what_their_digits_do_also_in_rows_that_are_read_alone() {
    // A blank user makes the second batch go row by row.
    let rows = || 0..9000_i64;
    let users =
        Vec::from_iter(rows().map(|row| if row == 5000 { String::new() } else { format!("u{}", row % 701) }));
    let ratings = Vec::from_iter(rows().map(|row| (1 + row % 50) as f64 / 10.0));
    // Milliseconds, compact dates and a spreadsheet's days.
    for first in [1_600_000_000_000, 20_240_101, 45_000] {
        let times = Vec::from_iter(rows().map(|row| first + row * row % 28));
        let line = |row: usize| format!("{},i{},{},{}\n", users[row], row % 499, ratings[row], times[row]);
        let text = format!("user,item,rating,time\n{}", String::from_iter((0..9000).map(line)));
        let items = Arc::new(StringArray::from_iter_values(rows().map(|row| format!("i{}", row % 499))));
        let users = Arc::new(StringArray::from_iter_values(&users));
        for table in
            both([("user", users), ("item", items), ("rating", floats(&ratings)), ("time", integers(&times))])
        {
            assert_alike(&Dataset::read(&table, &options()).unwrap(), &text);
        }
    }
}

#[test]
fn a_date_is_joined_with_a_time_of_day() {
    for table in both([
        ("user", Arc::new(DictionaryArray::<Int32Type>::from_iter(["a", "b"]))),
        ("item", Arc::new(StringViewArray::from(vec!["x", "y"]))),
        ("date", Arc::new(Date32Array::from(vec![19_723, 19_724]))),
        ("time", Arc::new(Time64NanosecondArray::from(vec![37_800_500_000_000, 0]))),
    ]) {
        let text = "user,item,time\na,x,2024-01-01 10:30:00.5\nb,y,2024-01-02";
        assert_alike(&Dataset::read(&table, &options()).unwrap(), text);
    }
}

#[test]
fn a_list_is_a_row_for_each_element() {
    let nested: &[&[&str]] = &[&["pen", "a \"b\", c"], &[], &["pen"]];
    let ratings = [vec![Some(5.0), Some(1.0)], vec![], vec![Some(4.0)]].map(Some);
    let ratings = Arc::new(ListArray::from_iter_primitive::<Float32Type, _, _>(ratings));
    for table in both([("user", texts(&["u", "v", "w"])), ("items", lists(nested)), ("ratings", ratings)]) {
        let text = "user,item,rating\nu,pen,5\nu,\"a \"\"b\"\", c\",1\nw,pen,4";
        assert_alike(&Dataset::read(&table, &options()).unwrap(), text);
    }
    for table in both([("node", integers(&[1, 2])), ("label", lists(&[&["x", "y"], &["y"]]))]) {
        let expected = Labels::read(&source("node,label\n1,x\n1,y\n2,y"), &TableOptions::default()).unwrap();
        let labels = Labels::read(&table, &TableOptions::default()).unwrap();
        assert_eq!((labels.nodes(), labels.names()), (expected.nodes(), expected.names()));
    }
}

#[test]
fn features_have_every_column_of_numbers_but_the_label() {
    let read = |table: &Source, options| {
        let features = Features::read(table, &options).unwrap();
        (Vec::from_iter(features.ids().iter().map(String::from)), format!("{:?}", features.matrix()))
    };
    let text = |text| read(&source(text), TableOptions::default());
    for table in both([
        ("age", integers(&[54, 54])),
        ("member", Arc::new(BooleanArray::from(vec![true, false]))),
        ("noise", floats(&[0.1, -2.5])),
        ("label", floats(&[1.0, 0.0])),
        ("__index_level_0__", integers(&[7, 9])),
    ]) {
        assert_eq!(read(&table, TableOptions::default()), text("7,54,1,0.1\n9,54,0,-2.5"));
        assert_eq!(read(&table, TableOptions::default().columns("_,_,x,_,node")), text("7,0.1\n9,-2.5"));
    }
    for table in both([("x", floats(&[0.5, 1.5])), ("y", floats(&[2.0, 2.0]))]) {
        assert_eq!(read(&table, TableOptions::default()), text("0,0.5,2\n1,1.5,2"));
    }
}

#[test]
fn vectors_keep_their_ids() {
    let rows = [[0.1, 0.2], [0.3, 0.4]].map(|row| Some(row.map(Some)));
    let vectors = Arc::new(FixedSizeListArray::from_iter_primitive::<Float32Type, _, _>(rows, 2));
    let expected = Vectors::read(&source("1000 0.1 0.2\n1001 0.3 0.4"), None).unwrap();
    for table in both([("vector", vectors), ("sku", Arc::new(UInt16Array::from(vec![1000, 1001])))]) {
        assert_eq!(Vectors::read(&table, None).unwrap(), expected);
        assert_eq!(Features::read(&table, &TableOptions::default()).unwrap().ids(), expected.ids());
    }
}

#[test]
fn the_index_of_a_data_frame_is_no_end_of_an_edge() {
    for table in
        both([("a", integers(&[1, 2])), ("b", integers(&[2, 3])), ("__index_level_0__", integers(&[0, 9]))])
    {
        let graph = GraphData::read(&table, &GraphOptions::default()).unwrap();
        assert_eq!(Vec::from_iter(graph.ids().iter()), ["1", "2", "3"]);
    }
}

#[test]
fn batches_must_share_their_columns() {
    let batch = |name| RecordBatch::try_from_iter([(name, texts(&["a"])), ("item", texts(&["x"]))]).unwrap();
    let table = Source::batches("orders", batch("user").schema(), vec![batch("user"), batch("order")]);
    assert_fails(Dataset::read(&table, &options()), &["orders", "differ"]);
}

/// openpyxl wrote the file: a title above a table that starts at B3, a sheet of products, and an empty one.
#[test]
fn a_sheet_of_a_workbook_is_a_table() {
    let sheet = |name: &str| {
        let path = format!("{}/tests/fixtures/shop.xlsx{name}", env!("CARGO_MANIFEST_DIR"));
        Source::parse(path.as_ref()).unwrap()
    };
    let text =
        "user,item,time,rating\n17,007,2024-01-31 09:30,4.5\nann,pen,2024-02-01,\n17,ink\tblue,2024-02-02,";
    assert_alike(&Dataset::read(&sheet("#orders"), &options()).unwrap(), text);
    let products = ItemTable::read(&sheet("#Products"), &ItemOptions::default()).unwrap();
    assert_eq!((products.title("007"), cells(&products, 1)), (Some("Bond"), vec!["1.125", "1250"]));

    assert_fails(
        Dataset::read(&sheet("#Orders"), &options().time_column("SKU").times(gnn_data::Need::Required)),
        &["line 3"],
    );
    assert_fails(
        Dataset::read(&sheet(""), &options()),
        &["\"Orders\", \"Products\" have", "FILE.xlsx#Orders"],
    );
    assert_fails(Dataset::read(&sheet("#Stock"), &options()), &["no sheet \"Stock\"", "\"Products\""]);
    let file = include_bytes!("../fixtures/shop.xlsx");
    assert_refused(&file[..file.len() / 2], options(), &["no whole .xlsx"]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn integer_ids_are_their_digits_among_nulls_and_files_of_text(
        rows in prop::collection::vec((prop::option::weighted(0.99, -3..40i64), 0..60i32), 9..300),
        huge in any::<i64>(),
    ) {
        let rows = Vec::from_iter(rows.into_iter().map(|(user, item)| (user.map(|user| if user == 7 { huge } else { user }), item)));
        let text = |rows: &[(Option<i64>, i32)]| {
            let line = |row: &(Option<i64>, i32)| format!("{},{}\n", row.0.map_or(String::new(), |user| user.to_string()), row.1);
            format!("user,item\n{}", String::from_iter(rows.iter().map(line)))
        };
        let typed = |rows: &[(Option<i64>, i32)]| both([
            ("item", Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.1)))),
            ("user", Arc::new(Int64Array::from_iter(rows.iter().map(|row| row.0)))),
        ]);
        let (expected, third) = (read(text(&rows), options()), rows.len() / 3);
        for (first, last) in typed(&rows[..third]).into_iter().zip(typed(&rows[2 * third..])) {
            let parts = Source::several([first, source(text(&rows[third..2 * third])), last]);
            let data = Dataset::read(&parts, &options()).unwrap();
            prop_assert_eq!((data.users(), data.items()), (expected.users(), expected.items()));
            prop_assert_eq!(data.interactions(), expected.interactions());
        }
    }

    #[test]
    fn any_rows_read_alike_typed_and_as_text(
        rows in prop::collection::vec((0..9i64, 0..9i64, prop::option::of(1..=10u8), 1_700_000_000_000..1_700_000_009_000i64), 2..700),
    ) {
        let rating = |row: &(i64, i64, Option<u8>, i64)| row.2.map(|halves| f32::from(halves) / 2.0);
        let line = |row: &(i64, i64, _, i64)| {
            format!("{},{},{},{}\n", row.0, row.1, rating(row).map_or(String::new(), |rating| rating.to_string()), row.3)
        };
        let text = format!("user,item,rating,timestamp\n{}", String::from_iter(rows.iter().map(line)));
        let options = options().every_row(true);
        let expected = read(text, options.clone());
        for table in both([
            ("user", Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.0 as f64)))),
            ("item", Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.1)))),
            ("rating", Arc::new(Float32Array::from_iter(rows.iter().map(rating)))),
            ("timestamp", Arc::new(TimestampMillisecondArray::from_iter_values(rows.iter().map(|row| row.3)))),
        ]) {
            let data = Dataset::read(&table, &options).unwrap();
            prop_assert_eq!((pairs(&data), data.interactions()), (pairs(&expected), expected.interactions()));
        }
    }
}
