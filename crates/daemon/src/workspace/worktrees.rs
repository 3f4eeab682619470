//! Sessions' worktrees and pull requests. Git and forges are slow, so other threads deal with them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use dogwatch_config::Config;
use dogwatch_core::{
    ForgeNews, Goal, Input, Occasion, Reason, Salvage, Session, SessionId, WorktreeOrder, WorktreeOutcome,
};
use dogwatch_forge::{Brief, Subject, Tracker};
use dogwatch_git::{Checkout, Disposal, Disposed, Git, IfWork, Intent, Remains};
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::handle::Handle;
use crate::engine::report::Report;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// No list of files or refs in an event or a reply is longer.
const MOST_LISTED: usize = 100;

/// All that another thread needs to remove a worktree.
pub struct SessionWorktree {
    pub path: PathBuf,
    /// The name of a session that still needs it.
    used_by: Option<String>,
    env: BTreeMap<String, String>,
    merged: Option<String>,
    label: String,
}

#[derive(Clone)]
pub struct Fate {
    pub path: PathBuf,
    pub outcome: WorktreeOutcome,
    /// What a person can do about a worktree that was kept.
    pub remedy: &'static str,
}

impl SessionWorktree {
    pub fn dispose(&self, order: WorktreeOrder, intent: Intent) -> Fate {
        let if_work =
            if order == WorktreeOrder::SaveAndRemove { IfWork::SaveUnderRef } else { IfWork::KeepTree };
        let git = &Git::new(&self.path, &self.env);
        let disposal = Disposal { git, merged: self.merged.as_deref(), if_work, intent, label: &self.label };
        // What an earlier daemon took past the point of no return is finished, whoever has turned up since.
        let (outcome, remedy) = match self.used_by.as_ref().filter(|_| !disposal.has_begun()) {
            Some(user) => (WorktreeOutcome::InUse(format!("{user} is using it")), ""),
            None => match disposal.carry_out() {
                Ok(Disposed::Removed(remains)) => (WorktreeOutcome::Removed(salvage(remains)), ""),
                Ok(Disposed::Kept(work)) => (WorktreeOutcome::Kept(format!("it has {work}")), work.remedy()),
                Err(error) => (WorktreeOutcome::Kept(error.0), "put that right"),
            },
        };
        Fate { path: self.path.clone(), outcome, remedy }
    }
}

fn salvage(Remains { ignored, saved_as, abandoned, rescued, rescued_to }: Remains) -> Salvage {
    let listed = |mut names: Vec<String>| {
        let more = names.drain(MOST_LISTED.min(names.len())..).count();
        names.extend((more > 0).then(|| format!("and {more} more")));
        names
    };
    Salvage {
        ignored: listed(ignored),
        saved_as,
        abandoned: listed(abandoned),
        rescued: listed(rescued),
        rescued_to,
    }
}

/// The same for every try at one removal, and for no other.
fn label_of_removal(session: &Session) -> String {
    let since = session.removal.as_ref().map_or_else(Timestamp::now, |removal| removal.since);
    format!("{}-{}", since.strftime("%Y%m%d-%H%M%S"), session.id.short())
}

pub fn worktree_around(directory: &Path) -> Option<PathBuf> {
    Checkout::around(directory).filter(|checkout| checkout.made_for().is_some()).map(|checkout| checkout.root)
}

pub fn start_tracker(config: Config, handle: Handle) -> Tracker {
    Tracker::start(config, move |id, news| handle.report(Report::Forge(id, news)))
}

impl Engine {
    pub fn hear(&mut self, id: &SessionId, news: ForgeNews) {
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
    pub fn check_not_cleaned_up(session: &Session) -> Result<(), Problem> {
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

    pub fn brief_tracker(&self, supervised: &mut Supervised) {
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
        let label = label_of_removal(&supervised.session);
        Some(SessionWorktree { used_by: user.map(|user| user.name.clone()), path, env, merged, label })
    }

    pub fn expire_rescued_files(&self, oldest: Timestamp) {
        let sessions = self.sessions.values().map(|supervised| &supervised.session);
        let under_way: Vec<_> = sessions.filter(|it| it.removal.is_some()).map(label_of_removal).collect();
        let home = self.paths.worktrees.clone();
        self.runtime.spawn_blocking(move || {
            for error in dogwatch_git::expire_rescued(&home, oldest, &under_way) {
                tracing::error!(%error, "can't delete the old files of a removed worktree");
            }
        });
    }
}
