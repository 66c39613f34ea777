use maud::{Markup, html};

use super::axis::{Axis, is_drawable};
use super::frame::{Frame, LETTER, px};
use super::{Context, legend};
use crate::text::{figure, name, short};

const WIDEST_BAR: f64 = 56.0;
/// The share of a group's width that its bars fill.
const FILLED: f64 = 0.82;

/// Groups along the bottom, each with a bar for each series. On a narrow screen the bars lie on their sides.
#[derive(Clone, Debug)]
#[must_use]
pub struct Bars {
    titles: [String; 2],
    groups: Vec<String>,
    series: Vec<Series>,
    as_dots: bool,
    /// Whether the axis names the series of the one group.
    names_series: bool,
}

#[derive(Clone, Debug)]
struct Series {
    name: String,
    values: Vec<f64>,
    spreads: Vec<f64>,
}

impl Series {
    /// A group's value and spread.
    fn at(&self, group: usize) -> Option<(f64, f64)> {
        let get = |all: &[f64]| all.get(group).copied().filter(|&value| is_drawable(value));
        Some((get(&self.values)?, get(&self.spreads).unwrap_or(0.0).abs()))
    }
}

impl Bars {
    /// With the titles of its axes, and the names of its groups.
    pub fn new(
        across: impl Into<String>,
        up: impl Into<String>,
        groups: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let groups = groups.into_iter().map(Into::into).collect();
        Self {
            titles: [across.into(), up.into()],
            groups,
            series: Vec::new(),
            as_dots: false,
            names_series: false,
        }
    }

    /// A chart of one value for each series, whose names stand along the bottom.
    pub fn of_series(across: impl Into<String>, up: &str) -> Self {
        Self { names_series: true, ..Self::new(across, up, [up]) }
    }

    /// Adds a series, with a value for each group.
    pub fn series(mut self, name: impl Into<String>, values: impl IntoIterator<Item = f64>) -> Self {
        let values = values.into_iter().take(self.groups.len()).collect();
        self.series.push(Series { name: name.into(), values, spreads: Vec::new() });
        self
    }

    /// Gives the last series whiskers, which reach this far above and below each value.
    pub fn spreads(mut self, spreads: impl IntoIterator<Item = f64>) -> Self {
        if let Some(last) = self.series.last_mut() {
            last.spreads = spreads.into_iter().take(self.groups.len()).collect();
        }
        self
    }

    /// Whether values are dots, on an axis that need not start at 0. That suits small differences between large values.
    pub fn dots(self, as_dots: bool) -> Self {
        Self { as_dots, ..self }
    }

    pub(super) fn draw(&self, context: &Context) -> Markup {
        let groups = self.groups.len();
        let all = || self.series.iter().flat_map(|series| (0..groups).filter_map(|group| series.at(group)));
        // A whisker stops at the foot of its bar.
        let floor = if self.as_dots || all().any(|bar| bar.0 < 0.0) { f64::NEG_INFINITY } else { 0.0 };
        let ends = |(value, spread): (f64, f64)| [(value - spread).max(floor), value + spread];
        let up = Axis::around(all().flat_map(ends).chain((!self.as_dots).then_some(0.0)));
        let names = || self.series.iter().map(|series| &*series.name);
        let ticks = if self.names_series { names().map(String::from).collect() } else { self.groups.clone() };
        let middle = |tick: usize| (tick as f64 + 0.5) / ticks.len() as f64;
        let across = ticks.iter().enumerate().map(|(at, name)| (middle(at), name.clone())).collect();
        let frame = Frame { titles: &self.titles, across, up: up.ticks(), size: Frame::usual_size(context) };
        let slot = (FILLED * frame.width() / (groups * self.series.len()).max(1) as f64).min(WIDEST_BAR);
        let y = |value: f64| frame.y(up.share(value));
        let decimals = if all().all(|bar| bar.0.fract() == 0.0) { 0 } else { 3 };
        let label = |value: f64| format!("{value:.decimals$}");
        let has_labels = all().all(|bar| 0.85 * LETTER * label(bar.0).len() as f64 <= slot);

        let tones = context.tones(names());
        let bar = |nth: usize, group: usize, (value, spread): (f64, f64)| {
            let x = if self.names_series {
                frame.x(middle(nth))
            } else {
                frame.x(middle(group)) + slot * (nth as f64 + 0.5 - self.series.len() as f64 / 2.0)
            };
            let [low, high] = ends((value, spread)).map(y);
            let tip = html! {
                title {
                    (short(&self.series[nth].name)) ", " (short(&self.groups[group])) ": " (figure(value))
                    @if spread > 0.0 { " ± " (figure(spread)) }
                }
            };
            html! {
                @if self.as_dots {
                    circle cx=(px(x)) cy=(y(value)) r="5.5" { (tip) }
                } @else {
                    rect.bar x=(px(x - 0.46 * slot)) y=(y(value).min(y(0.0))) width=(px(0.92 * slot))
                        height=(px((y(value) - y(0.0)).abs())) rx="1.5" { (tip) }
                }
                @if spread > 0.0 { path.spread d={ "M" (px(x - 3.0)) " " (high) "h6m-3 0V" (low) "m-3 0h6" } {} }
                @if has_labels {
                    @let gap = if self.as_dots { 8.0 } else { 4.0 };
                    text.value x=(px(x)) y=(px(high - gap)) text-anchor="middle" { (label(value)) }
                }
            }
        };
        let marks = html! {
            @for ((nth, series), tone) in self.series.iter().enumerate().zip(&tones) {
                g class=(tone) {
                    @for group in 0..groups { @if let Some(at) = series.at(group) { (bar(nth, group, at)) } }
                }
            }
        };
        let id = format!("{}-numbers", context.id);
        html! {
            div.roomy { (legend(names(), &tones)) (frame.draw(context, marks)) }
            input.numbers type="checkbox" id=(id);
            label for=(id) { "Show the numbers" }
            (self.sideways(up, &tones, decimals == 0))
        }
    }

    /// Each bar on a line of its own, with its name and its number. That fits any width, and needs no pointer.
    fn sideways(&self, axis: Axis, tones: &[String], are_counts: bool) -> Markup {
        let figure = |value: f64| {
            if are_counts && value.fract() == 0.0 { format!("{value:.0}") } else { figure(value) }
        };
        let across = |value: f64| format!("{}%", px(100.0 * axis.share(value).clamp(0.0, 1.0)));
        let line = |class: &str, from: f64, to: f64| html! { line class=(class) x1=(across(from)) x2=(across(to)) y1="50%" y2="50%" {} };
        let row = |series: &Series, tone: &str, (value, spread): (f64, f64)| {
            html! {
                span { (name(&series.name)) }
                svg class=(tone) aria-hidden="true" {
                    @if self.as_dots { (line("dot", value, value)) } @else { (line("length", 0.0, value)) }
                    @if spread > 0.0 { (line("spread", value - spread, value + spread)) }
                }
                span.number { (figure(value)) @if spread > 0.0 { small { " ± " (figure(spread)) } } }
            }
        };
        html! {
            div.sideways {
                p { (name(&self.titles[1])) ", by " (name(&self.titles[0])) }
                @for (at, group) in self.groups.iter().enumerate() {
                    @if !self.names_series { strong { (name(group)) } }
                    @for (series, tone) in self.series.iter().zip(tones) {
                        @if let Some(bar) = series.at(at) { (row(series, tone, bar)) }
                    }
                }
            }
        }
    }
}
