use std::cmp::Reverse;
use std::collections::BTreeMap;

use gnn_data::grouped;
use maud::{Markup, html};

use super::Context;
use super::frame::{Frame, LETTER, px};
use crate::style::{COLOURINGS, GREY, SHADES};
use crate::text::{name, short};

/// More colours than this cannot be told apart among small dots.
const MOST_COLOURS: usize = 12;
/// At most so many points have their names beside them, if those are short.
const MOST_NAMED: usize = 60;
const MOST_NAME_LETTERS: usize = 12;

/// Named points in a plane, with up to eight ways to colour them, among which the reader chooses.
#[derive(Clone, Debug)]
#[must_use]
pub struct Map {
    titles: [String; 2],
    points: Vec<(String, [f32; 2])>,
    colourings: Vec<Colouring>,
}

#[derive(Clone, Debug)]
struct Colouring {
    title: String,
    /// Each colour's name and tone.
    key: Vec<(String, usize)>,
    /// Each point's.
    tones: Vec<usize>,
}

impl Map {
    /// With the titles of its axes, which have no units, and each point's name and place.
    pub fn new(titles: [&str; 2], points: impl IntoIterator<Item = (String, [f32; 2])>) -> Self {
        Self {
            titles: titles.map(String::from),
            points: points.into_iter().collect(),
            colourings: Vec::new(),
        }
    }

    /// Adds a colouring by each point's labels, unless it would have only one colour. The twelve commonest labels get
    /// colours, and a point with several of those takes the rarest's. Other points are grey.
    pub fn by_label<'a>(
        self,
        title: impl Into<String>,
        labels: impl IntoIterator<Item = Vec<&'a str>>,
    ) -> Self {
        let mut labels = Vec::from_iter(labels.into_iter().take(self.points.len()));
        labels.resize(self.points.len(), Vec::new());
        let mut uses = BTreeMap::<&str, usize>::new();
        labels.iter().flatten().for_each(|label| *uses.entry(label).or_default() += 1);
        let mut common = Vec::from_iter(uses.keys().copied());
        common.sort_by_key(|label| Reverse(uses[label]));
        common.truncate(MOST_COLOURS);
        let rarest = |own: &Vec<&str>| common.iter().rev().find(|label| own.contains(label)).copied();
        let chosen = Vec::from_iter(labels.iter().map(rarest));

        let number =
            |label: &str| label.split(' ').next().and_then(|word| word.parse().ok()).unwrap_or(f64::INFINITY);
        common.sort_by(|one, other| number(one).total_cmp(&number(other)).then(one.cmp(other)));
        // Labels that an earlier colouring has keep their colours, so that a reader can flip between the two.
        let earlier = self.colourings.iter().find_map(|Colouring { key, .. }| {
            let tone = |label: &&str| Some(key.iter().find(|(name, tone)| name == label && *tone < GREY)?.1);
            common.iter().map(tone).collect::<Option<Vec<_>>>()
        });
        let tones = earlier.unwrap_or_else(|| (0..common.len()).collect());
        let tone = |label: Option<&str>| {
            common.iter().position(|other| Some(*other) == label).map_or(GREY, |at| tones[at])
        };
        let has = |is_empty: bool| {
            labels.iter().zip(&chosen).any(|(own, at)| at.is_none() && own.is_empty() == is_empty)
        };
        let rest = match (has(false), has(true)) {
            (true, true) => "other or none",
            (true, false) => "other",
            _ => "none",
        };
        let key = common
            .iter()
            .map(|&label| label.to_owned())
            .zip(tones.iter().copied())
            .chain([(rest.into(), GREY)])
            .collect();
        self.with(Colouring { title: title.into(), key, tones: chosen.iter().copied().map(tone).collect() })
    }

    /// Adds a colouring by a count for each point, in up to five ranges of about equally many points.
    pub fn by_count(self, title: impl Into<String>, counts: impl IntoIterator<Item = usize>) -> Self {
        let counts = Vec::from_iter(counts.into_iter().take(self.points.len()));
        let mut sorted = counts.clone();
        sorted.sort_unstable();
        let tone = |count: &usize| {
            SHADES.start + SHADES.len() * sorted.partition_point(|other| other < count) / sorted.len()
        };
        let range = |run: &[usize]| match (run[0], run[run.len() - 1]) {
            (least, most) if least == most => (grouped(least), tone(&least)),
            (least, most) => (format!("{}–{}", grouped(least), grouped(most)), tone(&least)),
        };
        let key = sorted.chunk_by(|one, other| tone(one) == tone(other)).map(range).collect();
        self.with(Colouring { title: title.into(), key, tones: counts.iter().map(tone).collect() })
    }

    fn with(mut self, mut colouring: Colouring) -> Self {
        colouring.key.retain(|(_, tone)| colouring.tones.contains(tone));
        if colouring.key.len() > 1 && self.colourings.len() < COLOURINGS {
            self.colourings.push(colouring);
        }
        self
    }

    pub(super) fn draw(&self, context: &Context) -> Markup {
        html! {
            div.map {
                @if !self.colourings.is_empty() { span { "Colour by" } }
                @for (way, colouring) in self.colourings.iter().enumerate() {
                    @let id = format!("{}-k{way}", context.id);
                    input type="radio" name=(context.id) id=(id) class={ "k" (way) } checked[way == 0];
                    label for=(id) { (name(&colouring.title)) }
                }
                div.view {
                    (self.plane(context))
                    div {
                        @for (way, Colouring { key, tones, .. }) in self.colourings.iter().enumerate() {
                            ul class={ "key k" (way) } {
                                @for (text, tone) in key {
                                    li tabindex="0" {
                                        i class={ "swatch k" (way) "-" (tone) } {} (name(text)) " "
                                        small { "(" (grouped(tones.iter().filter(|&own| own == tone).count())) ")" }
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    fn plane(&self, context: &Context) -> Markup {
        let few = self.points.len() <= MOST_NAMED;
        let size = [850.0, if few { 440.0 } else { 600.0 }];
        let frame = Frame { titles: &self.titles, across: Vec::new(), up: Vec::new(), size };
        let shown =
            || self.points.iter().enumerate().filter(|(_, point)| point.1.iter().all(|at| at.is_finite()));
        let [across, up] = [0, 1].map(|axis| {
            let values = || shown().map(move |(_, point)| f64::from(point.1[axis]));
            (values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max))
        });
        let share = |at: f32, (low, high): (f64, f64)| {
            if high > low { 0.04 + 0.92 * (f64::from(at) - low) / (high - low) } else { 0.5 }
        };
        let radius = px((150.0 / (self.points.len() as f64).sqrt()).clamp(3.2, 7.0));
        let is_named = few && self.points.iter().all(|point| point.0.chars().count() <= MOST_NAME_LETTERS);
        let spot = |place: &[f32; 2]| (frame.x(share(place[0], across)), frame.y(share(place[1], up)));
        let names = shown().filter(|_| is_named).map(|(_, (text, place))| (&**text, spot(place)));
        let marks = html! {
            @for (at, (text, place)) in shown() {
                @let (x, y) = spot(place);
                @let tones = self.colourings.iter().enumerate().filter_map(|(way, all)| Some((way, all.tones.get(at)?)));
                circle cx=(x) cy=(y) r=(radius) class={ @for (way, tone) in tones { "k" (way) "-" (tone) " " } } {
                    title { (short(text)) }
                }
            }
            @for (text, (x, y)) in beside_dots(&Vec::from_iter(names), radius) {
                text.name x=(px(x)) y=(px(y + 4.0)) text-anchor="middle" { (short(text)) }
            }
        };
        frame.draw(context, marks)
    }
}

/// The middle of each dot's name, on its first side that is free. A name without one is left out.
fn beside_dots<'a>(dots: &[(&'a str, (f64, f64))], radius: f64) -> Vec<(&'a str, (f64, f64))> {
    let mut taken = Vec::from_iter(dots.iter().map(|&(_, middle)| (middle, radius)));
    let place = |&(text, (x, y)): &(&'a str, (f64, f64))| {
        let half = LETTER * text.chars().count() as f64 / 2.0;
        let (aside, above) = (radius + half + 2.0, radius + 7.0);
        let is_free = |&(x, y): &(f64, f64)| {
            taken
                .iter()
                .all(|&(other, its)| (x - other.0).abs() >= half + its || (y - other.1).abs() >= radius + 5.0)
        };
        let middle =
            [(x, y - above), (x, y + above), (x + aside, y), (x - aside, y)].into_iter().find(is_free)?;
        taken.push((middle, half));
        Some((text, middle))
    };
    dots.iter().filter_map(place).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(points: usize) -> Map {
        Map::new(["x", "y"], (0..points).map(|at| (at.to_string(), [at as f32, 0.0])))
    }

    fn key(map: &Map) -> Vec<&str> {
        map.colourings[0].key.iter().map(|entry| &*entry.0).collect()
    }

    #[test]
    fn a_point_takes_its_rarest_label_and_numbers_keep_their_order() {
        let labels = [vec!["10"], vec!["10", "9"], vec!["10"], vec![]];
        let map = map(4).by_label("one colour", vec![vec!["a"]; 4]).by_label("size", labels);
        assert_eq!(
            (key(&map), &map.colourings[0].tones[..]),
            (vec!["9", "10", "none"], &[1, 0, 1, GREY][..])
        );
    }

    #[test]
    fn labels_keep_their_colours_under_a_second_colouring() {
        let [truth, guesses] = [["a", "b", "c"], ["c", "b", "c"]].map(|all| all.map(|label| vec![label]));
        assert_eq!(map(3).by_label("truth", truth).by_label("guess", guesses).colourings[1].tones, [2, 1, 2]);
    }

    #[test]
    fn rare_labels_are_grey_and_equal_counts_stay_together() {
        let names = Vec::from_iter((0..14).map(|at| format!("label {at}")));
        let labels = (0..26).map(|at| vec![&*names[13 - at % 14]]);
        let tones = &map(26).by_label("label", labels).colourings[0].tones;
        assert_eq!(Vec::from_iter((0..26).filter(|&at| tones[at] == GREY)), [12, 13]);
        assert_eq!(
            key(&map(10).by_count("edges", [1, 1, 1, 1, 1, 1, 7, 9, 20, 3000])),
            ["1", "7–9", "20–3,000"]
        );
    }
}
