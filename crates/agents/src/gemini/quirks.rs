//! Where Gemini differs from the protocol, or adds to it.

use std::time::Duration;

use crate::MinVersion;
use crate::acp::{Quirks, Retry};

pub static QUIRKS: Quirks = Quirks {
    // The first two run a command. A prompt that starts with any of the rest is left out at the next load.
    command_marks: &["/", "$", "?", "<session_context>", "<hook_context>"],
    notice_marks: &["[MODE_UPDATE] ", "_[Stream interrupted."],
    has_own_receipts: true,
    replays_before_reply: true,
    diffs_whole_files: true,
    takes_documents_as_images: true,
    oldest: Some(MinVersion {
        release: "0.72",
        harm: "erase a conversation as they load it",
        upgrade: "npm install -g @google/gemini-cli",
    }),
    retry_in_thought,
    directory_in_note,
    command_rule: super::permissions::rule_for,
    edit_rule: Some(|_| "--approval-mode auto_edit, in a folder that it trusts".to_owned()),
};

/// `[in DIRECTORY] (WHY)`. The model writes both, so a note that could be split in two ways is left whole.
fn directory_in_note(note: &str) -> Option<(&str, &str)> {
    let rest = note.strip_prefix("[in ").or_else(|| note.strip_prefix("[current working directory "))?;
    let rest = rest.strip_suffix(" [background]").unwrap_or(rest);
    match rest.split_once("] (") {
        None => Some((rest.strip_suffix(']')?, "")),
        Some((directory, why)) => {
            Some((directory, why.strip_suffix(')').filter(|why| !why.contains("] ("))?))
        }
    }
}

/// `[Retry 1/10] ERROR. Retrying in 4s...`, where 1 is the try that failed. The model's own thoughts start in bold.
fn retry_in_thought(thought: &str) -> Option<Retry> {
    let (count, rest) = thought.strip_prefix("[Retry ")?.split_once("] ")?;
    let (failed, most) = count.split_once('/')?;
    let (error, delay) = rest.rsplit_once(". Retrying in ")?;
    Some(Retry {
        delay: Duration::from_secs(delay.split_once('s')?.0.parse().ok()?),
        error: error.to_owned(),
        count: count.to_owned(),
        is_last: failed.parse::<u32>().ok()?.saturating_add(1) >= most.parse().ok()?,
    })
}
