//! What each metric means, in words.

use gnn_eval::Metrics;
use gnn_report::Page;

/// Defines each of the metrics, and the noise.
pub(super) fn define(page: Page, metrics: &Metrics) -> Page {
    let defined = metrics.iter().filter_map(|(name, _)| Some((name, meaning(name)?)));
    let page = defined.fold(page, |page, (name, meaning)| page.term(name, meaning));
    let noise = "Other test cases would give other figures. A gap is beyond the noise if it is larger than its 95% confidence interval, \
                 which follows the ± beside it.";
    if metrics.iter().next().is_some() { page.term("the noise", noise) } else { page }
}

pub(super) fn meaning(metric: &str) -> Option<String> {
    let (name, k) = metric.split_once('@').unwrap_or((metric, ""));
    Some(match name {
        "recall" => format!("The share of a user's test items that are in their top {k}, averaged over the users."),
        "ndcg" => format!(
            "Normalised discounted cumulative gain: a test item in the top {k} counts for more the higher it stands. A perfect list gets 1."
        ),
        "precision" => format!("The share of a user's top {k} that are test items. It is low where users have few of those."),
        "hit" => format!("The share of the users with at least one test item in their top {k}."),
        "mrr" => format!("Mean reciprocal rank: 1 divided by the rank of a user's first test item, or 0 if none is in the top {k}."),
        "map" => format!("Mean average precision: the precision at each test item in the top {k}, averaged so that a perfect list gets 1."),
        "coverage" => format!("The share of all items that are in anyone's top {k}. It measures variety, and not accuracy."),
        "rank_score" => "A test item counts 1 at the top of the ranking, and half as much for each half-life, by default 10 ranks, further down.".into(),
        "rmse" => "Root mean squared error: the typical gap between a predicted and a true value, where large gaps weigh more. Lower is better.".into(),
        "mae" => "Mean absolute error: the average gap between a predicted and a true value. Lower is better.".into(),
        "accuracy" => "The share of the test nodes whose label is predicted rightly.".into(),
        "micro_f1" => "The harmonic mean of precision and recall, over all predicted labels together. With one label for each node, it is the accuracy.".into(),
        "macro_f1" => "The harmonic mean of precision and recall for each label, averaged so that a rare label counts as much as a common one.".into(),
        "auc" => "Area under the ROC curve: the chance that a node with a label scores higher for it than one without. Guessing gets 0.5.".into(),
        "ap" => "Average precision: the precision at each node that has a label, going down the scores for it. Guessing gets the label's share.".into(),
        "r2" => "The share of the true values' variance that the predictions explain. Their mean gets 0.".into(),
        _ => return None,
    })
}
