//! Committing and merging with nobody there, whatever the person's settings are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::records;
use crate::program::succeeded;
use crate::status::Status;
use crate::{Checkout, Error, Git};

/// Nobody would type a passphrase or a message, and a recorded resolution is one that nobody has looked at.
const UNATTENDED: &[&str] = &["commit.gpgSign=false", "rerere.enabled=false", "gc.auto=0"];

impl Git {
    /// It commits as the person, or as dogwatch where they have set no name or address.
    pub(super) fn as_committer(&self) -> Result<Self, Error> {
        let set = self.find(&["config", "--get-regexp", r"^user\.(name|email)$"])?.unwrap_or_default();
        let is_set = |key| {
            set.lines().filter_map(|line| line.split_once(' ')).any(|it| it.0 == key && !it.1.is_empty())
        };
        let name = (!is_set("user.name")).then_some("user.name=dogwatch");
        let email =
            (!is_set("user.email") && !self.has_variable("EMAIL")).then_some("user.email=dogwatch@localhost");
        let settings = UNATTENDED.iter().copied().chain(name).chain(email);
        Ok(settings.fold(self.clone().with("GIT_EDITOR", "true"), Self::with_setting))
    }

    /// Returns the files that conflict. The merge is then left under way.
    pub(super) fn merge(&self, commit: &str, message: &str) -> Result<Vec<PathBuf>, Error> {
        let arguments = [
            "merge",
            "--quiet",
            "--strategy=ort",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-edit",
            "--no-log",
            "--no-autostash",
            "--no-gpg-sign",
            "--no-verify-signatures",
            "--cleanup=whitespace",
            "-m",
            &as_message(message),
            commit,
        ];
        let Err(failure) = succeeded(self.output(&arguments, None)?, &arguments) else {
            return Ok(Vec::new());
        };
        Some(Status::of(self)?.unmerged).filter(|files| !files.is_empty()).ok_or(failure)
    }

    pub(super) fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String, Error> {
        let mut arguments = vec!["commit-tree", "--no-gpg-sign", tree];
        arguments.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let commit = self.bytes_for(&arguments, as_message(message))?;
        Ok(String::from_utf8_lossy(&commit).trim().to_owned())
    }

    /// Brings the submodules that a set-up has checked out to the commits that `HEAD` names. If one isn't here,
    /// fetching it is the set-up's part.
    pub(super) fn follow_with_submodules(&self, checkout: &Checkout, flags: &[&str]) {
        let modules = checkout.own.join("modules");
        if modules.exists() && self.has_submodules_only_in(&modules) {
            let offline = self.clone().with("GIT_ALLOW_PROTOCOL", "none");
            let update = ["submodule", "update", "--quiet", "--checkout", "--recursive", "--no-fetch"];
            let _ = offline.text(&[&update, flags].concat());
        }
    }

    /// Records elsewhere may be an agent's, with a config that has git run anything.
    fn has_submodules_only_in(&self, modules: &Path) -> bool {
        let Ok(entries) = self.records(&["ls-files", "--stage", "-z"]) else { return false };
        let links = entries.iter().filter_map(|entry| entry.as_bytes().strip_prefix(b"160000 "));
        let folders = links.filter_map(|link| link.splitn(2, |&byte| byte == b'\t').nth(1));
        folders.map(|folder| self.directory().join(OsStr::from_bytes(folder))).all(
            |folder| match Checkout::at(&folder) {
                Some(inner) => {
                    inner.own.starts_with(modules)
                        && records::git_in(self, &inner).has_submodules_only_in(modules)
                }
                None => folder.join(".git").symlink_metadata().is_err(),
            },
        )
    }
}

/// Git takes no NUL, and no empty message.
fn as_message(text: &str) -> String {
    /// One argument may have 128 KiB on Linux.
    const LONGEST: usize = 64 << 10;
    match text[..text.floor_char_boundary(LONGEST)].replace('\0', "").trim() {
        "" => "Work of a job\n".to_owned(),
        text => format!("{text}\n"),
    }
}
