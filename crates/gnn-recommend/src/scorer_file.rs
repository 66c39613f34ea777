//! The layout of each kind of scorer in a model file.

use gnn_graph::{Csr, Pattern};
use serde::{Deserialize, Serialize};

use crate::archive::{Archive, Writer};
use crate::error::require;
use crate::ratings::RatingScorer;
use crate::{
    Blend, DotProduct, Error, FilterScorer, NeighbourScorer, PageRankScorer, Reranked, Scorer, Tower,
};

const KINDS: [&str; 12] = [
    "dot",
    "pagerank",
    "distance",
    "tower",
    "reranked",
    "neighbours",
    "filter",
    "blend",
    "ratings",
    "factors",
    "levels",
    "sum",
];

/// How scores are made, from the tensors under `prefix`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Scoring {
    pub score: String,
    pub prefix: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<Scoring>,
}

impl Scorer {
    /// The bytes of its numbers in a model file.
    #[doc(hidden)]
    pub fn bytes(&self) -> u64 {
        let mut writer = Writer::default();
        self.write(&mut writer, "");
        writer.bytes()
    }

    pub(crate) fn write<'a>(&'a self, writer: &mut Writer<'a>, prefix: &str) -> Scoring {
        let (name, mut parts) = (|name: &str| format!("{prefix}.{name}"), Vec::new());
        if let Some(tables) = self.tables().filter(|_| !matches!(self, Self::Ratings(_))) {
            writer.table(name("users"), tables.user_vectors());
            writer.table(name("items"), tables.item_vectors());
            writer.list(name("bias"), tables.bias());
        }
        let write_history = |writer: &mut Writer<'a>, history: &'a Csr| {
            if history.values().iter().any(|&weight| weight != 1.0) {
                writer.list(name("history"), history.values());
            }
        };
        let score = match self {
            Self::Ratings(ratings) => return ratings.write(writer, prefix),
            Self::Dot(_) => "dot",
            Self::Distance(_) => "distance",
            Self::PageRank(walks) => {
                writer.list(name("damping"), vec![walks.damping()]);
                "pagerank"
            }
            Self::Tower(tower) => {
                writer.table(name("user_inputs"), &tower.inputs[0]);
                writer.table(name("item_inputs"), &tower.inputs[1]);
                (0..)
                    .zip(&tower.layers)
                    .for_each(|(at, layer)| writer.table(name(&format!("layers.{at:02}")), layer));
                "tower"
            }
            Self::Reranked(lists) => {
                writer.offsets(name("offsets"), lists.candidates.offsets());
                writer.list(name("candidates"), lists.candidates.indices());
                writer.list(name("scores"), lists.candidates.values());
                "reranked"
            }
            Self::Neighbours(lists) => {
                write_history(writer, &lists.history);
                writer.offsets(name("offsets"), lists.weights.offsets());
                writer.list(name("neighbours"), lists.weights.indices());
                writer.list(name("weights"), lists.weights.values());
                "neighbours"
            }
            Self::Filter(filter) => {
                write_history(writer, &filter.history);
                writer.list(name("coefficients"), &filter.coefficients[..]);
                writer.list(name("exponent"), vec![filter.exponent]);
                "filter"
            }
            Self::Blend(blend) => {
                writer.list(name("weights"), Vec::from_iter(blend.parts.iter().map(|part| part.1)));
                if blend.repeat {
                    writer.list(name("repeat"), vec![1.0_f32]);
                }
                parts.extend(
                    (0..).zip(&blend.parts).map(|(at, part)| part.0.write(writer, &name(&format!("{at}")))),
                );
                "blend"
            }
        };
        Scoring { score: score.into(), prefix: prefix.into(), parts }
    }
}

impl Scoring {
    /// A kind of score that only a later version has.
    pub fn unknown_kind(&self) -> Option<&str> {
        let own = Some(&*self.score).filter(|kind| !KINDS.contains(kind));
        own.or_else(|| self.parts.iter().find_map(Self::unknown_kind))
    }

    /// What `read` makes of each part of a blend, with that part's weight.
    pub fn weighted_parts<T>(
        &self,
        archive: &Archive,
        read: impl Fn(&Self) -> Result<T, Error>,
    ) -> Result<Vec<(T, f32)>, Error> {
        let weights = archive.list::<f32>(&format!("{}.weights", self.prefix))?;
        require(weights.len() == self.parts.len(), "a part of the blend has no weight")?;
        self.parts.iter().zip(weights).map(|(part, &weight)| Ok((read(part)?, weight))).collect()
    }

    pub fn read(&self, archive: &Archive, seen: &Pattern) -> Result<Scorer, Error> {
        let name = |name: &str| format!("{}.{name}", self.prefix);
        let (table, list) =
            (|own| archive.table(&name(own)), |own| archive.list(&name(own)).map(<[f32]>::to_vec));
        let number = |own| list(own).map(|list| list.first().copied().unwrap_or(f32::NAN));
        let tables = || DotProduct::new(table("users")?, table("items")?, list("bias")?);
        let history = || {
            let weights = archive.has(&name("history")).then(|| list("history")).transpose()?;
            require(
                weights.as_ref().is_none_or(|weights| weights.len() == seen.entries()),
                "a weight is missing",
            )?;
            Ok::<_, Error>(Csr::on(seen, weights))
        };
        let sparse = |rows, columns, values| {
            let (offsets, items) =
                (archive.offsets(&name("offsets"))?, archive.list(&name(columns))?.to_vec());
            Ok::<_, Error>(Csr::from_parts((rows, seen.columns()), offsets, items, list(values)?)?)
        };
        Ok(match &*self.score {
            "ratings" => Scorer::Ratings(RatingScorer::read(self, archive, seen)?.into()),
            "dot" => tables()?.into(),
            "distance" => Scorer::Distance(tables()?),
            "pagerank" => PageRankScorer::new(seen.clone(), number("damping")?)?.into(),
            "tower" => {
                let layers = archive.tables(&name("layers."))?.into_values().collect();
                Scorer::Tower(
                    Tower::new(tables()?, [table("user_inputs")?, table("item_inputs")?], layers)?.into(),
                )
            }
            "reranked" => Scorer::Reranked(
                Reranked::new(tables()?, sparse(seen.rows(), "candidates", "scores")?)?.into(),
            ),
            "neighbours" => {
                let weights = sparse(seen.columns(), "neighbours", "weights")?;
                Scorer::Neighbours(NeighbourScorer::new(history()?, weights)?.into())
            }
            "filter" => Scorer::Filter(
                FilterScorer::new(history()?, list("coefficients")?, number("exponent")?, tables()?)?.into(),
            ),
            _ => {
                let parts = self.weighted_parts(archive, |part| part.read(archive, seen))?;
                Scorer::Blend(Blend::new(parts, seen.clone())?.repeat(archive.has(&name("repeat"))).into())
            }
        })
    }
}
