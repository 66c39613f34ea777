//! The layout of a model's content maps in an archive.

use gnn_data::{ContentColumn, Vectoriser};
use serde::{Deserialize, Serialize};

use super::{Content, ContentMap};
use crate::archive::{Archive, Writer};
use crate::{Error, Model};

#[derive(Serialize, Deserialize)]
pub(crate) struct ContentHeader {
    columns: Vec<ContentColumn>,
    /// One for each part of the model.
    maps: Vec<Option<MapHeader>>,
}

#[derive(Serialize, Deserialize)]
struct MapHeader {
    length: f32,
    bias: f32,
}

impl ContentHeader {
    pub fn write<'a>(Content { vectoriser, maps }: &'a Content, writer: &mut Writer<'a>) -> Self {
        let (columns, terms, [idf, centre]) = vectoriser.parts();
        writer.list("content.terms", terms);
        writer.list("content.idf", idf);
        writer.list("content.centre", centre);
        let write = |(at, map): (usize, &'a Option<ContentMap>)| {
            let ContentMap { weights, length, bias, bias_weights } = map.as_ref()?;
            writer.table(format!("content.{at}.weights"), weights);
            writer.list(format!("content.{at}.bias_weights"), &bias_weights[..]);
            Some(MapHeader { length: *length, bias: *bias })
        };
        Self { columns: columns.into(), maps: maps.iter().enumerate().map(write).collect() }
    }

    pub fn add_to(self, model: Model, archive: &Archive) -> Result<Model, Error> {
        let weights = [archive.list("content.idf")?.to_vec(), archive.list("content.centre")?.to_vec()];
        let vectoriser =
            Vectoriser::from_parts(self.columns, archive.list("content.terms")?.to_vec(), weights)?;
        let read = |(at, map): (usize, Option<MapHeader>)| {
            let Some(MapHeader { length, bias }) = map else { return Ok(None) };
            let bias_weights = archive.list(&format!("content.{at}.bias_weights"))?.to_vec();
            Ok(Some(ContentMap {
                bias_weights,
                weights: archive.table(&format!("content.{at}.weights"))?,
                length,
                bias,
            }))
        };
        model.with_content(
            vectoriser,
            self.maps.into_iter().enumerate().map(read).collect::<Result<_, Error>>()?,
        )
    }
}
