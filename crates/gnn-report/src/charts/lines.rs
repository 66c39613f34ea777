use maud::{Markup, html};

use super::axis::{Axis, is_drawable};
use super::frame::{Frame, px};
use super::{Context, legend};
use crate::text::{figure, short};

/// A longer line is drawn through evenly spaced ones of its points.
const MOST_POINTS: usize = 1000;
/// If no line has more points than this, each shows as a dot.
const MOST_DOTS: usize = 40;
/// The size of the picture that stands in for the usual one on a phone.
const NARROW: [f64; 2] = [330.0, 290.0];

/// Curves over a count, such as of epochs or layers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Lines {
    titles: [String; 2],
    lines: Vec<(String, Vec<[f64; 2]>)>,
    mark: Option<(f64, String)>,
    has_zero: bool,
}

impl Lines {
    /// With the titles of its axes.
    pub fn new(across: impl Into<String>, up: impl Into<String>) -> Self {
        Self { titles: [across.into(), up.into()], lines: Vec::new(), mark: None, has_zero: false }
    }

    /// Adds a line through these points, unless there are none.
    pub fn line(mut self, name: impl Into<String>, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let all = Vec::from_iter(points.into_iter().filter(|point| point.iter().copied().all(is_drawable)));
        let stride = all.len().div_ceil(MOST_POINTS);
        let kept =
            (0..all.len()).filter(|at| at.is_multiple_of(stride) || at + 1 == all.len()).map(|at| all[at]);
        self.lines.extend((!all.is_empty()).then(|| (name.into(), kept.collect())));
        self
    }

    /// Points out one place across, such as the epoch that was kept.
    pub fn mark(self, across: f64, name: impl Into<String>) -> Self {
        Self { mark: is_drawable(across).then(|| (across, name.into())), ..self }
    }

    /// Whether the upright axis includes 0, even if no point comes near it.
    pub fn include_zero(self, has_zero: bool) -> Self {
        Self { has_zero, ..self }
    }

    pub(super) fn draw(&self, context: &Context) -> Markup {
        let names = || self.lines.iter().map(|line| &*line.0);
        let tones = context.tones(names());
        html! {
            (legend(names(), &tones))
            div.roomy { (self.plot(context, Frame::usual_size(context), &tones)) }
            div.narrow { (self.plot(context, NARROW, &tones)) }
        }
    }

    fn plot(&self, context: &Context, size: [f64; 2], tones: &[String]) -> Markup {
        // A finger cannot hover.
        let has_tips = size != NARROW;
        let along = |axis: usize| self.lines.iter().flat_map(|line| &line.1).map(move |point| point[axis]);
        let across = Axis::over(along(0).chain(self.mark.as_ref().map(|mark| mark.0)), 1.0);
        let up = Axis::around(along(1).chain(self.has_zero.then_some(0.0)));
        let frame = Frame { titles: &self.titles, across: across.ticks(), up: up.ticks(), size };
        let place = |&[x, y]: &[f64; 2]| (frame.x(across.share(x)), frame.y(up.share(y)));
        let has_dots = self.lines.iter().all(|line| line.1.len() <= MOST_DOTS);
        let marks = html! {
            @if let Some((at, name)) = &self.mark {
                @let (share, x) = (across.share(*at), frame.x(across.share(*at)));
                path.mark d={ "M" (x) " " (frame.y(0.0)) "V" (px(frame.y(1.0) - 2.0)) } {}
                text x=(x) y=(px(frame.y(1.0) - 5.0)) text-anchor=(if share > 0.5 { "end" } else { "start" }) {
                    (short(name))
                }
            }
            @for ((name, points), tone) in self.lines.iter().zip(tones) {
                g class=(tone) {
                    polyline points={ @for (x, y) in points.iter().map(place) { (x) "," (y) " " } } {
                        @if has_tips { title { (short(name)) } }
                    }
                    @for point in points.iter().filter(|_| has_dots || points.len() == 1) {
                        circle cx=(place(point).0) cy=(place(point).1) r="3" {
                            @if has_tips { title { (short(name)) ": " (figure(point[1])) " at " (px(point[0])) } }
                        }
                    }
                }
            }
        };
        frame.draw(context, marks)
    }
}
