//! `diff`.

use std::io::{self, IsTerminal};

use dogwatch_api::{DiffQuery, SessionDiff};

use crate::arguments::Diff;
use crate::client::connection::Connection;
use crate::commands::here::{self, Purpose};
use crate::failure::{Failure, Outcome};
use crate::output::patch;
use crate::output::terminal::{say, say_json, warn};

pub async fn diff(connection: &Connection, Diff { name, stat, format }: Diff) -> Outcome {
    let name = here::name(connection, name, Purpose::Read).await?;
    let query = DiffQuery { stat, binary: !format.json && !io::stdout().is_terminal() };
    let changes = connection.reader().await.session_diff_as(&name, query).await?;
    let SessionDiff { diff, base, notes, files } = &changes;
    let explain = || {
        if diff.text.is_empty() && files.as_ref().is_none_or(Vec::is_empty) {
            warn(&format!("{name} has no changes since {base}"));
        } else {
            warn(&format!("the changes of {name} are measured from {base}"));
            notes.iter().for_each(|note| warn(note));
        }
    };
    let print = || match files {
        Some(files) => patch::stat(files).iter().for_each(|line| say(line)),
        None => patch::print(diff),
    };
    if format.json {
        say_json(&changes);
    } else if io::stdout().is_terminal() {
        print();
        explain();
    } else {
        // Afterwards, it would land in the midst of what the next program prints.
        explain();
        print();
    }
    match (diff.truncated, stat) {
        (false, _) => Ok(()),
        (true, false) => {
            Err(Failure::new("the diff is over 4 MiB, and was cut short; --stat lists its files"))
        }
        (true, true) => Err(Failure::new("the diff is too long for all of its files to be listed")),
    }
}
