//! Moving a batch's branch.

use super::{JobTrees, durable, locks};
use crate::Error;
use crate::branches::full_ref;

impl JobTrees {
    /// Moves the branch from `from` to `to`, or makes it if it doesn't exist.
    pub fn publish(&self, branch: &str, from: Option<&str>, to: &str) -> Result<(), Error> {
        let name = full_ref(branch);
        let swap = |old: &str| {
            self.git.text(&["update-ref", "--no-deref", "-m", "dogwatch: publish", &name, to, old]).map(drop)
        };
        locks::clear_of_ref(&self.main.common, &name);
        if let Some(root) = self.checkout_of(branch)? {
            if self.git.commit(&name)?.as_deref() != Some(to) {
                return Err(Error(format!(
                    "the branch {branch} can't move while it is checked out in {}; `git switch --detach` there frees it",
                    root.display()
                )));
            }
        } else if let Err(refusal) = swap(from.unwrap_or_default()) {
            match self.git.commit(&name)? {
                Some(tip) if tip == to => {}
                Some(tip) if Some(tip.as_str()) != from => {
                    return Err(Error(format!(
                        "the branch {branch} is at {tip:.10}, where dogwatch didn't put it; rename or delete it"
                    )));
                }
                None if from.is_some() => swap("")?,
                Some(_) | None => return Err(refusal),
            }
        }
        durable::sync_ref(&self.main, &name)
    }
}
