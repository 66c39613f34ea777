//! The picture around the marks: its size, grid and axes.

use maud::{Markup, html};

use super::Context;
use crate::text::short;

/// The width of a letter of a tick.
pub(super) const LETTER: f64 = 6.8;

/// Ticks have a share of their axis, from the left or from the bottom, and a text.
pub(super) struct Frame<'a> {
    pub titles: &'a [String; 2],
    pub across: Vec<(f64, String)>,
    pub up: Vec<(f64, String)>,
    pub size: [f64; 2],
}

/// A coordinate, to a tenth of a pixel.
pub(super) fn px(value: f64) -> f64 {
    (10.0 * value).round() / 10.0
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    LETTER * ticks.iter().map(|tick| tick.1.chars().count().min(24)).max().unwrap_or(0) as f64
}

impl Frame<'_> {
    /// The size of a chart of lines or bars.
    pub fn usual_size(context: &Context) -> [f64; 2] {
        [if context.is_wide { 1110.0 } else { 530.0 }, 290.0]
    }

    fn left(&self) -> f64 {
        32.0 + widest(&self.up)
    }

    pub fn width(&self) -> f64 {
        self.size[0] - self.left() - 16.0
    }

    fn is_slanted(&self) -> bool {
        (widest(&self.across) + 4.0) * self.across.len() as f64 > self.width()
    }

    pub fn x(&self, share: f64) -> f64 {
        px(self.left() + share * self.width())
    }

    pub fn y(&self, share: f64) -> f64 {
        let below = match (self.across.is_empty(), self.is_slanted()) {
            (true, _) => 26.0,
            (false, false) => 44.0,
            (false, true) => 38.0 + 0.6 * widest(&self.across),
        };
        px(16.0 + (1.0 - share) * (self.size[1] - below - 16.0))
    }

    pub fn draw(&self, context: &Context, marks: Markup) -> Markup {
        let ([left, right], [bottom, top]) =
            ([0.0, 1.0].map(|at| self.x(at)), [0.0, 1.0].map(|at| self.y(at)));
        html! {
            svg viewBox={ "0 0 " (self.size[0]) " " (self.size[1]) } role="img" aria-label=(short(context.title)) {
                @for (share, text) in &self.up {
                    path.grid d={ "M" (left) " " (self.y(*share)) "H" (right) } {}
                    text.tick x=(px(left - 7.0)) y=(px(self.y(*share) + 4.0)) text-anchor="end" { (text) }
                }
                @for (share, text) in &self.across {
                    @let (x, y) = (self.x(*share), px(bottom + 17.0));
                    path.axis d={ "M" (x) " " (bottom) "v4" } {}
                    @if self.is_slanted() {
                        text transform={ "translate(" (px(x + 4.0)) " " (px(y - 2.0)) ") rotate(-35)" } text-anchor="end" {
                            (short(text))
                        }
                    } @else {
                        text x=(x) y=(y) text-anchor="middle" { (short(text)) }
                    }
                }
                path.axis d={ "M" (left) " " (top) "V" (bottom) "H" (right) } {}
                text.axis-title x=(self.x(0.5)) y=(self.size[1] - 6.0) text-anchor="middle" { (short(&self.titles[0])) }
                text.axis-title transform={ "translate(13 " (self.y(0.5)) ") rotate(-90)" } text-anchor="middle" {
                    (short(&self.titles[1]))
                }
                (marks)
            }
        }
    }
}
