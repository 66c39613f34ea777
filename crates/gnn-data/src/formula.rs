//! Keeps spreadsheets from running a cell as a formula: the writer puts an apostrophe before such text and the reader takes it
//! off again.

/// Which texts get the apostrophe.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guard {
    Nothing,
    /// Those that would compute something. Programs read tab-separated files too, so ids such as `@alice` and `-x7Q` stay.
    Formulas,
    /// All that start with a formula's sign and are no numbers.
    Signs,
}

impl Guard {
    /// Text that already has apostrophes before a formula gets one more, so that reading is the exact inverse.
    pub fn applies_to(self, text: &str) -> bool {
        let bare = text.trim_start_matches('\'').trim_start();
        let is_name = || {
            !bare.starts_with('=')
                && bare.chars().all(|letter| letter.is_alphanumeric() || "@_-.".contains(letter))
        };
        self != Self::Nothing
            && bare.starts_with(['=', '+', '-', '@'])
            && !bare.parse::<f64>().is_ok_and(f64::is_finite)
            && (self == Self::Signs || !is_name())
    }

    /// The text that was written as `cell`.
    #[inline]
    pub fn remove(self, cell: &str) -> &str {
        cell.strip_prefix('\'').filter(|text| self.applies_to(text)).unwrap_or(cell)
    }
}
