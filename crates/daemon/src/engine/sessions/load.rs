//! Loading the sessions at the start, from the database and from what is on disk.

use std::path::PathBuf;

use dogwatch_config::Paths;
use dogwatch_core::{FolderFate, Input, RecordLoss, RunRecord, Session, SessionId, judge_folder};
use dogwatch_os::files;
use dogwatch_store::{Error, NewerSession, Store};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::launch_settings::drafts::record_of;
use crate::engine::session_table::SessionTable;
use crate::runner::supervised::Supervised;
use crate::session_folder::{self, Manifest, SessionFolder};
use crate::start_error::StartError;

type StoredSessions = (Vec<Session>, Vec<NewerSession>);

/// The store, its sessions, and a sentence about a damaged database that was set aside.
pub fn open_store(paths: &Paths) -> Result<(Store, StoredSessions, Option<String>), StartError> {
    let (path, now) = (paths.database(), Timestamp::now());
    let open = || {
        // SQLite would go by the umask. It gives its other files the mode of this one.
        let _ = files::private().create_new(true).open(&path);
        let (mut store, copy) = (Store::open(&path, now)?, session_folder::aside_name(&path, now));
        let evicted = store.evict_unreadable(&copy)?;
        let loss =
            format!("a session's record in the database was damaged, and is kept in {}", copy.display());
        let sessions = store.read().all_sessions()?;
        Ok((store, sessions, (!evicted.is_empty()).then_some(loss)))
    };
    let failed = |cause| StartError::Database { path: path.clone(), cause };
    let damage = match open() {
        Ok(opened) => return Ok(opened),
        Err(Error::Corrupt(damage)) => damage,
        Err(other) => return Err(failed(other)),
    };
    let aside = session_folder::set_aside(&path, now)
        .map_err(|cause| StartError::Io { path: path.clone(), cause })?;
    for suffix in ["-wal", "-shm"] {
        let with_suffix = |path: &PathBuf| format!("{}{suffix}", path.display());
        let _ = std::fs::rename(with_suffix(&path), with_suffix(&aside));
    }
    let (store, sessions, _) = open().map_err(failed)?;
    Ok((store, sessions, Some(format!("the database was damaged ({damage}) and is now {}", aside.display()))))
}

/// `damage` is the sentence that [`open_store`] returned.
pub fn load(engine: &mut Engine, stored: StoredSessions, damage: Option<String>) {
    if let Some(damage) = &damage {
        engine.notice(damage.clone());
    }
    let (readable, newer) = stored;
    for session in readable {
        supervise(engine, session, None);
    }
    for session in newer {
        engine.notice(format!("{} is not looked after: {}", session.name, session.why));
        engine.sessions.leave_alone(session);
    }

    for id in SessionFolder::all(&engine.paths) {
        if engine.sessions.contains_key(&id) || engine.sessions.is_left_alone(&id) {
            continue;
        }
        let folder = SessionFolder::of(&engine.paths, &id);
        match fate_of(&id, &folder, &engine.sessions) {
            FolderFate::Leave => {}
            FolderFate::Remove => _ = folder.remove(),
            FolderFate::Rebuild(session) => {
                let is_unlocked =
                    files::try_lock(&folder.run(session.run.number).lock()).is_ok_and(|free| free.is_some());
                supervise(
                    engine,
                    *session,
                    Some(RecordLoss::Row { damage: damage.clone(), has_holder: !is_unlocked }),
                );
            }
        }
    }
}

fn fate_of(id: &SessionId, folder: &SessionFolder, sessions: &SessionTable) -> FolderFate {
    let run_record = |number| {
        let run = folder.run(number);
        let holder = run.claim().ok().flatten().and_then(|claim| claim.holder);
        RunRecord { number, is_claimed: run.claim_file().exists(), holder }
    };
    let runs: Vec<RunRecord> = folder.runs().into_iter().map(run_record).collect();
    let record = folder.manifest().ok().map(|manifest| record_of(id.clone(), &manifest));
    judge_folder(id, record, &runs, sessions.sessions(), Timestamp::now())
}

fn supervise(engine: &mut Engine, session: Session, loss: Option<RecordLoss>) {
    let Some(driver) = dogwatch_agents::driver(&session.spec.agent) else {
        return engine
            .notice(format!("{} is left alone: no driver for {}", session.name, session.spec.agent));
    };
    let (id, folder) = (session.id.clone(), SessionFolder::of(&engine.paths, &session.id));
    let (manifest, damaged) = read_and_repair(&folder, &session);
    let loss = loss.or(damaged.map(RecordLoss::File));
    let mut supervised = Supervised::new(session, driver, &engine.config, folder, manifest);
    let lost = supervised.recall_settings();
    supervised.pending =
        loss.map(RecordLoss::into_input).into_iter().chain(lost).chain([Input::Loaded]).collect();
    engine.full_disk.repeat_unsaved_stop(&mut supervised);
    // Probed in the first step, so that no timer acts on what was true before the daemon was away.
    if !supervised.session.run.awaits_launch() {
        supervised.want_probe();
    }
    engine.host.set_summary(&id, Some(supervised.session.summary()));
    engine.host.set_relative(&id, supervised.session.as_relative());
    engine.sessions.insert(supervised);
    engine.schedule.mark_due(id);
}

/// Returns the launch settings, and where the first damaged file was moved to.
fn read_and_repair(folder: &SessionFolder, session: &Session) -> (Option<Manifest>, Option<PathBuf>) {
    let damaged = folder.set_aside_damage(session.run.number, Timestamp::now());
    let manifest = folder.manifest().ok().map(|manifest| Manifest { name: session.name.clone(), ..manifest });
    if !damaged.is_empty() {
        let run = folder.run(session.run.number);
        let claim = run.claim_file();
        let lost_claim =
            damaged.iter().any(|aside| aside.to_string_lossy().starts_with(&*claim.to_string_lossy()));
        let claimed = if lost_claim { run.write_claim(session.run.holder.clone()) } else { Ok(()) };
        if let Err(error) =
            claimed.and_then(|()| manifest.as_ref().map_or(Ok(()), |kept| folder.write_manifest(kept)))
        {
            tracing::error!(%error, session = session.name, "can't rewrite a damaged record");
        }
    }
    (manifest, damaged.into_iter().next())
}
