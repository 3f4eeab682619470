//! The texts of dogwatch's own prompts. None holds any of the agent's output, which is untrusted.

use crate::Reason;
use crate::wedge::WEDGES;

pub(crate) fn after_crash(ended: Reason) -> String {
    let what_happened = match ended {
        Reason::Requested => "it was restarted on request",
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

pub(crate) fn after_repair() -> String {
    "[dogwatch] Your last turn could not go on, and a person has since dealt with the cause. Continue with the task."
        .to_owned()
}

pub(crate) fn nudge() -> String {
    "[dogwatch] Your task is not marked as done. If work remains, carry on with it. If it is finished, run \
     `dogwatch mark done`. If only a person can take it further, run `dogwatch mark blocked`, or `dogwatch mark \
     user_review` if it is ready for them to look at. In place of running the command, you may call the mark_task \
     tool if you have it, or make the command the last line of your reply, which needs no permission."
        .to_owned()
}
