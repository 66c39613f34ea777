//! The layout of a model's typed graph and aspects in an archive.

use gnn_data::SideData;
use gnn_graph::Pattern;
use gnn_graph::relations::RelationGraph;
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Writer};
use crate::error::require;
use crate::model_file::read_ids;
use crate::{AspectLayer, Aspects, Error};

const TABLES: [&str; 4] = ["projected", "projections", "mixers", "probes"];

#[derive(Serialize, Deserialize)]
pub(crate) struct SideHeader {
    /// Those after the users and items.
    types: Vec<String>,
    relations: Vec<RelationHeader>,
}

#[derive(Serialize, Deserialize)]
struct RelationHeader {
    name: String,
    from: usize,
    to: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AspectsHeader {
    iterations: usize,
    signed: bool,
    layers: Vec<usize>,
}

impl SideHeader {
    pub fn write<'a>(side: &'a SideData, writer: &mut Writer<'a>) -> Self {
        for (at, ids) in (2..).zip(&side.ids) {
            writer.texts(&format!("types.{at}"), ids.iter());
        }
        let mut relations = Vec::new();
        for (at, edge_type) in side.graph.side_relations().enumerate() {
            writer.offsets(format!("relations.{at}.offsets"), edge_type.pairs.offsets());
            writer.list(format!("relations.{at}.targets"), edge_type.pairs.indices());
            relations.push(RelationHeader {
                name: edge_type.name.clone(),
                from: edge_type.from,
                to: edge_type.to,
            });
        }
        Self { types: side.graph.types()[2..].to_vec(), relations }
    }

    pub fn read(self, archive: &Archive, seen: &Pattern) -> Result<SideData, Error> {
        let mut side = SideData { graph: RelationGraph::new(seen), ids: Vec::new() };
        for (at, name) in (2..).zip(&self.types) {
            let ids = read_ids(archive, &format!("types.{at}"))?;
            side.graph.add_type(name, ids.len());
            side.ids.push(ids);
        }
        for (at, RelationHeader { name, from, to }) in self.relations.into_iter().enumerate() {
            require(from.max(to) < side.graph.types().len(), "a relation has an unknown type")?;
            let shape = (side.graph.span(from).len(), side.graph.span(to).len());
            let [offsets, targets] = ["offsets", "targets"].map(|own| format!("relations.{at}.{own}"));
            side.graph.add_relation(&name, from, to, archive.pattern(shape, &offsets, &targets)?);
        }
        Ok(side)
    }
}

impl AspectsHeader {
    pub fn write<'a>(aspects: &'a Aspects, writer: &mut Writer<'a>) -> Self {
        for (at, layer) in aspects.layers.iter().enumerate() {
            for (name, table) in
                TABLES.iter().zip([&layer.projected, &layer.projections, &layer.mixers, &layer.probes])
            {
                writer.table(format!("aspects.{at}.{name}"), table);
            }
        }
        Self {
            iterations: aspects.iterations,
            signed: aspects.is_signed,
            layers: aspects.layers.iter().map(|layer| layer.aspects).collect(),
        }
    }

    pub fn read(self, archive: &Archive) -> Result<Aspects, Error> {
        let layer = |(at, aspects): (usize, usize)| {
            let [projected, projections, mixers, probes] =
                TABLES.map(|name| archive.table(&format!("aspects.{at}.{name}")));
            Ok(AspectLayer {
                aspects,
                projected: projected?,
                projections: projections?,
                mixers: mixers?,
                probes: probes?,
            })
        };
        Ok(Aspects {
            iterations: self.iterations,
            is_signed: self.signed,
            layers: self.layers.into_iter().enumerate().map(layer).collect::<Result<_, Error>>()?,
        })
    }
}
