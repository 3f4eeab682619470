//! `(session, inputs, host, now) → (session, events, effects)`, and the order in which the rules run.

use jiff::Timestamp;

use super::adoption::FoundProcess;
use super::commands::apply_command;
use super::limits::BacklogUsage;
use super::observe::observe;
use super::peers::Host;
use super::state::Session;
use super::step::{Decision, Step};
use super::workspace::ForgeNews;
use super::{
    adoption, delivery, family, handoff, history, lane, lifecycle, limits, liveness, ownership, recovery,
    verdict, wedge, work, workspace,
};
use crate::model::{
    Actor, Cause, Command, Effect, Event, Fallback, FallbackOffer, Goal, Observation, Phase, Policy, Reason,
    Refusal, WorktreeOutcome, WriteId,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// The first input of a new session.
    Created,
    /// The first input of a found session, or a process that somebody has started in its conversation since.
    Found(FoundProcess),
    Counted(BacklogUsage),
    /// A new daemon has loaded the session, and knows of no effect in progress.
    Loaded,
    /// Records of the session were lost or damaged, and have been rebuilt.
    Rebuilt {
        detail: String,
        /// Its run is over, and whether a person meant that was lost too.
        ending_is_lost: bool,
    },
    /// A found session's environment was only in the last daemon's memory, and its process has gone.
    SettingsLost,
    Observed(Observation),
    /// The inputs that follow are this actor's request. Without it they are dogwatch's own.
    By(Actor),
    Command(Command),
    Forge(ForgeNews),
    Worktree(WorktreeOutcome),
    /// The brief for the handoff of this number. `None` if there is nothing to tell.
    Briefed {
        handoff: u32,
        brief: Option<String>,
    },
    /// The launch that a fallback would be, or why there can be none.
    FallbackOffered(Fallback, Box<Result<FallbackOffer, String>>),
    /// The config has changed.
    Reconfigured,
}

/// Takes the inputs in order, and then does whatever has become possible or due.
pub fn decide(
    session: &Session,
    inputs: impl IntoIterator<Item = Input>,
    policy: &Policy,
    host: &Host,
    now: Timestamp,
) -> Result<Decision, Refusal> {
    let mut step = Step::new(session.clone(), policy, host, now);
    for input in inputs {
        take_input(&mut step, input)?;
    }
    advance(&mut step);
    if step.person_acted {
        delivery::dismiss_failures(&mut step);
    }
    ownership::review_ownership(&mut step);
    Ok(step.finish(session))
}

fn take_input(step: &mut Step, input: Input) -> Result<(), Refusal> {
    match input {
        Input::Created => {
            workspace::check_directory_stays(step)?;
            note_created(step);
        }
        Input::Found(finding) => adoption::note_finding(step, finding),
        Input::Counted(tally) => limits::note_tally(step, tally),
        Input::Loaded if step.session.is_remote(step.host) => workspace::repeat_removal(step),
        Input::Loaded => {
            step.was_away = true;
            lifecycle::repeat_open_effects(step);
            handoff::reconsider_fallback(step);
            work::repeat_look(step);
            workspace::repeat_removal(step);
        }
        Input::Rebuilt { detail, ending_is_lost } => note_rebuilt(step, detail, ending_is_lost),
        Input::SettingsLost => step.session.adoption.note_settings(false),
        Input::Observed(observation) => observe(step, observation),
        Input::By(actor) => step.actor = actor,
        Input::Command(command) => apply_command(step, command)?,
        Input::Briefed { handoff, brief } => recovery::note_briefed(step, handoff, brief),
        Input::FallbackOffered(way, offer) => handoff::note_offer(step, way, *offer),
        Input::Reconfigured => handoff::reconsider_fallback(step),
        Input::Forge(news) => workspace::note_forge_news(step, news),
        Input::Worktree(outcome) => workspace::note_worktree(step, outcome),
    }
    Ok(())
}

/// The phases of a step. Each works on what those before it have left.
fn advance(step: &mut Step) {
    if workspace::blocking_removal(step).is_some() {
        return;
    }
    if step.session.is_remote(step.host) {
        return verdict::show_as_remote(step);
    }
    apply_inherited_limits(step);
    match step.session.run.phase {
        Phase::Live => supervise_run(step),
        Phase::Ending { .. } | Phase::Over(_) => recovery::recover(step),
    }
    review_queue(step);
    work::review_follow_up(step);
    verdict::judge(step);
    act_on_verdict(step);
    handoff::review_handoff(step);
    write_to_agent(step);
}

/// First, so that nothing is healed, resumed or prompted that has to stop.
fn apply_inherited_limits(step: &mut Step) {
    family::update_family(step);
    family::enforce_stop_time(step);
}

/// The turn is settled before the caps and the wedge are judged, since only open work can be over a cap or wedged.
fn supervise_run(step: &mut Step) {
    liveness::check_run_timers(step);
    delivery::expire_typed_text(step);
    history::settle_turn(step);
    wedge::end_streaks_at_rest(step);
    delivery::answer_for_resume(step);
    lane::answer_for_team(step);
    delivery::raise_request_again(step);
    limits::enforce_caps(step);
    wedge::watch_for_wedge(step);
    wedge::heal(step);
}

/// Withdraws what may no longer go out and closes what can't be answered. What is left may end a wait or a sleep.
fn review_queue(step: &mut Step) {
    delivery::forget_erased_prompt(step);
    work::review_own_prompt(step);
    workspace::review_pending_reactions(step);
    work::abandon_carried_messages(step);
    lane::close_asks_of_ended_lane(step);
    lane::hand_back_replies(step);
    limits::wait_out_limit(step);
    lifecycle::wake_for_message(step);
}

/// The rules that turn on the state just judged. One that gives an idle agent work comes before those that end it.
fn act_on_verdict(step: &mut Step) {
    workspace::wind_down(step);
    work::deny_unanswered_request(step);
    work::nudge(step);
    handoff::fall_back(step);
    lifecycle::sleep_if_unused(step);
    lane::renew_outdated_lane(step);
    lane::give_up_slot(step);
    lane::watch_wait_for_slot(step);
    workspace::remove_retired_lane(step);
}

/// Last, so that nothing is written to a run that this step ends. A key or an answer goes before a prompt.
fn write_to_agent(step: &mut Step) {
    if step.session.can_write() && !step.session.is_only_watched() {
        delivery::submit_unsent_text(step);
        delivery::offer_control(step);
        delivery::deliver(step);
    }
}

fn note_created(step: &mut Step) {
    step.session.host.clone_from(&step.host.id);
    if step.session.lane.is_some() {
        lane::open_lane(step);
    } else {
        step.act(Effect::Launch);
    }
    step.log(Event::Created { agent: step.session.spec.agent.clone(), mode: step.session.spec.mode });
    if step.session.lane.is_none() {
        verdict::announce_status(step);
    }
}

fn note_rebuilt(step: &mut Step, detail: String, ending_is_lost: bool) {
    if ending_is_lost {
        step.session.lifecycle.record_goal(Goal::Rest(Reason::RecordsLost));
    }
    step.degrade(Cause::new(Reason::RecordsLost, detail));
    lifecycle::set_auto(step, false);
    // The holder remembers write ids that we may not, and would ignore them.
    let unused = u64::try_from(step.now.as_millisecond()).unwrap_or(0);
    step.session.delivery.skip_writes_up_to(WriteId(unused));
}
