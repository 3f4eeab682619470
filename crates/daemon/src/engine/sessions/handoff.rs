//! A person's handoff, and the two effects of handoffs: writing a brief, and offering a fallback.

use dogwatch_api::{self as api, LaunchPlan, NewHandoff};
use dogwatch_config::secrets::Secrets;
use dogwatch_core::{
    Actor, Caps, Command, Fallback, Input, LONGEST_HANDOFF_NOTE, Power, Rejection, Session, SessionId,
    check_text,
};
use jiff::Timestamp;

use super::create;
use crate::brief::BriefSource;
use crate::engine::Engine;
use crate::engine::launch_settings::caps;
use crate::engine::launch_settings::drafts::{Draft, invalid, record_of};
use crate::engine::launch_settings::handoffs::{Succession, Successor};
use crate::engine::report::Report;
use crate::problem::Problem;
use crate::session_folder::Manifest;
use crate::workspace::worktrees::check_not_cleaned_up;

pub struct Ordered {
    pub session: SessionId,
    pub number: u32,
    pub notices: Vec<String>,
}

pub struct Planned {
    pub launch: LaunchPlan,
    pub brief: BriefSource,
    pub notices: Vec<String>,
}

struct Checked {
    id: SessionId,
    successor: Successor,
    /// The session's own, if they change.
    caps: Option<Caps>,
    notices: Vec<String>,
}

pub fn hand_off(engine: &mut Engine, actor: &Actor, name: &str, new: NewHandoff) -> Result<Ordered, Problem> {
    let Checked { id, successor: Successor { manifest, handoff, .. }, caps, notices } =
        check(engine, actor, name, new)?;
    let commands = caps.map(Command::Caps).into_iter().chain([Command::HandOff(handoff)]).collect();
    with_next_manifest(engine, &id, &manifest, |engine| engine.apply_as(actor, &id, commands))?;
    Ok(Ordered { session: id, number: manifest.handoff, notices })
}

pub fn plan(engine: &mut Engine, actor: &Actor, name: &str, new: NewHandoff) -> Result<Planned, Problem> {
    let Checked { id, successor: Successor { driver, manifest, handoff }, notices, .. } =
        check(engine, actor, name, new)?;
    let brief = brief_source(engine, &id, Some(&manifest), handoff.note)?;
    let mut session = record_of(id, &manifest).into_session(Timestamp::now());
    session.run.number = brief.session.run.number.next();
    let launch =
        create::describe(engine, Draft { session, driver, manifest, starts_with_command: false }, None)?;
    Ok(Planned { launch, brief, notices })
}

/// Everything that can be known of the new agent while the old one still runs.
fn check(engine: &mut Engine, actor: &Actor, name: &str, mut new: NewHandoff) -> Result<Checked, Problem> {
    // A profile may have been saved a moment ago.
    engine.reload_config();
    let id = engine.id_of(name)?;
    engine.refresh(&id)?;
    let source = engine.sessions.require(&id)?;
    let session = &source.session;
    actor.may(Power::HandOff, Some(session))?;
    session.why_no_handoff().map_or(Ok(()), |refusal| Err(Rejection::by_session(session, refusal, None)))?;
    check_not_cleaned_up(session)?;
    new.message = new.message.map(|message| message.trim().to_owned());
    new.message.as_deref().map(check_text).transpose()?;
    if new.message.as_ref().is_some_and(|message| message.len() > LONGEST_HANDOFF_NOTE) {
        let limit = LONGEST_HANDOFF_NOTE >> 10;
        return Err(invalid(format!(
            "the message is over the limit of {limit} KiB; `dogwatch send` it afterwards"
        )));
    }
    let changed = (new.caps != api::Caps::default())
        .then(|| caps::change_of(new.caps).merged_with(session.options.caps));
    let caps = changed.transpose().map_err(invalid)?;
    let mut after: Session = session.clone();
    after.options.caps = caps.unwrap_or(after.options.caps);
    let succession = Succession { drafter: engine.drafter(), store: engine.store.read(), source };
    let (successor, notices) = succession.asked_for(new, after.caps())?;
    Ok(Checked { id, successor, caps, notices })
}

/// They can hold keys, so they go into the session's folder, before the commit that names them.
fn with_next_manifest(
    engine: &mut Engine,
    id: &SessionId,
    manifest: &Manifest,
    commit: impl FnOnce(&mut Engine) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let folder = engine.sessions.require(id)?.folder.clone();
    folder.write_next_manifest(manifest).map_err(Problem::not_saved)?;
    let committed = commit(engine);
    if engine.session(id).is_ok_and(|session| session.last_handoff_number() != manifest.handoff) {
        folder.remove_next_manifest(manifest.handoff);
    }
    committed
}

/// Git and a long conversation are read off the engine's thread.
pub fn start_brief(engine: &Engine, id: SessionId) {
    let Some(source) = engine.sessions.get(&id) else { return };
    let Some(pending) = source.session.pending_handoff() else { return };
    let (number, folder, handle) = (pending.number, source.folder.clone(), engine.handle.clone());
    let next = folder.next_manifest(number).ok();
    let Ok(source) = brief_source(engine, &id, next.as_ref(), pending.note.clone()) else { return };
    std::thread::spawn(move || {
        let (brief, recap) = source.read();
        // Without it, the next handoff goes by the ledger.
        if let Err(error) = folder.write_recap(number, &recap) {
            tracing::error!(%error, session = source.session.name, "can't keep what its brief was made from");
        }
        handle.report(Report::Briefed { session: id, handoff: number, brief });
    });
}

/// It stays among the session's inputs until it is committed.
pub fn take_brief(engine: &mut Engine, id: SessionId, handoff: u32, brief: Option<String>) {
    if let Some(supervised) = engine.sessions.get_mut(&id) {
        supervised.pending.push(Input::Briefed { handoff, brief });
        engine.schedule.mark_due(id);
    }
}

fn brief_source(
    engine: &Engine,
    id: &SessionId,
    next: Option<&Manifest>,
    note: Option<String>,
) -> Result<BriefSource, Problem> {
    let source = engine.sessions.require(id)?;
    let (setup, of_run) = (source.setup(), source.folder.note(source.session.run.number).ok());
    let others = of_run.iter().map(|note| &note.manifest).chain(next).map(|manifest| &manifest.setup);
    Ok(BriefSource {
        secrets: Secrets::of_all(others.chain([&setup])),
        ledger: engine.store.read().messages(id).unwrap_or_default(),
        session: source.session.clone(),
        driver: source.driver,
        paths: engine.paths.clone(),
        setup,
        note,
    })
}

/// The core asks again with each step until it has had an offer, so a failure here loses nothing.
pub fn offer_fallback(engine: &mut Engine, id: &SessionId, way: Fallback) {
    // Each try that can't be committed would bring another at once.
    if engine.full_disk.outage().is_some() {
        return;
    }
    let Some(source) = engine.sessions.get(id).filter(|it| it.session.pending_handoff().is_none()) else {
        return;
    };
    let prepared =
        Succession { drafter: engine.drafter(), store: engine.store.read(), source }.fallback(&way);
    let offered = |offer| Input::FallbackOffered(way, Box::new(offer));
    let outcome = match prepared {
        Ok((manifest, offer)) => {
            with_next_manifest(engine, id, &manifest, |engine| engine.apply(id, offered(Ok(offer))))
        }
        Err(why) => engine.apply(id, offered(Err(why.to_string()))),
    };
    if let Err(error) = outcome {
        tracing::error!(%error, "can't offer a fallback yet");
    }
}
