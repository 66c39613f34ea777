//! The layout of predicted ratings in a model file.

use std::sync::Arc;

use super::{Calendar, Drift, Factors, Levels, Predictor, RatingScorer, Scale, Timeline};
use crate::archive::{Archive, Writer};
use crate::{DotProduct, Error, FoldIn, FoldInContext, Scorer, ScorerReader, ScorerWriter, StoredScorer};

impl StoredScorer for RatingScorer {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        let Scale { least, most, mean, spread } = self.scale;
        file.list("scale", vec![least, most, mean, spread]);
        file.list("user_bias", &self.fallback.user_bias[..]);
        file.list("item_bias", &self.fallback.item_bias[..]);
        file.part(|file| self.predictor.write(file));
        "ratings"
    }

    fn fold_in(self: Arc<Self>, _: &FoldInContext) -> Result<Box<dyn FoldIn>, Error> {
        let why = "a model of ratings cannot take a new user's history; train a ranking model, such as `lightgcn`, for that";
        Err(Error::Mismatch(why.into()))
    }

    fn tables(&self) -> Option<&DotProduct> {
        Some(&self.vectors)
    }
}

impl RatingScorer {
    pub(crate) fn read(file: &ScorerReader) -> Result<Scorer, Error> {
        let (&[least, most, mean, spread], [scoring]) = (&file.list("scale")?[..], &file.scoring.parts[..])
        else {
            return Err(file.archive.corrupt("the ratings lack their scale or their predictor"));
        };
        let predictor = Predictor::read(&ScorerReader { scoring, ..*file })?;
        let fallback = Factors::of_biases(file.list("user_bias")?, file.list("item_bias")?);
        Ok(Self::new(Scale { least, most, mean, spread }, predictor, fallback, file.seen())?.into())
    }
}

impl Predictor {
    fn write<'a>(&'a self, file: &mut ScorerWriter<'_, 'a>) -> &'static str {
        match self {
            Self::Factors(factors) => {
                write_factors(factors, file.writer, &|own| file.scoring.name(own));
                "factors"
            }
            Self::Levels(levels) => {
                file.table("users", &levels.users);
                file.table("items", &levels.items);
                file.table("queries", &levels.queries);
                file.table("mixes", &levels.mixes);
                file.list("values", &levels.values[..]);
                "levels"
            }
            Self::Blend(blend) => {
                file.list("weights", Vec::from_iter(blend.iter().map(|part| part.1)));
                blend.iter().for_each(|(part, _)| file.part(|file| part.write(file)));
                "sum"
            }
        }
    }

    fn read(file: &ScorerReader) -> Result<Self, Error> {
        Ok(match &*file.scoring.score {
            "factors" => read_factors(file.archive, &|own| file.name(own))?.into(),
            "levels" => {
                let [users, items, queries, mixes] =
                    ["users", "items", "queries", "mixes"].map(|own| file.table(own));
                Self::Levels(Levels::new([users?, items?, queries?, mixes?], file.list("values")?)?.into())
            }
            "sum" => Self::Blend(file.weighted_parts(Self::read)?),
            _ => return Err(file.unknown_kind()),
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
