//! Sessions' worktrees and pull requests. Git and forges are slow, so other threads deal with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dogwatch_core::{ForgeNews, Goal, Input, Occasion, Reason, Removal, Session, SessionId};
use dogwatch_git::{Checkout, Disposal, Disposed, Git, IfWork, Intent};

use super::supervised::Supervised;
use super::{Engine, Handle};
use crate::config::Config;
use crate::forge::{Brief, Subject, Tracker};
use crate::problem::Problem;

/// An event names no more of the ignored files that went.
const MOST_LISTED: usize = 100;

/// All that another thread needs to remove a worktree.
pub struct SessionWorktree {
    pub path: PathBuf,
    /// The name of a session that still needs it.
    pub used_by: Option<String>,
    env: BTreeMap<String, String>,
    merged: Option<String>,
}

impl SessionWorktree {
    pub fn dispose(&self, if_work: IfWork, intent: Intent) -> Result<Disposed, dogwatch_git::Error> {
        let git = &Git::new(&self.path, &self.env);
        Disposal { git, merged: self.merged.as_deref(), if_work, intent }.carry_out()
    }
}

pub fn worktree_around(directory: &Path) -> Option<PathBuf> {
    Checkout::around(directory).filter(|checkout| checkout.made_for().is_some()).map(|checkout| checkout.root)
}

pub fn start_tracker(config: Config, handle: Handle) -> Tracker {
    Tracker::start(config, move |id, news| handle.post(move |engine| engine.hear(&id, news)))
}

impl Engine {
    fn hear(&mut self, id: &SessionId, news: ForgeNews) {
        let of_others = match &news {
            ForgeNews::Pull { pull: Some(pull), .. } => self.dealt_with_by_others(id, &pull.url),
            _ => None,
        };
        if let Some(supervised) = self.sessions.get_mut(id) {
            // While nothing can be saved, the newest answer is enough.
            let is_answer = |news: &ForgeNews| {
                matches!(news, ForgeNews::Pull { .. } | ForgeNews::DealtWith(_) | ForgeNews::Outage(_))
            };
            supervised.pending.retain(|input| !matches!(input, Input::Forge(old) if is_answer(old)));
            supervised.pending.extend(of_others.into_iter().chain([news]).map(Input::Forge));
            self.due.insert(id.clone());
        }
    }

    fn dealt_with_by_others(&self, id: &SessionId, url: &str) -> Option<ForgeNews> {
        let is_on_it = |other: &&Session| other.tracking.pull.as_ref().is_some_and(|pull| pull.url == url);
        let others = self.sessions.values().map(|other| &other.session).filter(|other| other.id != *id);
        let keys: BTreeSet<String> = others.filter(is_on_it).flat_map(Session::dealt_with).cloned().collect();
        (!keys.is_empty()).then_some(ForgeNews::DealtWith(keys))
    }

    /// A resume would only turn a finished session into a failed one.
    pub(super) fn check_not_cleaned_up(session: &Session) -> Result<(), Problem> {
        match &session.tracking.branch {
            Some(branch) if session.goal == Goal::Rest(Reason::Merged) && !session.spec.cwd.exists() => {
                Err(Problem::Conflict(format!(
                    "the worktree of {} was removed after the merge; `dogwatch run {} --worktree {}` makes it again",
                    session.name,
                    session.spec.agent,
                    shlex::try_quote(branch).unwrap_or_default()
                )))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn brief_tracker(&self, supervised: &mut Supervised) {
        let brief = Brief::of(&supervised.session);
        if brief != supervised.brief {
            let subject = |brief| Subject {
                brief,
                cwd: supervised.session.spec.cwd.clone(),
                env: supervised.setup().env,
            };
            self.tracker.brief(supervised.session.id.clone(), brief.clone().map(subject));
            supervised.brief = brief;
        }
    }

    pub fn tree_of(&self, id: &SessionId, occasion: Occasion) -> Option<SessionWorktree> {
        let supervised = self.sessions.get(id)?;
        let tracking = &supervised.session.tracking;
        let path = tracking.worktree.clone()?;
        let mut sessions = self.sessions.values().map(|it| &it.session);
        let user = sessions.find(|it| it.keeps_worktree_of(&supervised.session, &path, occasion));
        let (env, merged) = (supervised.setup().env, tracking.merged_head().map(str::to_owned));
        Some(SessionWorktree { used_by: user.map(|user| user.name.clone()), path, env, merged })
    }

    pub(super) fn remove_worktree(&mut self, id: &SessionId) {
        let Some(tree) = self.tree_of(id, Occasion::Merge) else { return };
        if let Some(user) = &tree.used_by {
            return self.hear(id, ForgeNews::Removal(Removal::InUse(format!("{user} is using it"))));
        }
        let (handle, id) = (self.handle.clone(), id.clone());
        self.runtime.spawn_blocking(move || {
            let removal = match tree.dispose(IfWork::KeepTree, Intent::Remove) {
                Ok(Disposed::Removed { mut ignored, .. }) => {
                    let more = ignored.drain(MOST_LISTED.min(ignored.len())..).count();
                    ignored.extend((more > 0).then(|| format!("and {more} more").into()));
                    Removal::Removed { ignored }
                }
                Ok(Disposed::Kept(work)) => Removal::Kept(format!("it has {work}")),
                Err(error) => Removal::Kept(error.0),
            };
            handle.post(move |engine| engine.note_removal(&id, &tree.path, &removal));
        });
    }

    fn note_removal(&mut self, id: &SessionId, path: &Path, removal: &Removal) {
        let is_gone = matches!(removal, Removal::Removed { .. });
        let is_concerned = |session: &&Session| {
            session.id == *id || (is_gone && session.tracking.worktree.as_deref() == Some(path))
        };
        let sessions = self.sessions.values().map(|supervised| &supervised.session);
        for id in Vec::from_iter(sessions.filter(is_concerned).map(|session| session.id.clone())) {
            self.hear(&id, ForgeNews::Removal(removal.clone()));
        }
    }
}
