//! Telling the thread that polls forges about sessions, and turning its answers into inputs.

use std::collections::{BTreeSet, HashMap};

use dogwatch_config::Config;
use dogwatch_core::{ForgeNews, Input, Session, SessionId};
use dogwatch_forge::{TrackedSession, TrackedState, Tracker};

use crate::report::ReportSender;
use crate::runner::supervised::Supervised;

pub struct ForgeReport {
    pub session: SessionId,
    pub news: ForgeNews,
}

pub struct PullTracking {
    tracker: Tracker,
    /// What the tracker was last told of each session that it tracks.
    told: HashMap<SessionId, TrackedState>,
}

impl PullTracking {
    pub fn start(config: &Config, reports: ReportSender<ForgeReport>) -> Self {
        let report = move |session, news| reports.send(ForgeReport { session, news });
        Self { tracker: Tracker::start(config.clone(), report), told: HashMap::new() }
    }

    pub fn configure(&self, config: &Config) {
        self.tracker.configure(config.clone());
    }

    /// After each commit of a session.
    pub fn note_session(&mut self, supervised: &Supervised, is_push_watched: bool) {
        let session = &supervised.session;
        if TrackedState::of(session, is_push_watched).as_ref() != self.told.get(&session.id) {
            self.look_again(supervised, is_push_watched);
        }
    }

    /// Has the tracker check the session's checkout for a change.
    pub fn look_again(&mut self, supervised: &Supervised, is_push_watched: bool) {
        let session = &supervised.session;
        match TrackedState::of(session, is_push_watched) {
            Some(state) => {
                self.told.insert(session.id.clone(), state.clone());
                let tracked =
                    TrackedSession { state, cwd: session.spec.cwd.clone(), env: supervised.setup().env };
                self.tracker.set_session(session.id.clone(), Some(tracked));
            }
            None => self.forget(&session.id),
        }
    }

    /// The tracker gets the new environment with the session's next commit.
    pub fn note_new_environment(&mut self, id: &SessionId) {
        self.told.remove(id);
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.told.remove(id);
        self.tracker.set_session(id.clone(), None);
    }
}

/// Puts before the news what other sessions on the same pull request have already dealt with.
pub fn with_work_of_others<'a>(
    id: &SessionId,
    news: ForgeNews,
    sessions: impl Iterator<Item = &'a Session>,
) -> Vec<ForgeNews> {
    let ForgeNews::Pull { pull: Some(pull), .. } = &news else { return vec![news] };
    let is_on_it = |other: &&Session| other.tracking().pull.as_ref().is_some_and(|its| its.url == pull.url);
    let others = sessions.filter(|other| other.id != *id).filter(is_on_it);
    let keys: BTreeSet<String> = others.flat_map(Session::dealt_with).cloned().collect();
    if keys.is_empty() { vec![news] } else { vec![ForgeNews::DealtWith(keys), news] }
}

/// Replaces any answer that is still pending. While nothing can be saved, the newest is enough.
pub fn queue(supervised: &mut Supervised, news: Vec<ForgeNews>) {
    let is_answer = |input: &Input| {
        matches!(input, Input::Forge(ForgeNews::Pull { .. } | ForgeNews::DealtWith(_) | ForgeNews::Outage(_)))
    };
    supervised.pending.retain(|input| !is_answer(input));
    supervised.pending.extend(news.into_iter().map(Input::Forge));
}
