use std::collections::{HashMap, HashSet};

use gnn_data::{Columns, Dataset, IdMap, Source, read_ids};
use gnn_graph::Seed;
use proptest::prelude::*;
use rand::RngExt;

use crate::{assert_fails, assert_refused, options, pairs, read, seeded, source};

#[test]
fn long_numbers_stay_distinct_ids() {
    let data = read("1 4294967297\n9007199254740992 9007199254740993\n18446744073709551616 1", options());
    assert_eq!(pairs(&data), ["1>4294967297", "9007199254740992>9007199254740993", "18446744073709551616>1"]);
    let mut nodes = IdMap::new();
    for id in data.users().iter().chain(data.items().iter()) {
        nodes.intern(id).unwrap();
    }
    assert_eq!(nodes.len(), 5);
}

#[test]
fn ids_are_opaque() {
    let data = read("007,a\n7,b\nNA,a\nnull,b\n", options());
    assert_eq!(pairs(&data), ["007>a", "7>b", "NA>a", "null>b"]);
    assert_eq!((data.users().index("007"), data.users().index("0")), (Some(0), None));
}

#[test]
fn ids_that_a_spreadsheet_has_rounded_are_pointed_out() {
    let data = read("u,4.00638E+12\n", options());
    assert!(data.summary().to_string().contains("\"4.00638E+12\" look rounded"));
}

#[test]
fn a_databases_null_is_no_customer() {
    let data = read("order,user,item\n1,NULL,a\n2,\\N,b\n3,u,NULL\nNULL,u,c", options());
    assert_eq!(pairs(&data), ["guest:1>a", "guest:2>b", "u>c"]);
}

#[test]
fn a_list_without_items_makes_no_user() {
    let data = read("0 1 2\n1 \n2 0\n", options().lists(true));
    assert_eq!(pairs(&data), ["0>1", "0>2", "2>0"]);
    assert_eq!((data.users().len(), data.summary().set_aside()), (2, 1));
}

#[test]
fn lists_take_any_separator() {
    for text in ["u,a,b\nv,b\n", "u\ta b\nv\tb\n", "# made today\nuser items\nu a b\nv b", "u;a;b\nv;b;\n"] {
        assert_eq!(pairs(&read(text, options().lists(true))), ["u>a", "u>b", "v>b"], "{text:?}");
    }
    let mostly_empty = read("u,a,b\nv\nw\nx\n", options().lists(true));
    assert_eq!(pairs(&mostly_empty), ["u>a", "u>b"]);
}

#[test]
fn lists_without_the_flag_are_refused() {
    assert_refused("0 1 2\n1 2 3\n2 0\n", options(), &["line 3", "`lists`"]);
    assert_refused("0 1\n1 2\n2 0 4\n", options(), &["line 3", "`lists`"]);
    assert_refused("0 1 2 3 4 5\n1 2 3 4 5 6\n", options(), &["`lists`"]);
}

#[test]
fn duplicates_are_merged_and_reported() {
    let data = read("u,a\nu,a\nu,a\nu,b\nv,a\nv,b\n,c\nw,\n", options());
    assert_eq!(data.interactions().counts(), Some(&[3, 1, 1, 1][..]));
    assert_eq!(
        data.summary().to_string(),
        "data.csv (comma-separated; user = column 1, item = column 2): 8 rows, 2 users, 2 items, \
         2 duplicates merged; set aside 2 rows with a blank user or item"
    );
}

#[test]
fn one_table_in_many_spellings() {
    for text in [
        "u,a\nv,b",
        "u\ta\r\nv\tb\r\n",
        "u;a\rv;b\r",
        "u|a\n\n  \nv|b\n|\n",
        "u::a\nv::b\n",
        "  u   a\nv \t b \n",
        "\"u\", \"a\"\n\"v\" , b\n",
        "u,a,\nv,b,\n",
        "\u{feff}user,item\nu,a\nv,b\n",
        "Notes,SKU,Customer ID\n\"two\nlines\",a,u\n,b,v\n",
        "userId,movieId,note\nu,a\nv,b,fine\n",
        "# made today, by me\n% twice\nu,a\nv,b\n",
        "# FromNodeId\tToNodeId\nu\ta\nv\tb\n",
        "# user item\nu a\nv b\n",
        "#user,item\nu,a\nv,b\n",
        "#,user,item\n1,u,a\n2,v,b\n",
        "Customer product report\n\nuser,item\nu,a\nv,b\n",
        "Orders,,\nExported,2024-01-31,\n,,\nuser,item,note\nu,a,\nv,b,\n",
        "```csv\nuser,item\nu,a\nv,b\n```\n",
        "sep=;\nuser;item\nu;a\nv;b\n",
        "user,item\nu,a\nuser,item\nv,b\n",
        "product_name,product_id,user,source\nx,a,u,web\ny,b,v,web\n",
        "household_id,product_id\nu,a\nv,b\n",
        "household_id,product_id,customer_id\nh,a,u\nh,b,v\n",
        "user_id:token\titem_id:token\nu\ta\nv\tb\n",
        "{\"asin\":\"a\",\"reviewerID\":\"u\"}\n\n{\"reviewerID\":\"v\",\"asin\":\"b\",\"x\":[1]}",
    ] {
        assert_eq!(pairs(&read(text, options())), ["u>a", "v>b"], "{text:?}");
    }
}

#[test]
fn a_marked_row_shaped_like_the_rest_is_data() {
    assert_eq!(pairs(&read("#1001,a\n#1002,b\n", options())), ["#1001>a", "#1002>b"]);
    assert_eq!(pairs(&read("# orders\n#1001,a\n1002,b\n", options())), ["#1001>a", "1002>b"]);
    assert_eq!(pairs(&read("#made today\n1 2\n3 4\n", options())), ["1>2", "3>4"]);
    assert_eq!(pairs(&read("#made today\nu,a\n", options())), ["u>a"]);
}

#[test]
fn unclear_headers_are_a_question() {
    let two = "Email,Customer ID,SKU\nu@example.com,7,a\n";
    assert_refused(two, options(), &["line 1", "\"Email\", \"Customer ID\"", "`user_column`"]);
    assert_eq!(pairs(&read(two, options().user_column("customer id"))), ["7>a"]);
    assert_refused(two, options().user_column("Phone"), &["\"Phone\"", "\"SKU\""]);
    assert_refused(two, options().user_column("SKU").item_column("SKU"), &["column 3"]);

    let unknown = "Kunde;Ware\n1;2\n3;4\n";
    assert_refused(unknown, options(), &["\"Kunde\", \"Ware\"", "`user_column`", "`item_column`"]);
    assert_eq!(pairs(&read(unknown, options().columns("item,user".parse().unwrap()))), ["2>1", "4>3"]);
    assert_eq!(pairs(&read(unknown, options().user_column("Kunde").item_column("Ware"))), ["1>2", "3>4"]);
    assert_eq!(read(unknown, options().header(false)).interactions().len(), 3);
}

#[test]
fn flags_override_what_is_detected() {
    let by_position = options().header(true).columns("_,item,user".parse().unwrap());
    assert_eq!(pairs(&read("x,y,z\nq,a,u\n", by_position)), ["u>a"]);
    assert_eq!(pairs(&read("u,1§a,2\n", options().delimiter("§".parse().unwrap()))), ["u,1>a,2"]);
    assert_refused("u,a\n", options().columns("user,_,item".parse().unwrap()), &["3 columns", "has 2"]);
    assert_fails("user,user,item".parse::<Columns>(), &["twice"]);
    assert_fails("user,rating".parse::<Columns>(), &["item"]);
}

#[test]
fn broken_rows_are_reported_with_their_line() {
    assert_refused("user,item\nu,\"a\nb\"\nv\n", options(), &["data.csv, line 4", "1 field"]);
    assert_refused("user,item\nu,a\nv,pen, blue\n", options(), &["line 3", "3 fields", "quotes"]);
    assert_refused("user,item\nu,a\nv,\"b\nw,c\n", options(), &["line 3", "quote"]);
    assert_refused("user,item\nv,\"b\nw,\"c\"\n", options(), &["line 2", "quote"]);
    assert_refused(format!("u,a\nv,{}\n", "x".repeat(1025)), options(), &["line 2", "1024 bytes"]);
    assert_refused("{\"user\":18446744073709551616,\"item\":1}", options(), &["line 1", "quotes"]);
    assert_eq!(pairs(&read("u\t\"Odd Al\" Smith\nv\t12\"\n", options())), ["u>\"Odd Al\" Smith", "v>12\""]);
}

#[test]
fn a_file_without_usable_rows_is_an_error() {
    assert_refused("", options(), &["empty"]);
    assert_refused("user,item\n", options(), &["no rows"]);
    assert_refused("user,item\nu,\n", options(), &["no usable rows", "blank"]);
    assert_refused("u\nv\n", options(), &["one column", "`delimiter`"]);
    assert_fails(Dataset::from_pairs([]), &["no rows"]);
}

#[test]
fn sources_are_named() {
    assert_eq!(Source::parse("-".as_ref()).unwrap().to_string(), "standard input");
    assert_fails(Source::parse("@store".as_ref()), &["@store", "@shop"]);
    assert_fails(Dataset::read(&Source::path("no\nsuch.csv"), &options()), &["cannot read no\\nsuch.csv"]);
    let folder = tempfile::tempdir().unwrap();
    assert_fails(Dataset::read(&Source::path(folder.path()), &options()), &["folder"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_separator_and_quoting_gives_the_same_pairs(
        rows in prop::collection::vec(("[a7é][a7 ,;|:\t\"\n\r#]{0,4}[b\"]", "[0#\"][0 ,;|:\t\"\n]{0,4}é"), 1..8),
        separator in prop::sample::select(vec![",", "\t", ";", "|", "::", " ", ", ", "   "]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        quote_all: bool,
    ) {
        let field = |text: &str| {
            let is_plain = !quote_all && !text.contains(|c| "\"\n\r\t".contains(c) || separator.contains(c));
            if is_plain { text.to_owned() } else { format!("\"{}\"", text.replace('"', "\"\"")) }
        };
        let mut text = format!("user{separator}item");
        for (user, item) in &rows {
            text += &format!("{line_end}{}{separator}{}", field(user), field(item));
        }
        let expected = Dataset::from_pairs(rows.iter().map(|(user, item)| (&**user, &**item))).unwrap();
        prop_assert_eq!(pairs(&read(text, options())), pairs(&expected));
    }

    #[test]
    fn no_text_causes_a_panic(
        text in "(user|item|time|id|sep=|%%MatrixMarket|\\{\\}|1/2/24|9:|[a1é\u{feff}#%\"' ,;:|\t\r\n-]|,|\n){0,24}",
        lists: bool,
        header: Option<bool>,
    ) {
        let options = header.into_iter().fold(options().lists(lists), |options, header| options.header(header));
        let _ = Dataset::read(&source(&text), &options);
        let _ = gnn_data::ItemTable::read(&source(&text), &Default::default());
        let _ = read_ids(&source(&text), None);
    }
}

/// More rows than one batch of numbering or one block of lookups, with ids of every length around that of a table's key.
#[test]
fn many_shuffled_rows_are_numbered_and_counted_as_a_plain_map_does() {
    let mut random = Seed::new(1).random();
    let mut id = |among: usize| {
        let number = random.random_range(0..among);
        format!("{:0>width$}", number / 16, width = number % 16)
    };
    let rows = Vec::from_iter((0..300_000).map(|_| (id(100_000), id(40))));
    let (mut users, mut known, mut counts) = (Vec::new(), HashSet::new(), HashMap::new());
    for (user, item) in &rows {
        users.extend(known.insert(user).then_some(&**user));
        *counts.entry(format!("{user}>{item}")).or_insert(0) += 1;
    }

    let text = String::from_iter(rows.iter().map(|(user, item)| format!("{user},{item}\n")));
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let data = pool.install(|| read(format!("user,item\n{text}"), options()));
        assert!(data.users().iter().eq(users.iter().copied()));
        assert!((0..).zip(&users).all(|(index, user)| data.users().index(user) == Some(index)));
        let found = pairs(&data).into_iter().zip(data.interactions().counts().unwrap().iter().copied());
        assert!(HashMap::from_iter(found) == counts);
    }
    let too_long = format!("user,item\n{text}u,{}\nv,a\n", "x".repeat(1025));
    assert_refused(too_long, options(), &["line 300002", "1024 bytes"]);
}

#[test]
fn stored_ids_may_be_two_spellings_of_one_but_not_the_same_twice() {
    let ids = gnn_data::IdMap::of_stored(["17", "b", "17.0"]).unwrap();
    assert_eq!(["17", "17.0", "c"].map(|id| ids.index(id)), [Some(0), Some(2), None]);
    crate::assert_fails(gnn_data::IdMap::of_stored(["a", "b", "a"]), &["stands twice"]);
}
