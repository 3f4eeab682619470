//! `run --worktree` and `run --issue`. They work in the foreground, so that a set-up command's output is seen.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use dogwatch_api::{Client, ListQuery, NewSession, State};
use dogwatch_config::secrets::without_own_secrets;
use dogwatch_config::{self as config, Config, Paths, Project};
use dogwatch_core::issue_as_task;
use dogwatch_forge as forge;
use dogwatch_git::{Checkout, Furnishing, Git, Naming, Placement, Start, Wish, Worktree};

use crate::arguments::Isolation;
use crate::failure::{Failure, Outcome};
use crate::render::directory;
use crate::terminal::{brief, warn};

const LONGEST_SLUG: usize = 40;

/// All that is known before anything is changed.
pub struct Preparation {
    git: Git,
    checkout: Checkout,
    project: Project,
    naming: Naming,
    home: PathBuf,
}

impl Preparation {
    /// With an issue, its text goes before the first message. `None` if no worktree is wanted.
    pub fn of(isolation: Isolation, new: &mut NewSession, paths: &Paths) -> Outcome<Option<Self>> {
        if isolation.worktree.is_none() && isolation.issue.is_none() {
            return Ok(None);
        }
        let outside = || {
            Failure::new(format!("{} is in no git repository, and a worktree needs one", directory(&new.cwd)))
        };
        let checkout = Checkout::around(&new.cwd).ok_or_else(outside)?;
        let (config, git) = (config::load(&paths.config)?.config, Git::new(&checkout.root, &new.env));
        let of_issue = isolation.issue.map(|number| take_issue(number, &git, &config, new)).transpose()?;
        let project_name =
            || checkout.project().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let naming = match isolation.worktree.flatten().map(|branch| branch.trim().to_owned()).or(of_issue) {
            Some(branch) => Naming::Exactly(branch),
            None => Naming::Like(new.name.as_deref().map_or_else(|| slug(&project_name()) + "-work", slug)),
        };
        let project = config.project(checkout.project());
        Ok(Some(Self { git, checkout, project, naming, home: paths.worktrees.clone() }))
    }

    fn wish(&self) -> Wish<'_> {
        let base = self.project.base.as_ref().map(|base| base.0.as_str());
        Wish { git: &self.git, checkout: &self.checkout, branch: &self.naming, base, home: &self.home }
    }

    fn furnishings(&self) -> impl Iterator<Item = (&PathBuf, Furnishing)> {
        let links = self.project.link.0.iter().map(|path| (path, Furnishing::Link));
        links.chain(self.project.copy.0.iter().map(|path| (path, Furnishing::Copy)))
    }

    /// Labels and values, for `--dry-run`.
    pub fn plan(&self) -> Outcome<Vec<(&'static str, String)>> {
        let placement = self.wish().plan()?;
        let mut rows =
            vec![("worktree", placement.path.display().to_string()), ("branch", branch(&placement))];
        rows.extend(self.furnishings().map(|(path, how)| {
            (if how == Furnishing::Link { "links" } else { "copies" }, path.display().to_string())
        }));
        rows.extend(self.project.setup.iter().map(|setup| ("sets up", without_own_secrets(&setup.0))));
        Ok(rows)
    }

    /// Moves `new` into the worktree. Keep that until its session exists.
    pub async fn carry_out(&self, client: &Client, new: &mut NewSession) -> Outcome<Worktree> {
        let worktree = self.wish().make()?;
        let placement @ Placement { path, start, .. } = &worktree.placement;
        if *start == Start::Made {
            let sessions = client.sessions(&ListQuery { all: true }).await?;
            let mut users =
                sessions.iter().filter(|it| it.cwd.starts_with(path) && it.state != State::Stopped);
            if let Some(user) = users.find(|user| user.pid.is_some() || !user.only_watched) {
                return Err(Failure::new(format!(
                    "{} is working on the branch {} in {}; stop it, or name another branch",
                    user.name,
                    placement.branch,
                    directory(path)
                )));
            }
        }
        if let Some(error) = &worktree.fetch_error {
            warn(&format!("the remote's branches may be out of date: {error}"));
        }
        warn(&format!("{} has the branch {}", directory(path), branch(placement)));
        if !worktree.is_set_up() {
            self.set_up(&worktree, &new.env).map_err(|why| {
                let again = shlex::try_quote(&placement.branch).unwrap_or_default();
                Failure::new(format!("{why}; the worktree is kept, and `--worktree {again}` tries again"))
            })?;
        }
        let typed = new.cwd.canonicalize().unwrap_or_default();
        let same_folder = typed.strip_prefix(&self.checkout.root).ok().map(|within| path.join(within));
        new.cwd = same_folder.filter(|folder| is_folder_in(folder, path)).unwrap_or_else(|| path.clone());
        Ok(worktree)
    }

    fn set_up(&self, worktree: &Worktree, env: &BTreeMap<String, String>) -> Result<(), String> {
        let before = worktree.ignored_files(&self.git).map_err(|error| error.0)?;
        for (path, how) in self.furnishings() {
            worktree.furnish(&self.git, path, how).map_err(|error| error.0)?.inspect(|warning| warn(warning));
        }
        if let Some(setup) = &self.project.setup {
            let Placement { path, branch, .. } = &worktree.placement;
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", &setup.0]).current_dir(path).env_clear().envs(env);
            shell.env("DOGWATCH_PROJECT", self.checkout.project()).env("DOGWATCH_BRANCH", branch);
            // Standard output is for the session's name.
            let status = shell.stdin(Stdio::null()).stdout(std::io::stderr()).status();
            match status.map_err(|error| format!("can't run the project's `setup`: {error}"))? {
                status if status.success() => {}
                status => return Err(format!("the project's `setup` failed ({status})")),
            }
        }
        worktree.note_set_up(&self.git, &before).map_err(|error| error.0)
    }
}

fn is_folder_in(folder: &Path, root: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| folder.is_dir() && folder.starts_with(root))
}

/// Returns the name for its branch.
fn take_issue(number: u64, git: &Git, config: &Config, new: &mut NewSession) -> Outcome<String> {
    let agent =
        config.profiles.get(&new.agent).map_or(new.agent.as_str(), |profile| profile.agent.0.as_str());
    if dogwatch_agents::is_plain(agent) {
        return Err(Failure::new("--issue needs an agent, since a plain program might run the issue's text"));
    }
    let issue = forge::read_issue(config, &git.remotes()?, &new.env, number)
        .map_err(|why| Failure::new(format!("can't read issue #{number}: {why}")))?;
    if issue.is_closed {
        warn(&format!("issue #{number} is closed"));
    }
    let task = issue_as_task(number, &issue.url, &issue.title, &issue.body);
    new.message = Some([task].into_iter().chain(new.message.take()).collect::<Vec<_>>().join("\n\n"));
    Ok(slug(&format!("issue {number} {}", issue.title).to_lowercase()))
}

fn branch(Placement { branch, start, .. }: &Placement) -> String {
    let short = |name: &str| brief(name.trim_start_matches("refs/remotes/"), usize::MAX);
    match start {
        Start::From(base) => format!("{branch}, new from {}", short(base)),
        Start::Remote(copy) => format!("{branch}, as {} has it", short(copy)),
        Start::Local | Start::Made => format!("{branch}, as it was"),
    }
}

/// Whole words, joined by dashes.
fn slug(text: &str) -> String {
    let mut words = text
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|it| !it.is_empty());
    let mut slug: String = words.next().unwrap_or("work").chars().take(LONGEST_SLUG).collect();
    for word in words {
        if slug.chars().count() + word.chars().count() >= LONGEST_SLUG {
            break;
        }
        slug = format!("{slug}-{word}");
    }
    slug
}
