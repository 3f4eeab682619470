//! Pushing a job's commit for its pull request.

use std::time::Duration;

use super::JobTrees;
use crate::branches::full_ref;
use crate::program::succeeded;
use crate::{Error, Remote};

const TO_PUSH: Duration = Duration::from_mins(10);

impl JobTrees {
    /// Where the person's own pushes of a new branch go.
    pub fn push_remote<'a>(&self, remotes: &'a [Remote]) -> Result<&'a Remote, Error> {
        let named = |name: &str| remotes.iter().find(|remote| remote.name == name);
        let preferred = self.git.find(&["config", "--get", "remote.pushDefault"])?;
        let remote = preferred.as_deref().and_then(named).or_else(|| named("origin")).or(remotes.first());
        remote.ok_or_else(|| Error("the repository has no remote to push to".to_owned()))
    }

    /// It is never forced.
    pub fn push(&self, remote: &Remote, branch: &str, commit: &str) -> Result<(), Error> {
        // With no terminal of its own, ssh would wait for a passphrase in vain.
        let git = self.git.with_timeout(TO_PUSH).with("SSH_ASKPASS_REQUIRE", "force");
        // It is a hook that uploads LFS's files, and hooks are off.
        if self.main.common.join("lfs/objects").read_dir().is_ok_and(|mut objects| objects.next().is_some()) {
            git.text(&["lfs", "push", &remote.name, commit])?;
        }
        let refspec = format!("{commit}:{}", full_ref(branch));
        let alone = ["--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
        let arguments = [&["push", "--porcelain"][..], &alone, &["--", &remote.name, &refspec]].concat();
        let output = git.output(&arguments, None)?;
        let said = String::from_utf8_lossy(&output.stdout).into_owned();
        match said.lines().find(|line| line.starts_with('!')).and_then(|line| line.rsplit('\t').next()) {
            Some(refusal) => {
                Err(Error(format!("{} didn't take the branch {branch}: {refusal}", remote.name)))
            }
            None => succeeded(output, &arguments).map(drop),
        }
    }
}
