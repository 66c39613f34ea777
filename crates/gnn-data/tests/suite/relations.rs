use gnn_data::{Error, ItemOptions, ItemTable, Relation, RelationName, SideData, TableOptions};

use crate::{assert_fails, options, read, source};

fn brands(text: &str, options: TableOptions) -> Result<Relation, Error> {
    Relation::read("item:made_by:brand".parse()?, &source(text), &options)
}

/// The last relation's pairs, once all are joined to a few interactions.
fn joined(relations: &[Relation]) -> Result<Vec<String>, Error> {
    let (mut users, mut items, mut rows) = read("ann,pen\nbo,ink\n", options()).into_parts();
    let SideData { graph, ids } =
        SideData::join(relations, [&mut users, &mut items], &mut rows, &mut |_| {})?;
    let (ids, edge_type) = ([vec![users, items], ids].concat(), graph.side_relations().last().unwrap());
    Ok(edge_type
        .pairs
        .pairs()
        .map(|(from, to)| format!("{}>{}", ids[edge_type.from].id(from), ids[edge_type.to].id(to)))
        .collect())
}

#[test]
fn files_as_people_save_them_give_the_same_pairs() {
    for text in [
        "pen,Acme\nink,Bolt\n",
        ",0,1\n0,pen,Acme\n1,ink,Bolt\n",
        "\u{feff}pen\tAcme\t1\r\nink\tBolt\t0.5\r\n\r\n",
        "# makers\npen;Acme\nink;Bolt\nink;Bolt\nink;\n",
        "id,product_id,brand\n1,pen,Acme\n2,ink,Bolt\n",
        "id,title,brand\npen,A pen,Acme\nink,Some ink,Bolt|Bolt\n",
        "Brand,SKU\nAcme,pen\nBolt,ink\n",
        "item_id,price,brand_name\npen,3,Acme\nink,4,Bolt\n",
        "source,target\npen,Acme\nsource,target\nink,\"Bolt\"\n",
        "{\"brand\": \"Acme\", \"item\": \"pen\"}\n{\"item\": \"ink\", \"brand\": \"Bolt\"}\n",
    ] {
        let relation = brands(text, TableOptions::default()).unwrap();
        assert_eq!(joined(&[relation]).unwrap(), ["pen>Acme", "ink>Bolt"], "{text:?}");
    }
}

#[test]
fn what_is_unclear_is_named() {
    let (plain, wide) = (TableOptions::default, "pen,red,Acme\nink,blue,Bolt\n");
    assert_fails(brands(wide, plain()), &["3 columns", "`relation_columns`"]);
    assert_eq!(joined(&[brands(wide, plain().columns("source,_,target")).unwrap()]).unwrap()[0], "pen>Acme");
    assert_fails(brands("pen\nink\n", plain()), &["one column"]);
    assert_fails(brands("pen,Acme\nink,Bolt\nnib,Acme\npad,Cole, Ltd\n", plain()), &["line 4"]);
    assert_fails(brands("item,brand\n", plain()), &["no row"]);
    assert_fails("items:by:brand".parse::<RelationName>(), &["unknown type items"]);
    assert_fails("item:brand".parse::<RelationName>(), &["SOURCE:NAME:TARGET"]);
}

#[test]
fn a_relation_may_hang_on_another_in_any_order() {
    let of = |name: &str, pair| Relation::from_pairs(name.parse().unwrap(), [pair]).unwrap();
    let (makers, homes) = (of("item:by:brand", ("pen", "Acme")), of("brand:in:land", ("Acme", "Peru")));
    assert_eq!(joined(&[homes.clone(), makers.clone()]).unwrap(), ["Acme>Peru"]);
    assert_fails(joined(&[homes]), &["unknown types brand and land"]);
    assert_fails(joined(&[makers.clone(), makers]), &["two relations"]);
}

#[test]
fn columns_that_sort_items_into_groups_become_relations() {
    let row = |at: usize| {
        let item = ["pen", "ink"].get(at).map_or(format!("i{at}"), |id| id.to_string());
        format!("{item},Thing,{at}.5,g{}|all,u{at},same\n", at % 2)
    };
    let text = format!("item,title,Unit price,genres,url,shop\n{}", String::from_iter((0..30).map(row)));
    let relations =
        Relation::of_attributes(&ItemTable::read(&source(text), &ItemOptions::default()).unwrap());
    assert_eq!(Vec::from_iter(relations.iter().map(Relation::name)), ["unit_price", "genres"]);
    assert_eq!(joined(&relations[..1]).unwrap()[2..4], ["i2>0.5 to 2.5", "i3>3.5 to 5.5"]);
    assert_eq!(joined(&relations).unwrap()[..4], ["pen>g0", "pen>all", "ink>all", "ink>g1"]);
}

#[test]
fn a_row_number_is_not_the_item_and_a_first_row_of_ids_is_no_header() {
    let doubtful = brands("id,book,brand\n1,pen,Acme\n2,ink,Bolt\n", TableOptions::default());
    assert!(doubtful.unwrap_err().to_string().contains("`relation_columns`"));
    let numbered = brands("item1,brand1\nitem2,brand1\n", TableOptions::default());
    assert!(numbered.unwrap().to_string().contains("2 pairs"));
}
