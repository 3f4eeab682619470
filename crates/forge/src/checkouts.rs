//! What git says of each checkout, for all the sessions in it. Git is run again only when its files have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::SystemTime;

use dogwatch_git::{Checkout, Error, Git, Location};

type ModifiedTimes = Vec<Option<SystemTime>>;

/// Sessions with the same place get the same answers from git.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    checkout: Checkout,
    /// The variables that lead to git's settings, which can rewrite a remote's URL.
    variables: BTreeMap<String, String>,
}

/// Where a branch is pushed.
#[derive(Clone)]
pub struct Destination {
    pub head: Location,
    /// Where a pull request for it could be.
    pub bases: Vec<Location>,
    /// Otherwise this is only the usual remote.
    pub has_branch: bool,
}

#[derive(Default)]
pub struct CheckoutCache(BTreeMap<Place, CachedCheckout>);

pub struct CachedCheckout {
    checkout: Checkout,
    checked_out: Reading<Option<String>>,
    branches: BTreeMap<String, Reading<Option<Destination>>>,
}

struct Reading<T> {
    /// They are taken first, so that a change during the reading is seen next time.
    signs: ModifiedTimes,
    /// A failure isn't kept, since git may work for another session.
    answer: Option<T>,
}

impl Place {
    pub fn of(directory: &Path, env: &BTreeMap<String, String>) -> Option<Self> {
        let leads_to_settings =
            |name: &str| matches!(name, "HOME" | "XDG_CONFIG_HOME") || name.starts_with("GIT_CONFIG");
        let mut variables = env.clone();
        variables.retain(|name, _| leads_to_settings(name));
        Some(Self { checkout: Checkout::around(directory)?, variables })
    }
}

impl CheckoutCache {
    pub fn of(&mut self, place: &Place) -> &mut CachedCheckout {
        self.0.entry(place.clone()).or_insert_with(|| CachedCheckout {
            checkout: place.checkout.clone(),
            checked_out: Reading::at(place.checkout.signs_of_change()),
            branches: BTreeMap::new(),
        })
    }

    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.0.keys()
    }

    /// Returns those of the places whose cached answers no longer hold.
    pub fn drop_changed(&mut self, mut places: BTreeSet<Place>) -> BTreeSet<Place> {
        places.retain(|place| {
            self.0.get(place).is_some_and(CachedCheckout::has_changed) && self.0.remove(place).is_some()
        });
        places
    }

    pub fn keep_only(&mut self, in_use: &BTreeSet<&Place>) {
        self.0.retain(|place, _| in_use.contains(place));
    }
}

impl CachedCheckout {
    pub fn checked_out(&mut self, git: &Git) -> Option<String> {
        self.checked_out.get(|| git.branch()).ok().flatten()
    }

    /// `None` if no pull request could be for that branch.
    pub fn destination(&mut self, branch: &str, git: &Git) -> Result<Option<Destination>, Error> {
        let unread = || Reading::at(self.checkout.signs_of_push(branch));
        self.branches.entry(branch.to_owned()).or_insert_with(unread).get(|| read_destination(git, branch))
    }

    fn has_changed(&self) -> bool {
        self.checked_out.signs != self.checkout.signs_of_change()
            || self.branches.iter().any(|(branch, read)| read.signs != self.checkout.signs_of_push(branch))
    }
}

impl<T: Clone> Reading<T> {
    fn at(signs: ModifiedTimes) -> Self {
        Self { signs, answer: None }
    }

    fn get(&mut self, read: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let answer = self.answer.take().map_or_else(read, Ok)?;
        Ok(self.answer.insert(answer).clone())
    }
}

fn read_destination(git: &Git, branch: &str) -> Result<Option<Destination>, Error> {
    let remotes = git.remotes()?;
    let holder = git.holder_of(branch, &remotes)?;
    let usual = || remotes.iter().find(|remote| remote.name != "upstream").or(remotes.first());
    let Some(remote) = holder.or_else(usual) else { return Ok(None) };
    let Some(head) = remote.location.clone() else { return Ok(None) };
    if git.default_branch(remote)?.as_deref() == Some(branch) {
        return Ok(None);
    }
    let upstream = remotes.iter().find(|remote| remote.name == "upstream").and_then(|it| it.location.clone());
    let upstream = upstream.filter(|upstream| upstream.host == head.host && *upstream != head);
    let bases = upstream.into_iter().chain([head.clone()]).collect();
    Ok(Some(Destination { head, bases, has_branch: holder.is_some() }))
}
