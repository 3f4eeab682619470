//! Taking up the sessions at the start, from the database and from what is on disk.

use std::path::PathBuf;

use dogwatch_config::Paths;
use dogwatch_core::{Input, Lane, Origin, Session, SessionId, Spec, free_name};
use dogwatch_os::files;
use dogwatch_store::{Error, Store};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::records::{self, SessionFolder};
use crate::runner::supervised::Supervised;
use crate::start_error::StartError;
use crate::workspace::worktrees::worktree_around;

/// The store, its sessions, and a sentence about a damaged database that was set aside.
pub fn open_store(paths: &Paths) -> Result<(Store, Vec<Session>, Option<String>), StartError> {
    let (path, now) = (paths.database(), Timestamp::now());
    let open = || {
        // SQLite would go by the umask. It gives its other files the mode of this one.
        let _ = files::private().create_new(true).open(&path);
        let (mut store, copy) = (Store::open(&path, now)?, records::aside_name(&path, now));
        let evicted = store.evict_unreadable(&copy)?;
        let loss =
            format!("a session's record in the database was damaged, and is kept in {}", copy.display());
        let sessions = store.read().sessions()?;
        Ok((store, sessions, (!evicted.is_empty()).then_some(loss)))
    };
    let failed = |cause| StartError::Database { path: path.clone(), cause };
    let damage = match open() {
        Ok(opened) => return Ok(opened),
        Err(Error::Corrupt(damage)) => damage,
        Err(other) => return Err(failed(other)),
    };
    let aside =
        records::set_aside(&path, now).map_err(|cause| StartError::Io { path: path.clone(), cause })?;
    for suffix in ["-wal", "-shm"] {
        let with_suffix = |path: &PathBuf| format!("{}{suffix}", path.display());
        let _ = std::fs::rename(with_suffix(&path), with_suffix(&aside));
    }
    let (store, sessions, _) = open().map_err(failed)?;
    Ok((store, sessions, Some(format!("the database was damaged ({damage}) and is now {}", aside.display()))))
}

impl Engine {
    pub fn load(&mut self, stored: Vec<Session>, loss: Option<String>) {
        if let Some(loss) = &loss {
            self.notice(loss.clone());
        }
        for session in stored {
            self.take_up(session, None);
        }
        let loss = loss.unwrap_or_else(|| "the database had no record of it".to_owned());
        let newer = self.store.read().newer_sessions().unwrap_or_default();
        for (_, name, why) in &newer {
            self.notice(format!("{name} is not looked after: {why}"));
        }
        for id in SessionFolder::all(&self.paths) {
            if !self.sessions.contains_key(&id)
                && !newer.iter().any(|(other, ..)| *other == id)
                && let Some(session) = self.rebuild(id)
            {
                let detail = format!("{loss}; its events and messages, queued ones too, are lost");
                self.take_up(session, Some(detail));
            }
        }
    }

    fn take_up(&mut self, session: Session, mut loss: Option<String>) {
        let Some(driver) = dogwatch_agents::driver(&session.spec.agent) else {
            return self
                .notice(format!("{} is left alone: no driver for {}", session.name, session.spec.agent));
        };
        let (id, run) = (session.id.clone(), &session.run);
        let was_unrecorded = loss.is_some();
        let folder = SessionFolder::of(&self.paths, &id);
        let damaged = folder.set_aside_damage(run.number, Timestamp::now());
        let manifest = folder
            .manifest()
            .ok()
            .map(|manifest| records::Manifest { name: session.name.clone(), ..manifest });
        if let Some(aside) = damaged.first() {
            loss.get_or_insert_with(|| format!("a damaged record of it is now {}", aside.display()));
            let claim = folder.run(run.number).claim_file();
            let lost_claim =
                damaged.iter().any(|aside| aside.to_string_lossy().starts_with(&*claim.to_string_lossy()));
            let claimed =
                if lost_claim { folder.run(run.number).write_claim(run.holder.clone()) } else { Ok(()) };
            if let Err(error) =
                claimed.and_then(|()| manifest.as_ref().map_or(Ok(()), |kept| folder.write_manifest(kept)))
            {
                tracing::error!(%error, session = session.name, "can't rewrite a damaged record");
            }
        }
        let has_no_holder =
            || files::try_lock(&folder.run(run.number).lock()).is_ok_and(|free| free.is_some());
        let rebuilt = loss.map(|loss| Input::Rebuilt {
            detail: format!("{loss}; automatic acts are off until `dogwatch auto on`"),
            ending_is_lost: was_unrecorded && has_no_holder(),
        });
        let mut supervised = Supervised::new(session, driver, &self.config, folder, manifest);
        let lost = supervised.recall_settings();
        supervised.pending = rebuilt.into_iter().chain(lost).chain([Input::Loaded]).collect();
        self.full_disk.repeat_unsaved_stop(&mut supervised);
        // Probed in the first step, so that no timer acts on what was true before the daemon was away.
        if !supervised.session.run.awaits_launch() {
            supervised.want_probe();
        }
        self.host.set_summary(&id, Some(supervised.session.summary()));
        self.host.set_relative(&id, supervised.session.as_relative());
        self.sessions.insert(supervised);
        self.schedule.mark_due(id);
    }

    /// A session as its folder tells it. Its newest run's spool then fills in the rest.
    fn rebuild(&self, id: SessionId) -> Option<Session> {
        let folder = SessionFolder::of(&self.paths, &id);
        let runs = folder.runs();
        let was_found = folder.manifest().is_ok_and(|manifest| manifest.was_found);
        let has_holder =
            |&run| folder.run(run).claim().ok().flatten().is_some_and(|claim| claim.holder.is_some());
        if was_found && !runs.first().is_some_and(has_holder) {
            // Discovery will find it again.
            let _ = folder.remove();
            return None;
        }
        let Some(&number) = runs.iter().find(|&&run| folder.run(run).claim_file().exists()) else {
            // A daemon crashed between making the folder and committing, so nobody was told that it exists.
            if runs.is_empty() {
                let _ = folder.remove();
            }
            return None;
        };
        let manifest = folder.manifest().ok()?;
        let name = free_name(&manifest.name, |name| self.sessions.is_taken(name));
        let name = if self.sessions.is_taken(&manifest.name) { name } else { manifest.name };
        let account =
            dogwatch_agents::driver(&manifest.agent).and_then(|driver| driver.account(&manifest.setup));
        let spec = Spec { agent: manifest.agent, mode: manifest.setup.mode, cwd: manifest.setup.cwd };
        let worktree = worktree_around(&spec.cwd).filter(|_| !was_found);
        let mut session = Session::new(id, name, spec, Timestamp::now())
            .with_worktree(worktree)
            .with_origin(if was_found { Origin::Adopted } else { Origin::Started });
        (session.created_at, session.run.number) = (manifest.created_at, number);
        (session.options, session.account) = (manifest.options, account);
        session.lane = manifest.lane.filter(|pair| pair.to_string() == session.name).map(Lane::new);

        session.options.stop_at.take_if(|at| *at < Timestamp::now());
        session.run.holder = folder.run(number).claim().ok().flatten().and_then(|claim| claim.holder);
        Some(session)
    }
}
