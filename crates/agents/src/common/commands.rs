//! An agent's own commands, such as `/compact`.

use std::collections::BTreeSet;

use dogwatch_core::CommandOutcome;

use super::json::clipped;

/// Of those that an agent lists.
pub const MOST_COMMANDS: usize = 2000;
const LONGEST_OUTPUT: usize = 1 << 20;
const LONGEST_FAILURE: usize = 2000;

/// Says which there are instead.
pub fn unknown<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: BTreeSet<&str> = known.into_iter().filter(|name| !name.starts_with('_')).collect();
    let listed = Vec::from_iter(known.iter().map(|name| format!("/{name}"))).join(", ");
    let offer = if known.is_empty() { "none".to_owned() } else { clipped(&listed, LONGEST_FAILURE) };
    format!("the agent has no command /{name} that dogwatch can run; it offers {offer}")
}

pub fn ran(output: &str) -> CommandOutcome {
    CommandOutcome::Ran(without_colours(output, LONGEST_OUTPUT))
}

pub fn failed(why: &str) -> CommandOutcome {
    CommandOutcome::Failed(without_colours(why, LONGEST_FAILURE))
}

fn without_colours(text: &str, longest: usize) -> String {
    clipped(anstream::adapter::strip_str(text).to_string().trim(), longest)
}
