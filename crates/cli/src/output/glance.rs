//! What an agent is doing now and how full its context is, as listings show them.

use dogwatch_api::{Context, Session};
use unicode_width::UnicodeWidthStr;

use crate::output::terminal::{Tint, brief};

/// In percent. Agents compact at about this point.
const NEARLY_FULL: u64 = 80;
const NARROWEST_NOTE: usize = 32;

/// Its tool, or else its last words, with the marks that a log gives them.
pub fn doing(session: &Session) -> Option<String> {
    let tool = session.tool.as_ref().map(|tool| format!("▸ {tool}"));
    tool.or_else(|| Some(format!("● {}", session.last_words.as_ref()?))).map(|line| brief(&line, 100))
}

/// "42%", or "84k" where the agent doesn't give the size.
pub fn context(session: &Session) -> (String, Tint) {
    match session.context.map(|context| (context.tokens, percent(context))) {
        None => (String::new(), Tint::Plain),
        Some((_, Some(share))) => {
            (format!("{share}%"), if share < NEARLY_FULL { Tint::Plain } else { Tint::Yellow })
        }
        Some((tokens @ ..1000, None)) => (tokens.to_string(), Tint::Plain),
        Some((tokens @ ..1_000_000, None)) => (format!("{}k", tokens / 1000), Tint::Plain),
        Some((tokens, None)) => (format!("{:.1}M", tokens as f64 / 1e6), Tint::Plain),
    }
}

pub fn percent(Context { tokens, window }: Context) -> Option<u64> {
    tokens.saturating_mul(100).checked_div(window?)
}

/// The columns of a table of sessions that give way to the notes on a narrow terminal, from the right.
pub fn columns_in_the_way(
    heading: &[&str],
    rows: &[impl AsRef<[(String, Tint)]>],
    room: usize,
) -> Vec<usize> {
    let width =
        |at: usize| rows.iter().map(|row| row.as_ref()[at].0.width()).fold(heading[at].len(), usize::max);
    let note = heading.len() - 1;
    let mut needed = (0..note).map(|at| width(at) + 2).sum::<usize>() + width(note).min(NARROWEST_NOTE);
    let mut left_out = Vec::new();
    for at in (0..note).rev().filter(|at| ["DIRECTORY", "AGENT"].contains(&heading[*at])) {
        if needed > room {
            needed -= width(at) + 2;
            left_out.push(at);
        }
    }
    left_out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories_give_way_to_long_notes_first_and_then_agents() {
        let heading = ["NAME", "AGENT", "DIRECTORY", "NOTE"];
        let left_out = |note: &str, room| {
            let row = ["name", "claude", "~/code/api", note].map(|cell| (cell.to_owned(), Tint::Plain));
            columns_in_the_way(&heading, &[row], room)
        };
        let long = "word ".repeat(20);
        assert_eq!([left_out("", 30), left_out(&long, 58)], [[0; 0]; 2]);
        assert_eq!((left_out(&long, 57), left_out(&long, 45)), (vec![2], vec![2, 1]));
    }
}
