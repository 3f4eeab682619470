//! What is printed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One quantity, for dogwatch and then for those that it is held against.
#[derive(Serialize, Deserialize)]
pub struct Row {
    what: String,
    unit: String,
    figures: Vec<(String, f64)>,
    target: Option<(String, bool)>,
}

impl Row {
    pub fn new<'a>(what: &str, unit: &str, figures: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        let figures = figures.into_iter().map(|(who, figure)| (who.to_owned(), figure)).collect();
        Self { what: what.to_owned(), unit: unit.to_owned(), figures, target: None }
    }

    pub fn at_most(self, most: f64) -> Self {
        Self { target: Some((format!("{most} {}", self.unit), self.figures[0].1 <= most)), ..self }
    }

    /// Against the second figure.
    pub fn at_most_times(self, most: f64) -> Self {
        let ratio = self.figures[0].1 / self.figures[1].1;
        Self {
            target: Some((format!("{most}x {}, is {ratio:.2}x", self.figures[1].0), ratio <= most)),
            ..self
        }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.what)?;
        if let Some((target, is_met)) = &self.target {
            write!(out, " (at most {target}: {})", if *is_met { "met" } else { "MISSED" })?;
        }
        self.figures.iter().try_for_each(|(who, figure)| {
            let decimals = if *figure < 1.0 { 3 } else { 1 };
            write!(out, "\n  {who:<24}{figure:>10.decimals$} {}", self.unit)
        })
    }
}
