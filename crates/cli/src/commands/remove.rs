//! `rm`.

use dogwatch_api::{Control, Removal, RemovalQuery, Session, State, WorktreeRemoval};
use dogwatch_core::split_address;

use super::control::{for_each, hold_all_jobs, listed};
use super::here::{self, Purpose};
use crate::arguments::Remove;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render::directory;
use crate::output::terminal::brief;

pub async fn remove(connection: &Connection, remove: Remove) -> Outcome {
    let Remove { sessions, force, keep_worktree, dry_run } = remove;
    let query = RemovalQuery { force, keep_worktree, stop: force };
    let is_selected = |session: &Session| listed(session).is_selected_for_removal(force);
    if !dry_run && !sessions.all && sessions.names.is_empty() {
        here::require_name_in_a_script("rm")?;
    }
    if sessions.all && force && !dry_run {
        hold_all_jobs(connection).await?;
    }
    for_each(connection, sessions, Purpose::ChangeAny, is_selected, async |client, name| {
        if dry_run {
            return Ok(report(name, &client.foresee_removal(name, query).await?, "would be "));
        }
        // `stop` is no part of the hosts protocol, so another host may ignore it.
        if force && (connection.is_about_another_host() || split_address(name).is_some()) {
            if client.session(name).await?.state != State::Stopped {
                client.foresee_removal(name, query).await?;
            }
            client.control(name, Control::Stop).await?;
        }
        Ok(report(name, &client.remove(name, query).await?, ""))
    })
    .await
}

fn report(name: &str, Removal { session, removal }: &Removal, would_be: &str) -> String {
    let mut lines = vec![match session.queued {
        0 => format!("{name} {would_be}removed"),
        queued => format!("{name} {would_be}removed, and its queue of {queued} discarded"),
    }];
    if let Some(WorktreeRemoval { path, kept, saved_as, ignored, abandoned, rescued, rescued_to }) = removal {
        let item = |name: &String| format!("  {}", brief(name, usize::MAX));
        lines.extend(saved_as.iter().map(|name| format!("its work {would_be}saved as {name}")));
        if !abandoned.is_empty() {
            lines.push(format!("commits that no branch has {would_be}saved as:"));
            lines.extend(abandoned.iter().map(item));
        }
        let with = if ignored.is_empty() { "" } else { ", with these ignored files:" };
        let fate = kept.as_ref().map_or(format!("removed{with}"), |why| format!("kept: {why}"));
        lines.push(format!("its worktree {} {would_be}{fate}", directory(path)));
        lines.extend(ignored.iter().map(item));
        if let Some(folder) = rescued_to {
            let were = if would_be.is_empty() { "were" } else { "would be" };
            lines.push(format!("these files {were} moved to {}, for history.keep:", directory(folder)));
            lines.extend(rescued.iter().map(item));
        }
    }
    lines.join("\n  ")
}
