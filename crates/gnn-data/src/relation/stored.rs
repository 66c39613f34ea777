//! A model's relations as ids again, for an update.

use super::{Pairs, Relation, RelationName, SideData};
use crate::{Error, IdMap, ItemTable};

impl SideData {
    /// Its relations in their order, with the pairs of `added` and without the removed users. One that is a column of the
    /// first of the `tables` follows the second.
    pub fn revised(
        &self,
        [users, items]: [&IdMap; 2],
        added: &[Relation],
        is_removed: impl Fn(&str) -> bool,
        tables: Option<[&ItemTable; 2]>,
    ) -> Result<Vec<Relation>, Error> {
        let (ids, types) = (Vec::from_iter([users, items].into_iter().chain(&self.ids)), self.graph.types());
        let mut relations = Vec::new();
        for edge_type in self.graph.side_relations() {
            let name = RelationName {
                name: edge_type.name.clone(),
                types: [edge_type.from, edge_type.to].map(|at| types[at].clone()),
            };
            let column = |table: &ItemTable| {
                table
                    .columns()
                    .iter()
                    .filter(|column| super::attributes::word_for(column) == name.name)
                    .find_map(|column| Relation::of_column(table, column).ok())
            };
            let is_stored =
                |old: &Relation| old.name == name && old.pairs.entries() == edge_type.pairs.entries();
            let fresh = tables
                .filter(|[old, _]| column(old).as_ref().is_some_and(is_stored))
                .and_then(|[_, new]| column(new));
            let stored = edge_type.pairs.pairs().filter(|_| fresh.is_none());
            let stored =
                stored.map(|(source, target)| [ids[edge_type.from].id(source), ids[edge_type.to].id(target)]);
            let given = added
                .iter()
                .filter(|relation| relation.name == name)
                .chain(&fresh)
                .flat_map(Relation::id_pairs);
            let mut pairs = Pairs::default();
            for pair in stored.chain(given) {
                if !name.types.iter().zip(pair).any(|(of_type, id)| of_type == "user" && is_removed(id)) {
                    pairs.push(pair[0], pair[1])?;
                }
            }
            relations.push(pairs.finish(name, "the model".into(), Vec::new())?);
        }
        match added.iter().find(|new| relations.iter().all(|known| known.name != new.name)) {
            Some(new) => Err(Error::in_file(
                &new.origin,
                format!(
                    "the model has no relation {}, only {}; train anew to add one",
                    new.name,
                    self.graph.schema()
                ),
            )),
            None => Ok(relations),
        }
    }
}

impl Relation {
    fn id_pairs(&self) -> impl Iterator<Item = [&str; 2]> {
        self.pairs.pairs().map(|(source, target)| [self.ids[0].id(source), self.ids[1].id(target)])
    }
}
