//! Which rule takes each fact about a run.

use super::limits::AllowanceUse;
use super::liveness::Suspension;
use super::step::Step;
use super::{delivery, history, lifecycle, limits, liveness, recovery, wedge, work};
use crate::model::{Cause, Event, Fact, Observation, Reason};

pub(super) fn observe(step: &mut Step, Observation { run, at, fact }: Observation) {
    if run != step.session.run.number || step.session.is_remote(step.host) {
        return;
    }
    let over = step.session.run.is_over();
    match fact {
        // The conversation and its history outlast the run's processes.
        Fact::ConversationIs(conversation) => history::switch_conversation(step, conversation),
        Fact::ModelIs(model) => history::note_model(step, &model),
        Fact::ModelOverruled { wanted, given } => {
            history::note_model(step, &given);
            let cause = "a wrapper puts its own --model after dogwatch's flags";
            step.log(Event::Notice { detail: format!("it goes on with {given}, not {wanted}: {cause}") });
        }
        Fact::Saved(saved) => history::note_saved(step, saved, at),
        Fact::CommandEnded(id, outcome) => delivery::note_command_ended(step, &id, outcome),
        Fact::MendedCopy { original, copy } => history::note_mended_copy(step, original, copy),
        Fact::ToolBegan(tool) => history::note_tool_began(step, tool),
        Fact::ToolEnded(id) => history::note_tool_ended(step, &id),
        Fact::LastWords(text) => history::note_last_words(step, &text),
        Fact::ContextTokens(tokens) => history::note_context_tokens(step, tokens),
        Fact::ContextWindow(window) => history::note_context_window(step, window),
        Fact::FilesChanged { since, have_changed } => work::note_changes(step, since, have_changed),
        Fact::Used(more) => limits::note_used(step, more, at),
        Fact::Allowance { period, used_percent, resets_at } => {
            limits::note_share(step, period, AllowanceUse { used_percent, resets_at, seen_at: at });
        }
        Fact::Uncounted(backlog) => step.session.limits.add_backlog(backlog),
        Fact::CallsTool => delivery::mark_ambiguous(step),
        Fact::Gap { records } => liveness::note_gap(step, records),
        Fact::Cleared(result) => recovery::note_cleared(step, result),
        Fact::Inspected(result) => recovery::note_inspected(step, result),

        // Nothing revives a run.
        _ if over => {}

        Fact::Started { holder, child } => {
            step.log(Event::Started { pid: child.pid, holder_pid: holder.pid });
            step.session.run.holder = Some(holder);
            step.session.run.agent = Some(child);
        }
        Fact::NotStarted { error } => liveness::note_not_started(step, error, at),
        Fact::AgentIs(agent) => step.session.run.agent = Some(agent),
        Fact::Says(source, activity) => liveness::note_claim(step, source, activity, at),
        Fact::ReportsEnd { end, reply } => history::note_reported_end(step, end, reply, at),
        Fact::GivesUp(why) => history::note_giving_up(step, why, at),
        Fact::Unrecognised(_) if step.session.run.checked_in().is_some() => {}
        Fact::Unrecognised(detail) => lifecycle::end_run(step, Cause::new(Reason::LaunchFailed, detail)),
        Fact::PromptBox(prompt_box) => delivery::note_prompt_box(step, prompt_box),
        Fact::Asks(ask) => delivery::note_ask(step, ask),
        Fact::ToolReturned(call) => wedge::note_tool_call(step, call, at),
        Fact::SubagentEnded(subagent) => wedge::end_streak(step, Some(&subagent)),
        Fact::Memory(bytes) => limits::note_memory(step, bytes),
        Fact::Leaving => step.session.run.liveness.note_leaving(),
        Fact::Suspended(false) => liveness::note_suspension(step, Suspension::None),
        Fact::Suspended(true) => liveness::note_suspension(step, Suspension::ByPerson),
        Fact::Frozen => liveness::note_suspension(step, Suspension::Frozen),
        Fact::Background(has_work) => step.session.run.liveness.note_background_work(has_work),
        Fact::HasClient(has_client) => step.session.run.liveness.note_client(has_client),
        Fact::Viewed(is_viewed) => step.session.run.liveness.note_viewer(is_viewed),
        Fact::Retrying(retry) => step.session.run.limits.note_retry(retry, step.now),
        Fact::Plain => step.session.run.capabilities.is_plain = true,
        Fact::KnowsRepeats => step.session.run.capabilities.knows_repeats = true,
        Fact::RefusesOurFlags => recovery::relaunch_without_our_flags(step),
        Fact::Unfit(why) => lifecycle::end_run(step, Cause::new(Reason::LaunchFailed, why)),
        Fact::NotResumable => step.session.run.capabilities.is_last = true,
        Fact::ConversationGone(detail) => {
            lifecycle::end_run(step, Cause::new(Reason::TranscriptGone, detail))
        }
        Fact::EmptyConversationGone(detail) => recovery::replace_lost_conversation(step, detail),
        Fact::Unreadable(what) => liveness::note_unreadable(step, &what),
        Fact::LimitMenu(shown) => step.session.run.limits.note_menu(shown),
        Fact::ContinuesByItself(will) => step.session.run.limits.note_own_continuation(will),
        Fact::Wrote(write) => {
            step.session.run.delivery.note_written(write);
            delivery::note_prompt_written(step, write);
        }
        Fact::Declined(write) => {
            delivery::note_control_declined(step, write);
            delivery::note_prompt_declined(step, write);
            delivery::forget_screen(step);
        }
        Fact::Exited(exit, occupancy) => liveness::note_exit(step, &exit, &occupancy, at),
        Fact::Vanished(traces) => liveness::note_vanished(step, &traces),
        Fact::LetGo => liveness::note_let_go(step),
        Fact::PaneIsCalled(label) => step.session.adoption.relabel_pane(label),
        Fact::Reached => delivery::repeat_writes(step),
        Fact::Probed(probe) => liveness::note_probe(step, probe),
    }
}
