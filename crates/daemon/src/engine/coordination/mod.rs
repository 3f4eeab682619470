//! One operation of the core's coordinator: look up what it needs, commit all its changes at once, and only then act.

mod view;

use std::collections::BTreeSet;

use dogwatch_core::{
    Change, Coordinated, Decision, Facts, Lookup, Operation, Rejection, SessionId, coordinate,
};
use jiff::Timestamp;

use self::view::View;
use super::Engine;
use super::launch_settings::{LaunchSettings, job_sessions, lanes};
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::session_folder::SessionFolder;

impl Engine {
    pub(super) fn coordinate<O: Operation>(&mut self, operation: O) -> Result<O::Output, Problem> {
        self.coordinate_with(operation, LaunchSettings::default())
    }

    /// Whatever it changes is committed when this returns.
    pub(super) fn coordinate_with<O: Operation>(
        &mut self,
        operation: O,
        mut settings: LaunchSettings,
    ) -> Result<O::Output, Problem> {
        let mut facts = Facts::default();
        loop {
            let now = self.now();
            let coordinated = coordinate(&View::of(self), &facts, &operation, now);
            match coordinated {
                Err(lookup) => self.look_up(lookup, &mut facts, &mut settings)?,
                Ok(Coordinated { changes, result }) => {
                    if !changes.is_empty() {
                        self.commit_changes(&changes, &settings, now)?;
                        self.carry_out_changes(changes, settings, now);
                    }
                    return Ok(result?);
                }
            }
        }
    }

    fn look_up(
        &mut self,
        lookup: Lookup,
        facts: &mut Facts,
        settings: &mut LaunchSettings,
    ) -> Result<(), Problem> {
        match lookup {
            Lookup::Refresh(id) => {
                self.refresh(&id)?;
                facts.refreshed.insert(id);
            }
            Lookup::NewLane { pair, replaces } => {
                let draft = lanes::draft(self.drafter(), pair, replaces, &settings.for_new_lane);
                facts.new_lane = Some(draft.map(|draft| settings.add(draft)).map_err(Rejection::from));
            }
            Lookup::Arguments { lane, team } => {
                let (supervised, team) = (self.sessions.require(&lane)?, self.config.team(&team)?.1);
                let compared = lanes::compare_arguments(supervised, team).map(|(change, manifest)| {
                    settings.prepared.extend(manifest.map(|manifest| (lane, (supervised.driver, manifest))));
                    change
                });
                facts.arguments = Some(compared.map_err(Rejection::from));
            }
            Lookup::JobSession(launch) => {
                let draft = job_sessions::draft(self.drafter(), &self.jobs.table, &launch);
                facts
                    .job_sessions
                    .push((launch, draft.map(|draft| settings.add(draft)).map_err(Rejection::from)));
            }
            Lookup::Takeover { lane, team } => {
                let setup = match settings.prepared.get(&lane) {
                    Some((_, manifest)) => manifest.setup.clone(),
                    None => self.sessions.require(&lane)?.setup(),
                };
                let takeover = lanes::find_takeover(self.drafter(), &team, &setup);
                facts.takeover = Some(takeover.map_err(Rejection::from));
            }
        }
        Ok(())
    }

    fn commit_changes(
        &mut self,
        changes: &[Change],
        settings: &LaunchSettings,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let stepped: BTreeSet<&SessionId> =
            changes.iter().filter_map(Change::decision).map(|it| &it.session.id).collect();
        let mut progress = Vec::new();
        for id in stepped {
            let Some(supervised) = self.sessions.remove(id) else {
                self.full_disk.check_room()?;
                continue;
            };
            let caught_up = self.catch_up(&supervised);
            progress.extend(supervised.progress().map(|progress| (id.clone(), progress)));
            self.sessions.insert(supervised);
            caught_up?;
        }
        let committed = changes
            .iter()
            .try_for_each(|change| self.prepare_folder(change, settings))
            .and_then(|()| self.store.commit_changes(changes, &progress, now).map_err(Problem::not_saved));
        for change in changes.iter().filter(|_| committed.is_err()) {
            if let Change::LaunchSettings(id) = change
                && !self.sessions.contains_key(id)
            {
                let _ = SessionFolder::of(&self.paths, id).remove();
            }
        }
        committed
    }

    /// Before the commit. A new daemon drops a folder that has no row and no run, and rebuilds one that has runs.
    fn prepare_folder(&mut self, change: &Change, settings: &LaunchSettings) -> Result<(), Problem> {
        match change {
            Change::LaunchSettings(id) if let Some((_, manifest)) = settings.prepared.get(id) => {
                SessionFolder::of(&self.paths, id).write_manifest(manifest).map_err(Problem::not_saved)?;
                if let Some(supervised) = self.sessions.get_mut(id) {
                    supervised.manifest = Some(manifest.clone());
                }
            }
            Change::Delete(session) if session.removal().is_some() => {
                let _ = SessionFolder::of(&self.paths, &session.id).remove();
            }
            _ => {}
        }
        Ok(())
    }

    fn carry_out_changes(&mut self, changes: Vec<Change>, mut settings: LaunchSettings, now: Timestamp) {
        let has_outgoing = changes.iter().any(|change| matches!(change, Change::Outgoing { .. }));
        self.jobs.note(&changes);
        for change in changes {
            match change {
                Change::Batch(_) | Change::Job { .. } | Change::Schedule(_) => {}
                Change::Step(decision) => self.carry_out_step(*decision, &mut settings, now),
                Change::Delete(session) => self.drop_session(&session.id),
                Change::Outgoing { message, .. } => self.outbox.note(*message),
                Change::Notice(detail) => tracing::warn!("{detail}"),
                Change::LaunchSettings(_) | Change::TurnedAway { .. } | Change::TookOver { .. } => {}
            }
        }
        if has_outgoing {
            self.note_hosts(Vec::new());
        }
        self.wake_readers();
    }

    fn carry_out_step(&mut self, decision: Decision, settings: &mut LaunchSettings, now: Timestamp) {
        let id = decision.session.id.clone();
        let created = || {
            let ((driver, manifest), folder) =
                (settings.prepared.remove(&id)?, SessionFolder::of(&self.paths, &id));
            Some(Supervised::new(decision.session.clone(), driver, &self.config, folder, Some(manifest)))
        };
        let Some(mut supervised) = self.sessions.remove(&id).or_else(created) else {
            return tracing::error!(%id, "a new session was committed without launch settings");
        };
        supervised.note_committed();
        self.outbox.queue_receipts(&decision.messages, &self.config);
        self.carry_out(&mut supervised, decision, now);
        self.sessions.insert(supervised);
        self.schedule.mark_due(id);
        self.announce_pool();
    }
}
