//! Turning a conversation that discovery has seen into a found session, or into the next run of one.

use dogwatch_agents::{FoundConversation, Setup};
use dogwatch_core::{
    ConversationRole, External, Fact, FoundProcess, Input, OpenConversation, Owner, Session, SessionId, Spec,
    found_name, found_start, is_adopted_process,
};
use dogwatch_holder::folder::Size;
use dogwatch_os::attributes::Attributes;
use dogwatch_store::Store;
use jiff::Timestamp;

use crate::discovery::process_context::ProcessContext;
use crate::discovery::scan::VendorHome;
use crate::discovery::settings::own_setup;
use crate::engine::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;
use crate::session_folder::{self, Manifest, SessionFolder};

pub fn take_in_live(engine: &mut Engine, home: &VendorHome, found: FoundConversation) {
    let context = found.process.as_ref().map(ProcessContext::of).unwrap_or_default();
    let open = OpenConversation {
        conversation: &found.conversation,
        owner: found.owner,
        process: found.process.as_ref(),
        ancestors: &context.ancestors,
        is_in_a_holder: context.is_in_a_holder(),
        is_followed_across_conversations: home.finder.follows_its_process(),
    };
    let kind = open.classify(engine.sessions.sessions());
    log_failure(match kind {
        ConversationRole::Known => Ok(()),
        ConversationRole::Helper => pass_over(&mut engine.store, &found),
        ConversationRole::NewSession => add_session(engine, home, found, context, false),
        ConversationRole::NextRun(id) => add_run(engine, &id, home, &found, context),
    });
}

pub fn take_in_past(engine: &mut Engine, home: &VendorHome, found: FoundConversation, is_surely_over: bool) {
    log_failure(add_session(engine, home, found, ProcessContext::default(), is_surely_over));
}

/// The next scan or the next daemon brings another try.
fn log_failure(outcome: Result<(), Problem>) {
    if let Err(error) = outcome {
        tracing::error!(%error, "a session was found, and not taken in");
    }
}

fn pass_over(store: &mut Store, found: &FoundConversation) -> Result<(), Problem> {
    if !store.read().is_accounted_for(&found.conversation)? {
        store.pass_over(&found.conversation, Timestamp::now())?;
    }
    Ok(())
}

fn add_session(
    engine: &mut Engine,
    home: &VendorHome,
    found: FoundConversation,
    context: ProcessContext,
    is_surely_over: bool,
) -> Result<(), Problem> {
    let (id, now) = (engine.drafter().unused_id(), engine.now());
    let started = context.invocation.as_ref().and_then(|invocation| Timestamp::try_from(invocation.at).ok());
    let spec = Spec { agent: home.driver.name().to_owned(), mode: found.mode, cwd: resolved(&found) };
    let name = found_name(found.name.as_deref(), &found.cwd, &found.conversation, engine.sessions.names());
    let mut session = Session::new(id.clone(), name, spec, now)
        .with_conversation(Some(found.conversation.clone()))
        .with_auto(!engine.paths.auto_off().exists());
    session.created_at = found_start(found.owner, started, found.as_of, now);
    let folder = SessionFolder::of(&engine.paths, &id);
    let (manifest, mut finding) = describe(&session, &folder, home, &found, context);
    finding.was_adopted =
        found.process.as_ref().is_some_and(|process| is_adopted_process(process, engine.sessions.sessions()));
    let has_been_counted = engine.store.read().is_accounted_for(&found.conversation)?;
    folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
    let follower = home.finder.follow_external(
        &manifest.setup,
        Some(&found.conversation),
        home.finder.initial_memory(&manifest.setup, &found),
    );

    // It is looked at as the run that it is about to be, so that its first stored state is a true one.
    let mut supervised =
        Supervised::new(session.clone(), home.driver, &engine.config, folder, Some(manifest));
    supervised.follow_found_run(follower, is_surely_over);
    (supervised.session.run.agent, supervised.session.run.external) =
        (finding.process.clone(), Some(finding.external.clone()));
    supervised.want_probe();
    let mut inputs = supervised.collect_inputs(vec![Input::Found(finding)], now);
    inputs.retain(|input| {
        !(has_been_counted
            && matches!(input, Input::Observed(seen) if matches!(seen.fact, Fact::Uncounted(_))))
    });
    supervised.session = session;
    if let Err(problem) = engine.step(&mut supervised, inputs, now) {
        let _ = supervised.folder.remove();
        return Err(problem);
    }
    engine.sessions.insert(supervised);
    Ok(())
}

fn add_run(
    engine: &mut Engine,
    id: &SessionId,
    home: &VendorHome,
    found: &FoundConversation,
    context: ProcessContext,
) -> Result<(), Problem> {
    engine.refresh(id)?;
    let Some(supervised) = engine.sessions.get_mut(id).filter(|it| it.session.can_reappear()) else {
        return Ok(());
    };
    let (manifest, mut finding) = describe(&supervised.session, &supervised.folder, home, found, context);
    finding.external.as_of = None;
    if supervised.session.takes_settings_of(&finding) {
        supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
        supervised.manifest = Some(manifest);
    }
    engine.apply(id, Input::Found(finding))?;
    engine.sessions.get_mut(id).into_iter().for_each(Supervised::want_probe);
    engine.refresh(id)
}

fn resolved(found: &FoundConversation) -> std::path::PathBuf {
    found.cwd.canonicalize().unwrap_or_else(|_| found.cwd.clone())
}

/// Flags and environment are kept only where they might be given again, since they can hold keys.
fn describe(
    session: &Session,
    folder: &SessionFolder,
    home: &VendorHome,
    found: &FoundConversation,
    context: ProcessContext,
) -> (Manifest, FoundProcess) {
    let ProcessContext { invocation, launchers, shell, pane, .. } = context;
    let bare = Setup {
        mode: found.mode,
        cwd: resolved(found),
        folder: folder.path().to_owned(),
        ..home.setup.clone()
    };
    let own = invocation.and_then(|it| own_setup(home.driver, found.owner, it, &launchers, &bare));
    let process = found.process.as_ref().filter(|_| own.is_some());
    let finding = FoundProcess {
        process: found.process.clone(),
        external: External { owner: found.owner, shell, as_of: found.as_of },
        pane: pane.filter(|_| found.owner == Owner::Person),
        has_settings: own.is_some(),
        mode: bare.mode,
        cwd: bare.cwd.clone(),
        was_adopted: false,
        account: own.as_ref().and_then(|(setup, _)| home.driver.account(setup)),
    };
    let (setup, program) = own.map_or((bare, None), |(setup, program)| (setup, Some(program)));
    let manifest = Manifest {
        git_dir: None,
        format: session_folder::FORMAT,
        name: session.name.clone(),
        agent: session.spec.agent.clone(),
        created_at: session.created_at,
        setup,
        size: Size::USUAL,
        // So that a refreshed environment leads to the same conversation.
        pinned_env: vec![home.finder.home_variable().to_owned()],
        options: session.options.clone(),
        was_found: true,
        bypasses_path: program.as_ref().is_some_and(|program| program.bypasses_path),
        wrappers_cwd: program.as_ref().and_then(|program| program.wrappers_cwd.clone()),
        lacks_flags: found.owner == Owner::Server,
        found_program: program.map(|program| program.path),
        lane: None,
        attributes: process.map(|process| Attributes::of(process.pid)).unwrap_or_default(),
        is_withheld: true,
        handoff: 0,
        asked: Default::default(),
    };
    (manifest, finding)
}
