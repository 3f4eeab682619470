//! What a new daemon makes of a session's folder for which the database has no row.

use std::path::PathBuf;

use jiff::Timestamp;

use super::creation::name_like;
use crate::model::{Origin, ProcessId, RunNumber, SessionId};
use crate::session::lane::{Lane, Pair};
use crate::session::{Input, Session, SessionOptions, Spec};

/// What a run's folder says.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRecord {
    pub number: RunNumber,
    pub is_claimed: bool,
    pub holder: Option<ProcessId>,
}

/// What a session's launch settings say.
#[derive(Clone, Debug, PartialEq)]
pub struct SessionRecord {
    pub id: SessionId,
    pub name: String,
    pub created_at: Timestamp,
    pub spec: Spec,
    pub options: SessionOptions,
    pub account: Option<String>,
    pub lane: Option<Pair>,
    pub was_found: bool,
    /// The worktree that its directory is in.
    pub worktree: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FolderFate {
    Remove,
    Leave,
    /// The spool of its newest run then fills in the rest.
    Rebuild(Box<Session>),
}

/// `record` is `None` if the launch settings can't be read. `runs` has the newest first.
pub fn judge_folder<'a>(
    id: &SessionId,
    record: Option<SessionRecord>,
    runs: &[RunRecord],
    sessions: impl Iterator<Item = &'a Session> + Clone,
    now: Timestamp,
) -> FolderFate {
    let was_found = record.as_ref().is_some_and(|record| record.was_found);
    let claimed = runs.iter().find(|run| run.is_claimed);
    match (record, claimed) {
        // It waits for the reboot of a lane to finish.
        _ if sessions.clone().any(|session| session.successor() == Some(id)) => FolderFate::Leave,
        // Discovery will find it again.
        _ if was_found && runs.first().is_none_or(|newest| newest.holder.is_none()) => FolderFate::Remove,
        // A daemon crashed between making the folder and committing, so nobody was told that it exists.
        _ if runs.is_empty() => FolderFate::Remove,
        (Some(record), Some(run)) => FolderFate::Rebuild(record.rebuild(run, sessions, now).into()),
        (None, _) | (_, None) => FolderFate::Leave,
    }
}

impl SessionRecord {
    /// The session before its first step.
    pub fn into_session(self, now: Timestamp) -> Session {
        let mut session = Session::new(self.id, self.name, self.spec, now)
            .with_worktree(self.worktree.filter(|_| !self.was_found))
            .with_origin(if self.was_found { Origin::Adopted } else { Origin::Started });
        (session.created_at, session.options, session.account) =
            (self.created_at, self.options, self.account);
        session.lane = self.lane.filter(|pair| pair.to_string() == session.name).map(Lane::new);

        session
    }

    fn rebuild<'a>(
        mut self,
        run: &RunRecord,
        sessions: impl Iterator<Item = &'a Session> + Clone,
        now: Timestamp,
    ) -> Session {
        if sessions.clone().any(|session| session.name == self.name) {
            self.name = name_like(&self.name, sessions.map(|session| session.name.as_str()));
        }
        self.options.stop_at.take_if(|at| *at < now);
        let mut session = self.into_session(now);
        (session.run.number, session.run.holder) = (run.number, run.holder.clone());
        session
    }
}

/// Which of a session's records were lost.
#[derive(Clone, Debug, PartialEq)]
pub enum RecordLoss {
    /// Its row, with a sentence about the damage to the database if there was any.
    Row { damage: Option<String>, has_holder: bool },
    /// A file in its folder, which was moved to this path.
    File(PathBuf),
}

impl RecordLoss {
    /// The first input of the session in the new daemon.
    pub fn into_input(self) -> Input {
        let (loss, ending_is_lost) = match self {
            Self::Row { damage, has_holder } => {
                let cause = damage.as_deref().unwrap_or("the database had no record of it");
                (format!("{cause}; its events and messages, queued ones too, are lost"), !has_holder)
            }
            Self::File(aside) => (format!("a damaged record of it is now {}", aside.display()), false),
        };
        Input::Rebuilt {
            detail: format!("{loss}; automatic acts are off until `dogwatch auto on`"),
            ending_is_lost,
        }
    }
}
