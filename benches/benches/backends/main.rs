//! Each kernel and a whole training step, on every backend compiled in and three sizes of synthetic graph.
//!
//! `cargo bench --bench backends --features ndarray,wgpu` ends with a table that compares them.

mod table;

use std::sync::Arc;
use std::time::Duration;

use criterion::Criterion;
use gnn_data::{Dataset, ReadOptions, Shop, Source, TableWriter};
use gnn_graph::{Pattern, Seed, User, normalised_bipartite};
use gnn_kernels::{AdamStep, Buffer, Contrast, Mask, Rows, Triples};
use gnn_models::burn::tensor::Tensor;
use gnn_models::ops::{self, SparseMatrix};
use gnn_models::{Backend, Loss, Settings, Trainer};
use rand::RngExt;

use table::{Case, Table};

/// Users, items and rows. The largest is about the size of Gowalla.
const SIZES: [(usize, usize, usize); 3] =
    [(1000, 1000, 10_000), (5000, 6000, 100_000), (30_000, 40_000, 800_000)];
const WIDTH: usize = 64;
const BATCH: usize = 2048;
const NEGATIVES: usize = 1024;

fn main() {
    let seconds = Duration::from_secs;
    let criterion = Criterion::default()
        .sample_size(table::SAMPLES)
        .warm_up_time(seconds(1))
        .measurement_time(seconds(2));
    let mut table = Table::new(criterion.configure_from_args());
    for size in SIZES {
        let seen = synthetic(size);
        for &backend in Backend::ALL {
            let mut case = table.case(backend, seen.entries());
            products(&mut case, &seen);
            losses(&mut case, &seen);
            whole(&mut case, &seen);
            attention(&mut case, &seen);
        }
    }
    table.print();
}

fn synthetic((users, items, rows): (usize, usize, usize)) -> Pattern {
    let path = format!("{}/shop-{rows}.tsv", env!("CARGO_TARGET_TMPDIR"));
    let mut file = TableWriter::to_file(&path, &Shop::HEADER).unwrap();
    Shop::new(users, items, rows, Seed::new(1)).unwrap().write_interactions(&mut file).unwrap();
    file.finish().unwrap();
    Dataset::read(&Source::path(path), &ReadOptions::default()).unwrap().interactions().pattern().clone()
}

fn random_table(rows: usize) -> Buffer {
    let (mut values, mut random) = (Buffer::scratch(rows * WIDTH), Seed::new(2).random());
    values.fill_with(|| random.random_range(-0.1..0.1));
    values
}

/// Evenly spread (user, item node) pairs.
fn some_pairs(seen: &Pattern, count: usize) -> Vec<[u32; 2]> {
    let pairs = seen.pairs().step_by(seen.entries() / count).take(count);
    pairs.map(|(user, item)| [user, seen.rows() as u32 + item]).collect()
}

fn products(case: &mut Case, seen: &Pattern) {
    let (nodes, entries, device) =
        (seen.rows() + seen.columns(), 2 * seen.entries(), case.backend.device().unwrap());
    let graph = SparseMatrix::symmetric(normalised_bipartite(seen).unwrap());
    let new_table = || ops::tensor(random_table(nodes), [nodes, WIDTH], &device);
    let (table, rows) = (new_table(), Arc::new(Rows::collect(nodes, some_pairs(seen, BATCH).concat())));
    case.time("sparse product", entries, "entries", || drop(ops::sparse_product(&graph, table.clone())));

    let leaf = ops::tensor(random_table(nodes), [nodes, WIDTH], &device.clone().autodiff()).require_grad();
    let both_ways = |layers: usize, penalised: bool| {
        let input = if penalised { ops::penalise_rows(leaf.clone(), &rows, 1e-4) } else { leaf.clone() };
        drop(ops::propagate(&graph, &vec![0.25; layers + 1], input, &rows).backward());
    };
    case.time("3 layers and back", entries, "entries", || both_ways(3, false));
    case.time("gather and back", rows.members().len(), "rows", || both_ways(0, false));
    case.time("gather and back, with L2", rows.members().len(), "rows", || both_ways(0, true));

    let zeros = || ops::tensor(Buffer::zeros(nodes * WIDTH), [nodes, WIDTH], &device);
    let (mut state, step) =
        (Some([new_table(), zeros(), zeros()]), AdamStep::new(0.001, AdamStep::USUAL_DECAYS, 1));
    case.time("Adam", nodes * WIDTH, "weights", || {
        state = state.take().map(|state| ops::adam(state, table.clone(), step))
    });
}

/// Each loss gives its gradient in the same call.
fn losses(case: &mut Case, seen: &Pattern) {
    let (users, nodes, device) = (seen.rows(), seen.rows() + seen.columns(), case.backend.device().unwrap());
    let (pairs, mut random) = (some_pairs(seen, seen.entries() / 8), Seed::new(3).random());
    let mut any_item = || random.random_range(users as u32..nodes as u32);
    let vectors = ops::tensor(random_table(nodes), [nodes, WIDTH], &device);

    let triples = Triples::new(nodes, pairs.iter().map(|&[user, item]| [user, item, any_item()]).collect());
    case.time("BPR loss", pairs.len(), "pairs", || drop(ops::bpr_loss(vectors.clone(), triples.clone())));
    let negatives = (0..users.div_ceil(512) * NEGATIVES).map(|_| any_item()).collect();
    let contrast = Contrast::new(nodes, users, &pairs, 512, negatives);
    case.time("softmax loss", pairs.len(), "pairs", || {
        drop(ops::softmax_loss(vectors.clone(), contrast.clone(), 0.1))
    });
}

/// The operations of a layer of eight heads.
fn attention(case: &mut Case, seen: &Pattern) {
    const HEADS: usize = 8;
    let (nodes, entries, device) =
        (seen.rows() + seen.columns(), 2 * seen.entries(), case.backend.device().unwrap());
    let graph = SparseMatrix::new(normalised_bipartite(seen).unwrap());
    let table = ops::tensor(random_table(nodes), [nodes, WIDTH], &device);
    let of_edges = ops::edge_dots(&graph, HEADS, table.clone(), table.clone());
    let of_nodes = ops::segment_sum(&graph, of_edges.clone());
    let mut time = |name, run: &dyn Fn() -> Tensor<2>| case.time(name, entries, "entries", || drop(run()));
    time("edge scores", &|| ops::edge_scores(&graph, of_nodes.clone(), of_nodes.clone()));
    time("edge inner products", &|| ops::edge_dots(&graph, HEADS, table.clone(), table.clone()));
    time("edge softmax", &|| ops::edge_softmax(&graph, of_edges.clone()));
    time("segment sum", &|| ops::segment_sum(&graph, of_edges.clone()));
    time("product with learnt weights", &|| ops::weighted_product(&graph, of_edges.clone(), table.clone()));
    time("product with dropout", &|| ops::masked_product(&graph, Mask::new(0.6, 1), HEADS, table.clone()));
}

fn whole(case: &mut Case, seen: &Pattern) {
    let backend = case.backend;
    let trainer = |loss| Trainer::new(&Settings::default().loss(loss), seen, Seed::new(1), backend).unwrap();
    for (name, mut trainer) in [("BPR step", trainer(Loss::Bpr)), ("softmax step", trainer(Loss::Softmax))] {
        let pairs = seen.entries() / trainer.steps_per_epoch() as usize;
        case.time(name, pairs, "pairs", || trainer.step().unwrap());
    }
    let (model, users) = (trainer(Loss::Bpr).recommender().unwrap(), Vec::from_iter((0..1000).map(User)));
    let scores = users.len() * seen.columns();
    case.time("top 20 for 1,000 users", scores, "scores", || {
        drop(backend.top_k(&model, seen, &users, 20).unwrap())
    });
}
