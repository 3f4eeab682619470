//! Fast-forwarding the person's branch, with their working tree.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use dogwatch_os::files;

use super::{ChangedFile, JobTrees, durable, locks, records};
use crate::branches::full_ref;
use crate::program::succeeded;
use crate::status::nul_terminated;
use crate::{Checkout, Error, Git};

const MOST_NAMED: usize = 5;

impl JobTrees {
    /// Fails if the branch has left `from`, or if an uncommitted change is in the way.
    pub fn advance(&self, branch: &str, from: &str, to: &str) -> Result<(), Error> {
        // While it is there a try has been cut short, so the locks and the half-written files are that try's.
        let (journal, entry) = (self.main.common.join("dogwatch-advance"), format!("{branch} {from} {to}"));
        let is_repeat = fs::read_to_string(&journal).is_ok_and(|found| found == entry);
        files::write_durably(&journal, entry.as_bytes()).map_err(Error::at(&journal))?;
        let moved = self.fast_forward(branch, from, to, is_repeat);
        if !moved.as_ref().is_err_and(Error::is_of_a_kill) {
            records::remove(&journal)?;
        }
        moved?;
        durable::sync_ref(&self.main, &full_ref(branch))
    }

    fn fast_forward(&self, branch: &str, from: &str, to: &str, is_repeat: bool) -> Result<(), Error> {
        let name = full_ref(branch);
        let checkout = self.checkout_of(branch)?.and_then(|root| Checkout::at(&root));
        if is_repeat {
            locks::clear_of_ref(&self.main.common, &name);
            checkout.iter().for_each(locks::clear_of_worktree);
        }
        match self.git.commit(&name)? {
            Some(tip) if self.git.is_ancestor(to, &tip)? => return Ok(()),
            Some(tip) if tip == from => {}
            Some(_) => return Err(Error(format!("{branch} has moved meanwhile; accept again"))),
            None => return Err(Error(format!("the branch {branch} no longer exists"))),
        }
        if !self.git.is_ancestor(from, to)? {
            return Err(Error(format!("{to:.10} doesn't descend from {branch}")));
        }
        let Some(checkout) = checkout else {
            return self.git.text(&["update-ref", "-m", "dogwatch: accept", &name, to, from]).map(drop);
        };
        let (git, root) = (self.git.at(&checkout.root), &checkout.root);
        if git.branch()?.as_deref() != Some(branch) {
            return Err(Error(format!("a rebase or bisect of {branch} is under way in {}", root.display())));
        }
        let changed = git.changed_files(from, to)?;
        if is_repeat {
            stage_what_was_written(&git, &changed)?;
        }
        merge(&git, branch, to)?;
        let written = changed.iter().map(|file| root.join(&file.path)).filter(|file| file.is_file());
        durable::sync_all(root, written.chain([checkout.own.join("index")]))
    }
}

fn merge(git: &Git, branch: &str, to: &str) -> Result<(), Error> {
    let arguments = [
        "merge",
        "--ff-only",
        // Some strategies make a commit even so.
        "--strategy=ort",
        "--quiet",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
        to,
    ];
    let git = git.clone().with_setting(format!("branch.{branch}.mergeOptions="));
    let output = git.clone().with("GIT_REFLOG_ACTION", "dogwatch: accept").output(&arguments, None)?;
    let said = String::from_utf8_lossy(&output.stderr).into_owned();
    let in_the_way: Vec<&str> =
        said.lines().filter_map(|line| line.strip_prefix('\t')).take(MOST_NAMED).collect();
    if output.status.success() || in_the_way.is_empty() {
        return succeeded(output, &arguments).map(drop);
    }
    Err(Error(format!(
        "uncommitted changes in {} would be overwritten ({}); commit, stash or move them",
        git.directory().display(),
        in_the_way.join(", ")
    )))
}

/// Git writes the files, then the index and then the ref. It would take files that it has written for the person's.
fn stage_what_was_written(git: &Git, changed: &[ChangedFile]) -> Result<(), Error> {
    let root = git.directory();
    let mut entries = Vec::new();
    for file in changed {
        let Some((mode, blob)) = &file.new else { continue };
        let place = root.join(&file.path);
        let Ok(found) = place.symlink_metadata() else { continue };
        if blob_of(git, &file.path, &place)?.as_ref() == Some(blob) {
            entries.push([format!("{mode} {blob}\t").as_bytes(), file.path.as_os_str().as_bytes()].concat());
        } else if found.is_file() && found.len() == 0 {
            records::remove_file_in(root, &file.path)?;
        }
    }
    git.bytes_for(&["update-index", "-z", "--index-info"], nul_terminated(entries)).map(drop)
}

fn blob_of(git: &Git, path: &Path, place: &Path) -> Result<Option<String>, Error> {
    if let Ok(target) = place.read_link().map(PathBuf::into_os_string) {
        let id = git.bytes_for(&["hash-object", "--stdin"], target.as_bytes())?;
        return Ok(Some(String::from_utf8_lossy(&id).trim().to_owned()));
    }
    place.is_file().then(|| git.text_about(&["hash-object", "--"], path)).transpose()
}
