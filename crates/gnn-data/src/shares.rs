use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::quoted;

/// The shares of training, validation and test rows; by default 80, 10 and 10 per cent.
///
/// Parses from `80,10,10`, `0.8,0.1,0.1` or, without validation, `80,20`. It displays and serialises in the
/// first of these forms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shares {
    percent: [f64; 3],
}

impl Shares {
    /// Shares in these proportions. `train` must be positive; the others may be zero.
    pub fn new(train: f64, valid: f64, test: f64) -> Result<Self, Error> {
        let sum = train + valid + test;
        if !(train > 0.0 && valid >= 0.0 && test >= 0.0 && sum.is_normal()) {
            return Err(Error::Invalid(format!(
                "the shares {train},{valid},{test} cannot be used: training needs a positive share, and the \
                 others zero or more"
            )));
        }
        // Percentages stay as given, so that they survive being displayed and parsed.
        let is_percent = (sum - 100.0).abs() < 1e-9;
        let to_percent = |share: f64| if is_percent { share } else { (share / sum * 1e12).round() / 1e10 };
        Ok(Self { percent: [train, valid, test].map(to_percent) })
    }

    /// The fraction of rows for training.
    pub fn train(&self) -> f64 {
        self.percent[0] / 100.0
    }

    /// The fraction of rows for validation.
    pub fn valid(&self) -> f64 {
        self.percent[1] / 100.0
    }

    /// The fraction of rows for testing.
    pub fn test(&self) -> f64 {
        self.percent[2] / 100.0
    }
}

impl Default for Shares {
    fn default() -> Self {
        Self { percent: [80.0, 10.0, 10.0] }
    }
}

impl FromStr for Shares {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers: Result<Vec<f64>, _> =
            text.split(',').map(|share| share.trim().trim_end_matches('%').parse()).collect();
        // The slack admits 33,33,33.
        let adds_up = |sum: f64| [1.0, 100.0].iter().any(|whole| (sum / whole - 1.0).abs() < 0.0101);
        match numbers.as_deref() {
            Ok(&[train, valid, test]) if adds_up(train + valid + test) => Self::new(train, valid, test),
            Ok(&[train, test]) if adds_up(train + test) => Self::new(train, 0.0, test),
            _ => Err(Error::Invalid(format!(
                "{} is not train,valid,test or train,test adding up to 100 or 1, as in 80,10,10",
                quoted(text)
            ))),
        }
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [train, valid, test] = self.percent;
        write!(formatter, "{train},{valid},{test}")
    }
}

impl TryFrom<String> for Shares {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Shares> for String {
    fn from(shares: Shares) -> Self {
        shares.to_string()
    }
}
