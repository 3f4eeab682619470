//! The tmux commands that read a pane and type into it. Each has a short timeout.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use dogwatch_core::Pane;
use dogwatch_holder::folder::Size;
use dogwatch_holder::protocol::Row;
use dogwatch_os::{Native, Processes};
use jiff::Timestamp;
use tokio::io::AsyncWriteExt;

const TIMEOUT: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// tmux tells a client's last key in whole seconds.
const STILL_TYPING_SECONDS: i64 = 2;
const PANE_FORMAT: &str = "#{pane_tty} #{pane_dead} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y} \
    #{session_name}:#{window_index}.#{pane_index}\n#{pane_current_command}";

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("its pane is gone")]
    Gone,
    /// The pane may or may not still exist.
    #[error("tmux doesn't answer: {0}")]
    Silent(String),
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub rows: Vec<Row>,
    pub label: String,
    pub device: PathBuf,
    /// A person who is viewing the pane has just pressed a key.
    pub is_typed_in: bool,
    pub is_viewed: bool,
    /// Column and row.
    pub cursor: (usize, usize),
    /// In the row over the cursor, which at a prompt is the top of the box. Other rows may be another program's.
    pub has_colours: bool,
    /// The program in the foreground.
    command: String,
}

impl Snapshot {
    pub fn token(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.rows.hash(&mut hasher);
        hasher.finish()
    }

    /// The rows down to the cursor's, with that one cut at the cursor.
    pub fn before_cursor(&self) -> Vec<String> {
        let (column, row) = self.cursor;
        let mut rows: Vec<String> = self.rows.iter().take(row + 1).map(|row| row.text.clone()).collect();
        if let Some(last) = rows.last_mut() {
            let mut used = 0;
            last.retain(|character| {
                used += unicode_width::UnicodeWidthChar::width(character).unwrap_or(0);
                used <= column
            });
        }
        rows
    }
}

pub async fn capture(pane: &Pane) -> Result<Snapshot, Error> {
    let id = pane.id.as_str();
    let facts = ["display-message", "-p", "-t", id, PANE_FORMAT];
    let (screen, clients) =
        (["capture-pane", "-p", "-e", "-t", id], ["list-clients", "-F", "#{pane_id} #{client_activity}"]);
    let said = run(pane, &[&facts[..], &screen, &clients].join(&";"), "").await?;
    parse_snapshot(pane, &said)
        .unwrap_or_else(|| Err(Error::Silent("its answer has an unknown form".to_owned())))
}

/// Polls for a snapshot that `is_wanted`. `None` if none comes within `timeout`.
pub async fn wait_for(
    pane: &Pane,
    timeout: Duration,
    is_wanted: impl Fn(&Snapshot) -> bool,
) -> Result<Option<Snapshot>, Error> {
    let deadline = Instant::now() + timeout;
    loop {
        let snapshot = Some(capture(pane).await?).filter(&is_wanted);
        if snapshot.is_some() || Instant::now() > deadline {
            return Ok(snapshot);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

/// Writes the bytes as they are, unless another program has come to the foreground since `seen`.
///
/// A paste goes to this pane alone and past copy mode, where keys would not.
pub async fn write(pane: &Pane, seen: &Snapshot, text: &str) -> Result<(), Error> {
    write_with(pane, seen, text, raw_paste_flags(pane).await?).await
}

/// From 3.7 on, tmux makes control characters visible unless it is told not to.
pub async fn raw_paste_flags(pane: &Pane) -> Result<&'static str, Error> {
    let usage = run(pane, &["list-commands", "paste-buffer"], "").await?;
    let has_flag = usage
        .split(['[', ']'])
        .any(|flags| flags.starts_with('-') && !flags.contains(' ') && flags.contains('S'));
    Ok(if has_flag { "-rS" } else { "-r" })
}

/// [`write`], for many in a row.
pub async fn write_with(pane: &Pane, seen: &Snapshot, text: &str, flags: &str) -> Result<(), Error> {
    let (id, buffer) = (pane.id.as_str(), format!("dogwatch-{}", uuid::Uuid::new_v4().simple()));
    let paste = format!("paste-buffer {flags} -b {buffer} -t {id}");
    let is_plain =
        seen.command.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
    let is_unchanged =
        if is_plain { format!("#{{==:#{{pane_current_command}},{}}}", seen.command) } else { "1".to_owned() };
    let (load, delete) = (["load-buffer", "-b", &buffer, "-"], ["delete-buffer", "-b", &buffer]);
    let commands = [&load[..], &["if-shell", "-F", "-t", id, &is_unchanged, &paste], &delete].join(&";");
    run(pane, &commands, text).await.map(drop)
}

async fn run(pane: &Pane, commands: &[&str], input: &str) -> Result<String, Error> {
    let silent = |cause: &dyn std::fmt::Display| Error::Silent(cause.to_string());
    let has_server = || Native.is_alive(&pane.server).map_err(|error| silent(&error));
    // The server's own program, since tmux refuses a client of another version.
    let program = Native.same_program(pane.server.pid).filter(|_| has_server() == Ok(true));
    let Some(program) = program else {
        return Err(if has_server()? { silent(&"its program can't be found") } else { Error::Gone });
    };
    let mut tmux = tokio::process::Command::new(program);
    tmux.arg("-u").arg("-S").arg(&pane.socket).args(["display-message", "-p", "#{pid}", ";"]);
    tmux.args(commands).env_clear().kill_on_drop(true);
    tmux.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let exchange = async {
        let mut client = tmux.spawn()?;
        if let Some(mut stdin) = client.stdin.take() {
            // If the client has failed, its own error output explains that better.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        client.wait_with_output().await
    };
    let failure = match tokio::time::timeout(TIMEOUT, exchange).await {
        Ok(Ok(output)) => {
            let [said, failure] =
                [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
            let is_missing =
                ["can't find pane", "no current target"].iter().any(|words| failure.contains(words));
            match said.split_once('\n') {
                Some((pid, _)) if pid.parse() != Ok(pane.server.pid) => {
                    "another server has its socket".to_owned()
                }
                Some((_, rest)) if output.status.success() => return Ok(rest.to_owned()),
                Some(_) if is_missing => return Err(Error::Gone),
                _ => failure.trim().to_owned(),
            }
        }
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("nothing came within {} s", TIMEOUT.as_secs()),
    };
    Err(if has_server()? { Error::Silent(failure) } else { Error::Gone })
}

fn sets_a_colour(row: &str) -> bool {
    row.split("\x1b[").skip(1).any(|code| code.starts_with(['3', '9']) && !code.starts_with("39"))
}

fn parse_snapshot(pane: &Pane, said: &str) -> Option<Result<Snapshot, Error>> {
    let mut lines = said.split('\n');
    let [device, is_dead, cols, rows, column, row, label] =
        lines.next()?.splitn(7, ' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    if is_dead == "1" {
        return Some(Err(Error::Gone));
    }
    let (command, size) =
        (lines.next()?.to_owned(), Size { cols: cols.parse().ok()?, rows: rows.parse().ok()? });
    let screen = lines.by_ref().take(size.rows.into()).collect::<Vec<_>>().join("\r\n");
    let last_key = lines
        .filter_map(|client| client.strip_prefix(&pane.id)?.strip_prefix(' ')?.parse::<i64>().ok())
        .max();
    let cursor: (usize, usize) = (column.parse().ok()?, row.parse().ok()?);
    Some(Ok(Snapshot {
        rows: dogwatch_holder::rows_of(size, screen.as_bytes()),
        label: label.to_owned(),
        device: device.into(),
        is_typed_in: last_key
            .is_some_and(|at| (Timestamp::now().as_second() - at).abs() <= STILL_TYPING_SECONDS),
        is_viewed: last_key.is_some(),
        has_colours: screen.lines().nth(cursor.1.saturating_sub(1)).is_some_and(sets_a_colour),
        cursor,
        command,
    }))
}
