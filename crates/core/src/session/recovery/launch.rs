//! Starting the next run.

use super::admission::count_resume;
use crate::model::{Effect, Event, External, Goal, Inspection, Owner};
use crate::session::{Run, Step, lane, verdict, work};

pub(super) fn launch(step: &mut Step, Inspection { resumable: resumes, pane_objection, .. }: Inspection) {
    let goal = step.session.goal();
    step.session.lifecycle.record_goal(Goal::Recover);

    let (automatic, afresh) =
        (matches!(goal, Goal::Recover | Goal::Wake) && !step.session.is_unstarted(), !resumes);
    let mut run = Run { resumes, automatic, ..Run::new(step.session.run.number.next(), step.now) };
    if let Some(actor) = step.session.family.relaunched_by.take().filter(|_| goal == Goal::Relaunch) {
        step.actor = actor;
    }
    let event = match goal {
        // An agent gets a new process, and refills nothing.
        Goal::Relaunch if step.actor.is_agent() => {
            run.work.set_obstacle(step.session.run.obstacle().cloned());
            step.session.work.allow_another_nudge();

            Event::Resume { attempt: None, afresh }
        }
        Goal::Recover => {
            step.session.recovery.attempts += 1;
            count_resume(step);
            // A crash mends no login, so the person who was asked isn't asked again by another failure.
            run.work.set_obstacle(step.session.run.obstacle().cloned());
            // Said first, since the states in between are part of the story even when they are brief.
            verdict::judge(step);
            Event::Resume { attempt: Some(step.session.recovery.attempts), afresh }
        }
        Goal::Wake => {
            // A lane's runs can all be too short to count as stable.
            if step.session.lane.is_some() {
                step.session.recovery.attempts = 0;
            }
            Event::Woken
        }
        Goal::Relaunch | Goal::Rest(_) | Goal::Sleep => {
            work::take_up_unfinished_work(step);
            let session = &mut step.session;
            session.recovery.attempts = 0;
            session.work.refill_continues();

            session.wedge.end_escalation();

            session.limits.clear_limit();

            // A stop withdraws the nudge that was waiting.
            session.work.allow_another_nudge();
            Event::Resume { attempt: None, afresh }
        }
    };
    start_run(step, run, Some(event), pane_objection);
}

pub(super) fn start_run(step: &mut Step, mut run: Run, event: Option<Event>, pane_objection: Option<String>) {
    let had_pane = step.session.pane().is_some();
    if pane_objection.is_some() {
        step.session.adoption.leave_pane();
    }

    let pane = step.session.pane().map(|pane| pane.label.clone());
    let shell = step.session.run.external.take().and_then(|external| external.shell);
    run.external = pane.is_some().then_some(External { owner: Owner::Dogwatch, shell, as_of: None });
    step.session.run = run;
    step.session.limits.begin_run();
    event.into_iter().for_each(|event| step.log(event));
    if let Some(lane) = &mut step.session.lane {
        lane.is_outdated = false;
        lane::announce_pool(step, true);
    }
    if had_pane {
        step.log(Event::Placed { pane, detail: pane_objection });
    }
    step.act(Effect::Launch);
}
