//! MAGNN, NeuACF, MCRec, FMG and GC-MC against direct transcriptions of their equations, which list every instance.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use gnn_graph::relations::{ITEMS, MetaGraph, MetaPath, RelationGraph};
use gnn_graph::{Item, Pattern, Seed, User};
use gnn_models::recommenders::fmg::FMG;
use gnn_models::recommenders::gcmc::GCMC;
use gnn_models::recommenders::magnn::MAGNN;
use gnn_models::recommenders::mcrec::MCREC;
use gnn_models::recommenders::neuacf::NEUACF;
use gnn_models::{Backend, Loss, Settings, Snapshot, Trainer, Weights};
use gnn_recommend::Table;
use rand::RngExt;

use crate::compare::assert_close;
use crate::dense::{Dense, dot};
use crate::training::dense;

type Row = Vec<f64>;

const USERS: usize = 6;

/// Six users, some of whom follow others, and eight items, most of which have tags.
static GRAPH: LazyLock<RelationGraph> = LazyLock::new(|| {
    let pattern = |shape: (usize, usize), has: &dyn Fn(usize, usize) -> bool| {
        let cells = (0..shape.0 * shape.1).map(|cell| (cell / shape.1, cell % shape.1));
        let pairs =
            cells.filter(|&(row, column)| has(row, column)).map(|(row, column)| (row as u32, column as u32));
        Pattern::from_pairs(shape, Vec::from_iter(pairs).into_iter()).unwrap()
    };
    let mut graph = RelationGraph::new(&pattern((USERS, 8), &|user, item| (3 * user + item * item) % 7 < 3));
    graph.add_type("tag", 3);
    graph.add_relation("tag", ITEMS, 2, pattern((8, 3), &|item, tag| item >> tag & 1 == 1));
    graph.add_relation(
        "follows",
        0,
        0,
        pattern((USERS, USERS), &|one, other| one > 0 && other == (one * one + 2) % 5),
    );
    graph
});

fn trainer(settings: Settings, seen: &Pattern, backend: Backend) -> Trainer<'_> {
    Trainer::typed(&settings.dim(4), seen, None, Some(&GRAPH), Seed::new(1), backend).unwrap()
}

/// A model whose weights are far from their start, so that each of them matters.
struct Reference(Weights);

impl Reference {
    /// Compares every pair's score on each backend.
    fn check(settings: Settings, score: impl Fn(&Self, usize, usize) -> f64) {
        for &backend in Backend::ALL {
            let mut trainer = trainer(settings.clone(), GRAPH.interactions(), backend);
            let (mut weights, mut random) = (trainer.weights().unwrap(), Seed::new(2).random());
            for table in weights.values_mut() {
                let values = Vec::from_iter(table.values().iter().map(|_| random.random_range(-0.7..0.8)));
                *table = Table::new(values, table.rows(), table.width()).unwrap();
            }
            trainer.restore(&Snapshot::new(0, weights)).unwrap();
            trainer.step().unwrap();
            let (model, scorer) = (Self(trainer.weights().unwrap()), trainer.scorer().unwrap());
            let items = Vec::from_iter((0..8).map(Item));
            let found =
                (0..USERS as u32).flat_map(|user| scorer.recommender().score_items(User(user), &items));
            let values = (0..USERS * 8).map(|pair| score(&model, pair / 8, USERS + pair % 8)).collect();
            assert_close(
                &dense(&Vec::from_iter(found), 1),
                &Dense { width: 1, values },
                &backend.to_string(),
            );
        }
    }

    fn row(&self, name: &str, row: usize) -> Row {
        self.0[name].row(row).iter().copied().map(f64::from).collect()
    }

    /// `input` times the rows of a table from `first` on.
    fn times(&self, input: &[f64], name: &str, first: usize) -> Row {
        mix(input, &Vec::from_iter((0..input.len()).map(|at| self.row(name, first + at))))
    }

    fn linear(&self, input: &[f64], name: &str) -> Row {
        let (product, bias) = (self.times(input, &format!("{name}.weight"), 0), format!("{name}.bias"));
        if self.0.contains_key(&bias) { sum(&[product, self.row(&bias, 0)]) } else { product }
    }
}

fn mix(weights: &[f64], rows: &[Row]) -> Row {
    (0..rows[0].len())
        .map(|at| weights.iter().zip(rows).map(|(weight, row)| weight * row[at]).sum())
        .collect()
}

fn sum(rows: &[Row]) -> Row {
    mix(&vec![1.0; rows.len()], rows)
}

fn mean(rows: &[Row]) -> Row {
    each(sum(rows), |x| x / rows.len() as f64)
}

fn each(row: Row, function: impl Fn(f64) -> f64) -> Row {
    row.into_iter().map(function).collect()
}

fn relu(row: Row) -> Row {
    each(row, |x| x.max(0.0))
}

fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}

fn attended(rows: &[Row], merit: impl Fn(usize) -> f64) -> Row {
    let weights = Vec::from_iter((0..rows.len()).map(|at| merit(at).exp()));
    each(mix(&weights, rows), |x| x / weights.iter().sum::<f64>())
}

fn neighbours(edge_type: usize, node: usize) -> Vec<usize> {
    let edge_type = &GRAPH.edge_types()[edge_type];
    let row =
        node.checked_sub(GRAPH.span(edge_type.from).start).map_or(&[][..], |row| edge_type.pairs.row(row));
    row.iter().map(|&other| GRAPH.span(edge_type.to).start + other as usize).collect()
}

fn instances(path: &MetaPath, start: usize) -> Vec<Vec<usize>> {
    path.steps().iter().fold(vec![vec![start]], |walks, &edge_type| {
        let longer = |walk: Vec<usize>| {
            neighbours(edge_type, walk[walk.len() - 1])
                .into_iter()
                .map(move |next| [&walk[..], &[next]].concat())
        };
        walks.into_iter().flat_map(longer).collect()
    })
}

fn side_of(node: usize) -> usize {
    usize::from(node >= USERS)
}

fn paths_of(side: usize, all: Vec<MetaPath>) -> Vec<MetaPath> {
    all.into_iter().filter(|path| path.ends(&GRAPH)[0] == side).collect()
}

#[test]
fn magnn_follows_its_equations() {
    let encoded = |model: &Reference, path: &MetaPath, walk: &[usize]| {
        let turned = |position: usize| {
            path.steps()[..position].iter().fold(model.row("table", walk[position]), |x, &edge_type| {
                let is_reverse = GRAPH.edge_types()[edge_type].name.starts_with('~');
                let angles = each(model.row("angles", edge_type - usize::from(is_reverse)), |a| {
                    if is_reverse { -a } else { a }
                });
                let real = (0..2).map(|k| x[k] * angles[k].cos() - x[k + 2] * angles[k].sin());
                real.chain((0..2).map(|k| x[k] * angles[k].sin() + x[k + 2] * angles[k].cos())).collect()
            })
        };
        mean(&Vec::from_iter((0..walk.len()).map(turned)))
    };
    let view = |model: &Reference, (at, path): (usize, &MetaPath), node: usize| {
        let walks = Some(instances(path, node)).filter(|walks| !walks.is_empty()).unwrap_or(vec![vec![node]]);
        let rows = Vec::from_iter(walks.iter().map(|walk| encoded(model, path, walk)));
        let probe = |row: &[f64], name| model.times(row, &format!("sides.{}.{name}.{at}", side_of(node)), 0);
        let head = |head: usize| {
            attended(&rows, |at| {
                let score = probe(&model.row("table", node), "of_targets")[head]
                    + probe(&rows[at], "of_instances")[head];
                score.max(0.01 * score)
            })
        };
        each([head(0), head(1)].concat(), |x| if x > 0.0 { x } else { x.exp_m1() })
    };
    let vector = |model: &Reference, node: usize| {
        let side = side_of(node);
        let (paths, name) =
            (paths_of(side, MetaPath::within_sides(&GRAPH)), |name| format!("sides.{side}.{name}"));
        let merit = |at: usize| {
            let judged =
                |node| each(model.linear(&view(model, (at, &paths[at]), node), &name("judge")), f64::tanh);
            model.linear(&mean(&Vec::from_iter(GRAPH.span(side).map(judged))), &name("verdict"))[0]
        };
        let views = Vec::from_iter(paths.iter().enumerate().map(|path| view(model, path, node)));
        model.linear(&attended(&views, merit), &name("output"))
    };
    let settings = Settings::default().encoder(&MAGNN).loss(Loss::Bpr);
    Reference::check(settings.heads(2).fanouts([400].into()), |model, user, item| {
        dot(&vector(model, user), &vector(model, item))
    });
}

#[test]
fn neuacf_follows_its_equations() {
    let vector = |model: &Reference, node: usize| {
        let (side, name) = (side_of(node), |name| format!("sides.{}.{name}", side_of(node)));
        let view = |(at, path): (usize, &MetaPath)| {
            let count = |from, to| {
                instances(path, from).iter().filter(|walk| walk.last() == Some(&to)).count() as f64
            };
            let sim = |one, other| 2.0 * count(one, other) / (count(one, one) + count(other, other)).max(1.0);
            let total: f64 =
                GRAPH.span(side).flat_map(|one| GRAPH.span(side).map(move |other| sim(one, other))).sum();
            let input =
                GRAPH.span(side).map(|other| sim(node, other) * GRAPH.span(side).len() as f64 / total);
            let first = Vec::from_iter(
                GRAPH.span(side).map(|other| model.row("table", other)[3 * at..][..3].to_vec()),
            );
            let hidden =
                relu(sum(&[mix(&Vec::from_iter(input), &first), model.row(&name("first_biases"), at)]));
            sum(&[model.times(&hidden, &name("weights"), 3 * at), model.row(&name("biases"), at)])
        };
        let views = Vec::from_iter(paths_of(side, MetaPath::symmetric(&GRAPH)).iter().enumerate().map(view));
        attended(&views, |at| {
            model.linear(&each(model.linear(&views[at], &name("judge")), sigmoid), &name("verdict"))[0]
        })
    };
    let settings = Settings::default().encoder(&NEUACF).loss(Loss::Bce).hidden(3);
    Reference::check(settings, |model, user, item| dot(&vector(model, user), &vector(model, item)));
}

#[test]
fn mcrec_follows_its_equations() {
    const LONG_AND_SHORT: &str = "user-follows-item,user-item-user-item,user-~follows-item-tag-item";
    let score = |model: &Reference, user: usize, item: usize| {
        let [x, y] = [user, item].map(|node| model.row("table", node));
        let joint = |inputs: &[&Row], name: &str| {
            let part = |(at, input): (usize, &&Row)| model.linear(input, &format!("{name}.parts.{at}"));
            relu(sum(&Vec::from_iter(inputs.iter().enumerate().map(part))))
        };
        let context = |path: &MetaPath| {
            let mut walks = instances(path, user);
            walks.retain(|walk| walk.last() == Some(&item) && BTreeSet::from_iter(walk).len() == walk.len());
            let term = |(at, &node): (usize, &usize)| {
                model.times(&model.row("table", node), "convolution", 0)[4 * at..][..4].to_vec()
            };
            let windows = walks.iter().flat_map(|walk| walk.windows(walk.len().min(4)));
            let outputs = windows.map(|window| sum(&Vec::from_iter(window.iter().enumerate().map(term))));
            let largest = outputs.reduce(|one, other| one.iter().zip(other).map(|(a, b)| a.max(b)).collect());
            relu(sum(&[largest.unwrap_or(vec![0.0; 4]), model.row("convolution_bias", 0)]))
        };
        let paths = LONG_AND_SHORT.split(',').map(|text| MetaGraph::parse(&GRAPH, text).unwrap());
        let contexts = Vec::from_iter(paths.map(|path| context(&path.as_path().unwrap())));
        let c = attended(&contexts, |at| {
            model.linear(&joint(&[&x, &y, &contexts[at]], "attention"), "verdict")[0]
        });
        let gated = |own: &Row, name| {
            Vec::from_iter(joint(&[own, &c], name).iter().zip(own).map(|(gate, own)| gate * own))
        };
        let first = joint(&[&gated(&x, "gates.0"), &c, &gated(&y, "gates.1")], "first");
        sigmoid(model.linear(&relu(model.linear(&first, "layers.0")), "layers.1")[0])
    };
    let settings = Settings::default().encoder(&MCREC).meta_paths(LONG_AND_SHORT.into());
    Reference::check(settings.fanouts([1000].into()), score);
}

#[test]
fn mcrec_ranks_only_its_candidates_anew_and_puts_them_first() {
    let settings = Settings::default().encoder(&MCREC).candidates(2);
    let (seen, items) = (GRAPH.interactions(), Vec::from_iter((0..8).map(Item)));
    let scorer = trainer(settings, seen, Backend::Flex).scorer().unwrap();
    for user in 0..USERS as u32 {
        let scores = scorer.recommender().score_items(User(user), &items);
        let is_chance = |item: &u32| (0.0..=1.0).contains(&scores[*item as usize]);
        assert!(seen.row(user as usize).iter().all(is_chance));
        assert_eq!((0..8).filter(is_chance).count(), seen.row(user as usize).len() + 2);
        assert!(scores.iter().all(|&score| score <= 1.0));
    }
}

fn fmg() -> Settings {
    Settings::default().encoder(&FMG).rank(2)
}

#[test]
fn fmg_is_a_factorisation_machine_on_all_factors() {
    Reference::check(fmg(), |model, user, item| {
        let x = [model.row("table", user), model.row("table", item)].concat();
        let of =
            |name, at: usize| model.row(&format!("sides.{}.{name}", 2 * at / x.len()), at % (x.len() / 2));
        let pairs =
            |i: usize| (0..i).map(|j| dot(&of("vectors", i), &of("vectors", j)) * x[i] * x[j]).sum::<f64>();
        model.row("offset", 0)[0] + (0..x.len()).map(|i| of("weights", i)[0] * x[i] + pairs(i)).sum::<f64>()
    });
}

#[test]
fn fmgs_lasso_shortens_each_meta_graphs_weights_alike_but_not_past_zero() {
    for &backend in Backend::ALL {
        let lengths = |lasso: f64| {
            let mut trainer = trainer(fmg().lr(0.01).group_lasso(lasso), GRAPH.interactions(), backend);
            trainer.step().unwrap();
            let vectors = dense(trainer.weights().unwrap()["sides.0.vectors"].values(), 8);
            Vec::from_iter(vectors.values.chunks(8).map(|group| dot(group, group).sqrt()))
        };
        let (free, shrunk) = (lengths(0.0), lengths(8.0));
        assert!(
            free.iter().zip(&shrunk).all(|(free, shrunk)| ((free - 0.08).max(0.0) - shrunk).abs() < 1e-5)
        );
        assert!(shrunk.contains(&0.0) && shrunk.iter().any(|&length| length > 0.0), "{shrunk:?}");
    }
}

/// The stored factors stand for those of other rows: nearly the same, along other axes.
#[test]
fn fmg_goes_on_with_the_axes_that_it_has_learnt_on() {
    let (seen, settings) = (GRAPH.interactions(), fmg().dim(4));
    let mut weights = trainer(settings.clone(), seen, Backend::Flex).weights().unwrap();
    let own = weights["table"].clone();
    let turned = Vec::from_iter(own.values().chunks(2).flat_map(|factors| [-factors[1], factors[0]]));
    let mut stored = turned.clone();
    stored[0] += 0.1;
    weights.insert("table".into(), Table::new(stored, own.rows(), own.width()).unwrap());
    let mut next = trainer(settings, seen, Backend::Flex);
    next.restore(&Snapshot::new(0, weights)).unwrap();
    let errors = Vec::from_iter(
        next.weights().unwrap()["table"].values().iter().zip(&turned).map(|(a, b)| (a - b).abs()),
    );
    assert!(errors.iter().all(|&error| error < 0.09) && errors[0] > 0.0, "{errors:?}");
}

#[test]
fn gcmc_follows_its_equations() {
    let vector = |model: &Reference, node: usize| {
        let heard = |edge_type: usize| {
            let rows = Vec::from_iter(
                neighbours(edge_type, node).into_iter().map(|other| model.row("table", other)),
            );
            if rows.is_empty() { vec![0.0; 3] } else { mean(&rows) }
        };
        let features = sum(&Vec::from_iter((2..GRAPH.edge_types().len()).map(heard)));
        model.times(&each([heard(side_of(node)), features].concat(), |x| x.max(0.1 * x)), "dense", 0)
    };
    let settings = Settings::default().encoder(&GCMC).loss(Loss::Squared).hidden(3);
    Reference::check(settings, |model, user, item| {
        dot(&model.times(&vector(model, user), "form", 0), &vector(model, item))
    });
}
