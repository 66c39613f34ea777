//! The layout of a model in an archive, which `docs/model-file.md` describes.

use std::path::Path;

use gnn_data::{Baskets, IdMap, ItemTable, Vectors};
use gnn_graph::Dense;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::archive::{Archive, Format, Writer, contents, starts_like_archive};
use crate::content::ContentHeader;
use crate::error::require;
use crate::history_file::{HistoryHeader, read_interactions};
use crate::index::{Index, IndexHeader};
use crate::scorers::Scoring;
use crate::side_file::{AspectsHeader, SideHeader};
use crate::{Error, Model, ScorerReader};

const FORMAT: Format = Format { kind: "model", version: 2, command: "train" };

#[derive(Serialize, Deserialize)]
struct Header {
    model: String,
    settings: Map<String, Value>,
    scorer: Scoring,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    catalogue_columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user_columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    content: Option<ContentHeader>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    graph: Option<SideHeader>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    aspects: Option<AspectsHeader>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    index: Option<IndexHeader>,
    #[serde(flatten)]
    history: HistoryHeader,
}

impl Model {
    /// Writes the model. A file already at `path` stays whole until the new one is complete and on disk.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let mut writer = Writer::default();
        writer.texts("users", self.users.iter());
        writer.texts("items", self.items.iter());

        if let Some(baskets) = &self.baskets {
            writer.offsets("orders.offsets", baskets.items().offsets());
            writer.list("orders.items", baskets.items().indices());
            writer.list("orders.users", baskets.owners());
            writer.list("orders.codes", baskets.codes());
        }

        for (name, table) in &self.weights {
            writer.table(format!("weights.{name}"), table);
        }
        let header = Header {
            model: self.name.clone(),
            settings: self.settings.clone(),
            scorer: self.scorer.write_to(&mut writer, "serving"),
            catalogue_columns: self.catalogue().map(|table| write_table(&mut writer, "catalogue", table)),
            user_columns: self.user_table().map(|table| write_table(&mut writer, "user_table", table)),
            content: self.content.as_ref().map(|content| ContentHeader::write(content, &mut writer)),
            graph: self.side.as_ref().map(|side| SideHeader::write(side, &mut writer)),
            aspects: self.aspects.as_ref().map(|aspects| AspectsHeader::write(aspects, &mut writer)),
            index: self.index.as_ref().map(|index| index.write(self, &mut writer)).transpose()?,
            history: HistoryHeader::write(self, &mut writer),
        };
        writer.save(path.as_ref(), FORMAT, header)
    }

    /// Reads a model into memory and checks it. The file may change afterwards.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(contents::in_memory, path.as_ref())
    }

    /// Like [`load`](Self::load), but the embeddings stay on disk, so the system can drop their pages when memory is short.
    ///
    /// They are mapped from a private copy in the temporary folder, so the file may change afterwards.
    pub fn map(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open(contents::on_disk, path.as_ref())
    }

    /// Whether `path` is a regular file that begins as gnn's own files do. It may still be damaged.
    pub fn is_model_file(path: impl AsRef<Path>) -> bool {
        contents::open(path.as_ref()).is_ok_and(|(_, start)| starts_like_archive(&start))
    }

    fn open(copy: contents::Copier, path: &Path) -> Result<Self, Error> {
        let (archive, mut header): (_, Header) = Archive::open_by(copy, path, FORMAT)?;
        if archive.version() == 1 {
            add_parameters(&mut header.scorer, &header.model, &header.settings);
        }
        read_model(&archive, header).map_err(|error| match error {
            Error::BadFile { .. } => error,
            inconsistent => archive.corrupt(inconsistent),
        })
    }
}

/// Format 1 left a scorer's parameters to be inferred from the model's name and settings.
fn add_parameters(scoring: &mut Scoring, model: &str, settings: &Map<String, Value>) {
    let setting = |name| (name, settings.get(name).and_then(Value::as_f64));
    let parameters = match model {
        "als" => vec![setting("l2"), setting("confidence")],
        "gfcf" => vec![setting("alpha"), ("low_pass_exponent", Some(0.5))],
        "chebycf" => vec![setting("alpha")],
        "again" => vec![("counts_events", Some(1.0))],
        _ => Vec::new(),
    };
    scoring.parameters.extend(parameters.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    let parts = settings.iter().filter_map(|(name, part)| Some((name, part.as_object()?)));
    for (part, (name, settings)) in scoring.parts.iter_mut().zip(parts) {
        add_parameters(part, name, settings);
    }
}

fn read_model(archive: &Archive, header: Header) -> Result<Model, Error> {
    let (users, items) = (read_ids(archive, "users")?, read_ids(archive, "items")?);
    let interactions = read_interactions(archive, &header.history, (users.len(), items.len()))?;
    let scorer = ScorerReader { archive, scoring: &header.scorer, seen: interactions.pattern() }.scorer()?;
    let mut model = Model {
        provenance: header.history.provenance(archive, &header.settings, &interactions)?,
        settings: header.settings,
        weights: archive.tables("weights.")?,
        catalogue: header
            .catalogue_columns
            .map(|columns| read_table(archive, "catalogue", columns))
            .transpose()?,
        baskets: archive
            .has("orders.users")
            .then(|| read_baskets(archive, (users.len(), items.len())))
            .transpose()?,
        ..Model::new(header.model, users, items, interactions, scorer)?
    };
    model.index = header.index.map(|header| Index::read(archive, header, &model)).transpose()?;
    if let Some(columns) = header.user_columns {
        model = model.with_user_table(read_table(archive, "user_table", columns)?);
    }
    if let Some(content) = header.content {
        model = content.add_to(model, archive)?;
    }
    let Some(graph) = header.graph else { return Ok(model) };
    let side = graph.read(archive, model.interactions.pattern())?;
    model.with_side(side, header.aspects.map(|aspects| aspects.read(archive)).transpose()?)
}

pub(crate) fn read_ids(archive: &Archive, name: &str) -> Result<IdMap, Error> {
    Ok(IdMap::of_stored(archive.texts(name)?)?)
}

fn read_baskets(archive: &Archive, (users, items): (usize, usize)) -> Result<Baskets, Error> {
    let owners = archive.list::<u32>("orders.users")?;
    require(owners.iter().all(|&owner| (owner as usize) < users), "an order has an unknown user")?;
    let items = archive.pattern((owners.len(), items), "orders.offsets", "orders.items")?;
    Ok(Baskets::new(items, owners.to_vec(), archive.list("orders.codes")?.to_vec())?)
}

/// Gives its columns, which belong in the header.
fn write_table<'a>(writer: &mut Writer<'a>, name: &str, table: &'a ItemTable) -> Vec<String> {
    let row = |row| (0..table.columns().len()).map(move |column| table.value(row, column));
    writer.texts(&format!("{name}.ids"), table.ids().iter());
    writer.texts(&format!("{name}.cells"), (0..table.ids().len() as u32).flat_map(row));
    if let Some(vectors) = table.vectors() {
        writer.texts(&format!("{name}.vector_ids"), vectors.ids().iter());
        writer.list(format!("{name}.vectors"), vectors.table().values());
    }
    table.columns().into()
}

fn read_table(archive: &Archive, name: &str, columns: Vec<String>) -> Result<ItemTable, Error> {
    let [ids, cells, vector_ids, vectors] =
        ["ids", "cells", "vector_ids", "vectors"].map(|own| format!("{name}.{own}"));
    let (ids, cells, width) = (archive.texts(&ids)?, archive.texts(&cells)?, columns.len());
    require(ids.len().checked_mul(width) == Some(cells.len()), "a table of attributes is ragged")?;
    let mut table = ItemTable::new(columns);
    for (row, id) in ids.into_iter().enumerate() {
        table.push_stored(id, &cells[row * width..][..width])?;
    }
    if !archive.has(&vectors) {
        return Ok(table);
    }
    let (ids, values) = (read_ids(archive, &vector_ids)?, archive.list(&vectors)?);
    let vectors = Dense::new(values.to_vec(), values.len() / ids.len().max(1));
    Ok(table.with_vectors(Vectors::new(ids, vectors.map_err(|cause| archive.corrupt(cause))?)?))
}
