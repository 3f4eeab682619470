//! How a digest lays out one session or job.

use crate::output::terminal::{Tint, brief, columns};

const LABEL: usize = 10;
const TEXT_LINES: usize = 4;

/// Of a row's text.
pub fn width() -> usize {
    columns().saturating_sub(LABEL + 2).clamp(20, 200)
}

pub fn start_of(text: &str) -> Vec<String> {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty()).map(|line| brief(line, width()));
    let shown: Vec<String> = lines.by_ref().take(TEXT_LINES).collect();
    shown.into_iter().chain(lines.next().map(|_| "…".to_owned())).collect()
}

/// A row without lines is left out.
pub fn block<const N: usize>(heading: String, rows: [(&str, Vec<String>); N]) -> String {
    let row = |(label, lines): (&str, Vec<String>)| {
        let label = Tint::Faint.on(&format!("{label:<LABEL$}"));
        (!lines.is_empty()).then(|| format!("\n  {label}{}", lines.join(&format!("\n  {:LABEL$}", ""))))
    };
    heading + &rows.into_iter().filter_map(row).collect::<String>()
}

pub fn needing_you(count: usize) -> String {
    match count {
        0 => "none needs you".to_owned(),
        1 => Tint::Yellow.on("1 needs you"),
        count => Tint::Yellow.on(&format!("{count} need you")),
    }
}
