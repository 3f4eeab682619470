//! What the agent and its sources say of a live run.

use jiff::Timestamp;

use super::state::{CheckIn, Suspension};
use crate::model::{Activity, Effect, Event, Reading, Reason, Source};
use crate::session::{Step, delivery, wedge};

/// Only the first few, since a broken agent could fill the log.
pub(crate) fn note_unreadable(step: &mut Step, what: &str) {
    const MOST_NOTICES: u32 = 5;
    if step.session.run.liveness.unreadable_frames < MOST_NOTICES {
        step.session.run.liveness.unreadable_frames += 1;
        step.log(Event::Notice { detail: format!("passed over {what}") });
    }
}

pub(crate) fn note_gap(step: &mut Step, records: u64) {
    step.log(Event::Gap { records });
    step.session.run.history.note_gap();
}

pub(crate) fn note_suspension(step: &mut Step, suspension: Suspension) {
    let run = &mut step.session.run;
    if std::mem::replace(&mut run.liveness.suspension, suspension) != suspension {
        if suspension == Suspension::None {
            // While it was stopped, it could neither start up nor act on an interrupt.
            run.liveness.grace_from = step.now;
            run.wedge.restart_interrupt_timer(step.now);
        }
        // The timeout starts over, since it is now of another length.
        wedge::restart_watch(step);
        step.session.run.liveness.evidence.since = step.now;
    }
}

pub(crate) fn note_claim(step: &mut Step, source: Source, activity: Option<Activity>, at: Timestamp) {
    let run = &mut step.session.run;
    let before = run.liveness.evidence.reading;
    let is_news = run.liveness.evidence.activity(source) != activity;
    run.liveness.evidence.record(source, activity, at, step.now);
    match (before, run.liveness.evidence.reading) {
        (Reading::Waiting(_), _) if run.checked_in().is_none() => run.liveness.grace_from = step.now,
        (Reading::Idle, Reading::Working | Reading::Mixed) => run.history.note_work_begun(),
        _ => {}
    }
    if activity.is_some() && matches!(source, Source::Protocol | Source::Status) {
        run.history.close_gap();
    }
    if run.liveness.evidence.reading != Reading::Idle {
        run.delivery.note_not_idle();
    }
    if run.liveness.evidence.went_idle().is_some() {
        run.history.note_idle();
    }
    if is_news && activity == Some(Activity::Working) && source != Source::Screen {
        run.history.clear_foreign_prompt();
        // The registry is read after the spool, so its word may be older than the report.
        if source != Source::Registry {
            run.history.drop_reported_end();
        }
    }
    let checks_in = source != Source::Screen
        && matches!(activity, Some(Activity::Idle | Activity::Working | Activity::Alive));
    if checks_in && run.checked_in().is_none() {
        check_in(step, at);
    }
    if is_news {
        delivery::note_activity(step, source, activity, at);
    }
}

fn check_in(step: &mut Step, at: Timestamp) {
    step.session.run.liveness.check_in = CheckIn::Unvetted(at);
    step.log(Event::CheckedIn);
    step.restore_health(&[Reason::NoCheckIn, Reason::FolderMissing, Reason::SeveralConversations]);
    // Agents take no lock on a conversation, so look for a rival after the launch as well as before.
    step.act(Effect::Probe);
}
