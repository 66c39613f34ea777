//! Groups of flags that several commands share.

mod budget;
mod filters;
mod graph;
mod items;
mod job;
mod judging;
mod lists;
mod network;
mod reading;
mod relations;
mod report;
mod settings;
mod shaping;
mod sources;

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use clap::Args;
use gnn_graph::Seed;
use gnn_pipeline::{Adapter, Backend, Job};

pub use budget::{BudgetFlag, parse_time};
pub use filters::Filters;
pub use graph::{GraphFlags, GraphInput, MetaPath, find_nodes, read_vectors, side_options};
pub use items::{Items, Users};
pub use job::{JobInput, Repeats, models_help};
pub use judging::EvalArgs;
pub use lists::ListOutput;
pub use network::{FeatureFlags, TargetFlags, refuse_unused};
pub use reading::{Reading, TextFlags};
pub use relations::RelationFiles;
pub use settings::{OfTask, SettingFlags};
pub use shaping::Shaping;
pub use sources::{data_folder, is_model, open_model, source, source_folder, sources};

use crate::UsageError;
use crate::console::Console;

thread_local! {
    /// `--config`, which is an input of every command.
    static CONFIG: RefCell<Option<PathBuf>> = const { RefCell::new(None) };
}

#[derive(Args)]
#[command(next_help_heading = "Everywhere", next_display_order = 900)]
pub struct Common {
    /// Print one JSON object instead of a table
    #[arg(long, global = true)]
    pub json: bool,
    /// The source of every random choice
    #[arg(long, global = true, value_name = "N", default_value_t = Job::SEED)]
    seed: u64,
    /// Threads to use (default: one for each core); results do not depend on it
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Where training runs, among those that `gnn --version` lists
    #[arg(long, global = true, value_name = "NAME", default_value_t = built_for())]
    pub backend: Backend,
    /// Print only results, warnings and errors
    #[arg(long, short, global = true)]
    quiet: bool,
    /// Take flags from a TOML file, as in `dim = 128`; those given here win
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where public datasets are kept (default: $GNN_DATA, or else in your cache folder)
    #[arg(long, global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// For train, compare, embed and classify: also draw the results on one self-contained page
    #[arg(long, global = true, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

/// Whoever builds the program with a backend's feature means to use it.
fn built_for() -> Backend {
    Backend::ALL.last().copied().unwrap_or_default()
}

impl Common {
    pub fn seed(&self) -> Seed {
        Seed::new(self.seed)
    }

    /// Sets the paths that hold for the whole command.
    pub fn set_paths(&self) {
        CONFIG.set(self.config.clone());
        sources::DATA_FOLDER.set(self.data_dir.as_ref().map(gnn_data::DataFolder::new));
    }

    /// Says which GPU is in use, if any. A missing one should show before anything is read.
    pub fn open_backend(&self) -> anyhow::Result<Option<Adapter>> {
        let adapter = self.backend.adapter()?;
        if let Some(adapter) = &adapter {
            self.console().note(format_args!("{}: {adapter}", self.backend));
        }
        Ok(adapter)
    }

    pub fn console(&self) -> Console {
        Console { quiet: self.quiet }
    }
}

/// Refuses a call in which an output would replace an input or another output, or two inputs are standard input.
pub fn check_paths(inputs: &[Option<&PathBuf>], outputs: &[Option<&PathBuf>]) -> Result<(), UsageError> {
    if inputs.iter().flatten().filter(|path| path.as_os_str() == "-").count() > 1 {
        return Err(UsageError("only one file can be `-`, standard input".into()));
    }
    let config = CONFIG.with_borrow(Clone::clone);
    let inputs = inputs.iter().flatten().copied().chain(&config);
    let mut taken = Vec::from_iter(inputs.filter(|path| path.is_file()).map(|path| place(path)));
    // Vectors in a `.npy` file have their ids beside it.
    let with_ids = |path: &&PathBuf| {
        let is_numpy = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"));
        [path.to_path_buf()].into_iter().chain(is_numpy.then(|| path.with_extension("ids.txt")))
    };
    for path in outputs.iter().flatten().flat_map(with_ids) {
        if taken.contains(&place(&path)) {
            return Err(UsageError(format!(
                "{} is named twice, and writing it would destroy the other",
                path.display()
            )));
        }
        taken.push(place(&path));
    }
    Ok(())
}

/// The same for every spelling of a path, even if the file is yet to be made.
fn place(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or(absolute)
}
