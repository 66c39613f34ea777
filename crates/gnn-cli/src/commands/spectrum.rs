use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_data::{Cell, Encoding, GraphData, IdMap, TableWriter, Vectors, read_values};
use gnn_graph::{Dense, Laplacian, LaplacianKind};
use serde_json::json;

use crate::UsageError;
use crate::flags::{Common, GraphInput, check_paths, side_options, source};
use crate::output::Rows;

const HEADER: [&str; 3] = ["index", "eigenvalue", "coefficient"];
const SIGNAL_HEADER: [&str; 2] = ["node", "value"];

/// List a Laplacian's eigenvalues; with a signal, its Fourier transform, filtering and diffusion
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(group(ArgGroup::new("operation").requires("signal")))]
#[command(group(ArgGroup::new("polynomial").conflicts_with_all(["k", "largest", "vectors"])))]
#[command(after_help = "Example:  gnn spectrum edges.csv -k 4")]
pub struct Spectrum {
    /// plain (D - A), symmetric or random-walk
    #[arg(long, value_name = "KIND", default_value = "symmetric")]
    laplacian: LaplacianKind,
    /// The number of eigenpairs (default: 10; all of them with --signal)
    #[arg(short, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
    /// Take the largest eigenvalues, and not the smallest
    #[arg(long)]
    largest: bool,
    /// Write the eigenvectors, a row for each node, in any format of `gnn embed`
    #[arg(long, value_name = "FILE")]
    vectors: Option<PathBuf>,
    /// Write the table to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// A table of nodes and values; other nodes have 0. Alone, it is transformed to Fourier coefficients
    #[arg(long, value_name = "FILE", help_heading = "Signals")]
    signal: Option<PathBuf>,
    /// The signal is a table of indices and coefficients: transform it back
    #[arg(long, group = "operation", help_heading = "Signals")]
    inverse: bool,
    /// Keep only the signal's part along the k eigenvectors
    #[arg(long, group = "operation", requires = "k", help_heading = "Signals")]
    project: bool,
    /// Let the signal diffuse for this time
    #[arg(long, value_name = "TIME", groups = ["operation", "polynomial"], help_heading = "Signals")]
    heat: Option<f64>,
    /// Keep the components with eigenvalues in this range, by a Chebyshev filter
    #[arg(long, value_name = "LOW,HIGH", value_delimiter = ',', groups = ["operation", "polynomial"], help_heading = "Signals")]
    band: Vec<f64>,
    /// That filter's order; a higher one has sharper edges (default: 200)
    #[arg(long, value_name = "N", requires = "band", help_heading = "Signals")]
    order: Option<usize>,
    /// Filter with these Chebyshev coefficients
    #[arg(long, value_name = "C0,C1,...", value_delimiter = ',', allow_hyphen_values = true, groups = ["operation", "polynomial"], help_heading = "Signals")]
    chebyshev: Vec<f64>,
    /// The signal's columns in order, such as node,_,value
    #[arg(long, value_name = "NAMES", requires = "signal", help_heading = "Signals")]
    signal_columns: Option<String>,
    /// The signal's text encoding
    #[arg(long, value_name = "NAME", requires = "signal", help_heading = "Signals")]
    signal_encoding: Option<Encoding>,
    #[command(flatten)]
    input: GraphInput,
}

impl Spectrum {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        if !(self.band.is_empty() || matches!(self.band[..], [low, high] if low < high)) {
            return Err(UsageError("--band takes a lower and a higher eigenvalue, as in 0,0.5".into()).into());
        }
        if !self.chebyshev.iter().all(|coefficient| coefficient.abs() <= 1e100) {
            return Err(UsageError("--chebyshev takes numbers within ±1e100".into()).into());
        }
        let gives_signal = self.inverse
            || self.project
            || self.heat.is_some()
            || !self.band.is_empty()
            || !self.chebyshev.is_empty();
        let header = if gives_signal { &SIGNAL_HEADER[..] } else { &HEADER };
        check_paths(&[Some(&self.input.edges), self.signal.as_ref()], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, header))?;
        let data = self.input.read(
            &[self.signal.as_ref()],
            &[self.out.as_ref(), self.vectors.as_ref()],
            false,
            console,
        )?;
        self.vectors.iter().try_for_each(|path| Vectors::check(path, data.ids()))?;
        if data.graph().is_directed() {
            console.warn("a Laplacian ignores the directions of edges");
        }
        let (laplacian, nodes) = (Laplacian::new(data.graph(), self.laplacian)?, data.graph().nodes());
        let count = self.k.map_or(if self.signal.is_some() { nodes } else { 10 }, |k| k as usize).min(nodes);
        let signal = self.read_signal(data.ids(), count)?;
        if let Some(filtered) = signal.as_ref().and_then(|signal| self.by_polynomial(&laplacian, signal)) {
            return self.write_signal(&data, &filtered?, common);
        }

        let spectrum = if self.largest {
            laplacian.largest(count, common.seed())
        } else {
            laplacian.smallest(count, common.seed())
        }?;
        if let Some(error) = spectrum.shortfall() {
            console.warn(format_args!(
                "the eigenvalues lie very close together, and may be off by {error:.0e} of the spectrum's width; a larger -k helps"
            ));
        }
        if let Some(path) = &self.vectors {
            let values = spectrum.vectors().values().iter().map(|&value| value as f32).collect();
            Vectors::new(data.ids().clone(), Dense::new(values, count)?)?.write(path)?;
        }
        let coefficients = match signal {
            Some(signal) if !self.inverse => Some(spectrum.fourier(&signal)?),
            given => given,
        };
        if let Some(coefficients) = coefficients.as_ref().filter(|_| self.inverse || self.project) {
            return self.write_signal(&data, &spectrum.inverse_fourier(coefficients)?, common);
        }
        let header = &HEADER[..2 + usize::from(coefficients.is_some())];
        let mut rows = Rows::open(
            header,
            self.out.as_deref(),
            common.json,
            json!({ "eigenvalues": spectrum.values() }),
        )?;
        for (index, &value) in spectrum.values().iter().enumerate() {
            let coefficient = coefficients.as_ref().map_or(Cell::Empty, |all| Cell::Double(all[index]));
            rows.row(&[Cell::Integer(index as i64), Cell::Double(value), coefficient][..header.len()])?;
        }
        rows.finish()
    }

    /// A value for each node, or with `--inverse` for each eigenpair.
    fn read_signal(&self, nodes: &IdMap, count: usize) -> Result<Option<Vec<f64>>> {
        let Some(path) = &self.signal else { return Ok(None) };
        let mut indices = IdMap::new();
        for index in (0..count).filter(|_| self.inverse) {
            indices.intern(&index.to_string())?;
        }
        let options = side_options(&self.signal_columns, self.signal_encoding);
        Ok(Some(read_values(&source(path)?, &options, if self.inverse { &indices } else { nodes })?))
    }

    /// The result of an operation that needs no eigenvectors, if one was asked for.
    fn by_polynomial(
        &self,
        laplacian: &Laplacian,
        signal: &[f64],
    ) -> Option<Result<Vec<f64>, gnn_graph::Error>> {
        match (self.heat, &self.band[..]) {
            (Some(time), _) => Some(laplacian.heat(signal, time)),
            (_, &[low, high]) => Some(laplacian.band(signal, low..=high, self.order.unwrap_or(200))),
            _ => (!self.chebyshev.is_empty()).then(|| laplacian.chebyshev(signal, &self.chebyshev)),
        }
    }

    fn write_signal(&self, data: &GraphData, values: &[f64], common: &Common) -> Result<()> {
        let mut rows = Rows::open(&SIGNAL_HEADER, self.out.as_deref(), common.json, json!({}))?;
        data.ids()
            .iter()
            .zip(values)
            .try_for_each(|(id, &value)| rows.row(&[Cell::Text(id), Cell::Double(value)]))?;
        rows.finish()
    }
}
