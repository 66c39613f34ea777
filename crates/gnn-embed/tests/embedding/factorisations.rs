//! Factorisations against the dense matrices of their definitions.

use gnn_embed::{Dense, Embedding, Method};
use gnn_graph::{Graph, SimilarityMatrix};

use crate::{embed, graph, planted};

type Matrix = Vec<Vec<f64>>;

fn matrix(size: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..size).map(|i| (0..size).map(|j| entry(i, j)).collect()).collect()
}

fn product(left: &Matrix, right: &Matrix) -> Matrix {
    matrix(left.len(), |i, j| left[i].iter().zip(right).map(|(value, row)| value * row[j]).sum())
}

fn inner_products(vectors: &Dense) -> Matrix {
    matrix(vectors.rows(), |i, j| {
        vectors.row(i).iter().zip(vectors.row(j)).map(|(&u, &v)| f64::from(u * v)).sum()
    })
}

/// ‖found − expected‖ / ‖expected‖.
fn error(found: &Matrix, expected: &Matrix) -> f64 {
    let pairs = found.iter().flatten().zip(expected.iter().flatten());
    (pairs.map(|(found, expected)| (found - expected).powi(2)).sum::<f64>()
        / expected.iter().flatten().map(|value| value * value).sum::<f64>())
    .sqrt()
}

fn transitions(graph: &Graph) -> Matrix {
    let degrees = graph.degrees();
    matrix(graph.nodes(), |i, j| f64::from(graph.weight(i as u32, j as u32)) / degrees[i])
}

#[test]
fn similarities_are_fitted_as_well_as_their_rank_allows() {
    let graph = planted(400, 4);
    for (method, similarity) in Method::all().filter_map(|method| Some((method, method.similarity(None)?))) {
        let mut scores = matrix(400, |_, _| 0.0);
        for (i, j, score) in
            SimilarityMatrix::new(&graph, similarity).unwrap().to_sparse().unwrap().triplets()
        {
            scores[i as usize][j as usize] = score.into();
        }
        let embedded = Embedding::new(method).dim(12).run(&graph, &|_| {}).unwrap();
        let residual = error(&inner_products(&embedded.vectors), &scores);
        assert!(
            (residual - embedded.residual.unwrap()).abs() < 1e-5 && embedded.notes.is_empty(),
            "{method}"
        );
        // So many columns make the solver decompose the whole matrix.
        let mut best = embed(&Embedding::new(method).dim(400), &graph);
        best.set_width(12);
        assert!((residual - error(&inner_products(&best), &scores)).abs() < 1e-6, "{method}");
    }
}

#[test]
fn only_positive_eigenvalues_are_kept() {
    // An edge has the eigenvalues 1 and −1.
    let embedded = Embedding::new(Method::Adjacency).dim(2).run(&graph(0, [(0, 1, 1.0)]), &|_| {}).unwrap();
    assert!(error(&inner_products(&embedded.vectors), &matrix(2, |_, _| 0.5)) < 1e-6);
    assert!((embedded.residual.unwrap() - 0.5f64.sqrt()).abs() < 1e-12);
}

#[test]
fn a_large_graph_s_residual_is_estimated_closely() {
    // Two cliques of 20 in a sea of single edges: ‖A‖² = 2 · edges, and the two largest eigenvalues are 19.
    let cliques = (0..40).flat_map(|from| (from + 1..from / 20 * 20 + 20).map(move |to| (from, to, 1.0)));
    let graph = graph(0, cliques.chain((20..40_000).map(|pair| (2 * pair, 2 * pair + 1, 0.1))));
    let embedded = Embedding::new(Method::Adjacency).dim(2).run(&graph, &|_| {}).unwrap();
    let exact = (1.0 - 2.0 * 361.0 / (760.0 + 0.02 * 39_980.0f64)).sqrt();
    assert!((embedded.residual.unwrap() - exact).abs() < 2e-3 && embedded.notes[0].contains("estimated"));
}

/// With all columns, Z = U√Σ gives (ZZᵀ)² = UΣ²Uᵀ, the square of the matrix that it factorises.
#[test]
fn netmf_factorises_the_truncated_logarithm() {
    // Self-loops this heavy make every eigenvalue positive, so that the large window leaves nothing out.
    let base = planted(100, 2);
    let loops = (0..).zip(base.degrees()).map(|(node, degree)| (node, node, 1.1 * degree as f32));
    let graph = graph(0, base.to_edge_list().iter().chain(loops));
    let (step, degrees) = (transitions(&graph), graph.degrees());
    for window in [1, 2, 3, 10] {
        let powers = Vec::from_iter(
            std::iter::successors(Some(step.clone()), |power| Some(product(power, &step))).take(window),
        );
        let mean = |i: usize, j: usize| powers.iter().map(|power| power[i][j]).sum::<f64>() / window as f64;
        let logs = matrix(100, |i, j| (degrees.iter().sum::<f64>() * mean(i, j) / degrees[j]).max(1.0).ln());
        let found = inner_products(&embed(&Embedding::new(Method::NetMf).window(window), &graph));
        assert!(error(&product(&found, &found), &product(&logs, &logs)) < 1e-4, "window {window}");
    }
}

/// The square root of a positive definite matrix, by the Newton-Schulz iteration.
fn root(of: &Matrix) -> Matrix {
    let (size, scale) = (of.len(), (0..of.len()).map(|i| of[i][i]).sum::<f64>());
    let (mut root, mut inverse) =
        (matrix(size, |i, j| of[i][j] / scale), matrix(size, |i, j| f64::from(i == j)));
    for _ in 0..40 {
        let both = product(&inverse, &root);
        let step = matrix(size, |i, j| 1.5 * f64::from(i == j) - 0.5 * both[i][j]);
        (root, inverse) = (product(&root, &step), product(&step, &inverse));
    }
    matrix(size, |i, j| root[i][j] * scale.sqrt())
}

/// With all columns, the inner products of the unit rows of a matrix's U√Σ follow from the root of its own.
#[test]
fn prone_follows_its_recurrence() {
    const SIZE: usize = 16;
    let graph = planted(SIZE as u32, 3).simple().unwrap().into_owned();
    let transposed = |of: &Matrix| matrix(SIZE, |i, j| of[j][i]);
    let cosines = |square: &Matrix| {
        let root = root(square);
        matrix(SIZE, |i, j| root[i][j] / (root[i][i] * root[j][j]).sqrt())
    };
    let (step, degrees) = (transitions(&graph), graph.degrees());
    let noise = Vec::from_iter((0..SIZE).map(|j| step.iter().map(|row| row[j]).sum::<f64>().powf(0.75)));
    let f = matrix(SIZE, |i, j| {
        if step[i][j] > 0.0 { (step[i][j] * noise.iter().sum::<f64>() / noise[j]).ln() } else { 0.0 }
    });
    let b = matrix(SIZE, |i, j| step[i][j] * degrees[i] + f64::from(i == j));
    let m = matrix(SIZE, |i, j| 0.8 * f64::from(i == j) - b[i][j] / (degrees[i] + 1.0));
    let square = product(&m, &m);
    let mut terms = vec![
        matrix(SIZE, |i, j| f64::from(i == j)),
        matrix(SIZE, |i, j| 0.5 * square[i][j] - f64::from(i == j)),
    ];
    for k in 2..6 {
        let twice = product(&square, &terms[k - 1]);
        terms.push(matrix(SIZE, |i, j| twice[i][j] - 2.0 * terms[k - 1][i][j] - terms[k - 2][i][j]));
    }
    // I₀(0.5), then 2 · (−1)ᵏ · Iₖ(0.5), from tables.
    let coefficients =
        [1.063_483_37, -0.515_788_61, 0.063_812_30, -0.005_290_22, 0.000_329_61, -0.000_016_45];
    let rest = matrix(SIZE, |i, j| {
        f64::from(i == j) - terms.iter().zip(coefficients).map(|(term, by)| by * term[i][j]).sum::<f64>()
    });
    let filter = product(&b, &rest);
    let expected =
        cosines(&product(&product(&filter, &cosines(&product(&f, &transposed(&f)))), &transposed(&filter)));
    let found = inner_products(&embed(&Embedding::new(Method::ProNe).dim(SIZE), &graph));
    assert!(error(&found, &expected) < 1e-3, "{}", error(&found, &expected));
}

#[test]
fn the_spectral_embedding_of_a_ring_is_a_circle() {
    let vectors = embed(
        &Embedding::new(Method::Spectral).dim(3),
        &graph(0, (0..12).map(|node| (node, (node + 1) % 12, 1.0))),
    );
    let (turn, second) = (std::f64::consts::PI / 6.0, (3f64.sqrt() / 2.0).powi(3));
    let expected =
        matrix(12, |i, j| (1.0 + 2.0 * second * (turn * (i as f64 - j as f64)).cos()) / (1.0 + 2.0 * second));
    assert!(error(&inner_products(&vectors), &expected) < 1e-6);
}
