//! Runs benchmarks under criterion, and keeps their medians for one table.

use std::time::Instant;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use gnn_kernels::BufferReuse;
use gnn_models::Backend;

pub const SAMPLES: usize = 10;

struct Figure {
    work: &'static str,
    rows: usize,
    backend: Backend,
    text: String,
}

pub struct Table {
    criterion: Criterion,
    figures: Vec<Figure>,
}

/// One backend on one graph.
pub struct Case<'a> {
    pub backend: Backend,
    rows: usize,
    table: &'a mut Table,
    /// As in training.
    _reuse: BufferReuse,
}

impl Table {
    pub fn new(criterion: Criterion) -> Self {
        Self { criterion, figures: Vec::new() }
    }

    pub fn case(&mut self, backend: Backend, rows: usize) -> Case<'_> {
        Case { backend, rows, table: self, _reuse: BufferReuse::start() }
    }

    pub fn print(&self) {
        let title = |backend: &Backend| match backend.adapter().unwrap() {
            Some(adapter) if adapter.is_software => format!("{backend} on {adapter}: not a GPU's times"),
            Some(adapter) => format!("{backend} on {adapter}"),
            None => backend.to_string(),
        };
        println!("| Work | Rows | {} |", Vec::from_iter(Backend::ALL.iter().map(title)).join(" | "));
        println!("| --- | --- |{}", " --- |".repeat(Backend::ALL.len()));
        let mut lines = Vec::from_iter(self.figures.iter().map(|figure| (figure.work, figure.rows)));
        lines.sort_unstable();
        lines.dedup();
        for (work, rows) in lines {
            let cell = |&backend: &Backend| {
                let is_it =
                    |figure: &&Figure| (figure.work, figure.rows, figure.backend) == (work, rows, backend);
                self.figures.iter().find(is_it).map_or("", |figure| &figure.text)
            };
            println!("| {work} | {rows} | {} |", Vec::from_iter(Backend::ALL.iter().map(cell)).join(" | "));
        }
    }
}

impl Case<'_> {
    /// Times `run`, which handles `count` of `unit`. The clock stops when the device has finished.
    pub fn time(&mut self, work: &'static str, count: usize, unit: &str, mut run: impl FnMut()) {
        let Self { backend, rows, .. } = *self;
        let (device, mut samples) = (backend.device().unwrap(), Vec::new());
        let mut group = self.table.criterion.benchmark_group(work);
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(count as u64));
        group.bench_function(BenchmarkId::new(backend.to_string(), rows), |bencher| {
            bencher.iter_custom(|rounds| {
                let started = Instant::now();
                (0..rounds).for_each(|_| run());
                device.sync().unwrap();
                let elapsed = started.elapsed();
                samples.push(elapsed.as_secs_f64() / rounds as f64);
                elapsed
            });
        });
        group.finish();

        // The earlier samples are criterion's warm-up; there are none if a filter left this one out.
        let mut samples = samples.split_off(samples.len().saturating_sub(SAMPLES));
        samples.sort_by(f64::total_cmp);
        if let Some(median) = samples.get(samples.len() / 2) {
            let text = format!("{:.2} ms, {:.2} M {unit}/s", 1e3 * median, count as f64 / median / 1e6);
            self.table.figures.push(Figure { work, rows, backend, text });
        }
    }
}
