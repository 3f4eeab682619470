//! The files that a search reads, and whose each is.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::PathBuf;

use dogwatch_agents::{Driver, Finder, Setup, Transcript, finders};
use dogwatch_config::Paths;
use dogwatch_core::{ConversationId, EarlierAgent, Mode, Session, SessionId};

use crate::session_folder::SessionFolder;

/// The sessions to search, and every conversation that a session has been in.
#[derive(Default)]
pub struct Known {
    pub sessions: Vec<Session>,
    pub conversations: Vec<(ConversationId, SessionId)>,
}

#[derive(Default)]
pub struct Sources<'a> {
    pub transcripts: Vec<Transcript>,
    /// One for each transcript.
    pub owners: Vec<Owner<'a>>,
    pub problems: Vec<String>,
}

#[derive(Clone)]
pub struct Owner<'a> {
    pub driver: &'static dyn Driver,
    pub conversation: ConversationId,
    pub session: Option<&'a Session>,
}

impl<'a> Sources<'a> {
    pub fn gather(paths: &Paths, known: &'a Known, sessions_only: bool) -> Self {
        let mut sources = Self::default();
        let mut setups = HashMap::new();
        for session in &known.sessions {
            let Some(driver) = dogwatch_agents::driver(&session.spec.agent) else { continue };
            match SessionFolder::of(paths, &session.id).manifest() {
                Ok(manifest) => _ = setups.insert(&session.id, (session, driver, manifest.setup)),
                Err(error) => sources.blame(session, &error),
            }
        }
        let handed_off = Vec::from_iter(known.sessions.iter().flat_map(|it| before_handoffs(paths, it)));
        let is_another_agents = |id| handed_off.iter().any(|(conversation, _)| *conversation == id);
        // The present ones come last, so that they win.
        let earlier = known.conversations.iter().map(|(conversation, session)| (conversation, session));
        let earlier = earlier.filter(|(conversation, _)| !is_another_agents(*conversation));
        let present = known.sessions.iter().filter_map(|it| Some((it.conversation()?, &it.id)));
        let of_present_agents = earlier.chain(present).filter_map(|(it, id)| Some((it, setups.get(id)?)));
        let owned =
            Vec::from_iter(handed_off.iter().map(|(it, owner)| (*it, owner)).chain(of_present_agents));
        let session_of: HashMap<_, _> = owned.iter().map(|(it, (session, ..))| (*it, *session)).collect();

        // One listing of a home takes less than a look for each conversation in it.
        let mut homes = BTreeMap::new();
        let usual = finders()
            .filter(|_| !sessions_only)
            .flat_map(|(driver, finder)| usual_homes(finder).map(move |setup| (driver, setup)));
        let usual: Vec<_> = usual.collect();
        let of_sessions = setups.values().map(|(_, driver, setup)| (*driver, setup));
        for (driver, setup) in of_sessions.chain(usual.iter().map(|(driver, setup)| (*driver, setup))) {
            homes.extend(driver.finder().map(|it| ((driver.name(), it.home(setup)), (driver, it, setup))));
        }
        let (mut listed, mut files) = (HashSet::new(), HashSet::new());
        for (driver, finder, setup) in homes.into_values() {
            for (conversation, transcript) in finder.transcripts(setup) {
                let session = session_of.get(&conversation).copied();
                listed.extend(session.map(|_| conversation.clone()));
                if session.is_some() || !sessions_only {
                    sources.add(transcript, Owner { driver, conversation, session }, &mut files);
                }
            }
        }
        for (conversation, (session, driver, setup)) in owned.into_iter().rev() {
            if !listed.insert(conversation.clone()) && driver.finder().is_some() {
                continue;
            }
            let owner = Owner { driver: *driver, conversation: conversation.clone(), session: Some(session) };
            match driver.log(setup, conversation) {
                Ok(log) => log.transcripts().for_each(|it| sources.add(it, owner.clone(), &mut files)),
                Err(error) => sources.blame(session, &error),
            }
        }
        sources
    }

    /// All the conversations of a session can share one journal.
    fn add(&mut self, transcript: Transcript, owner: Owner<'a>, files: &mut HashSet<PathBuf>) {
        if files.insert(transcript.path().to_owned()) {
            self.transcripts.push(transcript);
            self.owners.push(owner);
        }
    }

    fn blame(&mut self, session: &Session, error: &io::Error) {
        self.problems.push(format!("can't read the conversation of {}: {error}", session.name));
    }
}

type Settings<'a> = (&'a Session, &'static dyn Driver, Setup);

/// The conversations of its earlier agents, each with the settings that lead to it.
fn before_handoffs<'a>(paths: &Paths, session: &'a Session) -> Vec<(&'a ConversationId, Settings<'a>)> {
    let with_settings = |earlier: &'a EarlierAgent| {
        let setup = SessionFolder::of(paths, &session.id).earlier_manifest(earlier.handoff).ok()?.setup;
        Some((earlier.conversation.as_ref()?, (session, dogwatch_agents::driver(&earlier.agent)?, setup)))
    };
    session.earlier_agents().iter().filter_map(with_settings).collect()
}

/// The one in the user's home, and the one that this process's environment names.
fn usual_homes(finder: &dyn Finder) -> impl Iterator<Item = Setup> {
    let moved =
        std::env::var(finder.home_variable()).ok().map(|path| (finder.home_variable().to_owned(), path));
    [BTreeMap::new(), BTreeMap::from_iter(moved)]
        .into_iter()
        .map(|env| Setup::new(Mode::Terminal, "/".into(), Vec::new(), env))
}
