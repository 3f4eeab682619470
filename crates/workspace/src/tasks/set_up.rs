//! The project's files and set-up, in a worktree that a job's agent or reviewer is to get.

use std::time::{Duration, Instant};

use dogwatch_config::secrets::Secrets;
use dogwatch_git::{Checkout, Git};

use super::folder::Order;
use super::halt::{Halt, exit_code};
use super::log::{READ_FOR_TAIL, tail_of};

const TIMEOUT: Duration = Duration::from_hours(1);
/// Of the output, in the sentence that says why it failed.
const LONGEST_QUOTE: usize = 1000;

/// Returns the warnings.
pub fn import(order: &Order, git: &Git, checkout: &Checkout) -> Result<Vec<String>, Halt> {
    checkout.note_imports(order.project.link.iter().chain(&order.project.copy))?;
    Ok(order.project.import(git, checkout)?)
}

/// What the set-up leaves in the background runs on, since the agent may need it.
pub fn for_agent(
    order: &Order,
    git: &Git,
    checkout: &Checkout,
    branch: &str,
    secrets: &Secrets,
) -> Result<(), Halt> {
    import(order, git, checkout)?;
    let Some(shell) = order.project.shell(checkout, branch, &order.env) else { return Ok(()) };
    let (since, mut output) = (Instant::now(), Vec::new());
    let keep_end = |bytes: &[u8]| {
        output.extend(bytes);
        output.drain(..output.len().saturating_sub(READ_FOR_TAIL));
    };
    let is_late = || since.elapsed() > TIMEOUT;
    let status = dogwatch_os::streamed::run(shell, keep_end, is_late)
        .map_err(|error| format!("can't run the project's `setup`: {error}"))?;
    let how = match is_late() {
        true => "ran for over an hour".to_owned(),
        false if exit_code(status)? == 0 => return Ok(()),
        false => format!("failed ({status})"),
    };
    let said = tail_of(&output, LONGEST_QUOTE, secrets);
    let colon = if said.is_empty() { "" } else { ": " };
    Err(format!("the project's `setup` {how}{colon}{said}").into())
}
