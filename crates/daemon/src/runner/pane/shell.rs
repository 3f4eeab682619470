//! Starting a run at the shell prompt of a person's pane. If the prompt is in any doubt, nothing is run.

use std::path::Path;
use std::time::Duration;

use dogwatch_core::{Fact, Pane, ProcessId};
use dogwatch_holder::folder::RunFolder;
use dogwatch_os::{Native, Processes};
use tokio::time::{Instant, sleep};

use super::tmux::{self, Snapshot};
use crate::runner::launch::holder_program;
use crate::runner::report::{RunEvent, RunReporter};
use crate::runner::supervised::Supervised;

const SHELLS: &[&str] = &["sh", "bash", "zsh", "fish", "dash", "ash", "ksh", "mksh", "tcsh"];
const PROMPT_ENDS: &[char] = &['$', '#', '%', '>', '❯', '›', '»', 'λ', '➜', '→', '▶', '✗', '✔'];
/// How long a shell gets to draw its prompt, or to show what was typed.
const DRAW_TIMEOUT: Duration = Duration::from_secs(2);
const START_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Ctrl-E and Ctrl-U. A half-typed command that passed for a prompt is set aside, for Ctrl-Y, and never run.
const CLEAR_LINE: &str = "\x05\x15";

/// Whether a session's pane could take its next run.
#[derive(Default, PartialEq)]
pub enum PaneCheck {
    #[default]
    Unasked,
    Running,
    Done {
        objection: Option<String>,
    },
}

impl Supervised {
    /// Why the next run couldn't go to the session's pane, once that has been looked into.
    pub fn pane_objection(&mut self) -> Option<Option<String>> {
        if self.session.pane().is_none() || self.session.is_to_rest() {
            return Some(None);
        }
        let PaneCheck::Done { objection } = &mut self.run.pane_check else { return None };
        let objection = objection.take();
        self.run.pane_check = PaneCheck::Unasked;
        Some(objection)
    }

    pub fn check_pane(&mut self, reporter: RunReporter, runtime: &tokio::runtime::Handle) {
        let Some(pane) = self.session.pane().cloned().filter(|_| self.run.pane_check == PaneCheck::Unasked)
        else {
            return;
        };
        let (shell, folder) = (self.shell(), self.run_folder());
        self.run.pane_check = PaneCheck::Running;
        runtime.spawn(async move {
            let last_screen = tmux::capture(&pane).await.map(|snapshot| snapshot.rows).unwrap_or_default();
            let objection = prompt(&pane, shell.as_ref()).await.and_then(|_| command(&folder)).err();
            reporter.send(RunEvent::PaneChecked { last_screen, objection });
        });
    }

    pub fn shell(&self) -> Option<ProcessId> {
        self.session.run.external.as_ref()?.shell.clone()
    }
}

/// A second command for the same folder starts nothing, so this is safe after a crash.
pub async fn start_in_pane(pane: Pane, shell: Option<ProcessId>, folder: RunFolder, reporter: RunReporter) {
    let typed = if folder.claim_file().exists() { Ok(()) } else { type_command(&pane, shell, &folder).await };
    let (deadline, claimant) = (Instant::now() + START_TIMEOUT, || folder.claim().ok().flatten()?.agent);
    while typed.is_ok() && !folder.claim_file().exists() && Instant::now() < deadline {
        sleep(POLL_INTERVAL).await;
    }
    let why = typed.err().unwrap_or_else(|| "its shell didn't run the command".to_owned());
    let not_started = || Fact::NotStarted { error: format!("it didn't start in its pane: {why}") };
    let outcome = claimant().map_or_else(not_started, Fact::AgentIs);
    reporter.send(RunEvent::Launched(Some(outcome)));
}

async fn type_command(pane: &Pane, shell: Option<ProcessId>, folder: &RunFolder) -> Result<(), String> {
    let (command, seen) = (command(folder)?, prompt(pane, shell.as_ref()).await?);
    let write = async |text: &str| tmux::write(pane, &seen, text).await.map_err(|error| error.to_string());
    // In vi's command mode the rest would be taken for keys, and a space is the one that does nothing.
    write(" ").await?;
    until(pane, |snapshot| snapshot.cursor != seen.cursor)
        .await?
        .ok_or("its shell doesn't take text just now")?;
    write(&format!("{CLEAR_LINE}{command}")).await?;
    let prompt_end = seen.before_cursor().concat().trim_end().chars().last();
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let shows_it = |snapshot: &Snapshot| {
        let before = squeezed(&snapshot.before_cursor().concat());
        before.strip_suffix(&squeezed(&command)).is_some_and(|prompt| prompt.chars().last() == prompt_end)
    };
    match until(pane, shows_it).await? {
        Some(_) => write("\r").await,
        None => {
            write(CLEAR_LINE).await.and(Err("its shell didn't show the command as it was typed".to_owned()))
        }
    }
}

/// The command to type. It starts with a space, which keeps it out of most shells' histories.
fn command(folder: &RunFolder) -> Result<String, String> {
    // Single quotes mean the same in all these shells, except around these characters.
    let quoted = |path: &Path| {
        let is_special = |character: char| character.is_control() || "'\\!".contains(character);
        let text = path.to_str().filter(|text| !text.contains(is_special));
        text.map(|text| format!("'{text}'")).ok_or_else(|| format!("the path {path:?} can't be typed safely"))
    };
    let program = holder_program().map_err(|error| error.to_string())?;
    Ok(format!(" {} exec {}", quoted(&program)?, quoted(folder.path())?))
}

async fn prompt(pane: &Pane, shell: Option<&ProcessId>) -> Result<Snapshot, String> {
    // After an `exec` the process is the same, but its name is no longer a shell's.
    let is_shell = |shell: &&ProcessId| {
        let process = Native.get(shell.pid).ok().flatten();
        process.is_some_and(|it| {
            it.id == **shell && !it.exited && SHELLS.contains(&it.name.trim_start_matches('-'))
        })
    };
    tmux::capture(pane).await.map_err(|error| error.to_string())?;
    let shell = shell.filter(is_shell).ok_or("its pane has no shell to return to")?;
    let is_free = |snapshot: &Snapshot| {
        let is_in_foreground = Native.job(shell.pid).is_some_and(|job| job.is_foreground);
        is_in_foreground
            && !snapshot.is_typed_in
            && snapshot.before_cursor().last().is_some_and(|row| is_bare_prompt(row))
    };
    until(pane, is_free).await?.ok_or_else(|| "its pane is not at an empty shell prompt".to_owned())
}

async fn until(pane: &Pane, is_wanted: impl Fn(&Snapshot) -> bool) -> Result<Option<Snapshot>, String> {
    tmux::wait_for(pane, DRAW_TIMEOUT, is_wanted).await.map_err(|error| error.to_string())
}

/// Whether nothing has been typed at a prompt. Shells don't report that, so it is guessed: the row ends as prompts do,
/// and no earlier part of it does.
fn is_bare_prompt(before_cursor: &str) -> bool {
    let row = before_cursor.trim_end();
    // The usual theme of Oh My Zsh has its mark first.
    match row.split_whitespace().collect::<Vec<_>>()[..] {
        ["➜", _] => return true,
        ["➜", _, branch] if branch.starts_with("git:(") && branch.ends_with(')') => return true,
        _ => {}
    }
    let Some(start) = row.strip_suffix(PROMPT_ENDS) else { return false };
    // These are what a shell shows inside an open quote, pipe or here-document.
    let goes_on =
        row.ends_with('>') && start.trim_start().chars().all(|it| it.is_ascii_lowercase() || it == ' ');
    !goes_on && !["$ ", "# ", "% ", "> ", "❯ "].iter().any(|end| start.contains(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_prompt_with_nothing_typed_is_bare() {
        for row in [
            "$ ",
            "me@host:~/api$ ",
            "bash-5.2#",
            "host% ",
            "me@host ~/api (main)> ",
            "❯ ",
            "➜  api ",
            "➜  api git:(main) ",
            "➜  api git:(main) ✗ ",
        ] {
            assert!(is_bare_prompt(row), "{row}");
        }
        for row in [
            "",
            "$ rm -rf ",
            "$ echo x > ",
            "~/api> cat >",
            "> ",
            "dquote> ",
            "for pipe> ",
            "Password: ",
            "➜  api ls",
            "% echo $",
        ] {
            assert!(!is_bare_prompt(row), "{row}");
        }
    }
}
