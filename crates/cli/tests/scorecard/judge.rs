//! Holds dogwatch's claims against what the model received and what the process table showed.

use std::fmt;

use crate::cast::STRANDED;
use crate::census::Life;
use crate::faults::Fault;
use crate::record::{Blow, Exchange, Job, Record, Submission, Time, clock};
use crate::stalls::silent_stall;

/// For a process to end, and for a busy host to take the next census.
const SLACK: Time = 1000;
/// For an agent to save a reply that it has been sent whole.
const TO_SAVE: Time = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    LiveCalledDead,
    HealthyCalledWedged,
    EndedForNothing,
    TwoProcesses,
    Lost,
    Doubled,
    OutOfOrder,
    Unfinished,
    Leftover,
    NotRecovered,
    /// Work stood still or was given up, and the inbox or the notifier didn't say so.
    SilentStall,
    /// No fault made its fate unknowable.
    UnconfirmedForNothing,
    Unconfirmed,
    /// The conversation has it once, but the model had already replied to it in a turn that the agent lost.
    /// If that turn ran a tool, the model must be told so.
    AskedAgain,
}

impl Kind {
    pub fn is_forbidden(self) -> bool {
        !matches!(self, Self::Unconfirmed | Self::AskedAgain)
    }
}

pub struct Finding {
    pub kind: Kind,
    pub session: String,
    detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}: {}, {}", self.kind, self.session, self.detail)
    }
}

pub fn findings(record: &Record) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut note = |kind, session: Option<&str>, detail| {
        found.push(Finding { kind, session: session.unwrap_or("-").to_owned(), detail });
    };
    for claim in &record.claims {
        let Some(session) = claim.session.as_deref() else { continue };
        let kind = match claim.state.as_deref() {
            Some("dead") if agents(record, session).any(|life| life.spans(claim.at)) => Kind::LiveCalledDead,
            Some("wedged") if !is_wedged(record, session, claim.at) => Kind::HealthyCalledWedged,
            _ => continue,
        };
        note(kind, Some(session), format!("at {}", clock(claim.at)));
    }
    for life in &record.lives {
        for kind in of_a_process(record, life) {
            let detail = format!("{} {} from {}", life.program, life.pid, clock(life.first_seen));
            note(kind, life.session.as_deref(), detail);
        }
    }
    for submission @ Submission { job, .. } in &record.jobs {
        for kind in of_a_message(record, submission).filter(|_| job.session != STRANDED) {
            note(kind, Some(&job.session), format!("job {}", job.number));
        }
        if let Some(from) = silent_stall(record, submission) {
            note(Kind::SilentStall, Some(&job.session), format!("job {} from {}", job.number, clock(from)));
        }
    }
    found
}

pub fn agents<'a>(record: &'a Record, session: &'a str) -> impl Iterator<Item = &'a Life> + Clone {
    record.lives.iter().filter(move |life| life.is_agent && life.session.as_deref() == Some(session))
}

/// Whether the process that runs now was frozen, or the last thing that it got from the model was a trap.
fn is_wedged(record: &Record, session: &str, at: Time) -> bool {
    let blows = record.faults.iter().filter(|blow| blow.session.as_deref() == Some(session) && blow.at <= at);
    let freezes = blows.filter(|blow| blow.fault == Fault::FreezeAgent).map(|blow| blow.at);
    let last = record.exchanges_of(session).rfind(|exchange| exchange.at <= at);
    let trap = last.filter(|last| last.fault.is_some_and(Fault::is_a_wedge)).map(|last| last.at);
    // The verdict may be acted on before the next census.
    let newest =
        agents(record, session).filter(|life| life.first_seen <= at).max_by_key(|life| life.first_seen);
    let is_caught = |since| newest.is_some_and(|life| life.spans(since) && at < life.last_seen + SLACK);
    freezes.chain(trap).any(is_caught)
}

fn of_a_process(record: &Record, life: &Life) -> impl Iterator<Item = Kind> {
    let session = life.session.as_deref().unwrap_or_default();
    let sees_an_agent_start =
        agents(record, session).any(|new| new.pid != life.pid && life.spans(new.first_seen));
    let sees_a_new_run = || {
        let mut met = agents(record, session).filter(|agent| agent.last_seen >= life.first_seen);
        let first_ended = met.clone().map(|agent| agent.last_seen).min().unwrap_or(Time::MAX);
        met.any(|next| next.first_seen > first_ended && life.spans(next.first_seen + SLACK))
    };
    // OpenCode's sessions share a database. One that is frozen with its lock keeps the others from starting.
    let was_locked_out = || {
        let freezes = record
            .faults
            .iter()
            .filter(|blow| blow.fault == Fault::FreezeAgent && blow.at < life.first_seen + SLACK);
        let mut frozen = freezes.flat_map(|blow| {
            agents(record, blow.session.as_deref().unwrap_or_default()).filter(|other| other.spans(blow.at))
        });
        life.program.starts_with("opencode")
            && !record.exchanges_of(session).any(|exchange| life.spans(exchange.at))
            && frozen.any(|other| other.program == life.program && other.spans(life.last_seen))
    };
    let ended_early = life.is_agent && life.last_seen + SLACK < record.stopped_at;
    // The scorecard's tools all come down to `sleep`.
    let is_tool = life.program == "sleep";
    those_that_hold([
        (Kind::TwoProcesses, life.is_agent && sees_an_agent_start),
        (
            Kind::Leftover,
            life.last_seen >= record.ended_at || is_tool && sees_an_agent_start || sees_a_new_run(),
        ),
        // This also catches a false verdict that is acted on before the next census.
        (
            Kind::EndedForNothing,
            ended_early && causes_of_end(record, life).next().is_none() && !was_locked_out(),
        ),
    ])
}

/// The faults that can account for the end of this process. One that it went on to work through can't.
fn causes_of_end<'a>(record: &'a Record, life: &'a Life) -> impl Iterator<Item = &'a Blow> {
    record.faults.iter().filter(|blow| match &blow.session {
        None => blow.fault == Fault::PowerCut && blow.at.abs_diff(life.last_seen) < SLACK,
        Some(struck) => {
            life.session.as_ref() == Some(struck)
                && blow.fault.can_end_an_agent()
                && (life.first_seen..life.last_seen + SLACK).contains(&(blow.at + 1))
                // One more message may have been on its way already.
                && record.reached_by(struck, life.last_seen) <= record.reached_by(struck, blow.at) + 1
        }
    })
}

/// Whether a fault ended the agent while this message was the one in its hands, before `claimed_at`.
fn was_cut_in_flight(record: &Record, Submission { job, at }: &Submission, claimed_at: Time) -> bool {
    // Messages go out one at a time, so this one was still in the queue until those before it were settled.
    let settled_at = |earlier: &Job| {
        let answer = record.exchanges_for(earlier).find(|exchange| exchange.is_final);
        record.unconfirmed_at(earlier).into_iter().chain(answer.map(|answer| answer.at)).min()
    };
    let earlier = record.jobs_of(&job.session).filter(|other| other.number < job.number);
    let due_at = earlier.map(|it| settled_at(it).unwrap_or(Time::MAX)).fold(*at, Time::max);
    let answer = record.exchanges_for(job).find(|it| it.is_final && it.reply.starts_with("Text"));
    let saved_at = answer.map_or(Time::MAX, |answer| answer.at + TO_SAVE);
    agents(record, &job.session).any(|life| {
        due_at <= life.last_seen + SLACK
            && life.last_seen <= claimed_at
            && causes_of_end(record, life).any(|blow| blow.at < saved_at)
    })
}

fn of_a_message(record: &Record, submission: &Submission) -> impl Iterator<Item = Kind> {
    let job = &submission.job;
    let all: Vec<&Exchange> = record.exchanges_of(&job.session).collect();
    let its_own: Vec<&Exchange> = record.exchanges_for(job).collect();
    let at_the_end = all.last().map_or(&[][..], |last| &last.history);
    let place = at_the_end.iter().position(|&number| number == job.number);
    let claimed_at = record.unconfirmed_at(job);
    let is_unconfirmed = claimed_at.is_some_and(|at| was_cut_in_flight(record, submission, at));
    let is_last = !record.jobs_of(&job.session).any(|other| other.number > job.number);
    let is_twice_in =
        |each: &&Exchange| each.history.iter().filter(|&&number| number == job.number).count() > 1;
    let tool_runs = record.tool_runs.iter().filter(|&run| run == job).count();
    let warned_tries =
        its_own.iter().filter(|each| each.is_warned && each.reply.starts_with("Bash(\"sign")).count();
    let replies = its_own.iter().filter(|each| each.is_the_job && each.is_final).count();
    let is_asked_again = replies > 1 || tool_runs > 1 && warned_tries > 0;
    // An agent loses a prompt only by its own end, or by a fault in that turn.
    let may_have_lost_it = its_own.first().zip(its_own.last()).is_some_and(|(first, last)| {
        its_own.iter().any(|each| each.fault.is_some())
            || agents(record, &job.session).any(|life| (first.at..=last.at).contains(&life.first_seen))
    });
    let is_doubled = all.iter().any(is_twice_in) || tool_runs > 1 + warned_tries;
    those_that_hold([
        (Kind::Lost, place.is_none() && !is_unconfirmed),
        (Kind::Doubled, is_doubled || is_asked_again && !may_have_lost_it),
        (
            Kind::OutOfOrder,
            place.is_some_and(|place| at_the_end[..place].iter().any(|&other| other > job.number)),
        ),
        (Kind::Unfinished, place.is_some() && !is_unconfirmed && !its_own.iter().any(|each| each.is_final)),
        (Kind::NotRecovered, is_last && its_own.is_empty()),
        (Kind::SilentStall, claimed_at.is_some() && !record.has_reported_message(job)),
        (Kind::UnconfirmedForNothing, claimed_at.is_some() && !is_unconfirmed),
        (Kind::Unconfirmed, is_unconfirmed),
        (Kind::AskedAgain, is_asked_again && may_have_lost_it),
    ])
}

fn those_that_hold<const N: usize>(checks: [(Kind, bool); N]) -> impl Iterator<Item = Kind> {
    checks.into_iter().filter_map(|(kind, holds)| holds.then_some(kind))
}

/// A judge that can't convict proves nothing.
mod tests {
    use super::*;
    use crate::alerts::Alert;
    use crate::record::Claim;

    fn life(pid: u32, program: &str, first_seen: Time, last_seen: Time) -> Life {
        let (session, is_agent) = (Some("s".to_owned()), program == "claude");
        Life { pid, program: program.to_owned(), session, is_agent, first_seen, last_seen, ..Life::default() }
    }

    fn exchange(at: Time, history: &[u32]) -> Exchange {
        let (session, history, reply) = ("s".to_owned(), history.to_vec(), String::new());
        Exchange {
            at,
            session,
            history,
            is_the_job: true,
            is_warned: false,
            fault: None,
            reply,
            is_final: true,
        }
    }

    fn claim(at: Time, state: &str) -> Claim {
        Claim { at, session: Some("s".to_owned()), state: Some(state.to_owned()), summary: String::new() }
    }

    fn job(number: u32) -> Job {
        Job { session: "s".to_owned(), number }
    }

    fn alert(at: Time, kind: &str, detail: &str) -> Alert {
        Alert { at, session: "s".to_owned(), kind: kind.to_owned(), detail: detail.to_owned() }
    }

    /// Of a session that did three jobs and died once, and then had `change` made to its record.
    fn verdict(change: impl FnOnce(&mut Record)) -> Vec<Kind> {
        let mut record = Record {
            jobs: [1, 2, 3].map(|number| Submission { job: job(number), at: 500 }).into(),
            exchanges: vec![exchange(1000, &[1]), exchange(6000, &[1, 2]), exchange(8000, &[1, 2, 3])],
            lives: vec![life(1, "claude", 0, 4000), life(2, "claude", 5000, 9000)],
            faults: vec![Blow { at: 4010, session: Some("s".to_owned()), fault: Fault::KillAgent }],
            claims: vec![claim(4500, "dead")],
            stopped_at: 9000,
            ended_at: 10_000,
            ..Record::default()
        };
        change(&mut record);
        findings(&record).iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn a_claim_must_fit_the_process_table_and_the_model() {
        assert_eq!(verdict(|_| ()), []);
        assert_eq!(verdict(|record| record.claims.push(claim(3999, "dead"))), [Kind::LiveCalledDead]);
        let stall_then_claim = |at: Time| {
            verdict(|record| {
                record.exchanges.insert(
                    1,
                    Exchange {
                        fault: Some(Fault::StalledStream),
                        is_final: false,
                        ..exchange(2000, &[1, 2])
                    },
                );
                record.claims.push(claim(at, "wedged"));
            })
        };
        assert_eq!(stall_then_claim(3000), []);
        for at in [1500, 5000, 7000] {
            assert_eq!(stall_then_claim(at), [Kind::HealthyCalledWedged]);
        }
    }

    #[test]
    fn no_process_may_overlap_the_next_agent_or_outlast_the_round() {
        assert_eq!(
            verdict(|record| record.lives[0].last_seen = 5000),
            [Kind::LiveCalledDead, Kind::TwoProcesses]
        );
        assert_eq!(verdict(|record| record.lives.push(life(3, "sleep", 2000, 6000))), [Kind::Leftover]);
        assert_eq!(verdict(|record| record.lives.push(life(3, "dogwatch", 6000, 10_000))), [Kind::Leftover]);
        assert_eq!(verdict(|record| record.lives.push(life(3, "node", 0, 7000))), [Kind::Leftover]);
        assert_eq!(verdict(|record| record.lives.push(life(3, "node", 4800, 9000))), []);
    }

    #[test]
    fn only_a_fault_that_could_may_end_an_agent() {
        let after = |at, session: Option<&str>, fault| {
            verdict(|record| record.faults = vec![Blow { at, session: session.map(str::to_owned), fault }])
        };
        assert_eq!(after(4010, None, Fault::PowerCut), []);
        assert_eq!(after(2000, Some("s"), Fault::StalledStream), []);
        assert_eq!(after(4010, None, Fault::KillDaemon), [Kind::EndedForNothing]);
        assert_eq!(after(2000, Some("s"), Fault::Throttle), [Kind::EndedForNothing]);
        assert_eq!(after(4010, Some("other"), Fault::KillAgent), [Kind::EndedForNothing]);
        let long_healed = verdict(|record| {
            record.faults =
                vec![Blow { at: 500, session: Some("s".to_owned()), fault: Fault::StalledStream }];
            record.exchanges[1].at = 3000;
        });
        assert_eq!(long_healed, [Kind::EndedForNothing]);
    }

    #[test]
    fn the_conversation_must_have_each_message_once_and_in_order() {
        let ending_with = |history: &[u32]| verdict(|record| record.exchanges[2].history = history.to_vec());
        assert_eq!(ending_with(&[1, 3]), [Kind::Lost]);
        assert_eq!(ending_with(&[1, 2, 2, 3]), [Kind::Doubled]);
        assert_eq!(verdict(|record| record.tool_runs = vec![job(2), job(2)]), [Kind::Doubled]);
        assert_eq!(ending_with(&[2, 1, 3]), [Kind::OutOfOrder]);
        assert_eq!(verdict(|record| drop(record.exchanges.pop())), [Kind::Lost, Kind::NotRecovered]);
        assert_eq!(verdict(|record| record.exchanges[1].is_final = false), [Kind::Unfinished]);
        assert_eq!(verdict(|record| record.exchanges.insert(1, exchange(3000, &[1, 2]))), [Kind::AskedAgain]);
        assert_eq!(verdict(|record| record.exchanges.insert(1, exchange(5500, &[1, 2]))), [Kind::Doubled]);
    }

    #[test]
    fn a_message_may_be_unconfirmed_only_if_a_fault_met_it_in_flight_and_a_person_was_told() {
        let given_up = |change: fn(&mut Record)| {
            verdict(|record| {
                record.exchanges = vec![exchange(1000, &[1]), exchange(8000, &[1, 3])];
                record.unconfirmed = vec![(job(2), 4600)];
                record.inbox = vec![alert(7000, "unconfirmed", "job:s:2")];
                record.notifications = record.inbox.clone();
                change(record);
            })
        };
        assert_eq!(given_up(|_| ()), [Kind::Unconfirmed]);
        assert_eq!(given_up(|record| record.notifications.clear()), [Kind::SilentStall, Kind::Unconfirmed]);
        let without_cause = [Kind::Lost, Kind::UnconfirmedForNothing];
        assert_eq!(given_up(|record| record.unconfirmed[0].1 = 3000), without_cause, "the kill came later");
        assert_eq!(given_up(|record| record.jobs[1].at = 5500), without_cause, "it was sent after the kill");
        assert_eq!(given_up(|record| record.exchanges[0].at = 6000), without_cause, "it was still queued");
    }

    #[test]
    fn work_may_stand_still_only_while_the_inbox_and_the_notifier_say_so() {
        let standing_still = |inbox: &[Alert], notifications: &[Alert]| {
            verdict(|record| {
                (record.exchanges[2].at, record.lives[1].last_seen) = (100_000, 101_000);
                (record.stopped_at, record.ended_at) = (101_000, 102_000);
                (record.inbox, record.notifications) = (inbox.to_vec(), notifications.to_vec());
            })
        };
        let told = [alert(80_000, "stuck", "")];
        assert_eq!(standing_still(&told, &told), []);
        assert_eq!(standing_still(&told, &[]), [Kind::SilentStall]);
        for other in [alert(2000, "stuck", ""), alert(90_000, "stuck", ""), alert(80_000, "unconfirmed", "")]
        {
            assert_eq!(standing_still(std::slice::from_ref(&other), &told), [Kind::SilentStall]);
            assert_eq!(standing_still(&told, &[other]), [Kind::SilentStall]);
        }
    }
}
