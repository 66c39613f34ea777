use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use gnn_recommend::{Explanation, HistoryExplanation, Reasons, RelationPart, Side, Subject};

use crate::console::{counted, one_line};
use crate::flags::{Common, Items, open_model};
use crate::tables::aligned;

/// Show why a model gives a user and an item their score: by the user's history, or for disenhan by aspect and relation
#[derive(Args)]
#[command(group(ArgGroup::new("who").required(true).multiple(true)))]
#[command(override_usage = "gnn explain MODEL (--user ID | --history ID...) --item ID [OPTIONS]")]
#[command(after_help = "Example:  gnn explain shop.gnn --user 17 --item sku-13")]
pub struct Explain {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The user
    #[arg(long, group = "who", value_name = "ID", allow_negative_numbers = true)]
    user: Option<String>,
    /// The items of a new user, or with --user the further items of a known one
    #[arg(long, group = "who", value_name = "ID", num_args = 1.., allow_negative_numbers = true)]
    history: Vec<String>,
    /// The item
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    item: String,
    /// The items of the history to show (default: 5), or for disenhan the neighbours under each relation (default: 3)
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    #[command(flatten)]
    items: Items,
}

impl Explain {
    pub fn run(&self, common: &Common) -> Result<()> {
        let console = common.console();
        let model = self.items.lay_over(open_model(&self.model)?, console)?;
        let subject =
            Subject::new(self.user.as_deref(), Some(&self.history[..]).filter(|items| !items.is_empty()));
        let explained = model.reasons(subject, &self.item, self.k)?;
        explained.warnings.iter().for_each(|warning| console.warn(warning));
        let user = self.user.as_ref().map(|id| model.user(id.trim())).transpose()?;
        let item = model.item(self.item.trim())?;
        let is_seen = user.is_some_and(|user| model.interactions().pattern().contains(user.0, item.0));
        if is_seen && model.has_aspects() {
            console.note("the user has touched this item, so each is among the other's neighbours");
        }
        let explanation = match &explained.reasons {
            _ if common.json => return console.print_json(&explained),
            Reasons::ByAspect(explanation) => return Ok(console.print(text(explanation))?),
            Reasons::ByHistory { parts, .. } => parts,
        };
        let id = model.items().id(item.0);
        let title = model.catalogue().and_then(|table| table.title(id)).map(String::from);
        let lead = format!(
            "The score of {} for {} is {:.4}.",
            named(id, &title),
            user.map_or("this history", |user| model.users().id(user.0)),
            explanation.score
        );
        let remarks = String::from_iter(explanation.remarks.iter().map(|remark| format!("\n- {remark}")));
        Ok(console.print(format_args!("{}{remarks}\n\n{}", one_line(&lead), by_history(explanation)))?)
    }
}

fn by_history(
    HistoryExplanation { history, others, of_others, bias, rest, .. }: &HistoryExplanation,
) -> String {
    let items = history.iter().map(|item| (named(&item.id, &item.title), item.part));
    let remainder = [
        (counted(*others, "other item"), *of_others),
        ("the item's bias".into(), *bias),
        ("the rest, which the history does not explain".into(), *rest),
    ];
    let parts = items.chain(remainder).filter(|(_, part)| part.abs() >= 5e-5);
    aligned(
        [vec!["part".into(), "because of".into()]]
            .into_iter()
            .chain(parts.map(|(name, part)| vec![signed(part), name])),
    )
}

fn signed(part: f32) -> String {
    format!("{part:+.4}")
}

fn named(id: &str, title: &Option<String>) -> String {
    title.as_ref().map_or(id.into(), |title| format!("{id} ({title})"))
}

fn text(Explanation { score, aspects, bias, user, item, .. }: &Explanation) -> String {
    let relations = || {
        [("item", item), ("user", user)]
            .into_iter()
            .flat_map(|(kind, side)| side.relations.iter().map(move |part| (kind, part)))
    };
    let numbers = (1..=aspects.len()).map(|aspect| aspect.to_string());
    let mut by_aspect = vec![
        ["aspect".into()].into_iter().chain(numbers).chain(["bias".into()]).collect(),
        ["part of the score".into()]
            .into_iter()
            .chain(aspects.iter().chain([bias]).map(|&part| signed(part)))
            .collect(),
    ];
    by_aspect.extend(relations().filter(|(_, part)| part.count > 0).map(|(kind, part)| {
        let label = format!("weight of the {kind}'s {}", label(part));
        [label].into_iter().chain(part.weights.iter().map(|weight| format!(" {weight:.2}"))).collect()
    }));
    [
        one_line(&format!("The score of {} for {} is {score:.4}.", named(&item.id, &item.title), user.id)),
        of_side("Why this item", "a usual item for this user", item, *bias),
        of_side("Why this user", "a usual user for this item", user, *bias),
        aligned(by_aspect),
    ]
    .join("\n\n")
}

fn label(part: &RelationPart) -> String {
    match (part.relation.trim_start_matches('~'), &*part.of_type) {
        ("interactions", of_type) => format!("{of_type}s"),
        _ => part.relation.clone(),
    }
}

fn of_side(title: &str, usual: &str, side: &Side, bias: f32) -> String {
    let mut rows = vec![vec![title.into(), "part".into(), "through".into()]];
    for part in &side.relations {
        rows.push(vec![format!("{} ({})", label(part), part.count), signed(part.part)]);
        let first = rows.len() - 1;
        for (at, neighbour) in part.neighbors.iter().enumerate() {
            let cell = format!("{} {}", signed(neighbour.part), named(&neighbour.id, &neighbour.title));
            if at == 0 { rows[first].push(cell) } else { rows.push(vec![String::new(), String::new(), cell]) }
        }
    }
    rows.extend(
        [("its own vector", side.own), (usual, side.usual), ("the item's bias", bias)]
            .map(|(name, part)| vec![name.into(), signed(part)]),
    );
    aligned(rows)
}
