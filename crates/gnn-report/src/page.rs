use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use gnn_data::{AtomicFile, Error, Existing, one_line};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use crate::charts::Context;
use crate::text::name;
use crate::{Chart, style};

/// How every report begins.
const START: &str = concat!(
    r#"<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">"#,
    r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-"#
);

const TERMS: &str = "What the figures mean";

/// A chart with its title and the words on how to read it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Figure {
    title: String,
    chart: Chart,
    reading: String,
    is_wide: bool,
}

impl Figure {
    /// Two figures stand side by side, unless the chart is a [`Map`](crate::Map) or [`Lists`](crate::Lists).
    pub fn new(title: impl Into<String>, chart: impl Into<Chart>, reading: impl Into<String>) -> Self {
        let chart = chart.into();
        let is_wide = matches!(chart, Chart::Map(_) | Chart::Lists(_));
        Self { title: title.into(), chart, reading: reading.into(), is_wide }
    }

    /// Whether it takes the page's whole width.
    pub fn wide(self, is_wide: bool) -> Self {
        Self { is_wide, ..self }
    }
}

/// A report: a heading, a conclusion, facts, and sections of figures.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Page {
    title: String,
    conclusion: Vec<String>,
    facts: Vec<(String, String)>,
    notes: Vec<String>,
    warnings: Vec<String>,
    series: Vec<String>,
    sections: Vec<(String, Vec<Figure>)>,
    terms: Vec<(String, String)>,
    absent: Vec<String>,
    settings: Vec<(String, String)>,
}

impl Page {
    /// An empty page.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Adds a paragraph to the conclusion, with which the page opens. The first stands out.
    pub fn conclusion(mut self, paragraph: impl Into<String>) -> Self {
        self.conclusion.push(paragraph.into());
        self
    }

    /// Defines a metric, in a section after the figures.
    pub fn term(mut self, name: impl Into<String>, meaning: impl Into<String>) -> Self {
        self.terms.push((name.into(), meaning.into()));
        self
    }

    /// Adds a headline figure.
    pub fn fact(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.facts.push((name.into(), value.into()));
        self
    }

    /// Adds a line under the conclusion.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds a line that stands out.
    pub fn warning(mut self, warning: impl Into<String>) -> Self {
        self.warnings.push(warning.into());
        self
    }

    /// Gives the lines and bars of these names the same colour in every chart.
    pub fn series(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { series: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Adds figures under a heading, unless there are none.
    pub fn section(mut self, title: impl Into<String>, figures: impl IntoIterator<Item = Figure>) -> Self {
        let figures = Vec::from_iter(figures);
        self.sections.extend((!figures.is_empty()).then(|| (title.into(), figures)));
        self
    }

    /// Says at the end why a figure that a reader may expect is missing.
    pub fn absent(mut self, reason: impl Into<String>) -> Self {
        self.absent.push(reason.into());
        self
    }

    /// Adds a row to the settings at the end.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.push((name.into(), value.into()));
        self
    }

    /// The whole document. Its content security policy allows its own style sheet and nothing else.
    pub fn html(&self) -> String {
        let sheet = style::sheet();
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{}'; base-uri 'none'; form-action 'none'",
            BASE64_STANDARD.encode(Sha256::digest(&sheet))
        );
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (one_line(&self.title)) }
                    style { (PreEscaped(&sheet)) }
                }
                body { (self.header()) main { (self.figures()) (self.appendix()) } }
            }
        };
        document.into_string() + "\n"
    }

    /// Fails as [`save`](Self::save) would for this path, and leaves nothing behind. Call it before a long job.
    pub fn check_save(path: impl AsRef<Path>) -> Result<(), Error> {
        AtomicFile::check(&path)?;
        Existing::require(path.as_ref(), "gnn report", |file| file.start().starts_with(START.as_bytes()))
    }

    /// Writes the file whole or not at all. It replaces only an empty file or another report.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Self::check_save(&path)?;
        let mut file = AtomicFile::create(&path)?;
        file.write_all(self.html().as_bytes())
            .map_err(|cause| Error::writing(path.as_ref().display(), cause))?;
        file.commit()
    }

    fn header(&self) -> Markup {
        html! {
            header {
                h1 { (one_line(&self.title)) }
                @if !self.conclusion.is_empty() {
                    section.conclusion aria-label="Conclusion" { @for paragraph in &self.conclusion { p { (one_line(paragraph)) } } }
                }
                @for warning in &self.warnings { p.warning { strong { "Warning: " } (one_line(warning)) } }
                @for note in &self.notes { p.note { (one_line(note)) } }
                dl.facts { (pairs(&self.facts)) }
                nav {
                    @for (at, (title, _)) in self.sections.iter().enumerate() {
                        a href={ "#section-" (at + 1) } { (name(title)) }
                    }
                    @if !self.terms.is_empty() { a href="#terms" { (TERMS) } }
                }
            }
        }
    }

    fn figures(&self) -> Markup {
        html! {
            @for (section, (title, figures)) in self.sections.iter().enumerate() {
                section id={ "section-" (section + 1) } {
                    h2 { (name(title)) }
                    div.figures {
                        @for ((at, figure), is_wide) in figures.iter().enumerate().zip(widths(figures)) {
                            figure.wide[is_wide] {
                                h3 { (name(&figure.title)) }
                                (figure.chart.draw(&Context {
                                    id: format!("figure-{}-{}", section + 1, at + 1),
                                    title: &figure.title,
                                    series: &self.series,
                                    is_wide,
                                }))
                                figcaption { (one_line(&figure.reading)) }
                            }
                        }
                    }
                }
            }
        }
    }

    fn appendix(&self) -> Markup {
        html! {
            @if !self.terms.is_empty() {
                section id="terms" { h2 { (TERMS) } dl.terms { (pairs(&self.terms)) } }
            }
            @if !self.absent.is_empty() {
                section { h2 { "Not shown" } ul.absent { @for why in &self.absent { li { (one_line(why)) } } } }
            }
            @if !self.settings.is_empty() {
                section { h2 { "Settings" } dl.settings { (pairs(&self.settings)) } }
            }
        }
    }
}

fn pairs(pairs: &[(String, String)]) -> Markup {
    html! { @for (key, value) in pairs { div { dt { (name(key)) } dd { (one_line(value)) } } } }
}

/// Whether each is wide. One that would stand alone in its row takes the whole of it.
fn widths(figures: &[Figure]) -> Vec<bool> {
    let runs = figures.chunk_by(|one, other| !one.is_wide && !other.is_wide);
    runs.flat_map(|run| (1..=run.len()).map(|nth| nth == run.len() && nth % 2 == 1)).collect()
}
