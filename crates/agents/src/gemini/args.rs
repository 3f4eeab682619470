//! Arguments that can't be supervised.

use crate::acp::arguments::*;

pub const ARGUMENTS: Arguments = Arguments::Flags {
    refused: &[
        (&["-p", "--prompt", "-i", "--prompt-interactive"], A_PROMPT),
        (&["-r", "--resume", "--session-id", "--session-file"], A_CONVERSATION),
        (&["-o", "--output-format", "--acp", "--no-acp", "--experimental-acp"], A_PROTOCOL),
        (&["-w", "--worktree"], A_WORKTREE),
        (&["-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session"], NO_SESSION),
    ],
    switches: &["-d", "--debug", "-y", "--yolo", "-s", "--sandbox", "--skip-trust"],
    lists: &[],
};
