//! The texts of dogwatch's own prompts. None holds any of the agent's output, which is untrusted.

use crate::model::{Reason, WEDGES};

pub(crate) fn after_crash(ended: Reason) -> String {
    let what_happened = match ended {
        Reason::Requested => "it was restarted on request",
        Reason::Throttled => "it had reached a limit, and was restarted with another model",
        Reason::Rebooted => "the machine restarted",
        _ if WEDGES.contains(&ended) => "it had stopped making progress, and was restarted",
        _ => "it ended unexpectedly",
    };
    format!(
        "[dogwatch] Your process was cut off in the middle of a turn: {what_happened}. The conversation has been \
         resumed. Any command that was running has been ended, and may or may not have taken effect. Before you \
         act, find out what is already done and what is still pending. Then carry on with the task."
    )
}

pub(crate) fn after_interrupt(reason: Reason) -> String {
    let what_happened = match reason {
        Reason::Budget => "the session had reached a cap on its use, which a person has since raised",
        Reason::ToolStalled => {
            "a tool had neither worked nor printed for a long time. It may or may not have taken effect, so check \
             before you run it again"
        }
        _ => "it had stopped making progress",
    };
    format!("[dogwatch] Your turn was interrupted automatically: {what_happened}. Continue with the task.")
}

pub(crate) fn after_error() -> String {
    "[dogwatch] Your turn was ended by an error at the provider. Continue with the task.".to_owned()
}

pub(crate) fn after_limit() -> String {
    "[dogwatch] Your turn was ended by a limit, which should now be over. Continue with the task.".to_owned()
}

pub(super) fn after_repair() -> String {
    "[dogwatch] Your last turn could not go on, and a person has since dealt with the cause. Continue with the task."
        .to_owned()
}

pub(super) fn denial() -> String {
    "[dogwatch] Your request was denied automatically, because nobody is here to answer it. Don't repeat it, and don't \
     try to get round the denial. Find another way with the permissions that you have; for a question, go by your own \
     judgement and say what you assumed. If only a person can take the task further, mark it blocked: call the \
     mark_task tool if you have it, or else make `dogwatch mark blocked` the last line of your reply."
        .to_owned()
}

/// It names only ways that no agent's sandbox or permissions can close.
pub(super) fn nudge() -> String {
    "[dogwatch] Your task is not marked as done. If work remains, carry on with it. If it is finished, call the \
     mark_task tool if you have it, or else make `dogwatch mark done` the last line of your reply. Don't run that \
     line in your shell, where a sandbox or a permission could stop it. In place of done, use blocked if only a \
     person can take the task further, or user_review if it is ready for them to look at."
        .to_owned()
}
