//! Where a new branch starts, and what the person should know of that.

use crate::branches::full_ref;
use crate::made_branches::{branch_in, short_ref};
use crate::{Error, Git, Remote};

const LONGEST_NAME: usize = 200;
const MOST_NAMED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BaseChoice<'a> {
    /// The remote's default branch, or else the current commit.
    Default,
    /// The project's `base`, in place of the default branch.
    OfProject(&'a str),
    /// A profile's `base`. It is read as `--base` is, but a branch that exists need not fit it.
    OfProfile(&'a str),
    Named(&'a str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Base {
    /// For a person.
    pub name: String,
    /// A branch's full ref, or else a commit. Any other name could mean something else in the worktree.
    pub(super) target: String,
    /// What the branch gets or lacks that the person may not expect.
    pub notices: Vec<String>,
}

impl Git {
    pub(super) fn choose_base(&self, choice: BaseChoice, remotes: &[Remote]) -> Result<Base, Error> {
        let mut base = match choice {
            BaseChoice::Named(name) | BaseChoice::OfProfile(name) => self.named_base(name, remotes)?,
            BaseChoice::OfProject(name) => self.usual_base(name, remotes)?.ok_or_else(|| {
                Error(format!("the project's `base`, {name}, is no branch or commit of this repository"))
            })?,
            BaseChoice::Default => {
                let default = remotes.first().map(|it| self.default_branch(it)).transpose()?.flatten();
                let base = self.usual_base(default.as_deref().unwrap_or("HEAD"), remotes)?;
                let none = || Error("the repository has no commit yet, and a worktree needs one".to_owned());
                base.ok_or_else(none)?
            }
        };
        if matches!(choice, BaseChoice::Default | BaseChoice::OfProject(_)) {
            base.notices.extend(self.commits_left_out(&base).ok().flatten());
        }
        base.notices.extend(self.files_left_out().ok().flatten());
        Ok(base)
    }

    /// No branch is ever reset, so one that exists must have come from there.
    pub(super) fn check_fits_base(&self, branch: &str, tip: &str, name: &str) -> Result<(), Error> {
        let Base { target, .. } = self.named_base(name, &self.remotes()?)?;
        let is_recorded = |it: String| branch_in(&it).is_some_and(|it| Some(it) == branch_in(&target));
        if self.recorded_base(branch)?.is_some_and(is_recorded) || self.is_ancestor(&target, tip)? {
            return Ok(());
        }
        Err(Error(format!(
            "the branch {branch} exists, and doesn't start from {name}; leave out --base, or name a new branch"
        )))
    }

    /// As git reads it, or else the remote's branch of that name.
    fn named_base(&self, name: &str, remotes: &[Remote]) -> Result<Base, Error> {
        let name = name.trim();
        if !(1..=LONGEST_NAME).contains(&name.len()) {
            return Err(Error(format!("a base takes 1 to {LONGEST_NAME} bytes")));
        }
        let copy = self.remote_copy(name, remotes)?;
        let Some(mut base) = self.exact_base(name)?.or_else(|| copy.clone().map(Base::at)) else {
            return Err(Error(format!("the base {name} is no branch, tag or commit of this repository")));
        };
        if let Some(copy) = copy.filter(|_| base.target == full_ref(name))
            && let behind @ 1.. = self.count_lacked(&base.target, &copy)?
        {
            let (lacked, copy) = (commits(behind), short_ref(&copy));
            base.notices.push(format!("{name} lacks {lacked} of {copy}; `--base {copy}` starts from there"));
        }
        Ok(base)
    }

    /// The remote's branch, unless the local one has work that it lacks.
    fn usual_base(&self, name: &str, remotes: &[Remote]) -> Result<Option<Base>, Error> {
        let Some(copy) = self.remote_copy(name, remotes)? else { return self.exact_base(name) };
        let (local, remote) = (full_ref(name), short_ref(&copy));
        let Some(ahead) = self.count_unmerged(&copy, &local)? else { return Ok(Some(Base::at(copy))) };
        let lacks = match self.count_lacked(&local, &copy)? {
            0 => String::new(),
            behind => format!(" and {behind} behind"),
        };
        let notice = format!(
            "starting from your {name}, which is {} ahead of {remote}{lacks}, so a pull request would include \
             what you haven't pushed; `--base {remote}` starts from there",
            commits(ahead)
        );
        Ok(Some(Base { notices: vec![notice], ..Base::at(local) }))
    }

    fn exact_base(&self, name: &str) -> Result<Option<Base>, Error> {
        let current = if ["HEAD", "@"].contains(&name) { self.branch()? } else { None };
        let name = current.as_deref().unwrap_or(name);
        // A tag of the same name would win otherwise.
        for full in [full_ref(name), format!("refs/remotes/{name}"), name.to_owned()] {
            if branch_in(&full).is_some_and(|it| it != "HEAD") && self.has_ref(&full)? {
                return Ok(Some(Base::at(full)));
            }
        }
        // Git dies of some names, such as `@{upstream}` of a branch that has none.
        let commit = self.commit(name).ok().flatten();
        Ok(commit.map(|target| Base { name: name.to_owned(), target, notices: Vec::new() }))
    }

    fn remote_copy(&self, name: &str, remotes: &[Remote]) -> Result<Option<String>, Error> {
        for copy in remotes.iter().filter(|_| name != "HEAD").map(|remote| remote.copy_of(name)) {
            if self.has_ref(&copy)? {
                return Ok(Some(copy));
            }
        }
        Ok(None)
    }

    fn has_ref(&self, full: &str) -> Result<bool, Error> {
        Ok(self.find(&["show-ref", "--verify", "--quiet", "--", full])?.is_some())
    }

    /// The commits of `other` that `base` lacks.
    fn count_lacked(&self, base: &str, other: &str) -> Result<usize, Error> {
        let count = self.text(&["rev-list", "--count", other, "--not", base, "--"])?;
        count.parse().map_err(|_| Error("git rev-list gave no count".to_owned()))
    }

    /// The same, but `None` if there are none, or `base` has their work in another form.
    fn count_unmerged(&self, base: &str, other: &str) -> Result<Option<usize>, Error> {
        match self.commit(base)?.zip(self.commit(other)?) {
            Some((base, other)) if base != other && !self.has_work(&base, &other).unwrap_or(false) => {
                Ok(Some(self.count_lacked(&base, &other)?).filter(|&count| count > 0))
            }
            _ => Ok(None),
        }
    }

    fn commits_left_out(&self, base: &Base) -> Result<Option<String>, Error> {
        let Some(count) = self.count_unmerged(&base.target, "HEAD")? else { return Ok(None) };
        let place = self.branch()?.map_or("your checkout".to_owned(), |it| format!("your branch {it}"));
        Ok(Some(format!(
            "the worktree won't have {} of {place}; `--base HEAD` starts from there",
            commits(count)
        )))
    }

    fn files_left_out(&self) -> Result<Option<String>, Error> {
        let status = ["status", "--porcelain", "-z", "--untracked-files=normal", "--no-renames"];
        let records = self.records(&status)?;
        let paths = records.iter().take(MOST_NAMED).map(|record| super::work::split(record, 3).1);
        let named = Vec::from_iter(paths.map(|path| path.display().to_string())).join(", ");
        let more = match records.len().saturating_sub(MOST_NAMED) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Ok((!records.is_empty())
            .then(|| format!("the worktree won't have your uncommitted changes ({named}{more})")))
    }
}

impl Base {
    fn at(full: String) -> Self {
        Self { name: short_ref(&full).to_owned(), target: full, notices: Vec::new() }
    }
}

fn commits(count: usize) -> String {
    format!("{count} commit{}", if count == 1 { "" } else { "s" })
}
