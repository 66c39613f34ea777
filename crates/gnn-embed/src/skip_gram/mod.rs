//! Skip-gram with negative sampling, in parallel and yet reproducible.
//!
//! Training goes in rounds of a few walks. Each walk is learnt by plain SGD on a private copy of the rows that it
//! touches, and the changes are then added to the tables in the order of the walks. No thread ever sees another's
//! half-done work, so the bits do not depend on their number.

mod copies;

use gnn_graph::algebra::random_table;
use gnn_graph::{Random, Seed, Watch};
use gnn_kernels::{TARGETS, Targets, skip_gram_step};
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;

use crate::{Dense, Embedded, Error, Walks};
use copies::{Copies, Shared};

const MOST_WALKS_IN_A_ROUND: usize = 64;
/// Where one pair stands more often than this in a step, the rate is lowered to match.
const MOST_REPEATS: f32 = 3.0;

pub(crate) struct SkipGram {
    pub dim: usize,
    pub window: usize,
    pub negatives: usize,
    pub exponent: f64,
    pub lr: f64,
    /// How many times higher the rate may be if a deadline leaves out walks.
    pub most_haste: f64,
    pub seed: Seed,
}

/// One walk's work space.
#[derive(Default)]
struct Workspace {
    walk: Vec<u32>,
    inputs: Copies,
    outputs: Copies,
}

impl SkipGram {
    /// The learning rate falls with the walks done, or with the time used if that runs out sooner.
    pub fn train(&self, walks: &Walks, watch: Watch) -> Result<Embedded, Error> {
        let nodes = walks.walker.nodes();
        let Some(noise) = self.noise(walks.walker.degrees()) else {
            return Ok(Dense::zeros(nodes, self.dim).into());
        };
        let mut inputs =
            Shared::new(random_table(nodes, self.dim, 1.0 / self.dim as f64, self.seed.named("start")));
        let mut outputs = Shared::new(Dense::zeros(nodes, self.dim));
        // Walks in one round do not see each other's changes, so in a small graph there are few of them.
        let round = (nodes / walks.length).clamp(1, MOST_WALKS_IN_A_ROUND);
        let mut workspaces: Vec<Workspace> = (0..round).map(|_| Workspace::default()).collect();

        let (mut starts, mut done, deadline) = (walks.starts.clone(), 0, watch.deadline.from_now());
        let mut notes = Vec::new();
        'passes: for pass in 0..walks.passes {
            let seed = self.seed.at(pass as u64);
            starts.shuffle(&mut seed.random());
            for starts in starts.chunks(round) {
                let walked = done as f64 / walks.count() as f64;
                let share = walked.max(deadline.used());
                // At the usual rate, a few walks would leave the vectors near their start.
                let haste = if share > walked { (share / walked).sqrt().min(self.most_haste) } else { 1.0 };
                let rate = (haste * self.lr * (1.0 - share).max(0.004)) as f32;
                let workspaces = &mut workspaces[..starts.len()];
                workspaces.par_iter_mut().zip(starts).with_max_len(1).for_each(|(workspace, &start)| {
                    walks.make_from(start, pass, &mut workspace.walk);
                    self.learn(
                        workspace,
                        [inputs.table(), outputs.table()],
                        &noise,
                        rate,
                        seed.at(start.into()).random(),
                    );
                });
                rayon::join(
                    || inputs.merge(&Vec::from_iter(workspaces.iter().map(|workspace| &workspace.inputs))),
                    || outputs.merge(&Vec::from_iter(workspaces.iter().map(|workspace| &workspace.outputs))),
                );
                done += starts.len();
                (watch.progress)(share)?;
                if done < walks.count() && deadline.has_passed() {
                    notes.push(format!("`budget` left time for {done} of {} walks", walks.count()));
                    break 'passes;
                }
            }
        }
        Ok(Embedded { notes, ..inputs.into_learnt().into() })
    }

    /// Draws nodes by a power of their degree; `None` without edges.
    fn noise(&self, mut degrees: Vec<f64>) -> Option<WeightedAliasIndex<f64>> {
        degrees
            .iter_mut()
            .filter(|degree| **degree > 0.0)
            .for_each(|degree| *degree = degree.powf(self.exponent));
        WeightedAliasIndex::new(degrees).ok()
    }

    fn learn(
        &self,
        workspace: &mut Workspace,
        tables: [&Dense; 2],
        noise: &WeightedAliasIndex<f64>,
        rate: f32,
        mut random: Random,
    ) {
        let Workspace { walk, inputs, outputs } = workspace;
        if walk.len() < 2 {
            walk.clear();
        }
        // A walk's places share one pool of negatives, which cuts the rows to copy by two thirds.
        let pool = if walk.is_empty() { 0 } else { walk.len().max(self.negatives) };
        let drawn: Vec<u32> = (0..pool).map(|_| noise.sample(&mut random) as u32).collect();
        let contexts = inputs.copy(tables[0], walk.iter().copied());
        let targets = outputs.copy(tables[1], walk.iter().chain(&drawn).copied());
        let (centres, negatives) = targets.split_at(walk.len());
        // A hub fills many places of a window and of the targets, and one step then takes its pair many times over.
        let [in_window, in_targets] = [
            (&*inputs, contexts.len(), (2 * self.window).min(walk.len())),
            (&*outputs, targets.len(), 1 + self.negatives),
        ]
        .map(|(copies, among, places)| (copies.most_uses() as f32 * places as f32 / among as f32).max(1.0));
        let rate = rate * (MOST_REPEATS / (in_window * in_targets)).min(1.0);

        let (mut window, mut scratch) = (Vec::new(), Vec::new());
        for (place, &centre) in centres.iter().enumerate() {
            let reach = random.random_range(1..=self.window);
            window.clear();
            window.extend_from_slice(&contexts[place.saturating_sub(reach)..place]);
            window.extend_from_slice(&contexts[place + 1..contexts.len().min(place + 1 + reach)]);
            for first in (0..=self.negatives).step_by(TARGETS) {
                let mut targets = Targets::default();
                for target in first..(first + TARGETS).min(1 + self.negatives) {
                    let negative = negatives[(place + target * pool / self.negatives) % pool];
                    match target {
                        0 => targets.set(0, centre, 1.0, rate),
                        _ if negative != centre => targets.set(target - first, negative, 0.0, rate),
                        _ => {}
                    }
                }
                let width = Copies::padded(self.dim);
                skip_gram_step([inputs.values(), outputs.values()], width, &window, &targets, &mut scratch);
            }
        }
        inputs.keep_changes(tables[0]);
        outputs.keep_changes(tables[1]);
    }
}
