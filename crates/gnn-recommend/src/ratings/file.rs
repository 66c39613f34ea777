//! The layout of predicted ratings in a model file.

use gnn_graph::Pattern;

use super::{Calendar, Drift, Factors, Levels, Predictor, RatingScorer, Scale, Timeline};
use crate::Error;
use crate::archive::{Archive, Writer};
use crate::scorer_file::Scoring;

impl RatingScorer {
    pub(crate) fn write<'a>(&'a self, writer: &mut Writer<'a>, prefix: &str) -> Scoring {
        let Scale { least, most, mean, spread } = self.scale;
        writer.list(format!("{prefix}.scale"), vec![least, most, mean, spread]);
        writer.list(format!("{prefix}.user_bias"), &self.fallback.user_bias[..]);
        writer.list(format!("{prefix}.item_bias"), &self.fallback.item_bias[..]);
        let parts = vec![self.predictor.write(writer, &format!("{prefix}.0"))];
        Scoring { score: "ratings".into(), prefix: prefix.into(), parts }
    }

    pub(crate) fn read(scoring: &Scoring, archive: &Archive, seen: &Pattern) -> Result<Self, Error> {
        let list = |own: &str| archive.list(&format!("{}.{own}", scoring.prefix)).map(<[f32]>::to_vec);
        let (&[least, most, mean, spread], [predictor]) = (&list("scale")?[..], &scoring.parts[..]) else {
            return Err(archive.corrupt("the ratings lack their scale or their predictor"));
        };
        let fallback = Factors::of_biases(list("user_bias")?, list("item_bias")?);
        Self::new(Scale { least, most, mean, spread }, Predictor::read(predictor, archive)?, fallback, seen)
    }
}

impl Predictor {
    fn write<'a>(&'a self, writer: &mut Writer<'a>, prefix: &str) -> Scoring {
        let (name, mut parts) = (|own: &str| format!("{prefix}.{own}"), Vec::new());
        let score = match self {
            Self::Factors(factors) => {
                write_factors(factors, writer, &name);
                "factors"
            }
            Self::Levels(levels) => {
                writer.table(name("users"), &levels.users);
                writer.table(name("items"), &levels.items);
                writer.table(name("queries"), &levels.queries);
                writer.table(name("mixes"), &levels.mixes);
                writer.list(name("values"), &levels.values[..]);
                "levels"
            }
            Self::Blend(blend) => {
                writer.list(name("weights"), Vec::from_iter(blend.iter().map(|part| part.1)));
                parts
                    .extend((0..).zip(blend).map(|(at, part)| part.0.write(writer, &name(&format!("{at}")))));
                "sum"
            }
        };
        Scoring { score: score.into(), prefix: prefix.into(), parts }
    }

    fn read(scoring: &Scoring, archive: &Archive) -> Result<Self, Error> {
        let name = |own: &str| format!("{}.{own}", scoring.prefix);
        let (table, list) =
            (|own| archive.table(&name(own)), |own| archive.list(&name(own)).map(<[f32]>::to_vec));
        Ok(match &*scoring.score {
            "factors" => read_factors(archive, &name)?.into(),
            "levels" => {
                let tables = [table("users")?, table("items")?, table("queries")?, table("mixes")?];
                Self::Levels(Levels::new(tables, list("values")?)?.into())
            }
            _ => Self::Blend(scoring.weighted_parts(archive, |part| Self::read(part, archive))?),
        })
    }
}

fn write_factors<'a>(factors: &'a Factors, writer: &mut Writer<'a>, name: &dyn Fn(&str) -> String) {
    writer.list(name("user_bias"), &factors.user_bias[..]);
    writer.list(name("item_bias"), &factors.item_bias[..]);
    writer.table(name("users"), &factors.users);
    writer.table(name("items"), &factors.items);
    if let Some(drift) = &factors.drift {
        writer.list(name("drift.cuts"), &drift.timeline.cuts[..]);
        writer.list(name("drift.centres"), &drift.timeline.centres[..]);
        writer.list(name("drift.unit"), vec![drift.timeline.unit]);
        writer.list(name("drift.slopes"), &drift.slopes[..]);
        writer.table(name("drift.vector_slopes"), &drift.vector_slopes);
        writer.table(name("drift.bins"), &drift.bins);
        writer.offsets(name("drift.offsets"), drift.days.offsets());
        writer.list(name("drift.days"), drift.days.indices());
        writer.list(name("drift.day_bias"), &drift.day_bias[..]);
        writer.table(name("drift.day_vectors"), &drift.day_vectors);
    }
    if let Some(calendar) = &factors.calendar {
        writer.list(name("calendar.days"), &calendar.days[..]);
        writer.list(name("calendar.bias"), &calendar.bias[..]);
        writer.table(name("calendar.vectors"), &calendar.vectors);
        writer.table(name("calendar.users"), &calendar.users);
        writer.table(name("calendar.items"), &calendar.items);
    }
}

fn read_factors(archive: &Archive, name: &dyn Fn(&str) -> String) -> Result<Factors, Error> {
    let (table, list) =
        (|own| archive.table(&name(own)), |own| archive.list(&name(own)).map(<[f32]>::to_vec));
    let drift = || {
        let timeline = Timeline {
            cuts: archive.list(&name("drift.cuts"))?.to_vec(),
            centres: list("drift.centres")?,
            unit: list("drift.unit")?.first().copied().unwrap_or_default(),
        };
        let days = archive.list::<u32>(&name("drift.days"))?;
        let shape = (timeline.centres.len(), days.iter().max().map_or(0, |&last| last as usize + 1));
        Ok::<_, Error>(Drift {
            timeline,
            slopes: list("drift.slopes")?,
            vector_slopes: table("drift.vector_slopes")?,
            bins: table("drift.bins")?,
            days: archive.pattern(shape, &name("drift.offsets"), &name("drift.days"))?,
            day_bias: list("drift.day_bias")?,
            day_vectors: table("drift.day_vectors")?,
        })
    };
    let calendar = || {
        Ok::<_, Error>(Calendar {
            days: archive.list(&name("calendar.days"))?.to_vec(),
            bias: list("calendar.bias")?,
            vectors: table("calendar.vectors")?,
            users: table("calendar.users")?,
            items: table("calendar.items")?,
        })
    };
    Ok(Factors {
        user_bias: list("user_bias")?,
        item_bias: list("item_bias")?,
        users: table("users")?,
        items: table("items")?,
        drift: archive.has(&name("drift.cuts")).then(drift).transpose()?,
        calendar: archive.has(&name("calendar.days")).then(calendar).transpose()?,
    })
}
