//! The sentences that a page opens with: whether the model beats its baseline beyond the noise, and on which rows.

use gnn_data::{SplitMethod, counted};
use gnn_eval::{Metrics, STANDARD_ERRORS};
use gnn_recommend::HeldOutCounts;
use gnn_report::Page;

use super::quality::{Column, is_error};
use super::terms::meaning;
use crate::details::Details;
use crate::{Standing, Standings};

/// A model beside its strongest baseline, in their first metric.
pub(super) struct Duel<'a> {
    /// The model's and the baseline's.
    names: [&'a str; 2],
    values: [f64; 2],
    metric: &'a str,
    /// Half the width of the 95% interval of their gap.
    interval: f64,
}

impl<'a> Duel<'a> {
    /// For the same users.
    pub fn of_standing(name: &'a str, standing: &'a Standing) -> Option<Self> {
        let ((metric, own), lead) = standing.metrics.iter().next().zip(standing.lead.as_ref())?;
        let other = standing.baselines.iter().find(|other| other.model == lead.over)?.metrics.get(metric)?;
        Some(Self { names: [name, &lead.over], values: [own, other], metric, interval: lead.interval })
    }

    /// That of a recommender's first test, of so many users.
    pub fn of_recommender(
        name: &'a str,
        standings: &'a Standings,
        details: &Details,
        users: usize,
    ) -> Option<Self> {
        let Some((rmse, interval)) = details.rmse else { return Self::of_standing(name, standings.main()?) };
        // One user says nothing about the noise.
        let interval = if users > 1 { interval } else { rmse[0].max(rmse[1]) };
        (name != "biases").then_some(Self { names: [name, "biases"], values: rmse, metric: "rmse", interval })
    }

    /// The first column against the best of the others, on so many test nodes. The interval takes their errors for independent, and so
    /// errs on the wide side.
    pub fn of_nodes(columns: &[Column<'a>], nodes: usize) -> Option<Self> {
        let commonest =
            columns.iter().find(|column| column.0 == "commonest").and_then(|column| column.1.get("accuracy"));
        // Accuracy rewards never naming a rare label. The variance of an AUC is at most that of a share of the rare nodes.
        let ((metric, own), nodes) =
            match commonest.filter(|&share| share >= 0.8).zip(columns.first()?.1.get("auc")) {
                Some((share, auc)) => (("auc", auc), (1.0 - share) * nodes as f64),
                None => (columns[0].1.iter().next()?, nodes as f64),
            };
        let sign = if is_error(metric) { -1.0 } else { 1.0 };
        let others = columns[1..].iter().filter_map(|column| Some((column.0, column.1.get(metric)?)));
        let (baseline, other) = others.max_by(|one, other| (sign * one.1).total_cmp(&(sign * other.1)))?;
        // Agresti and Caffo's made-up hit and miss keep a few nodes from looking certain.
        let of_share =
            |share: f64| (share * nodes + 1.0) * ((1.0 - share) * nodes + 1.0) / (nodes + 2.0).powi(3);
        let variance =
            |value: f64| if is_error(metric) { value * value / (2.0 * nodes) } else { of_share(value) };
        let interval = STANDARD_ERRORS * (variance(own) + variance(other)).sqrt();
        Some(Self { names: [columns[0].0, baseline], values: [own, other], metric, interval })
    }

    /// The better of the two, if the gap is beyond the noise.
    pub fn winner(&self) -> Option<&'a str> {
        let [own, other] = self.values;
        ((own - other).abs() > self.interval)
            .then(|| self.names[usize::from((own < other) != is_error(self.metric))])
    }

    pub fn verdict(&self) -> String {
        let [name, baseline] = self.names;
        match self.winner() {
            Some(winner) if winner == name => {
                format!("{name} beats the baseline, {baseline}, by more than the noise")
            }
            Some(_) => format!("{name} loses to the baseline, {baseline}, by more than the noise"),
            None => format!("{name} is within the noise of the baseline, {baseline}"),
        }
    }

    pub fn figures(&self) -> String {
        let Self { values: [own, other], metric, interval, .. } = self;
        format!(
            "{metric} is {own:.4} against {other:.4}, a gap of {:.4} ± {interval:.4}",
            (own - other).abs()
        )
    }

    /// Opens a page with the verdict, and then gives the figures and what they were measured on.
    pub fn open(&self, page: Page, tested_on: &str) -> Page {
        page.conclusion(format!("{}.", self.verdict()))
            .conclusion(format!("Its {}. {tested_on}", self.figures()))
    }
}

/// Which rows a recommender was tested on, and for whom.
pub(super) fn test_rows(
    split: SplitMethod,
    details: &Details,
    standings: &Standings,
    counts: HeldOutCounts,
) -> String {
    let rows = match split {
        _ if details.has_test_file => "the rows of the test file",
        SplitMethod::Time => "the newest rows, after learning only from earlier ones",
        SplitMethod::TimePerUser => "each user's latest rows",
        SplitMethod::LeaveLast => "each user's last row",
        _ => "rows that were held out at random",
    };
    let users = match standings.main() {
        Some(new) if standings.sessions || standings.known_users.is_none() => {
            format!("{}, given the first half of their rows", counted(new.users, "new user"))
        }
        Some(known) => counted(known.users, "known user"),
        None => counted(counts.users, "user"),
    };
    format!("The test is on {rows}, for {users}.")
}

/// The verdicts for other users or rows than the first one's, each after the words that say which.
pub(super) fn elsewhere(
    mut page: Page,
    name: &str,
    standings: &Standings,
    newest: Option<&Standings>,
) -> Page {
    let kinds = [("", Some(standings)), (" on the newest rows", newest)];
    for (rows, all) in kinds.into_iter().filter_map(|(rows, all)| Some((rows, all?))) {
        for (kind, standing) in ["known user", "new user"].into_iter().zip(all.telling()) {
            let is_told = |own: &&Standing| standings.main().is_some_and(|main| main.metrics == own.metrics);
            let Some(standing) = standing.filter(|own| !is_told(own)) else { continue };
            if let Some(duel) = Duel::of_standing(name, standing) {
                let users = counted(standing.users, kind);
                page = page.conclusion(format!(
                    "For {users}{rows}, {}: its {}.",
                    duel.verdict(),
                    duel.figures()
                ));
            }
        }
    }
    page
}

/// Ends a conclusion with the meaning of the metric that it rests on.
pub(super) fn close(page: Page, metrics: &Metrics) -> Page {
    let first = metrics.iter().next().and_then(|(name, _)| Some(format!("{name}: {}", meaning(name)?)));
    super::terms::define(first.into_iter().fold(page, Page::conclusion), metrics)
}
