//! Is it dead? Proof ends a run. Anything less is a doubt.

use std::time::Duration;

use jiff::Timestamp;

use crate::step::Step;
use crate::time::after;
use crate::{
    Cause, Doubt, Effect, EndedRun, Event, Exit, Goal, Occupancy, Origin, Phase, Presence, Probe, Reading,
    Reason, Stage, Turn,
};

/// File times and our clock differ by a little, and so do an exit and its record.
pub(crate) const CLOCK_SLACK: Duration = Duration::from_secs(1);
/// An exit this soon after a key is that person's doing.
const AFTER_A_KEY: Duration = Duration::from_secs(3);
/// The signal of Ctrl-C.
const INTERRUPT: i32 = 2;
/// A conversation that was written to this recently is still in use.
const RECENT: Duration = Duration::from_secs(10);

impl Step<'_> {
    pub(crate) fn note_exit(&mut self, exit: &Exit, occupancy: &Occupancy, at: Timestamp) {
        if let Phase::Ending { cause: Cause { reason: Reason::NoCheckIn, detail }, .. } =
            &mut self.session.run.phase
        {
            detail.push_str(&said(&exit.last_words));
        }
        let run = &self.session.run;
        let exited_unready = run.checked_in.is_none() && exit.code.is_some();
        let who = if run.is_plain { "the program" } else { "the agent" };
        let how = match (exit.signal, exit.code) {
            (Some(signal), _) => Cause::new(Reason::Killed, format!("{who} was killed by signal {signal}")),
            (None, Some(code)) => Cause::new(Reason::Exited, format!("{who} exited with code {code}")),
            (None, None) => Cause::new(Reason::Exited, format!("{who} exited")),
        };
        if exit.agent_lives {
            let words = Some(exit.last_words.trim()).filter(|words| !words.is_empty());
            let reason = if exited_unready { Reason::LaunchFailed } else { how.reason };
            return self.end_run(Cause::new(
                reason,
                words.unwrap_or("the process that started the agent has ended"),
            ));
        }
        let after_key = exit.since_key.is_some_and(|since| since < AFTER_A_KEY);
        let cause = if after_key && (exit.code == Some(0) || exited_unready) {
            left()
        } else if run.is_plain && exit.code == Some(0) {
            Cause::new(Reason::Finished, how.detail)
        } else if run.is_plain
            && after_key
            && (exit.signal == Some(INTERRUPT) || exit.code == Some(128 + INTERRUPT))
        {
            left()
        } else if exited_unready && exit.code.is_some_and(|code| (1..128).contains(&code)) {
            Cause::new(
                Reason::LaunchFailed,
                format!("{} before it was ready{}", how.detail, said(&exit.last_words)),
            )
        } else if run.is_plain {
            let last_line = exit.last_words.trim().lines().last().unwrap_or_default();
            Cause::new(how.reason, how.detail + &said(last_line))
        } else {
            how
        };
        self.conclude(cause, occupancy, at);
    }

    /// The failure is of our making, so it is no news for a person.
    pub(crate) fn start_again_plainly(&mut self) {
        let run = &self.session.run;
        if run.phase == Phase::Live && run.checked_in.is_none() && self.session.goal == Goal::Recover {
            self.session.goal = Goal::Relaunch;
        }
    }

    pub(crate) fn note_not_started(&mut self, error: String, at: Timestamp) {
        // So that the next attempt doesn't meet the same trouble there.
        if self.session.pane.take().is_some() && !self.session.run.automatic {
            self.session.goal = Goal::Relaunch;
        }
        self.conclude(Cause::new(Reason::LaunchFailed, error), &Occupancy::default(), at);
    }

    pub(crate) fn note_probe(&mut self, probe: Probe) {
        self.has_probed = true;
        self.note_look(probe.progress);
        if let Some(missing) = &probe.folder_missing {
            self.degrade(Cause::new(Reason::FolderMissing, missing));
        }
        let doubt = match (&probe.agent, &probe.holder) {
            (Presence::Rebooted, _) | (_, Presence::Rebooted) => {
                let cause = Cause::new(Reason::Rebooted, "the host has booted since the launch");
                return self.discover_end(cause, &probe.occupancy);
            }
            (Presence::Gone, _) => {
                let cause = Cause::new(Reason::ProcessGone, "the agent's process no longer exists");
                return self.discover_end(cause, &probe.occupancy);
            }
            (Presence::Unknown(why), _)
                if self.session.run.was_found() && self.session.run.agent.is_none() =>
            {
                Some(Cause::new(Reason::NoEvidence, why))
            }
            (Presence::Alive, Presence::Gone) if self.session.run.external.is_some() => {
                Some(Cause::new(Reason::PaneGone, "the agent is alive, but its pane is gone"))
            }
            (Presence::Unknown(error), _) => Some(Cause::new(Reason::ProbeFailed, error)),
            (Presence::Alive, Presence::Gone) => {
                Some(Cause::new(Reason::HolderGone, "the agent is alive, but its holder is gone"))
            }
            (Presence::Alive, Presence::Alive | Presence::Unknown(_)) => {
                let missing = probe.folder_missing.map(|detail| Cause::new(Reason::FolderMissing, detail));
                let silent = probe.silence.map(|detail| Cause::new(Reason::ProbeFailed, detail));
                missing.or(silent).or_else(|| self.contest(&probe.occupancy))
            }
        };
        let tools = if self.may_work_through_tools() { probe.progress.tools } else { 0 };
        let (now, progress) = (self.now, probe.progress.output.wrapping_add(tools));
        let run = &mut self.session.run;
        run.vetted |= doubt.is_none() && run.checked_in.is_some();
        let known = run.doubt.take();
        run.doubt = doubt.map(|cause| Doubt {
            cause,
            since: known.as_ref().map_or(now, |known| known.since),
            progress,
            progressed_at: known
                .filter(|known| known.progress == progress)
                .map_or(now, |known| known.progressed_at),
            probed_at: now,
        });
    }

    /// Otherwise its other processes are servers that tick over, which would keep a lost run for ever.
    fn may_work_through_tools(&self) -> bool {
        let (session, run) = (&self.session, &self.session.run);
        match session.turn {
            Turn::Open { in_tool, .. } => in_tool,
            Turn::None | Turn::Over(_) if session.has_ambiguous_message() || run.has_background_work => true,
            // A hook or a subagent can outlast the turn.
            Turn::None | Turn::Over(_) => {
                let since = run.doubt.as_ref().map_or(self.now, |doubt| doubt.since);
                run.checked_in.is_some() && self.now < after(since, self.policy.wedge_after)
            }
        }
    }

    /// An end that nothing recorded. If no daemon was there, it came about when the host was last up.
    pub(crate) fn discover_end(&mut self, cause: Cause, occupancy: &Occupancy) {
        let signs_of_life = [self.host.last_up, occupancy.last_write, Some(self.session.status.since)];
        let while_away = signs_of_life.into_iter().flatten().max().filter(|_| self.was_away);
        let before_it_was_found = self.session.run.external.as_ref().and_then(|external| external.as_of);
        let last_seen = while_away.filter(|_| before_it_was_found.is_none()).map(|latest| {
            // The newest write may then be another process's, from long after the end.
            let is_shared = occupancy.rival.is_some() || self.session.run.foreign_prompt_seen.is_some();
            let since = self.session.status.since;
            if is_shared { self.host.last_up.map_or(since, |up| up.max(since)) } else { latest }
        });
        self.conclude_since(cause, occupancy, self.now, before_it_was_found.or(while_away), last_seen);
    }

    /// Two live processes on one conversation. Ours gives way if it came second and has done nothing.
    fn contest(&mut self, occupancy: &Occupancy) -> Option<Cause> {
        let rival = occupancy.rival.as_ref()?;
        let cause =
            Cause::new(Reason::OpenElsewhere, format!("process {} has the conversation open", rival.pid));
        let came_second = self.session.run.agent.as_ref().is_some_and(|ours| rival.started <= ours.started);
        if came_second && !self.session.run.vetted && !self.session.run.was_found() {
            self.end_run(cause.clone());
        }
        Some(cause)
    }

    /// The timers of a live run.
    pub(crate) fn watch_over_run(&mut self) {
        let run = &self.session.run;
        if let Some(doubt) = run.doubt.clone() {
            self.pursue(&doubt);
        } else if run.checked_in.is_none()
            && !matches!(run.evidence.reading, Reading::Waiting(_))
            && !run.cap_state.is_paused()
            && self.waited(run.grace_from, self.policy.launch_grace)
        {
            let cause = Cause::new(Reason::NoCheckIn, "the agent didn't check in within watch.launch_grace");
            self.degrade(cause.clone());
            self.end_run(cause);
        }
    }

    fn pursue(&mut self, doubt: &Doubt) {
        let is_out_of_reach =
            matches!(doubt.cause.reason, Reason::HolderGone | Reason::PaneGone | Reason::FolderMissing);
        if is_out_of_reach && !self.session.is_only_watched() {
            // Nobody can prompt it again, so it is of use only until its turn stops moving.
            let timeout = match &self.session.turn {
                Turn::Open { .. } => self.session.timeout(self.policy),
                // The history can't tell of this turn, so it may be in a tool.
                Turn::None | Turn::Over(_) if self.session.has_ambiguous_message() => {
                    self.policy.tool_wedge_after
                }
                Turn::None | Turn::Over(_) => RECENT.min(self.policy.wedge_after),
            };
            // Judged by what a probe saw, not by the clock: time without a look shows no stall.
            if self.has_probed && self.now >= after(self.watched_from(doubt.progressed_at), timeout) {
                return self.end_run(doubt.cause.clone());
            }
        }
        if self.elapsed(doubt.probed_at, retry_pause(doubt.since, doubt.probed_at)) {
            self.act(Effect::Probe);
        }
    }

    pub(crate) fn end_run(&mut self, cause: Cause) {
        let run = &self.session.run;
        if run.phase == Phase::Live && !self.session.is_only_watched() && !run.is_shared() {
            self.log(Event::Ending { reason: cause.reason, detail: cause.detail.clone() });
            self.session.run.phase = Phase::Ending { cause, failed_at: None };
            self.act(Effect::Clear);
        }
    }

    /// The run is proven over.
    pub(crate) fn conclude(&mut self, proof: Cause, occupancy: &Occupancy, at: Timestamp) {
        self.conclude_since(proof, occupancy, at, None, None);
    }

    /// `last_seen` is the newest evidence of this very run, if its end went unobserved.
    fn conclude_since(
        &mut self,
        proof: Cause,
        occupancy: &Occupancy,
        at: Timestamp,
        last_alive: Option<Timestamp>,
        last_seen: Option<Timestamp>,
    ) {
        let run = &self.session.run;
        let is_left_alone = run.is_only_watched && run.phase == Phase::Live;
        let (cause, stage) = match &run.phase {
            Phase::Over(_) => return,
            Phase::Ending { cause, failed_at: None } => (cause.clone(), Stage::Clearing),
            Phase::Ending { cause, failed_at: Some(_) } => {
                let cause = cause.clone();
                self.act(Effect::Clear);
                (cause, Stage::Clearing)
            }
            Phase::Live if is_left_alone && self.session.is_to_rest() => (proof, Stage::Resting),
            Phase::Live if is_left_alone && (run.leaving || proof.reason == Reason::Left) => {
                self.session.goal = Goal::Rest(Reason::Left);
                (if run.leaving { left() } else { proof }, Stage::Resting)
            }
            Phase::Live if is_left_alone => (proof, Stage::Waiting { guard: None }),
            // What they started on purpose outlives the agent, as it would without dogwatch.
            Phase::Live if run.leaving || matches!(proof.reason, Reason::Left | Reason::Finished) => {
                let cause = if run.leaving { left() } else { proof };
                self.session.goal = Goal::Rest(cause.reason);
                self.act(Effect::Inspect);
                (cause, Stage::Inspecting)
            }
            Phase::Live => {
                self.act(Effect::Clear);
                (proof, Stage::Clearing)
            }
        };
        self.note_last_activity(cause.reason, at);
        let run = &mut self.session.run;
        if run.checked_in.is_some_and(|checked_in| at >= after(checked_in, self.policy.stable_after)) {
            self.session.attempts = 0;
        }
        (run.request, run.control, run.doubt, run.watch) = (None, None, None, None);
        let (as_of, unobserved) =
            (last_seen.or(last_alive).or(self.was_away.then_some(at)), last_seen.is_some());
        self.log(Event::Ended { reason: cause.reason, detail: cause.detail.clone(), as_of, unobserved });
        if self.session.lane.is_some() {
            self.announce_pool(false);
        }
        let has_leftovers = is_left_alone && self.session.goal == Goal::Recover;
        let peers = self.host.peers_of(&self.session.id);
        let newest_peer = peers.map(|peer| peer.rank.created_at).max().filter(|&created| created > self.now);
        let ended =
            EndedRun { last_alive, has_leftovers, newest_peer, ..EndedRun::new(cause.clone(), at, stage) };
        self.session.run.phase = Phase::Over(ended);
        if is_left_alone {
            self.settle_ledger_of_ended_run(&cause);
            self.session.run.is_only_watched = self.session.origin == Origin::Found;
        } else if self.session.goal == Goal::Recover {
            self.note_occupancy(occupancy);
        }
    }
}

impl Occupancy {
    pub(crate) fn doubt(&self, ended_at: Timestamp, now: Timestamp) -> Option<Cause> {
        let still_written = |written: &Timestamp| {
            *written > after(ended_at, CLOCK_SLACK)
                && now < after(*written, RECENT)
                && *written <= after(now, CLOCK_SLACK)
        };
        let detail = match (&self.rival, self.last_write.filter(still_written)) {
            (Some(rival), _) => format!("process {} has the conversation open", rival.pid),
            (None, Some(_)) => "something else is still writing to the conversation".to_owned(),
            (None, None) => return None,
        };
        Some(Cause::new(Reason::OpenElsewhere, detail))
    }
}

fn said(words: &str) -> String {
    if words.trim().is_empty() { String::new() } else { format!(": {}", words.trim()) }
}

pub(crate) fn left() -> Cause {
    Cause::new(Reason::Left, "a person left the agent")
}

/// A fresh doubt is looked at often, and an old one seldom.
pub(crate) fn retry_pause(since: Timestamp, now: Timestamp) -> Duration {
    let age = now.duration_since(since).unsigned_abs();
    (age / 4).clamp(Duration::from_millis(500), Duration::from_secs(30))
}
