//! Turning a sighting into a found session, or into the next run of one.

use dogwatch_agents::{FoundConversation, Setup};
use dogwatch_core::{
    External, Fact, Finding, Input, Origin, Owner, ProcessId, Session, SessionId, Spec, free_name,
};
use dogwatch_holder::folder::Size;
use dogwatch_os::attributes::Attributes;
use jiff::Timestamp;

use crate::discovery::process_context::Whereabouts;
use crate::discovery::scan::VendorHome;
use crate::discovery::settings::own_setup;
use crate::engine::Engine;
use crate::problem::Problem;
use crate::records::{self, Manifest, SessionFolder};
use crate::runner::supervised::Supervised;

impl Engine {
    pub fn take_in_live(&mut self, home: &VendorHome, sighting: FoundConversation) {
        let whereabouts = sighting.process.as_ref().map(Whereabouts::of).unwrap_or_default();
        let has_it =
            |supervised: &&Supervised| supervised.session.conversation() == Some(&sighting.conversation);
        let known = self.sessions.values().find(has_it).map(|supervised| supervised.session.id.clone());
        let is_agent = |process: &ProcessId| {
            self.sessions
                .values()
                .any(|it| !it.session.run.is_over() && it.session.run.agent.as_ref() == Some(process))
        };
        // A vendor's daemon descends from whichever session happened to start it.
        let is_helper = !matches!(sighting.owner, Owner::Vendor | Owner::Server)
            && (whereabouts.is_in_a_holder() || whereabouts.ancestors.iter().any(is_agent));
        let has_moved = home.finder.follows_its_process() && sighting.process.as_ref().is_some_and(is_agent);
        let taken_in = match known {
            _ if has_moved => Ok(()),
            None if is_helper => self.pass_over(&sighting),
            None => self.meet(home, sighting, whereabouts, false),
            Some(id) if sighting.process.is_some() && !is_helper => {
                self.meet_again(&id, home, &sighting, whereabouts)
            }
            Some(_) => Ok(()),
        };
        self.note_intake(taken_in);
    }

    pub fn take_in_past(&mut self, home: &VendorHome, sighting: FoundConversation, is_surely_over: bool) {
        let taken_in = self.meet(home, sighting, Whereabouts::default(), is_surely_over);
        self.note_intake(taken_in);
    }

    /// The next sign or the next daemon brings another try.
    fn note_intake(&self, outcome: Result<(), Problem>) {
        if let Err(error) = outcome {
            tracing::error!(%error, "a session was found, and not taken in");
        }
    }

    fn pass_over(&mut self, sighting: &FoundConversation) -> Result<(), Problem> {
        if !self.store.read().is_accounted_for(&sighting.conversation)? {
            self.store.pass_over(&sighting.conversation, Timestamp::now())?;
        }
        Ok(())
    }

    fn meet(
        &mut self,
        home: &VendorHome,
        sighting: FoundConversation,
        whereabouts: Whereabouts,
        is_surely_over: bool,
    ) -> Result<(), Problem> {
        let (id, now) = (self.unused_id(), self.now());
        let started =
            whereabouts.invocation.as_ref().and_then(|invocation| Timestamp::try_from(invocation.at).ok());
        let started =
            started.filter(|_| sighting.owner == Owner::Person).or(sighting.as_of).unwrap_or(now).min(now);
        let spec =
            Spec { agent: home.driver.name().to_owned(), mode: sighting.mode, cwd: resolved(&sighting) };
        let mut session = Session::new(id.clone(), self.name_for(&sighting), spec, now)
            .with_conversation(Some(sighting.conversation.clone()))
            .with_auto(!self.paths.auto_off().exists());
        session.created_at = started;
        let folder = SessionFolder::of(&self.paths, &id);
        let (manifest, mut finding) = describe(&session, &folder, home, &sighting, whereabouts);
        finding.was_adopted = self.is_adopted(&sighting);
        let has_been_counted = self.store.read().is_accounted_for(&sighting.conversation)?;
        folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
        let follower = home.finder.follow_external(
            &manifest.setup,
            Some(&sighting.conversation),
            home.finder.initial_memory(&manifest.setup, &sighting),
        );

        // It is looked at as the run that it is about to be, so that its first stored state is a true one.
        let mut supervised =
            Supervised::new(session.clone(), home.driver, &self.config, folder, Some(manifest));
        supervised.follow_found_run(follower, is_surely_over);
        (supervised.session.run.agent, supervised.session.run.external) =
            (finding.process.clone(), Some(finding.external.clone()));
        supervised.want_probe();
        let mut inputs = supervised.gather(vec![Input::Found(finding)], now);
        inputs.retain(|input| {
            !(has_been_counted
                && matches!(input, Input::Observed(seen) if matches!(seen.fact, Fact::Uncounted(_))))
        });
        supervised.session = session;
        if let Err(problem) = self.step(&mut supervised, inputs, now) {
            let _ = supervised.folder.remove();
            return Err(problem);
        }
        self.sessions.insert(supervised);
        Ok(())
    }

    fn meet_again(
        &mut self,
        id: &SessionId,
        home: &VendorHome,
        sighting: &FoundConversation,
        whereabouts: Whereabouts,
    ) -> Result<(), Problem> {
        self.refresh(id)?;
        let Some(supervised) = self.sessions.get_mut(id).filter(|it| it.session.can_reappear()) else {
            return Ok(());
        };
        let (manifest, mut finding) =
            describe(&supervised.session, &supervised.folder, home, sighting, whereabouts);
        finding.external.as_of = None;
        if supervised.session.takes_settings_of(&finding) {
            supervised.folder.write_manifest(&manifest).map_err(Problem::not_saved)?;
            supervised.manifest = Some(manifest);
        }
        self.apply(id, Input::Found(finding))?;
        self.sessions.get_mut(id).into_iter().for_each(Supervised::want_probe);
        self.refresh(id)
    }

    fn is_adopted(&self, sighting: &FoundConversation) -> bool {
        let mut sessions = self.sessions.values().map(|supervised| &supervised.session);
        sighting.process.is_some()
            && sessions
                .any(|it| it.origin() == Origin::Adopted && it.run.own_process() == sighting.process.as_ref())
    }

    /// The plain name of a directory is left free for `run`.
    fn name_for(&self, sighting: &FoundConversation) -> String {
        let directory = sighting.cwd.file_name().unwrap_or_default().to_string_lossy();
        let id = &sighting.conversation.0;
        let made_up = || {
            format!(
                "{}-{}",
                &directory[..directory.floor_char_boundary(40)],
                &id[id.len().saturating_sub(4)..]
            )
        };
        free_name(&sighting.name.clone().unwrap_or_else(made_up), |name| self.sessions.is_taken(name))
    }
}

fn resolved(sighting: &FoundConversation) -> std::path::PathBuf {
    sighting.cwd.canonicalize().unwrap_or_else(|_| sighting.cwd.clone())
}

/// Flags and environment are kept only where they might be given again, since they can hold keys.
fn describe(
    session: &Session,
    folder: &SessionFolder,
    home: &VendorHome,
    sighting: &FoundConversation,
    whereabouts: Whereabouts,
) -> (Manifest, Finding) {
    let Whereabouts { invocation, launchers, shell, pane, .. } = whereabouts;
    let bare = Setup {
        mode: sighting.mode,
        cwd: resolved(sighting),
        folder: folder.path().to_owned(),
        ..home.setup.clone()
    };
    let own = invocation.and_then(|it| own_setup(home.driver, sighting.owner, it, &launchers, &bare));
    let process = sighting.process.as_ref().filter(|_| own.is_some());
    let finding = Finding {
        process: sighting.process.clone(),
        external: External { owner: sighting.owner, shell, as_of: sighting.as_of },
        pane: pane.filter(|_| sighting.owner == Owner::Person),
        has_settings: own.is_some(),
        mode: bare.mode,
        cwd: bare.cwd.clone(),
        was_adopted: false,
        account: own.as_ref().and_then(|(setup, _)| home.driver.account(setup)),
    };
    let (setup, program) = own.map_or((bare, None), |(setup, program)| (setup, Some(program)));
    let manifest = Manifest {
        format: records::FORMAT,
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
        lacks_flags: sighting.owner == Owner::Server,
        found_program: program.map(|program| program.path),
        lane: None,
        attributes: process.map(|process| Attributes::of(process.pid)).unwrap_or_default(),
        is_withheld: true,
    };
    (manifest, finding)
}
