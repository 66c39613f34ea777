//! t-SNE maps of items and of nodes.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use gnn_data::{IdMap, ItemTable, Relation, grouped};
use gnn_graph::relations::ITEMS;
use gnn_graph::{Dense, Pattern, Seed};
use gnn_recommend::Model;
use gnn_report::{Figure, Map, Tsne};

use super::{Drawn, sample};

/// The time grows with the square of this.
const MOST_POINTS: usize = 2000;
/// An attribute with more values is partly grey, and comes after the others.
const FEW_VALUES: usize = 12;
const MOST_ATTRIBUTES: usize = 7;
const READING: &str = "Dots that lie close have similar vectors, by the cosine. The axes have no units, and the sizes of clusters and the \
                       gaps between them mean little. Point at a dot for its name, or at a colour in the legend to single it out.";

/// Some rows of a table, with their places.
pub(super) struct Plane {
    pub rows: Vec<u32>,
    /// Their vectors, at the length 1.
    pub units: Dense,
    places: Vec<[f32; 2]>,
    /// Which rows they are, of how many.
    scope: String,
}

impl Plane {
    /// Of a random sample, if there are many nodes.
    pub fn of_nodes(values: &[f32], width: usize, seed: Seed) -> Result<Self, String> {
        let choose = |all: Vec<u32>| sample(&all, MOST_POINTS, seed.named("mapped nodes"));
        Self::new(values, width, seed, ["nodes", "drawn at random"], &choose)
    }

    /// `choose` picks among the rows that are not all zeros.
    fn new(
        values: &[f32],
        width: usize,
        seed: Seed,
        [noun, choice]: [&str; 2],
        choose: &dyn Fn(Vec<u32>) -> Vec<u32>,
    ) -> Result<Self, String> {
        let all = (0..).zip(values.chunks_exact(width));
        let filled =
            Vec::from_iter(all.filter(|(_, row)| row.iter().any(|&value| value != 0.0)).map(|row| row.0));
        let (count, zeros, rows) = (filled.len(), values.len() / width - filled.len(), choose(filled));
        if count < 3 {
            return Err(format!("Map: fewer than three {noun} have a vector."));
        }
        let mut scope = match rows.len() < count {
            true => format!("A sample: {} of the {} {noun}, {choice}.", grouped(rows.len()), grouped(count)),
            false => format!("{} {noun}.", grouped(count)),
        };
        if zeros > 0 {
            scope += &format!(" Left out for a vector of zeros: {}.", grouped(zeros));
        }
        let failed = |cause| format!("Map: {cause}.");
        let chosen = rows.iter().flat_map(|&row| &values[row as usize * width..][..width]);
        let mut units = Dense::new(chosen.copied().collect(), width).map_err(failed)?;
        gnn_embed::unit_rows(&mut units);
        let places = Tsne::new().seed(seed.named("map")).run(&units).map_err(failed)?;
        Ok(Self { rows, units, places, scope })
    }

    pub fn map(&self, name: impl Fn(u32) -> String) -> Map {
        Map::new(
            ["t-SNE 1", "t-SNE 2"],
            self.rows.iter().map(|&row| name(row)).zip(self.places.iter().copied()),
        )
    }

    /// The names of each point's labels.
    pub fn labels<'a>(&self, labels: &Pattern, names: &'a IdMap) -> Vec<Vec<&'a str>> {
        self.rows
            .iter()
            .map(|&row| labels.row(row as usize).iter().map(|&label| names.id(label)).collect())
            .collect()
    }

    pub fn figure(&self, title: &str, map: Map, remark: &str) -> Figure {
        Figure::new(title, map, format!("{} {READING} {remark}", self.scope))
    }
}

/// The vectors that `gnn similar` compares, coloured by each attribute and by popularity.
pub(super) fn of_items(model: &Model, catalogue: Option<&ItemTable>, seed: Seed) -> Drawn {
    let vectors = model.export_items(false).map_err(|_| format!("Map: {} has no vectors.", model.name()))?;
    let (ids, table, counts) =
        (vectors.ids(), vectors.table(), model.interactions().pattern().column_counts());
    let item = |row: u32| model.items().index(ids.id(row)).expect("the ids are the model's") as usize;
    // The vectors of the long tail are mostly noise, and would fill a random sample.
    let busiest = |mut rows: Vec<u32>| {
        rows.sort_by_cached_key(|&row| Reverse(counts[item(row)]));
        rows.truncate(MOST_POINTS);
        rows.sort_unstable();
        rows
    };
    let plane =
        Plane::new(table.values(), table.width(), seed, ["items", "those with the most users"], &busiest)?;

    let (columns, mut attributes) = (catalogue.map(Relation::of_attributes).unwrap_or_default(), Vec::new());
    for column in &columns {
        let values = Vec::from_iter(plane.rows.iter().map(|&row| column.targets_of(ids.id(row))));
        attributes.push((column.name(), values));
    }
    if let Some(side) = model.side_data() {
        for edge_type in
            side.graph.edge_types().iter().filter(|edge_type| edge_type.from == ITEMS && edge_type.to > ITEMS)
        {
            let names = &side.ids[edge_type.to - ITEMS - 1];
            let of_row =
                |&row: &u32| Vec::from_iter(edge_type.pairs.row(item(row)).iter().map(|&at| names.id(at)));
            if attributes.iter().all(|known| known.0 != edge_type.name) {
                attributes.push((&edge_type.name, plane.rows.iter().map(of_row).collect()));
            }
        }
    }
    attributes
        .sort_by_cached_key(|(_, values)| BTreeSet::from_iter(values.iter().flatten()).len() > FEW_VALUES);
    attributes.truncate(MOST_ATTRIBUTES);
    let remark = if attributes.is_empty() {
        "With --items FILE, the dots can be coloured by the items' attributes."
    } else if attributes.iter().flat_map(|(_, values)| values).any(|values| values.len() > 1) {
        "An item with several of the listed values shows the rarest."
    } else {
        ""
    };
    let map = plane.map(|row| match catalogue.and_then(|catalogue| catalogue.title(ids.id(row))) {
        Some(title) => format!("{title} ({})", ids.id(row)),
        None => ids.id(row).into(),
    });
    let map = attributes.into_iter().fold(map, |map, (name, values)| map.by_label(name, values));
    let map = map.by_count("number of users", plane.rows.iter().map(|&row| counts[item(row)] as usize));
    Ok(plane.figure(&format!("Map of the items, by {}", model.name()), map, remark))
}
