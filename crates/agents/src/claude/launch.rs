//! The arguments that put Claude in its conversation, and where that conversation's news will begin.

use std::io;

use dogwatch_core::ConversationId;
use serde_json::json;

use super::args::Args;
use super::follower::Memory;
use super::history::History;
use super::home::Home;
use super::{repair, transcript};
use crate::{McpServer, Plan, Setup, Start};

/// Without it, a subscriber's resume of a long session stops at a menu that offers a summary in its place.
const SUMMARY_THRESHOLD: (&str, &str) = ("CLAUDE_CODE_RESUME_THRESHOLD_MINUTES", "99999999");

pub fn plan(setup: &Setup, start: Start<'_>, last_run: &serde_json::Value) -> io::Result<(Plan, Memory)> {
    let (last, goes_on) = (Memory::of(last_run), !matches!(start, Start::Afresh(_)));
    let choices = last.choices.for_launch(&Args::without_prompt(&setup.args), goes_on || !last_run.is_null());
    let (mut plan, mut memory) = in_conversation(setup, start, last_run)?;
    plan.args = choices.applied_to(&plan.args);
    let (name, never) = SUMMARY_THRESHOLD;
    plan.env.extend((goes_on && setup.variable(name).is_none()).then(|| (name.to_owned(), never.to_owned())));
    (memory.choices, memory.refused) = (choices, last.refused);
    Ok((plan, memory))
}

/// A conversation with a gap goes on as a fork of a repaired copy. Without the fork, Claude would go on writing
/// beside that copy, where neither a person nor its own `--resume` would find it.
fn in_conversation(
    setup: &Setup,
    start: Start<'_>,
    last_run: &serde_json::Value,
) -> io::Result<(Plan, Memory)> {
    let (home, has_unsaved_end) = (Home::of(setup), Memory::has_unsaved_end(last_run));
    let original = match start {
        Start::Resume(id) | Start::Fork(id) => Some(id.clone()),
        Start::Afresh(_) => Args::without_prompt(&setup.args).resumed_conversation(),
    };
    let repair = |id: ConversationId| {
        // What can't be read is left for Claude to judge.
        let text = repair::copy(&home.transcript(&id)?, &id, has_unsaved_end).ok()??;
        Some((id, text))
    };
    let Some((original, text)) = original.and_then(repair) else {
        let (args, history) = for_start(setup, start, last_run)?;
        return Ok((Plan { args, ..Plan::default() }, Memory::at_launch(history)));
    };
    let (mut args, history) = for_start(setup, Start::Fork(&original), last_run)?;
    let (by_id, copy) = (format!("--resume={original}"), setup.folder.join("mended-transcript.jsonl"));
    args.iter_mut()
        .filter(|arg| **arg == by_id)
        .for_each(|arg| *arg = format!("--resume={}", copy.display()));
    let memory =
        Memory::in_repaired_copy(history.map(|history| history.repairing(original)), has_unsaved_end);
    Ok((Plan { args, files: vec![(copy, text)], ..Plan::default() }, memory))
}

fn for_start(
    setup: &Setup,
    start: Start<'_>,
    last_run: &serde_json::Value,
) -> io::Result<(Vec<String>, Option<History>)> {
    let home = Home::of(setup);
    let given = Args::parse(&setup.args).map_err(io::Error::other)?;
    let on_screen = Memory::permission_mode(last_run);
    let new_id = || ConversationId(uuid::Uuid::new_v4().to_string());
    let resuming = |given: Args<'_>, id: &ConversationId| {
        let mode = on_screen.clone().or_else(|| transcript::permission_mode(&home.transcript(id)?));
        [given.for_resume().in_mode(mode.as_deref()), vec![format!("--resume={id}")]].concat()
    };
    Ok(match start {
        Start::Resume(id) => (resuming(given, id), Some(History::at_launch(&home, id.clone()))),
        Start::Fork(source) => {
            let id = new_id();
            let own = vec!["--fork-session".to_owned(), format!("--session-id={id}")];
            ([resuming(given, source), own].concat(), Some(History::of_fork(&home, id, Some(source.clone()))))
        }
        Start::Afresh(_) if given.chooses_conversation() => {
            let history = |id| match given.forks() {
                true => History::of_fork(&home, id, None),
                false => History::of_named(&home, id),
            };
            (given.in_mode(on_screen.as_deref()), given.conversation().map(history))
        }
        Start::Afresh(unused) => {
            // Claude refuses an id that has a transcript, even an empty one.
            let id = unused.filter(|id| home.transcript(id).is_none()).cloned().unwrap_or_else(new_id);
            let args = [given.in_mode(on_screen.as_deref()), vec![format!("--session-id={id}")]].concat();
            (args, Some(History::at_launch(&home, id)))
        }
    })
}

/// Claude puts a mentioned file in the prompt, but leaves a large one to its `Read` tool. A rule can't hold a bracket.
pub fn reading_attachments(setup: &Setup) -> Option<String> {
    let folder = crate::attachments_in(&setup.folder);
    let folder = folder.to_str().filter(|path| path.starts_with('/') && !path.contains(['(', ')']))?;
    Some(format!("--allowedTools=Read(/{folder}/**)"))
}

/// Each of these flags adds to any that the user gave.
pub fn with_server(McpServer { program, args, env }: &McpServer) -> [String; 2] {
    let config = json!({"mcpServers": {McpServer::NAME: {"command": program, "args": args, "env": env}}});
    [format!("--mcp-config={config}"), format!("--allowedTools=mcp__{}", McpServer::NAME)]
}
