//! `(after a, b)` and `(depends on T012)`.

use std::ops::Range;

const OPENINGS: [&str; 5] = ["after", "depends on", "depends upon", "depends", "blocked by"];
const EMPHASIS: [char; 2] = ['*', '_'];
const LONGEST: usize = 16 << 10;

pub struct Clause {
    range: Range<usize>,
    /// As they were written. One may be a range such as `T001-T003`, or no name at all.
    pub names: Vec<String>,
}

/// Those outside backticks.
pub fn clauses(line: &str) -> Vec<Clause> {
    let (mut found, mut opened, mut is_code) = (Vec::new(), None, false);
    let has_code = line.matches('`').count().is_multiple_of(2);
    for (at, character) in line.char_indices() {
        match character {
            '`' if has_code => is_code = !is_code,
            '(' if !is_code => opened = Some(at),
            ')' if !is_code => found.extend(opened.take().and_then(|start| clause(line, start..at + 1))),
            _ => {}
        }
    }
    found
}

/// The line without them.
pub fn without(line: &str, clauses: &[Clause]) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for Clause { range, .. } in clauses {
        kept.push_str(line[from.min(range.start)..range.start].trim_end());
        from = range.end;
    }
    kept + &line[from..]
}

fn clause(line: &str, range: Range<usize>) -> Option<Clause> {
    let inside = line[range.start + 1..range.end - 1].trim_start_matches(EMPHASIS);
    let inside =
        inside[..inside.floor_char_boundary(LONGEST)].split_whitespace().collect::<Vec<_>>().join(" ");
    let after = |opening: &&str| {
        let (start, rest) = inside.split_at_checked(opening.len())?;
        (start.eq_ignore_ascii_case(opening) && rest.starts_with([' ', ':', '*'])).then_some(rest)
    };
    let listed = OPENINGS.iter().find_map(after)?.replace(" and ", ",");
    let tidy = |name: &str| name.trim_matches([' ', ':', '*', '`', '"', '\'', '.']).to_owned();
    let is_name = |name: &String| !["", "none", "nothing"].contains(&name.to_lowercase().as_str());
    let names = listed.split([',', ';', '&']).map(tidy).filter(is_name).collect();
    // With the emphasis around it, as in `_(after a)_`.
    let before = range.start - line[..range.start].trim_end_matches(EMPHASIS).len();
    let around = before.min(line.len() - range.end - line[range.end..].trim_start_matches(EMPHASIS).len());
    Some(Clause { range: range.start - around..range.end + around, names })
}
