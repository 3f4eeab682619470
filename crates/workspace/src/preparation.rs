//! The steps that make a worktree ready. Each blocks, and runs its programs with the caller's environment.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use dogwatch_api::{NewSession, WorktreeBranch, WorktreePlan};
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_config::{Config, Project, abbreviate_home};
use dogwatch_core::{BranchChoice, choose_branch, issue_as_task};
use dogwatch_forge::Issue;
use dogwatch_git::{BaseChoice, BranchName, Checkout, Git, Placement, Start, Worktree, WorktreeRequest};

use crate::project_setup::{ProjectSetup, folder_in};
use crate::protocol::Error;

/// All that is known before anything is changed.
pub struct Preparation {
    git: Git,
    checkout: Checkout,
    project: Project,
    naming: BranchName,
    base: Option<String>,
    is_base_of_profile: bool,
    worktrees: PathBuf,
    cwd: PathBuf,
    env: BTreeMap<String, String>,
}

impl Preparation {
    /// Also returns the session's first message, which starts with the issue if there is one.
    pub fn resolve(
        new: NewSession,
        config_file: &Path,
        worktrees: PathBuf,
        notice: impl Fn(String),
    ) -> Result<(Self, Option<String>), Error> {
        let NewSession { agent, name, cwd, env, mut message, branch, base, issue, .. } = new;
        let outside =
            || format!("{} is in no git repository, and a worktree needs one", abbreviate_home(&cwd));
        let checkout = Checkout::around(&cwd).ok_or_else(|| Error::Invalid(outside()))?;
        let loaded = dogwatch_config::load(config_file).map_err(|error| Error::Invalid(error.to_string()))?;
        let (config, git) = (loaded.config, Git::new(&checkout.root, &env));
        let read = |number| read_issue(number, &agent, &git, &config, &env).map(|issue| (number, issue));
        let issue = issue.map(read).transpose()?;
        if let Some((number, issue)) = &issue {
            if issue.is_closed {
                notice(format!("issue #{number} is closed"));
            }
            let task = issue_as_task(*number, &issue.url, &issue.title, &issue.body);
            message = Some([task].into_iter().chain(message).collect::<Vec<_>>().join("\n\n"));
        }
        let project_name = checkout.project().file_name().unwrap_or_default().to_string_lossy();
        let titled = issue.as_ref().map(|(number, issue)| (*number, issue.title.as_str()));
        let naming = match choose_branch(branch.as_deref(), titled, name.as_deref(), &project_name) {
            BranchChoice::Exactly(branch) => BranchName::Exactly(branch),
            BranchChoice::NewLike(stem) => BranchName::Like(stem),
        };
        let project = config.project(checkout.project());
        let of_profile = config.profiles.get(&agent).and_then(|profile| profile.base.as_ref());
        let is_base_of_profile = of_profile.map(|base| &base.0) == base.as_ref();
        Ok((Self { git, checkout, project, naming, base, is_base_of_profile, worktrees, cwd, env }, message))
    }

    pub fn wish(&self) -> WorktreeRequest<'_> {
        let base = match (&self.base, &self.project.base) {
            (Some(base), _) if self.is_base_of_profile => BaseChoice::OfProfile(base),
            (Some(base), _) => BaseChoice::Named(base),
            (None, Some(base)) => BaseChoice::OfProject(&base.0),
            (None, None) => BaseChoice::Default,
        };
        WorktreeRequest {
            git: &self.git,
            checkout: &self.checkout,
            branch: &self.naming,
            base,
            home: &self.worktrees,
        }
    }

    pub fn plan(&self) -> Result<WorktreePlan, Error> {
        let placement = self.wish().plan()?;
        Ok(WorktreePlan {
            branch: branch_of(&placement),
            notices: notices_of(&placement).to_vec(),
            path: placement.path,
            link: self.project.link.0.clone(),
            copy: self.project.copy.0.clone(),
            setup: self.project.setup.as_ref().map(|setup| without_own_secrets(&setup.0)),
        })
    }

    /// Brings in the project's files, and has `run` run its `setup`. Only a success is recorded.
    pub fn set_up(
        &self,
        worktree: &Worktree,
        notice: impl Fn(String),
        run: impl FnOnce(Command) -> io::Result<ExitStatus>,
    ) -> Result<(), String> {
        let before = worktree.ignored_files(&self.git).map_err(|error| error.0)?;
        let project = ProjectSetup::of(&self.project);
        project.import(&self.git, &worktree.checkout)?.into_iter().for_each(notice);
        project.run(&worktree.checkout, &worktree.placement.branch, &self.env, run)?;
        worktree.note_set_up(&self.git, &before).map_err(|error| error.0)
    }

    /// The folder of the worktree that matches the caller's, or else its top.
    pub fn folder_in(&self, worktree: &Path) -> PathBuf {
        let typed = self.cwd.canonicalize().unwrap_or_default();
        folder_in(worktree, typed.strip_prefix(&self.checkout.root).unwrap_or(Path::new("")))
    }
}

fn read_issue(
    number: u64,
    agent_or_profile: &str,
    git: &Git,
    config: &Config,
    env: &BTreeMap<String, String>,
) -> Result<Issue, Error> {
    let agent = config.profiles.get(agent_or_profile).map_or(agent_or_profile, |profile| &profile.agent.0);
    if dogwatch_agents::is_plain(agent) {
        let why = "--issue needs an agent, since a plain program might run the issue's text";
        return Err(Error::Invalid(why.to_owned()));
    }
    dogwatch_forge::read_issue(config, &git.remotes()?, env, number)
        .map_err(|why| Error::Invalid(format!("can't read issue #{number}: {why}")))
}

pub fn notices_of(placement: &Placement) -> &[String] {
    if let Start::From(base) = &placement.start { &base.notices } else { &[] }
}

pub fn branch_of(Placement { branch, start, .. }: &Placement) -> WorktreeBranch {
    let short = |name: &str| Some(name.trim_start_matches("refs/remotes/").to_owned());
    let (new_from, tracks) = match start {
        Start::From(base) => (Some(base.name.clone()), None),
        Start::Remote(copy) => (None, short(copy)),
        Start::Local | Start::Made => (None, None),
    };
    WorktreeBranch { name: branch.clone(), new_from, tracks }
}
