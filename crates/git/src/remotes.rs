//! A repository's remotes, and which of them has a branch.

use crate::{Error, Git};

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    /// `None` for a folder on this machine.
    pub location: Option<Location>,
}

/// A repository on a forge. It holds no login that its URL may have had.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub host: String,
    /// Of the forge's web server. An ssh port says nothing of that.
    pub port: Option<u16>,
    pub owner: String,
    pub name: String,
}

impl Location {
    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    /// `https://host/owner/name.git`, `ssh://git@host:22/owner/name` or `git@host:owner/name`.
    pub fn of(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
        };
        let address = authority.rsplit('@').next()?.to_lowercase();
        let (host, port) = match address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (address.as_str(), None),
        };
        let path = path.trim_end_matches('/');
        let mut steps = path.strip_suffix(".git").unwrap_or(path).rsplit('/');
        let (name, owner) = (steps.next()?, steps.next()?);
        let is_plain = |step: &str| {
            step.chars().all(|character| character.is_ascii_alphanumeric() || "-_.".contains(character))
                && !matches!(step, "" | "." | "..")
        };
        (!host.is_empty() && is_plain(owner) && is_plain(name)).then(|| Self {
            host: host.to_owned(),
            port: port.filter(|_| url.starts_with("http://") || url.starts_with("https://")),
            owner: owner.to_owned(),
            name: name.to_owned(),
        })
    }
}

impl Git {
    /// `None` while no branch is checked out, as in the middle of a rebase.
    pub fn branch(&self) -> Result<Option<String>, Error> {
        let head = self.find(&["symbolic-ref", "--quiet", "HEAD"])?;
        Ok(head.and_then(|head| Some(head.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// Those that a fork's owner takes issues and new work from come first: `upstream`, then `origin`.
    pub fn remotes(&self) -> Result<Vec<Remote>, Error> {
        let listed = self.text(&["remote", "--verbose"])?;
        let mut remotes: Vec<Remote> = Vec::new();
        for (name, rest) in listed.lines().filter_map(|line| line.split_once('\t')) {
            if let Some((url, _)) = rest.rsplit_once(" (fetch)") {
                remotes.push(Remote { name: name.to_owned(), location: Location::of(url) });
            }
        }
        remotes.sort_by_key(|remote| (remote.name != "upstream", remote.name != "origin"));
        Ok(remotes)
    }

    /// The remote that has a branch of this name, as far as this repository knows.
    pub fn holder_of<'a>(&self, branch: &str, remotes: &'a [Remote]) -> Result<Option<&'a Remote>, Error> {
        let setting = |key: &str| self.find(&["config", "--get", &format!("branch.{branch}.{key}")]);
        // In a single-branch clone, this is the only record of another branch's push.
        if setting("merge")? == Some(format!("refs/heads/{branch}"))
            && let Some(name) = setting("pushRemote")?.or(setting("remote")?)
            && let Some(remote) = remotes.iter().find(|remote| remote.name == name)
        {
            return Ok(Some(remote));
        }
        let mut own_first: Vec<&Remote> = remotes.iter().collect();
        own_first.sort_by_key(|remote| remote.name == "upstream");
        for remote in own_first {
            if self.commit(&remote.copy_of(branch))?.is_some() {
                return Ok(Some(remote));
            }
        }
        Ok(None)
    }

    pub fn default_branch(&self, remote: &Remote) -> Result<Option<String>, Error> {
        if let Some(target) = self.find(&["symbolic-ref", "--quiet", &remote.copy_of("HEAD")])? {
            return Ok(target.strip_prefix(&remote.copy_of("")).map(str::to_owned));
        }
        for usual in ["main", "master"] {
            if self.commit(&remote.copy_of(usual))?.is_some() {
                return Ok(Some(usual.to_owned()));
            }
        }
        Ok(None)
    }
}

impl Remote {
    pub(crate) fn copy_of(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_its_place_and_no_login() {
        let place =
            |url| Location::of(url).map(|it| format!("{} {:?} {}/{}", it.host, it.port, it.owner, it.name));
        let cases = [
            ("https://me:p%40ss@GitHub.com/acme/api.git/", "github.com None acme/api"),
            ("git@github.com:acme/api.js.git", "github.com None acme/api.js"),
            ("ssh://git@git.example.com:2222/acme/api", "git.example.com None acme/api"),
            ("http://[::1]:3000/forge/acme/api", "[::1] Some(3000) acme/api"),
            ("work:acme/api", "work None acme/api"),
        ];
        for (url, expected) in cases {
            assert_eq!(place(url).as_deref(), Some(expected));
        }
        for url in [
            "/srv/acme/api.git",
            "../a:b/c/d",
            "file:///srv/acme/api",
            "https://host/api",
            "h:a/b?c",
            "h:../x",
        ] {
            assert_eq!(place(url), None, "{url}");
        }
    }
}
