//! Work that is owed moves, or a person is told.

use crate::judge::agents;
use crate::record::{Record, Submission, Time};

/// Longer than any wait of a round, and than the minute after which dogwatch calls a person.
pub const LONGEST_STANDSTILL: Time = 75_000;

/// From when a message stood still for too long with nobody told, if it ever did.
pub fn silent_stall(record: &Record, Submission { job, at }: &Submission) -> Option<Time> {
    let session = job.session.as_str();
    let answer = record.exchanges_for(job).find(|exchange| exchange.is_final).map(|exchange| exchange.at);
    let given_up = record.unconfirmed_at(job).filter(|_| record.has_reported_message(job));
    let owed_until = answer.or(given_up).unwrap_or(record.stopped_at);

    // A fault starts the wait over, as it does dogwatch's own.
    let faults = record.faults.iter().filter(|blow| blow.session.as_deref().is_none_or(|it| it == session));
    let mut moves: Vec<Time> = faults
        .map(|blow| blow.at)
        .chain(record.exchanges_of(session).map(|exchange| exchange.at))
        .chain(agents(record, session).map(|life| life.first_seen))
        .chain([*at, owed_until])
        .filter(|time| (*at..=owed_until).contains(time))
        .collect();
    moves.sort_unstable();
    moves.array_windows().find_map(|&[from, to]| {
        let deadline = from + LONGEST_STANDSTILL;
        (deadline < to && !record.has_reported_session(session, deadline)).then_some(from)
    })
}
