//! The file of a classifier of nodes or graphs, or of a predictor of links.

use std::path::Path;

use gnn_data::{ContentColumn, IdMap, Vectoriser};
use gnn_embed::tabular::{Boosted, Linear};
use gnn_graph::{Dense, Targets};
use gnn_models::Backend;
use gnn_models::networks::{GraphModel, KnownLabels, NodeModel, ResolvedNetwork, Scaler};
use gnn_recommend::archive::{Archive, Format, Writer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::blend::Vote;
use super::goal::Decoder;
use super::job::AUTO;
use super::learner::Learner;
use super::predictor::Predictor;
use super::recalled::Recalled;
use super::schema::{Columns, Relations, Schema};
use crate::Error;

pub(super) const OF_NODES: Format = Format { kind: "node classifier", version: 2, command: "classify" };
pub(super) const OF_GRAPHS: Format =
    Format { kind: "graph classifier", version: 2, command: "classify-graphs" };
pub(super) const OF_LINKS: Format = Format { kind: "link predictor", version: 2, command: "link" };

#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(default)]
    model: String,
    #[serde(default)]
    members: Vec<(Vote, Member)>,
    #[serde(flatten)]
    decoder: Decoder,
    columns: Columns,
    #[serde(default)]
    width: usize,
    #[serde(default)]
    attributes: Vec<ContentColumn>,
    directed: bool,
    relations: Option<Relations>,
    /// Version 1 has one network in place of the members, and no prefix on its arrays.
    #[serde(skip_serializing)]
    network: Option<ResolvedNetwork>,
    #[serde(default, skip_serializing)]
    scales_rows: bool,
}

/// A learner without its arrays, whose names start with its position.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(clippy::large_enum_variant)]
enum Member {
    Network { network: ResolvedNetwork, scales_rows: bool },
    Linear,
    Recalled,
    Trees { columns: Vec<u32> },
}

/// All that a file holds.
pub(super) struct Stored {
    pub name: String,
    /// Empty for a regression and for links.
    pub classes: IdMap,
    pub schema: Schema,
    pub predictor: Predictor,
}

impl Stored {
    pub fn is_auto(&self) -> bool {
        self.name == AUTO
    }

    /// The outputs for each node or graph.
    pub fn width(&self) -> usize {
        self.classes.len().max(1)
    }

    pub fn save(&self, path: &Path, format: Format) -> Result<(), Error> {
        let weights = |(_, learner): &(Vote, Learner)| match learner {
            Learner::OfNodes(.., model) => model.weights(),
            Learner::OfGraphs(.., model) => model.weights(),
            Learner::Linear(_) | Learner::Recalled(_) | Learner::Trees(..) => Ok(Default::default()),
        };
        let weights: Vec<_> = self.predictor.members.iter().map(weights).collect::<Result<_, _>>()?;
        let (mut writer, mut members) = (Writer::default(), Vec::new());
        for (at, (vote, learner)) in self.predictor.members.iter().enumerate() {
            weights[at].iter().for_each(|(name, table)| writer.table(format!("{at}.weights.{name}"), table));
            if let Learner::OfNodes(.., model) = learner
                && let Some(KnownLabels { keys, outputs, values }) = model.known_labels()
            {
                writer.list(format!("{at}.known.keys"), &keys[..]);
                writer.list(format!("{at}.known.outputs"), &outputs[..]);
                writer.list(format!("{at}.known.values"), &values[..]);
            }
            let member = match learner {
                Learner::OfNodes(network, scaler, _) | Learner::OfGraphs(network, scaler, _) => {
                    writer.list(format!("{at}.shifts"), &scaler.shifts[..]);
                    writer.list(format!("{at}.factors"), &scaler.factors[..]);
                    Member::Network { network: network.clone(), scales_rows: scaler.by_rows }
                }
                Learner::Linear(linear) => {
                    writer.list(format!("{at}.linear"), linear.0.values());
                    Member::Linear
                }
                Learner::Recalled(Recalled { keys, outputs }) => {
                    writer.list(format!("{at}.keys"), &keys[..]);
                    writer.list(format!("{at}.outputs"), &outputs[..]);
                    Member::Recalled
                }
                Learner::Trees(columns, trees) => {
                    writer.list(format!("{at}.trees"), trees.to_table().values().to_vec());
                    Member::Trees { columns: columns.clone() }
                }
            };
            members.push((*vote, member));
        }
        let Schema {
            columns,
            ref names,
            width,
            ref means,
            ref vectoriser,
            directed,
            ref relations,
            ref sketch,
        } = self.schema;
        writer.texts("classes", self.classes.iter());
        writer.texts("columns", names.iter().map(String::as_str));
        if !means.is_empty() {
            writer.list("means", &means[..]);
        }
        if self.predictor.is_transductive() {
            writer.list("sketch", &sketch[..]);
        }
        let mut attributes = Vec::new();
        if let Some((columns, terms, [idf, _])) = vectoriser.as_ref().map(Vectoriser::parts) {
            attributes = columns.to_vec();
            writer.list("terms", terms);
            writer.list("idf", idf);
        }
        let (model, decoder, relations) =
            (self.name.clone(), self.predictor.decoder.clone(), relations.clone());
        let header = Header {
            model,
            members,
            decoder,
            columns,
            width,
            attributes,
            directed,
            relations,
            network: None,
            scales_rows: false,
        };
        Ok(writer.save(path, format, header)?)
    }

    pub fn open(path: &Path, format: Format, backend: Backend) -> Result<Self, Error> {
        let (archive, mut header) = Archive::open::<Header>(path, format)?;
        if let Some(network) = header.network.take() {
            (header.model, header.width) = (network.architecture.to_string(), network.inputs());
            header.members =
                vec![(Vote::ALONE, Member::Network { network, scales_rows: header.scales_rows })];
        }
        let Header { model: name, members, decoder, columns, width, attributes, directed, relations, .. } =
            header;
        let mut classes = IdMap::new();
        for name in archive.texts("classes")? {
            classes.intern(name).map_err(|cause| archive.corrupt(cause))?;
        }
        let names = Vec::from_iter(archive.texts("columns")?.into_iter().map(String::from));
        // Only a model of nodes with features has them, and none in version 1.
        let means = archive.list::<f32>("means").map(|means| means.to_vec()).unwrap_or_default();
        let vectoriser = match attributes.is_empty() {
            true => None,
            false => {
                let (terms, idf) = (archive.list("terms")?.to_vec(), archive.list("idf")?.to_vec());
                Some(
                    Vectoriser::from_parts(attributes, terms, [idf, Vec::new()])
                        .map_err(|cause| archive.corrupt(cause))?,
                )
            }
        };
        let (is_of_links, outputs) = (format.kind == OF_LINKS.kind, classes.len().max(1));
        let is_whole = (columns == Columns::Numbered || names.len() == width)
            && [0, width].contains(&means.len())
            && [0, outputs].contains(&decoder.weights.len())
            && (is_of_links
                || (members.iter().any(|member| member.0.share > 0.0)
                    && classes.is_empty() == (decoder.targets == Targets::Numeric)));
        let unfit = || Error::from(archive.corrupt("its lists do not fit its learners"));
        let learner = |(at, (vote, member)): (usize, (Vote, Member))| {
            let prefix = if archive.version() == 1 { String::new() } else { format!("{at}.") };
            let list = |name: &str| archive.list::<f32>(&format!("{prefix}{name}"));
            let learner = match member {
                Member::Linear => Learner::Linear(Linear(
                    Dense::new(list("linear")?.to_vec(), outputs).map_err(|_| unfit())?,
                )),
                Member::Recalled => {
                    let (keys, rows) = (archive.list(&format!("{prefix}keys"))?.to_vec(), list("outputs")?);
                    let fits = format.kind == OF_NODES.kind && rows.len() == (keys.len() + 1) * outputs;
                    Learner::Recalled(
                        fits.then(|| Recalled { keys, outputs: rows.to_vec() }).ok_or_else(unfit)?,
                    )
                }
                Member::Trees { columns } => {
                    Learner::Trees(columns, Boosted::from_table(list("trees")?, outputs).ok_or_else(unfit)?)
                }
                Member::Network { network, scales_rows } => {
                    let scaler = Scaler {
                        by_rows: scales_rows,
                        shifts: list("shifts")?.to_vec(),
                        factors: list("factors")?.to_vec(),
                    };
                    if [scaler.shifts.len(), scaler.factors.len()] != [network.inputs(); 2]
                        || (!is_of_links && network.outputs() != outputs)
                    {
                        return Err(unfit());
                    }
                    let weights = archive.tables(&format!("{prefix}weights."))?;
                    let mut known = KnownLabels::default();
                    if network.reads_labels() {
                        known.keys = archive.list(&format!("{prefix}known.keys"))?.to_vec();
                        known.outputs = archive.list(&format!("{prefix}known.outputs"))?.to_vec();
                        known.values = list("known.values")?.to_vec();
                    }
                    let restored = match format.kind == OF_GRAPHS.kind {
                        true => GraphModel::restore(&network, &weights, backend)
                            .map(|model| Learner::OfGraphs(network, scaler, model)),
                        false => NodeModel::restore(&network, &weights, backend)
                            .and_then(|model| model.with_known_labels(known))
                            .map(|model| Learner::OfNodes(network, scaler, model)),
                    };
                    restored.map_err(|cause| match cause {
                        gnn_models::Error::Backend(_) | gnn_models::Error::Graph(_) => Error::Model(cause),
                        _ => archive.corrupt(cause).into(),
                    })?
                }
            };
            Ok((vote, learner))
        };
        if !is_whole {
            return Err(unfit());
        }
        let members = members.into_iter().enumerate().map(learner).collect::<Result<_, Error>>()?;
        let sketch = archive.list("sketch").map(<[u64]>::to_vec).unwrap_or_default();
        let schema = Schema { columns, names, width, means, vectoriser, directed, relations, sketch };
        Ok(Self { name, classes, schema, predictor: Predictor { members, decoder } })
    }

    /// For each of the classes, its number among `theirs`, the labels of a file; past their last if it is not there. Fails
    /// if there are labels and none is the model's.
    pub fn numbers_among(&self, theirs: &IdMap, file: &str) -> Result<Vec<u32>, Error> {
        if !theirs.is_empty()
            && !self.classes.is_empty()
            && self.classes.iter().all(|name| theirs.index(name).is_none())
        {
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

/// Facts about the file, if it is a whole classifier of either kind, or a predictor of links.
pub fn describe_classifier(path: &Path) -> Option<Value> {
    [OF_NODES, OF_GRAPHS, OF_LINKS].into_iter().find_map(|format| {
        let stored = Stored::open(path, format, Backend::default()).ok()?;
        let Stored { name, classes, schema, predictor } = &stored;
        let learner = |(vote, learner): &(Vote, Learner)| {
            let (name, settings) = match learner {
                Learner::OfNodes(config, ..) | Learner::OfGraphs(config, ..) => {
                    (config.architecture.to_string(), config.settings.given())
                }
                Learner::Linear(_) => ("linear".into(), Default::default()),
                Learner::Recalled(_) => ("prone".into(), Default::default()),
                Learner::Trees(..) => ("trees".into(), Default::default()),
            };
            (format!("{:.0}% {name}", 100.0 * vote.share), settings)
        };
        let (parts, settings): (Vec<_>, Vec<_>) =
            predictor.members.iter().filter(|member| member.0.share > 0.0).map(learner).unzip();
        let terms = schema.vectoriser.as_ref().map_or(0, Vectoriser::features);
        Some(json!({
            "model": name,
            "kind": format.kind,
            "labels": Vec::from_iter(classes.iter()),
            "features": if schema.has_features() { schema.width + terms } else { 0 },
            "settings": settings.first().filter(|_| !stored.is_auto()),
            "parts": stored.is_auto().then_some(parts),
        }))
    })
}
