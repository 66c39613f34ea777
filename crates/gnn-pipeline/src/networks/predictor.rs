//! The learners of a trained model, and their blend.

use super::Predictions;
use super::blend::{Vote, blend};
use super::goal::Decoder;
use super::learner::{Learner, Subject};
use crate::Error;

/// Learners whose predictions are averaged.
pub(super) struct Predictor {
    pub members: Vec<(Vote, Learner)>,
    pub decoder: Decoder,
}

impl Predictor {
    /// Whether a learner holds for the graph of training alone.
    pub fn is_transductive(&self) -> bool {
        self.members.iter().any(|member| member.1.is_transductive())
    }

    /// Whether it is transductive, and this is another graph.
    pub fn misses(&self, subject: &Subject) -> bool {
        self.members.iter().any(|member| member.1.misses(subject))
    }

    /// It has `width` outputs.
    pub fn predict(&self, subject: &Subject, width: usize) -> Result<Predictions, Error> {
        // A learner may be in both blends, and runs once.
        let mut outputs: Vec<Option<Vec<f32>>> = vec![None; self.members.len()];
        let mut blended = |share_of: fn(Vote) -> f32| {
            let mut voters = Vec::new();
            for ((vote, learner), cached) in self.members.iter().zip(&mut outputs) {
                let share = share_of(*vote);
                if share > 0.0 {
                    let own = match cached {
                        Some(own) => own,
                        None => cached.insert(learner.outputs(subject)?),
                    };
                    voters.push((Vote { share, ..*vote }, &own[..]));
                }
            }
            Ok::<_, Error>(blend(&voters, width, self.decoder.targets))
        };
        let has_fallback = self.members.iter().any(|member| member.0.elsewhere > 0.0);
        if has_fallback && self.misses(subject) {
            return self.decoder.predictions(blended(|vote| vote.elsewhere)?, width);
        }
        let mut all = blended(|vote| vote.share)?;
        let strangers = Vec::from_iter(self.members.iter().flat_map(|member| member.1.strangers(subject)));
        if has_fallback && !strangers.is_empty() {
            let others = blended(|vote| vote.elsewhere)?;
            strangers.into_iter().for_each(|node| {
                all[node * width..][..width].copy_from_slice(&others[node * width..][..width])
            });
        }
        self.decoder.predictions(all, width)
    }
}
