//! Writing to an external run through its pane: each write at most once, and none to a shell or a dialog by mistake.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_agents::{EncodedInput, Finder, PASTE_END, is_typed_as};
use dogwatch_core::{Action, Message, Pane, ProcessId, SLOWEST_BYTES_A_SECOND, WriteId};
use dogwatch_os::{Native, Processes, Signal, tty};
use tokio::time::{Instant, sleep};

use super::tmux::{self, Snapshot};
use crate::runner::report::{RunEvent, RunReporter};
use crate::runner::supervised::Supervised;
use crate::runner::write_log::WriteLog;

/// How long an agent gets to read and draw a text. A long text gets more.
const DRAW_TIMEOUT: Duration = Duration::from_secs(10);
/// Every terminal's input queue takes this much at once, so no part waits unseen inside tmux.
const MAX_PIECE_BYTES: usize = 1000;
/// A terminal doesn't report that its input has been read, so that is polled.
const POLL_INTERVAL: Duration = Duration::from_millis(2);
const CURSOR_TIMEOUT: Duration = Duration::from_secs(2);
const END_KEY: &str = "\x1b[F";

struct PaneWriter {
    pane: Pane,
    agent: ProcessId,
    shell: Option<ProcessId>,
    /// For a prompt, which must show in the agent's prompt box.
    prompt: Option<(&'static dyn Finder, Message)>,
    /// The keys that end the write, if it is a line.
    enter: String,
    write_log_file: PathBuf,
}

impl Supervised {
    /// The reason, if the agent's key bindings leave no key that submits a prompt.
    pub fn lacks_submit_key(&self) -> Option<String> {
        let is_typed_into = self.run.screen.is_some() && !self.session.run.is_shared();
        self.driver.finder().filter(|_| is_typed_into)?.submit_keys(&self.setup()).err()
    }

    pub fn write_to_pane(
        &self,
        id: WriteId,
        action: &Action,
        writing: EncodedInput,
        reporter: RunReporter,
        runtime: &tokio::runtime::Handle,
    ) {
        let Some((pane, agent)) = self.open_pane() else { return };
        let message =
            self.session.messages().iter().find(|message| *action == Action::Prompt(message.id.clone()));
        let writer = PaneWriter {
            pane: pane.clone(),
            agent: agent.clone(),
            shell: self.shell(),
            prompt: self.driver.finder().zip(message.cloned()),
            enter: match self.driver.finder().filter(|_| message.is_some()) {
                Some(finder) => finder.submit_keys(&self.setup()).unwrap_or_default(),
                None => "\r".to_owned(),
            },
            write_log_file: self.write_log_file(),
        };
        let one_at_a_time = self.run.typing.clone();
        runtime.spawn(async move {
            let _turn = one_at_a_time.lock().await;
            let was_written = writer.write(id, &writing).await;
            reporter.send(RunEvent::PaneWritten { id, was_written });
        });
    }
}

impl PaneWriter {
    /// Whether any of it may have been typed, now or before.
    async fn write(&self, id: WriteId, writing: &EncodedInput) -> bool {
        let Ok(mut written) = WriteLog::read(self.write_log_file.clone()) else { return false };
        if written.has(id) {
            self.close_open_paste().await;
            self.send_what_was_typed().await;
            return true;
        }
        let Ok(seen) = tmux::capture(&self.pane).await else { return false };
        let is_as_judged =
            writing.screen_token.is_none_or(|token| token == seen.token() && !seen.is_typed_in);
        if !is_as_judged
            || !is_in_foreground(&self.agent)
            || self.finds_draft(&seen).await
            || written.add(id).is_err()
        {
            return false;
        }
        if let Err(error) = self.type_out(&seen, &writing.text).await {
            tracing::warn!(%error, pane = self.pane.label, "a write may not have arrived");
        }
        true
    }

    /// Without colours, an agent's hint looks like a draft with the cursor before it. End moves that only in a draft.
    async fn finds_draft(&self, seen: &Snapshot) -> bool {
        if self.prompt.as_ref().is_none_or(|(finder, _)| finder.draft(&seen.rows).is_none()) {
            return false;
        }
        if tmux::write(&self.pane, seen, END_KEY).await.is_err() || !self.agent_reads(seen).await {
            return true;
        }
        let has_changed =
            |now: &Snapshot| now.cursor != seen.cursor || now.token() != seen.token() || now.is_typed_in;
        !matches!(tmux::wait_for(&self.pane, CURSOR_TIMEOUT, has_changed).await, Ok(None))
    }

    /// A daemon that was killed between a prompt and its Enter has left that in the box.
    async fn send_what_was_typed(&self) {
        let (Some((finder, message)), Ok(seen)) = (&self.prompt, tmux::capture(&self.pane).await) else {
            return;
        };
        let is_untouched =
            finder.draft(&seen.rows).is_some_and(|draft| is_typed_as(message, &draft)) && !seen.is_typed_in;
        if is_untouched && has_been_read(&seen) && is_in_foreground(&self.agent) {
            // If this fails too, the message ends as unconfirmed.
            let _ = tmux::write(&self.pane, &seen, &self.enter).await;
        }
    }

    /// What a hung agent leaves unread goes to its shell when it dies. So an Enter waits until the rest has been
    /// read and drawn, and what isn't read is taken back.
    async fn type_out(&self, seen: &Snapshot, text: &str) -> Result<(), tmux::Error> {
        let Some(body) = text.strip_suffix(&self.enter).filter(|body| !body.is_empty()) else {
            return tmux::write(&self.pane, seen, text).await;
        };
        let typed = self.type_in_pieces(seen, body).await;
        if typed != Ok(true) {
            self.take_back(seen);
            self.close_open_paste().await;
            return typed.map(drop);
        }
        let has_it = |now: &Snapshot| match &self.prompt {
            Some((finder, _)) => finder.draft(&now.rows).is_some() && has_been_read(now),
            None => now.token() != seen.token() && has_been_read(now),
        };
        let timeout = DRAW_TIMEOUT + Duration::from_secs(text.len() as u64 / SLOWEST_BYTES_A_SECOND);
        let ready =
            tmux::wait_for(&self.pane, timeout, |now| has_it(now) || !is_in_foreground(&self.agent)).await;
        if matches!(ready, Ok(Some(_))) && is_in_foreground(&self.agent) {
            return tmux::write(&self.pane, seen, &self.enter).await;
        }
        self.take_back(seen);
        ready.map(drop)
    }

    fn take_back(&self, seen: &Snapshot) {
        let _ = tty::discard_unread(&seen.device);
        // A shell that has read the start of a line would run it with the next Enter. This is its Ctrl-C.
        if let Some(shell) = self.shell.as_ref().filter(|shell| is_in_foreground(shell)) {
            let _ = Native.signal(shell, Signal::INT);
        }
    }

    /// Returns whether all of it was written. Each piece waits until the agent has read the one before.
    async fn type_in_pieces(&self, seen: &Snapshot, text: &str) -> Result<bool, tmux::Error> {
        let flags = tmux::raw_paste_flags(&self.pane).await?;
        for (place, piece) in pieces(text).enumerate() {
            if place == 1 {
                let _ = fs::write(self.open_paste_file(), "");
            }
            if place > 0 && !self.agent_reads(seen).await {
                return Ok(false);
            }
            tmux::write_with(&self.pane, seen, piece, flags).await?;
        }
        let _ = fs::remove_file(self.open_paste_file());
        Ok(true)
    }

    async fn agent_reads(&self, seen: &Snapshot) -> bool {
        let deadline = Instant::now() + DRAW_TIMEOUT;
        loop {
            // In this order: if the agent is still in front afterwards, no shell has done the reading.
            let (is_read, is_there) = (has_been_read(seen), is_in_foreground(&self.agent));
            if is_read || !is_there || Instant::now() > deadline {
                return is_read && is_there;
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// It exists from a text's first piece to its last.
    fn open_paste_file(&self) -> PathBuf {
        self.write_log_file.with_file_name("open-paste")
    }

    /// An agent would take all later keys for a part of a paste that was broken off.
    async fn close_open_paste(&self) {
        if fs::remove_file(self.open_paste_file()).is_ok()
            && let Ok(seen) = tmux::capture(&self.pane).await
            && is_in_foreground(&self.agent)
        {
            let _ = tmux::write(&self.pane, &seen, PASTE_END).await;
        }
    }
}

/// No piece has a line's end after any text, so a shell that gets one has nothing to run.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let fitting = &text[..text.floor_char_boundary(MAX_PIECE_BYTES)];
        let start = fitting.len() - fitting.trim_start_matches(['\n', '\r']).len();
        let end = match fitting[start..].find(['\n', '\r']) {
            Some(length) => start + length,
            None if fitting.len() == text.len() => text.len(),
            // Half an escape sequence could pass for the Esc key.
            None => fitting
                .rfind('\x1b')
                .filter(|at| at + PASTE_END.len() > fitting.len())
                .unwrap_or(fitting.len()),
        };
        let piece;
        (piece, text) = text.split_at(end);
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

pub fn is_in_foreground(agent: &ProcessId) -> bool {
    let runs =
        Native.get(agent.pid).ok().flatten().is_some_and(|it| it.id == *agent && !it.exited && !it.stopped);
    runs && Native.job(agent.pid).is_some_and(|job| job.is_foreground)
}

fn has_been_read(seen: &Snapshot) -> bool {
    tty::unread(&seen.device).is_ok_and(|count| count == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_ends_no_line_of_its_own_and_splits_no_escape() {
        assert_eq!(pieces("a\n\nb\nc\n").collect::<Vec<_>>(), ["a", "\n\nb", "\nc", "\n"]);
        let long = "é".repeat(MAX_PIECE_BYTES / 2 - 1);
        assert_eq!(pieces(&format!("{long}{PASTE_END}")).collect::<Vec<_>>(), [long.as_str(), PASTE_END]);
    }
}
