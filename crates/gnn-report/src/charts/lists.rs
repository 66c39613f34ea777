use maud::{Markup, html};

use super::Context;
use crate::text::name;

/// Cases, such as users, each with some numbered lists side by side.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Lists {
    cases: Vec<Case>,
}

#[derive(Clone, Debug, Default)]
struct Case {
    name: String,
    remark: String,
    lists: Vec<(String, Vec<Entry>)>,
}

/// A text, a remark, and whether it has a tick.
type Entry = (String, String, bool);

impl Lists {
    /// Without cases.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts a case.
    pub fn case(mut self, name: impl Into<String>, remark: impl Into<String>) -> Self {
        self.cases.push(Case { name: name.into(), remark: remark.into(), lists: Vec::new() });
        self
    }

    /// Adds a list to the last case. Each entry has a text, a remark in smaller letters, and whether it has a tick.
    pub fn list(
        mut self,
        title: impl Into<String>,
        entries: impl IntoIterator<Item = (String, String, bool)>,
    ) -> Self {
        let mut case = self.cases.pop().unwrap_or_default();
        case.lists.push((title.into(), entries.into_iter().collect()));
        self.cases.push(case);
        self
    }

    pub(super) fn draw(&self, _: &Context) -> Markup {
        html! {
            @for case in &self.cases {
                div.case {
                    h4 { (name(&case.name)) " " small { (name(&case.remark)) } }
                    div.lists {
                        @for (title, entries) in &case.lists {
                            div {
                                h5 { (name(title)) }
                                @if entries.is_empty() { small { "nothing to list" } }
                                ol {
                                    @for (text, remark, is_hit) in entries {
                                        li { span.hit[*is_hit] { (name(text)) } " " small { (name(remark)) } }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
