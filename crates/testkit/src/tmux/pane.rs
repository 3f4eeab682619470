use std::fs;
use std::time::{Duration, Instant};

use super::{Tmux, literal};
use crate::process::{self, Signal};
use crate::tool;
use crate::wait::{self, TIMEOUT};

/// tmux limits the size of a command, and each byte is an argument.
const BYTES_PER_COMMAND: usize = 512;
const KEY_REPEAT_INTERVAL: Duration = Duration::from_millis(500);

/// One terminal window with one program in it.
pub struct Pane {
    tmux: Tmux,
    id: String,
}

impl Pane {
    pub(super) fn new(tmux: Tmux, id: String) -> Self {
        Self { tmux, id }
    }

    /// Types `text` as it stands, without Enter.
    pub fn type_text(&self, text: &str) {
        self.send_bytes(text.as_bytes());
    }

    /// Presses a key by its tmux name, such as `Enter`, `Escape` or `C-c`.
    pub fn press(&self, key: &str) {
        self.run("send-keys", &["--", &literal(key)]);
    }

    /// Presses `key` for as long as the screen shows `dialog`, after waiting for that to appear.
    ///
    /// Claude Code can drop a key that comes just after a dialog is drawn, so one press is not enough.
    #[track_caller]
    pub fn answer_dialog(&self, dialog: &str, key: &str) {
        self.wait_for(dialog);
        let mut last_press = Instant::now();
        self.wait_until(&format!("{key} to close the dialog {dialog:?}"), |screen| {
            let is_open = screen.contains(dialog);
            if is_open && last_press.elapsed() >= KEY_REPEAT_INTERVAL {
                self.press(key);
                last_press = Instant::now();
            }
            !is_open
        });
    }

    pub fn send_bytes(&self, bytes: &[u8]) {
        for chunk in bytes.chunks(BYTES_PER_COMMAND) {
            let hex = chunk.iter().map(|byte| format!("{byte:02x}"));
            tool::run(self.tmux.command(&["send-keys", "-t", &self.id, "-H"]).args(hex));
        }
    }

    /// Pastes as a terminal does: with CR for LF, and bracketed if the program has asked for that.
    pub fn paste(&self, text: &str) {
        let clipboard = self.tmux.socket.with_extension(format!("clipboard{}", self.id));
        fs::write(&clipboard, text).expect("can't write the text to paste");
        tool::run(self.tmux.command(&["load-buffer", "-b", &self.id]).arg(clipboard));
        self.run("paste-buffer", &["-p", "-d", "-b", &self.id]);
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.run("resize-window", &["-x", &columns.to_string(), "-y", &rows.to_string()]);
    }

    /// Closes the window, which hangs up on the program.
    pub fn close(self) {
        self.run("kill-session", &[]);
    }

    /// The visible text, a line for each row.
    pub fn screen(&self) -> String {
        self.run("capture-pane", &["-p"])
    }

    /// The [`screen`](Self::screen) with the escape sequences for colours and attributes.
    pub fn screen_with_colours(&self) -> String {
        self.run("capture-pane", &["-p", "-e"])
    }

    /// The scrollback, followed by the [`screen`](Self::screen).
    pub fn history(&self) -> String {
        self.run("capture-pane", &["-p", "-S", "-"])
    }

    /// Expands a tmux format, such as `#{alternate_on}`.
    pub fn format(&self, format: &str) -> String {
        self.run("display-message", &["-p", "--", &literal(format)]).trim_end_matches('\n').to_owned()
    }

    /// Returns the first screen that shows `needle`.
    #[track_caller]
    pub fn wait_for(&self, needle: &str) -> String {
        self.wait_until(&format!("{needle:?}"), |screen| screen.contains(needle))
    }

    /// Returns the first screen that is `wanted`.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut wanted: impl FnMut(&str) -> bool) -> String {
        match wait::poll(|| Some(self.screen()).filter(|screen| wanted(screen))) {
            Some(screen) => screen,
            None => panic!("waited {TIMEOUT:?} in vain for {what}; the screen shows:\n{}", self.screen()),
        }
    }

    /// Waits for the program to end, and returns its exit code, or `None` if a signal ended it.
    #[track_caller]
    pub fn wait_for_exit(&self) -> Option<i32> {
        let server = self.format("#{pid}").parse().expect("tmux names its pid");
        self.wait_until("the program to exit", |_| {
            // tmux 3.3 sometimes misses a SIGCHLD, and then never collects the status.
            process::signal(server, Signal::CHILD);
            !self.format("#{pane_dead_status}#{pane_dead_signal}").is_empty()
        });
        self.format("#{pane_dead_status}").parse().ok()
    }

    fn run(&self, action: &str, arguments: &[&str]) -> String {
        tool::run(self.tmux.command(&[action, "-t", &self.id]).args(arguments))
    }
}

impl Drop for Pane {
    fn drop(&mut self) {
        if std::thread::panicking()
            && let Ok(screen) = self.tmux.command(&["capture-pane", "-t", &self.id, "-p"]).output()
        {
            eprintln!("--- pane {}\n{}", self.id, String::from_utf8_lossy(&screen.stdout).trim_end());
        }
    }
}
