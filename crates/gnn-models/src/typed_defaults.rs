//! The defaults and limits of the models of typed graphs.

use gnn_graph::Pattern;

use crate::settings::Recipe;
use crate::{Encoder, Error, Fanouts, Loss, Settings};

impl Encoder {
    /// Whether it reads the graph relation by relation, and not as one matrix.
    pub(crate) fn is_typed(self) -> bool {
        self.hears_neighbours() || matches!(self, Self::NeuAcf | Self::McRec | Self::Fmg)
    }

    /// Whether it passes messages by relation, and must not find a training pair among them.
    pub(crate) fn hears_neighbours(self) -> bool {
        matches!(self, Self::DisenHan | Self::Han | Self::Sage | Self::Magnn | Self::Gcmc)
    }

    /// Whether its score is a part of the model, and not the loss's choice.
    pub(crate) fn has_own_score(self) -> bool {
        matches!(self, Self::NeuMf | Self::McRec | Self::Fmg)
    }
}

impl Fanouts {
    /// The last count also stands for all later ones.
    pub(crate) fn at(&self, position: usize) -> usize {
        self.0.get(position).or(self.0.last()).copied().unwrap_or(1)
    }
}

/// What differs from the loss's own defaults. `given` has zeros for what is not set.
pub(crate) fn defaults(given: &Recipe, loss: Loss, seen: &Pattern) -> Settings {
    let counts = match given.encoder {
        Encoder::DisenHan => &given.aspects.0.0[..],
        Encoder::Han => std::slice::from_ref(&given.heads),
        _ => &[],
    };
    let suits = |dim: &usize| counts.iter().all(|&count| dim.is_multiple_of(count.max(1)));
    let usual = if given.encoder == Encoder::DisenHan { 100 } else { 64 };
    let dim = if given.dim > 0 { given.dim } else { (usual..=4096).find(suits).unwrap_or(usual) };
    let at_most = |most: usize| (1..=most).rfind(|&count| dim.is_multiple_of(count)).unwrap_or(1);
    let layers = [2, given.aspects.0.0.len(), given.fanouts.0.len()].into_iter().max().unwrap_or(2);
    // A step hides its own pairs from the graph, so it must leave most of the rows, however few they are.
    let base =
        Settings::default().dim(dim).batch(seen.entries().div_ceil(8)).lr(0.01).l2(0.0).node_dropout(0.0);
    let base = if loss == Loss::Bce { base.train_negatives(5) } else { base };
    // These hide nothing, and with so many steps each epoch is validated.
    let small_steps = Settings::default().batch(seen.entries().div_ceil(48).max(256));
    match given.encoder {
        Encoder::DisenHan => base
            .layers(layers)
            .fanouts([20, 10].into())
            .aspects([at_most(5)].into())
            .iterations(5)
            .dropout(0.1),
        Encoder::Sage => base.layers(layers).fanouts([20, 10].into()).dropout(0.1),
        Encoder::Magnn => base.fanouts([10].into()).lr(0.02).heads(2).dropout(0.1),
        Encoder::NeuAcf => base.lr(0.02).hidden(128).neighbors(50).dropout(0.1),
        Encoder::Gcmc => base.lr(0.02).hidden(128).dropout(0.3),
        Encoder::Fmg => small_steps.dim(32).lr(0.01).l2(0.0).rank(32).neighbors(500).group_lasso(0.05),
        Encoder::McRec => small_steps
            .train_negatives(1)
            .dim(32)
            .lr(0.003)
            .l2(0.0)
            .fanouts([5].into())
            .candidates(50)
            .dropout(0.5),
        _ => base.fanouts([20].into()).heads(at_most(8)).dropout(0.1),
    }
}

/// Whether the given values can work together.
pub(crate) fn check(settings: &Settings) -> Result<(), Error> {
    let (given, is_set) = (settings.filled(), |name: &str| settings.given().contains_key(name));
    let (aspects, heads) = (&given.aspects.0.0[..], &[given.heads][..usize::from(is_set("heads"))]);
    for (name, counts, most) in
        [("aspects", aspects, 256), ("fanouts", &given.fanouts.0, 1000), ("heads", heads, 256)]
    {
        if is_set(name)
            && (!(1..=64).contains(&counts.len()) || counts.iter().any(|count| !(1..=most).contains(count)))
        {
            return Err(Error::setting(name, format!("must be between 1 and {most}")));
        } else if is_set("layers") && counts.len() > given.layers.max(1) {
            return Err(Error::setting(name, "has more counts than there are --layers"));
        }
        let divides = |dim: usize| counts.iter().all(|&count| dim.is_multiple_of(count));
        // MAGNN's heads each have the whole width.
        let cuts = name != "fanouts" && given.encoder != Encoder::Magnn;
        if cuts && !if is_set("dim") { divides(given.dim) } else { (100..=4096).any(divides) } {
            return Err(Error::setting(name, "must divide --dim"));
        }
    }
    if given.encoder == Encoder::Magnn && !given.dim.is_multiple_of(2) {
        return Err(Error::setting("dim", "must be even for magnn, whose vectors are of complex numbers"));
    }
    if given.encoder.hears_neighbours() && is_set("layers") && given.layers == 0 {
        return Err(Error::setting("layers", "must be at least 1 for this model"));
    }
    Ok(())
}
