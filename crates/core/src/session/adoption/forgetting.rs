//! Which found sessions are forgotten. One that a person started or adopted never is.

use std::cmp::Reverse;

use std::collections::HashSet;

use jiff::Timestamp;

use crate::model::{ConversationId, Owner, SessionId};

use crate::session::{Host, Session};

/// Those that another machine has closed, or whose conversation a live session has moved to.
pub fn superfluous<'a>(
    sessions: impl Iterator<Item = &'a Session> + Clone,
    open_elsewhere: &HashSet<&ConversationId>,
    host: &Host,
) -> Vec<SessionId> {
    let has_process = |it: &&Session| !it.run.is_over() && !it.can_reappear() && !it.is_remote(host);
    let taken: HashSet<_> = sessions.clone().filter(has_process).filter_map(|it| it.conversation()).collect();
    let is_superfluous = |session: &&Session| match session.conversation() {
        Some(its) if session.run.is_owned_by(Owner::Remote) => !open_elsewhere.contains(its),
        Some(its) => (session.is_settled() || session.can_reappear()) && taken.contains(its),
        None => false,
    };
    sessions.filter(|it| it.is_only_watched()).filter(is_superfluous).map(|it| it.id.clone()).collect()
}

/// Of those that have ended, all that did so before `oldest`, and all but the newest `most`.
pub fn outdated<'a>(
    sessions: impl Iterator<Item = &'a Session>,
    oldest: Timestamp,
    most: usize,
) -> Vec<SessionId> {
    let mut ended: Vec<&Session> = sessions.filter(|it| it.is_only_watched() && it.is_settled()).collect();
    ended.sort_by_key(|session| Reverse(session.status.since));
    let kept = ended.iter().take(most).take_while(|session| session.status.since >= oldest).count();
    ended[kept..].iter().map(|session| session.id.clone()).collect()
}
