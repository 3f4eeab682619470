//! What the agent and its sources say of a live run.

use jiff::Timestamp;

use super::evidence::Reading;
use crate::model::{Activity, Effect, Event, Reason, Source};
use crate::session::{Step, delivery, wedge};

/// Only the first few, since a broken agent could fill the log.
pub(crate) fn note_unreadable(step: &mut Step, what: &str) {
    const MOST_NOTICES: u32 = 5;
    if step.session.run.unreadable_frames < MOST_NOTICES {
        step.session.run.unreadable_frames += 1;
        step.log(Event::Notice { detail: format!("passed over {what}") });
    }
}

pub(crate) fn note_gap(step: &mut Step, records: u64) {
    step.log(Event::Gap { records });
    (step.session.run.has_gap, step.session.run.working_past_turn) = (true, None);
}

pub(crate) fn note_suspension(step: &mut Step, suspended: bool, frozen: bool) {
    let run = &mut step.session.run;
    if (run.suspended, run.frozen) != (suspended, frozen) {
        (run.suspended, run.frozen) = (suspended, frozen);
        if !suspended {
            // While it was stopped, it could neither start up nor obey an interrupt.
            run.grace_from = step.now;
            run.wedge.iter_mut().flat_map(|wedge| &mut wedge.interrupted_at).for_each(|at| *at = step.now);
        }
        // The timeout starts over, since it is now of another length.
        wedge::restart_watch(step);
        step.session.run.evidence.since = step.now;
    }
}

pub(crate) fn note_claim(step: &mut Step, source: Source, activity: Option<Activity>, at: Timestamp) {
    let run = &mut step.session.run;
    let before = run.evidence.reading;
    let is_news = run.evidence.activity(source) != activity;
    run.evidence.record(source, activity, at, step.now);
    match (before, run.evidence.reading) {
        (Reading::Waiting(_), _) if run.checked_in.is_none() => run.grace_from = step.now,
        (Reading::Idle, Reading::Working | Reading::Mixed) => run.unsaved_work = true,
        _ => {}
    }
    run.has_gap &= activity.is_none() || !matches!(source, Source::Protocol | Source::Status);
    run.typed_at.take_if(|_| run.evidence.reading != Reading::Idle);
    run.working_past_turn.take_if(|_| run.evidence.went_idle().is_some());
    if source != Source::Screen && activity == Some(Activity::Working) && is_news {
        run.foreign_prompt_seen = None;
    }
    // The registry and the screen are read after the spool, so their word may be older than the report.
    let works_again = is_news && activity == Some(Activity::Working);
    run.reported_end.take_if(|_| works_again && !matches!(source, Source::Registry | Source::Screen));
    let checks_in = source != Source::Screen
        && matches!(activity, Some(Activity::Idle | Activity::Working | Activity::Alive));
    if checks_in && run.checked_in.is_none() {
        check_in(step, at);
    }
    if is_news {
        delivery::note_activity(step, source, activity, at);
    }
}

fn check_in(step: &mut Step, at: Timestamp) {
    step.session.run.checked_in = Some(at);
    step.log(Event::CheckedIn);
    step.restore_health(&[Reason::NoCheckIn, Reason::FolderMissing, Reason::SeveralConversations]);
    // Agents take no lock on a conversation, so look for a rival after the launch as well as before.
    step.act(Effect::Probe);
}
