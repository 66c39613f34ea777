//! A whole graph as one row.

use gnn_graph::{Csr, FeatureMatrix, Graph, Pattern, Seed};
use rayon::prelude::*;

/// The rounds of the Weisfeiler–Leman relabelling, and the columns among which each round's labels are hashed.
const ROUNDS: usize = 3;
const BUCKETS: usize = 2048;
/// A node's degree, its triangles and its clustering coefficient.
const STRUCTURAL: usize = 3;
const STATISTICS: usize = 6;

/// A row for each graph of `members`: its size and components; for each feature and each structural number of its nodes the sum,
/// mean, deviation, least, largest and mean difference along an edge; and how often each neighbourhood of up to three hops
/// occurs (Shervashidze et al., 2011). Those neighbourhoods are told apart by the columns that are `categorical`.
pub fn pooled(
    union: &Graph,
    members: &Pattern,
    features: &FeatureMatrix,
    categorical: &[bool],
) -> FeatureMatrix {
    let (width, components) = (features.width() + STRUCTURAL, union.components());
    let (first_bucket, colours) = (3 + STATISTICS * width, colours(union, features, categorical));
    let of_graph = |graph: usize| {
        let nodes = members.row(graph);
        let numbers = |&node: &u32| {
            let mut row = [&structure(union, node)[..], &vec![0.0; features.width()]].concat();
            features.row(node as usize).for_each(|(column, value)| row[STRUCTURAL + column as usize] = value);
            row
        };
        let (table, mut edges) = (Vec::from_iter(nodes.iter().map(numbers)), Vec::new());
        for (at, &node) in nodes.iter().enumerate() {
            let later = union.neighbours(node).iter().filter(|&&other| other > node);
            edges.extend(later.filter_map(|other| Some([at, nodes.binary_search(other).ok()?])));
        }
        let mut parts = Vec::from_iter(nodes.iter().map(|&node| components[node as usize]));
        parts.sort_unstable();
        parts.dedup();
        let mut row = [nodes.len(), edges.len(), parts.len()].map(|count| count as f32).to_vec();
        for column in 0..width {
            row.extend(statistics(&Vec::from_iter(table.iter().map(|row| f64::from(row[column]))), &edges));
        }
        row.resize(first_bucket + ROUNDS * BUCKETS, 0.0);
        for (colours, counts) in colours.iter().zip(row[first_bucket..].chunks_exact_mut(BUCKETS)) {
            nodes.iter().for_each(|&node| counts[(colours[node as usize] % BUCKETS as u64) as usize] += 1.0);
        }
        Vec::from_iter((0..).zip(row).filter(|entry| entry.1 != 0.0))
    };
    let rows: Vec<_> = (0..members.rows()).into_par_iter().map(of_graph).collect();
    FeatureMatrix::Sparse(Csr::from_rows(
        first_bucket + ROUNDS * BUCKETS,
        rows.into_iter().map(Vec::into_iter),
    ))
}

fn structure(graph: &Graph, node: u32) -> [f32; STRUCTURAL] {
    let own = graph.neighbours(node);
    let shared = |&other: &u32| {
        graph.neighbours(other).iter().filter(|third| own.binary_search(third).is_ok()).count()
    };
    let (degree, triangles) = (own.len() as f32, own.iter().map(shared).sum::<usize>() as f32 / 2.0);
    [degree, triangles, 2.0 * triangles / (degree * (degree - 1.0)).max(1.0)]
}

fn statistics(values: &[f64], edges: &[[usize; 2]]) -> [f32; STATISTICS] {
    let (sum, count) = (values.iter().sum::<f64>(), values.len() as f64);
    let variance = values.iter().map(|value| (value - sum / count).powi(2)).sum::<f64>() / count;
    let [least, largest] = [f64::min, f64::max].map(|pick| values.iter().copied().fold(values[0], pick));
    let differences: f64 = edges.iter().map(|&[one, other]| (values[one] - values[other]).abs()).sum();
    [sum, sum / count, variance.sqrt(), least, largest, differences / edges.len().max(1) as f64]
        .map(|value| value as f32)
}

/// For each round, a hash of each node's neighbourhood.
fn colours(graph: &Graph, features: &FeatureMatrix, categorical: &[bool]) -> Vec<Vec<u64>> {
    let own = |node: usize| {
        let columns = features.row(node).map(|entry| entry.0).filter(|&column| categorical[column as usize]);
        columns.fold(Seed::new(0).at(0), |hash, column| hash.at(column.into())).value()
    };
    let refine = |colours: &Vec<u64>| {
        let of_node = |(node, &colour): (u32, &u64)| {
            let around = graph.neighbours(node).iter().map(|&other| colours[other as usize]);
            Seed::new(colour).at(around.fold(0, u64::wrapping_add)).value()
        };
        Some((0..).zip(colours).map(of_node).collect())
    };
    std::iter::successors(Some((0..graph.nodes()).map(own).collect()), refine).skip(1).take(ROUNDS).collect()
}
