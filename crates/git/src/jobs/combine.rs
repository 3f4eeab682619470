//! Merging commits without moving a branch.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use super::{JobTrees, ScratchKind, durable};
use crate::branches::lines;
use crate::{Checkout, Error, Git};

#[derive(Clone, Debug, PartialEq)]
pub enum Combined {
    Merged { onto: String, commit: String },
    Conflicts(Vec<PathBuf>),
}

impl JobTrees {
    /// The person may have dropped a commit since the jobs began, and a merge would bring it back unseen.
    pub fn check_holds_base(&self, onto: &str, base: &str) -> Result<(), Error> {
        let Some(tip) = self.git.commit(onto)? else { return Ok(()) };
        let lacked = self.git.text(&[
            "rev-list",
            "--format=%h %s",
            "--no-commit-header",
            "-4",
            base,
            &format!("^{tip}"),
        ])?;
        let (branch, lacked) = (onto.trim_start_matches("refs/heads/"), Vec::from_iter(lacked.lines()));
        let more = if lacked.len() > 3 { ", and more" } else { "" };
        match lacked[..lacked.len().min(3)].join(", ") {
            none if none.is_empty() => Ok(()),
            some => Err(Error(format!(
                "the jobs were built on commits that {branch} doesn't have ({some}{more}); merge those first, \
                 cherry-pick the jobs' own commits, or name another branch with --into"
            ))),
        }
    }

    /// `onto` is a commit or a full ref. `user` is as for [`Self::scratch`].
    pub fn combine(
        &self,
        onto: &str,
        commits: &[&str],
        message: &str,
        user: (&str, &str),
    ) -> Result<Combined, Error> {
        let onto = match onto.strip_prefix("refs/") {
            Some(name) => self.git.commit(onto)?.ok_or_else(|| {
                Error(format!("the branch {} no longer exists", name.trim_start_matches("heads/")))
            })?,
            None => onto.to_owned(),
        };
        let range = lines(commits.iter().copied().chain([format!("^{onto}").as_str()]));
        let listed = self.git.bytes_for(&["rev-list", "--parents", "--stdin"], range)?;
        let listed = String::from_utf8_lossy(&listed);
        let mut lacked: BTreeSet<&str> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
        let parents: BTreeSet<&str> = listed.lines().flat_map(|line| line.split(' ').skip(1)).collect();
        // A commit that another holds is left out, since the other may have resolved its conflicts.
        let heads: Vec<&str> =
            commits.iter().copied().filter(|it| lacked.remove(it) && !parents.contains(it)).collect();
        match heads[..] {
            [] => return Ok(Combined::Merged { commit: onto.clone(), onto }),
            [head] if parents.contains(onto.as_str()) => {
                return Ok(Combined::Merged { onto, commit: head.to_owned() });
            }
            _ => {}
        }

        let scratch = self.scratch(ScratchKind::Merge, &onto, user)?;
        let mut git = scratch.git.as_committer()?;
        // Of several commits, wrong dates can make `rev-list` name one that `onto` holds, and hide the merge base.
        if let [only] = Vec::from_iter(listed.lines())[..]
            && let [_, parent] = Vec::from_iter(only.split(' '))[..]
        {
            git = with_merge_base(git, &scratch.checkout, &onto, parent)?;
        }
        for head in heads {
            let conflicts = git.merge(head, message)?;
            if !conflicts.is_empty() {
                return Ok(Combined::Conflicts(conflicts));
            }
        }
        let commit = git.text(&["rev-parse", "HEAD"])?;
        durable::sync_objects(&scratch.git, &scratch.checkout, &commit, &onto)?;
        Ok(Combined::Merged { onto, commit })
    }
}

/// Git would read every commit of the batch to find it. A git without grafts ignores the file, and is only slower.
fn with_merge_base(git: Git, scratch: &Checkout, onto: &str, merge_base: &str) -> Result<Git, Error> {
    let grafts = scratch.own.join("dogwatch-grafts");
    fs::write(&grafts, format!("{onto} {merge_base}\n")).map_err(Error::at(&grafts))?;
    Ok(git.with("GIT_GRAFT_FILE", grafts).with_setting("advice.graftFileDeprecated=false"))
}
