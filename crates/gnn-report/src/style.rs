//! The style sheet. A mark's class `t0`, `t1`, … is its tone, which is an index into [`TONES`].

/// Colours for categories, then grey, then shades for ordered values. All show on a light and on a dark ground.
const TONES: [&str; 22] = [
    "#2f6fde", "#f08a1c", "#1fa36f", "#dc3f52", "#8f5fd8", "#22b3cf", "#a3703f", "#ee7fc0", "#a9b321",
    "#2c7a7b", "#f2c744", "#8c2f6b", "#8fb4f5", "#7fd6a4", "#f5a99b", "#5c6480", "#aab0ba", "#ecd03a",
    "#6cc45c", "#21a08b", "#35699a", "#5b2a86",
];
pub(crate) const CATEGORIES: usize = 16;
pub(crate) const GREY: usize = CATEGORIES;
pub(crate) const SHADES: std::ops::Range<usize> = GREY + 1..TONES.len();
/// The most ways to colour one map.
pub(crate) const COLOURINGS: usize = 8;
/// The strengths of a heat map's cells.
pub(crate) const HEATS: usize = 10;

/// On a map, a mark's class `k1-3` is its tone under colouring 1. Radio buttons choose among those, without a script.
pub(crate) fn sheet() -> String {
    let mut sheet = include_str!("style.css").replace("\r\n", "\n");
    for (tone, colour) in TONES.iter().enumerate() {
        sheet += &format!(".t{tone}{{color:{colour}}}");
    }
    for heat in 0..HEATS {
        let (strength, text) = (0.04 + 0.106 * heat as f64, if heat >= 7 { "#fff" } else { "inherit" });
        sheet += &format!(".heat .h{heat}{{background:rgb(37 99 214/{strength:.2});color:{text}}}");
    }
    for way in 0..COLOURINGS {
        let chosen = format!(".k{way}:checked~.view");
        sheet += &format!("\n{chosen} .key.k{way}{{display:block}}");
        for (tone, colour) in TONES.iter().enumerate() {
            let class = format!(".k{way}-{tone}");
            sheet += &format!(
                "{chosen} {class}{{color:{colour}}}.view:has(li:is(:hover,:focus) {class}) circle:not({class}){{opacity:.07}}"
            );
        }
    }
    sheet
}
