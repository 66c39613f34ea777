//! The file of a classifier of nodes or graphs.

use std::path::Path;

use gnn_data::IdMap;
use gnn_models::Weights;
use gnn_models::networks::{ResolvedNetwork, Scaler, Targets};
use gnn_recommend::archive::{Access, Archive, Format, Writer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;

pub(super) const OF_NODES: Format = Format { kind: "node classifier", version: 1, command: "classify" };
pub(super) const OF_GRAPHS: Format =
    Format { kind: "graph classifier", version: 1, command: "classify-graphs" };
const WEIGHTS: &str = "weights.";

/// What the columns of a network's input are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Columns {
    /// Features without names.
    Numbered,
    /// Features with names.
    Named,
    /// One for each node of training, by id.
    Nodes,
}

#[derive(Serialize, Deserialize)]
struct Header {
    network: ResolvedNetwork,
    targets: Targets,
    columns: Columns,
    scales_rows: bool,
    directed: bool,
}

/// All of a classifier but its weights.
#[derive(Clone, Debug)]
pub(super) struct Description {
    pub config: ResolvedNetwork,
    pub targets: Targets,
    pub classes: IdMap,
    pub columns: Columns,
    /// Empty for numbered columns.
    pub names: Vec<String>,
    pub scaler: Scaler,
    /// Whether the graph of training was.
    pub directed: bool,
}

impl Description {
    pub fn save(&self, path: &Path, format: Format, weights: &Weights) -> Result<(), Error> {
        let mut writer = Writer::default();
        weights.iter().for_each(|(name, table)| writer.table(format!("{WEIGHTS}{name}"), table));
        writer.texts("classes", self.classes.iter());
        writer.texts("columns", self.names.iter().map(String::as_str));
        writer.list("shifts", &self.scaler.shifts[..]);
        writer.list("factors", &self.scaler.factors[..]);
        let Self { targets, columns, directed, .. } = *self;
        let header = Header {
            network: self.config.clone(),
            targets,
            columns,
            scales_rows: self.scaler.by_rows,
            directed,
        };
        Ok(writer.save(path, format, header)?)
    }

    /// The description, and what `restore` makes of the weights.
    pub fn open<M>(
        path: &Path,
        format: Format,
        restore: impl FnOnce(&ResolvedNetwork, &Weights) -> Result<M, gnn_models::Error>,
    ) -> Result<(Self, M), Error> {
        let (archive, Header { network, targets, columns, scales_rows, directed }) =
            Archive::open(path, format, Access::Copy)?;
        let mut classes = IdMap::new();
        archive
            .texts("classes")?
            .into_iter()
            .try_for_each(|name| classes.intern(name).map(drop).map_err(|cause| archive.corrupt(cause)))?;
        let names = Vec::from_iter(archive.texts("columns")?.into_iter().map(String::from));
        let scaler = Scaler {
            by_rows: scales_rows,
            shifts: archive.list("shifts")?.to_vec(),
            factors: archive.list("factors")?.to_vec(),
        };
        let named = if columns == Columns::Numbered { network.inputs() } else { names.len() };
        if [named, scaler.shifts.len(), scaler.factors.len()] != [network.inputs(); 3]
            || classes.len() != network.outputs()
        {
            return Err(archive.corrupt("its lists do not fit its network").into());
        }
        let model = restore(&network, &archive.tables(WEIGHTS)?).map_err(|cause| match cause {
            gnn_models::Error::Backend(_) | gnn_models::Error::Graph(_) => Error::Model(cause),
            _ => archive.corrupt(cause).into(),
        })?;
        Ok((Self { config: network, targets, classes, columns, names, scaler, directed }, model))
    }

    /// For each of the classes, its number among `theirs`, the labels of a file; past their last if it is not there. Fails
    /// if there are labels and none is the model's.
    pub fn numbers_among(&self, theirs: &IdMap, file: &str) -> Result<Vec<u32>, Error> {
        if !theirs.is_empty() && self.classes.iter().all(|name| theirs.index(name).is_none()) {
            let (theirs, own) = (theirs.id(0), self.classes.id(0));
            return Err(Error::about(
                file,
                format!("its labels, such as {theirs:?}, are not the model's, such as {own:?}"),
            ));
        }
        let number = |(own, name)| theirs.index(name).unwrap_or(theirs.len() as u32 + own);
        Ok((0..).zip(self.classes.iter()).map(number).collect())
    }
}

/// Facts about the file, if it is a whole classifier of either kind.
pub fn describe_classifier(path: &Path) -> Option<Value> {
    [OF_NODES, OF_GRAPHS].into_iter().find_map(|format| {
        let (Description { config, classes, columns, .. }, ()) =
            Description::open(path, format, |_, _| Ok(())).ok()?;
        Some(json!({
            "model": config.architecture,
            "kind": format.kind,
            "labels": Vec::from_iter(classes.iter()),
            "features": if columns == Columns::Nodes { 0 } else { config.inputs() },
            "settings": config.settings,
        }))
    })
}
