//! The last commit of a session. For a lane it also delivers the pending replies, and completes a reboot.

use super::Operation;
use super::lanes::start_fresh_lane;
use super::rejection::Rejection;
use super::replies::deliver_last_replies;
use super::transaction::{Change, Halt, Transaction};
use crate::model::SessionId;
use crate::session::Session;

/// Its output is the session as it was last. While it exists, a rejection means that another try may succeed.
pub struct DeleteSession {
    pub id: SessionId,
    /// For a lane that is being rebooted: the new one, from the launch settings that were saved for it.
    pub successor: Option<Result<Session, Rejection>>,
}

impl Operation for DeleteSession {
    type Output = Session;

    fn decide(&self, transaction: &mut Transaction<'_>) -> Result<Session, Halt> {
        deliver_last_replies(transaction, &self.id)?;
        let session = transaction.session(&self.id)?.clone();
        transaction.add(Change::Delete(session.clone().into()));
        if let Some((retirement, successor)) = session.retirement().zip(self.successor.as_ref()) {
            let started = transaction.attempt(|transaction| {
                start_fresh_lane(transaction, &retirement.by, successor.as_ref().map_err(Clone::clone)?)
            });
            match started.map_err(Halt::Needs)? {
                Ok(()) => {}
                Err(rejection) if rejection.is_transient() => return Err(rejection.into()),
                Err(rejection) => {
                    let notice = format!("{} was removed, and not started again: {rejection}", session.name);
                    transaction.add(Change::Notice(notice));
                }
            }
        }
        Ok(session)
    }
}
