use std::ops::Range;
use std::sync::Arc;

use gnn_graph::Seed;
use gnn_kernels::{Contrast, Rows};
use gnn_recommend::{Event, Sequences};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::{Batch, Sampler, SamplerState, Source, group_size};
use crate::config::ResolvedConfig;
use crate::ops::softmax_loss;

/// The share of windows that lose their gaps, so that the model can also read a history without times.
const WITHOUT_TIMES: f64 = 0.1;

/// The softmax at every position of a sequence: an epoch predicts each event once, from those before it in its window.
pub(crate) struct NextItem<'a> {
    source: Source<'a>,
    sequences: Arc<Sequences>,
    /// The inputs of each window, among all events, in the order of `shuffled_for`.
    windows: Vec<Range<usize>>,
    /// The number of inputs before each.
    before: Vec<usize>,
    shuffled_for: Option<u64>,
    config: ResolvedConfig,
    seed: Seed,
}

impl<'a> NextItem<'a> {
    pub fn new(config: &ResolvedConfig, source: Source<'a>, sequences: Arc<Sequences>, seed: Seed) -> Self {
        let (windows, before) = (Vec::new(), Vec::new());
        Self { source, sequences, windows, before, shuffled_for: None, config: config.clone(), seed }
    }

    /// A sequence that is too long for one window is cut at other places in each epoch.
    fn shuffle_for(&mut self, epoch: u64) {
        if self.shuffled_for.replace(epoch) == Some(epoch) {
            return;
        }
        let (random, length) = (&mut self.seed.named("order").at(epoch).random(), self.config.max_length);
        self.windows.clear();
        for ends in self.sequences.offsets().windows(2).filter(|ends| ends[0] + 1 < ends[1]) {
            let (mut start, end) = (ends[0], ends[1] - 1);
            let mut size = if end - start > length { random.random_range(1..=length) } else { length };
            while start < end {
                self.windows.push(start..end.min(start + size));
                (start, size) = (start + size, length);
            }
        }
        self.windows.shuffle(random);
        let count =
            |total: &mut usize, window: &Range<usize>| Some(std::mem::replace(total, *total + window.len()));
        self.before = self.windows.iter().scan(0, count).collect();
    }

    /// An epoch's steps have about equally many inputs.
    fn windows_of(&self, step: usize) -> &[Range<usize>] {
        let all = self.windows.last().zip(self.before.last()).map_or(0, |(last, before)| before + last.len());
        let size = all.div_ceil(all.div_ceil(self.config.batch).max(1));
        let [first, end] =
            [step, step + 1].map(|step| self.before.partition_point(|&before| before < step * size));
        &self.windows[first..end]
    }
}

impl Sampler for NextItem<'_> {
    fn batch(&mut self, epoch: u64, step: usize, _: &SamplerState) -> Option<Batch> {
        self.shuffle_for(epoch);
        let (events, random) = (self.sequences.events(), &mut self.seed.at(epoch).at(step as u64).random());
        let windows = Some(self.windows_of(step)).filter(|windows| !windows.is_empty())?;
        let positions = || windows.iter().cloned().flatten();
        let mut pairs = Vec::from_iter((0..).zip(positions()).map(|(own, at)| [own, events[at + 1].item]));

        let (inputs, group_size, mut negatives) = (pairs.len(), group_size(pairs.len()), Vec::new());
        for _ in 0..inputs.div_ceil(group_size) {
            match self.config.has_full_softmax(self.source.seen.columns()) {
                true => negatives.extend(self.source.negatives()),
                false => self.source.draw_spread(self.config.train_negatives, &pairs, random, &mut negatives),
            }
        }
        let used = positions()
            .flat_map(|at| [events[at].item, events[at + 1].item])
            .chain(negatives.iter().copied());
        let rows = Rows::collect(self.source.seen.columns(), used);
        let slot = |item: u32| rows.slots()[item as usize];
        let of_window = |window: &Range<usize>| {
            let has_times = !random.random_bool(WITHOUT_TIMES);
            let input =
                move |event: &Event| Event { item: slot(event.item), gap: event.gap.filter(|_| has_times) };
            events[window.clone()].iter().map(input)
        };
        let sequences = windows.iter().map(of_window).collect();

        // The model gives a vector for each position, and then one for each of the rows.
        for item in pairs.iter_mut().map(|pair| &mut pair[1]).chain(&mut negatives) {
            *item = inputs as u32 + slot(*item);
        }
        let contrast = Contrast::new(inputs + rows.members().len(), inputs, &pairs, group_size, negatives);
        let temperature = self.config.temperature as f32;
        Some(Batch {
            rows: Arc::new(rows),
            sequences: Some(sequences),
            pairs,
            loss: Box::new(move |vectors, _| softmax_loss(vectors, contrast, temperature)),
        })
    }
}

#[cfg(test)]
mod tests {
    use gnn_graph::Pattern;

    use super::*;
    use crate::Sampling;

    #[test]
    fn an_epoch_predicts_each_event_once_from_the_one_before_it() {
        // Each event has an item of its own.
        let spans = [0..0, 0..1, 1..3, 3..11, 11..20, 20..70];
        let sequences =
            Sequences::from_iter(spans.clone().map(|items| items.map(|item| Event { item, gap: None })));
        let seen = Pattern::from_pairs((1, 70), (0..70).map(|item| (0, item))).unwrap();
        let config =
            ResolvedConfig { max_length: 7, batch: 20, train_negatives: 4, ..ResolvedConfig::default() };
        let (source, steps) =
            (Source::new(&seen, None, Sampling::Uniform), sequences.transitions().div_ceil(20));
        let mut sampler = NextItem::new(&config, source, sequences.into(), Seed::new(1));
        for epoch in 0..20 {
            let mut found = Vec::new();
            for batch in (0..steps).filter_map(|step| sampler.batch(epoch, step, &SamplerState::default())) {
                let (inputs, items) = (batch.sequences.unwrap(), batch.rows.members());
                assert!(inputs.iter().all(|window| window.len() <= 7));
                let pair = |(input, pair): (&Event, &[u32; 2])| {
                    [items[input.item as usize], items[pair[1] as usize - batch.pairs.len()]]
                };
                found.extend(inputs.events().iter().zip(&batch.pairs).map(pair));
            }
            found.sort_unstable();
            let expected = spans.iter().flat_map(|items| items.clone().skip(1)).map(|item| [item - 1, item]);
            assert_eq!(found, Vec::from_iter(expected));
        }
    }
}
