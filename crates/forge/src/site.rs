//! Which forge a remote is on, and with whose login. A token goes only to a host that the user has named.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use dogwatch_config::{Config, Forge, ForgeKind, Host};
use dogwatch_git::Location;
use dogwatch_os::child;

use super::Fault;

const GITHUB: &str = "github.com";
const GITHUB_API: &str = "https://api.github.com";
const FOR_GH: Duration = Duration::from_secs(10);
/// The variables that start so lead to a `gh`, to its settings and to its keyring.
const CHOOSE_A_LOGIN: &[&str] =
    &["PATH", "HOME", "GH_", "GITHUB_", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "DBUS_"];

#[derive(Clone, PartialEq)]
pub struct Site {
    pub host: String,
    /// The root of its API, with no slash at the end.
    pub api: String,
    pub token: Option<String>,
    pub settings: Forge,
    /// Those that may hold its token.
    variables: &'static [&'static str],
}

/// What `gh` has answered, so that it is asked once for all the sessions that have the same login.
#[derive(Default)]
pub struct GhLogins(BTreeMap<(String, BTreeMap<String, String>), Option<String>>);

impl Site {
    pub fn is_known(config: &Config, place: &Location) -> bool {
        entry(config, place).is_some()
    }

    pub fn of(
        config: &Config,
        place: &Location,
        env: &BTreeMap<String, String>,
        logins: &mut GhLogins,
    ) -> Result<Self, String> {
        let unknown = || {
            let host = place.authority();
            format!(
                "{host} is no known forge; add [forges.\"{host}\"] to the config, with its `kind` and a `token`"
            )
        };
        let (host, settings) = entry(config, place).ok_or_else(unknown)?;
        let is_loopback = ["localhost", "127.0.0.1", "[::1]"].contains(&place.host.as_str());
        let scheme = if is_loopback { "http" } else { "https" };
        let api = match (&settings.api, settings.kind) {
            (Some(api), _) => api.split().0.trim_end_matches('/').to_owned(),
            (None, ForgeKind::Github) if host == GITHUB => GITHUB_API.to_owned(),
            (None, ForgeKind::Github) => format!("{scheme}://{host}/api/v3"),
            (None, ForgeKind::Gitea | ForgeKind::Forgejo) => format!("{scheme}://{host}/api/v1"),
        };
        let mut site = Self { host, api, token: None, settings, variables: &[] };
        site.variables = site.variables(config);
        let configured = site.settings.token.as_ref().map(|token| token.0.reveal().to_owned());
        let of_env = || site.variables.iter().find_map(|name| usable(env.get(*name)?));
        site.token = configured.or_else(of_env).or_else(|| logins.token_for(&site, env));
        // Without one, GitHub allows a whole address only 60 requests an hour.
        if site.token.is_none() && site.settings.kind == ForgeKind::Github {
            return Err(format!("there is no login for {}; {}", site.host, site.way_to_log_in()));
        }
        Ok(site)
    }

    pub fn explain(&self, fault: &Fault) -> String {
        let Self { host, .. } = self;
        match fault {
            Fault::Unauthorized => format!("{host} refused the login; {}", self.way_to_log_in()),
            Fault::Missing if self.token.is_none() => {
                format!("{host} shows no such thing without a login; {}", self.way_to_log_in())
            }
            Fault::Missing => format!("{host} has no such thing, or hides it from this login"),
            Fault::Forbidden => format!("{host} forbids this login to read it; check the token's scopes"),
            Fault::Limited(_) => format!("the rate limit of {host} is used up for now"),
            Fault::Down(cause) | Fault::Garbled(cause) | Fault::Refused(cause) => format!("{host}: {cause}"),
        }
    }

    /// As the forges' own tools read them, unless one could be meant for another host.
    fn variables(&self, config: &Config) -> &'static [&'static str] {
        let could_use_it = |forge: &&Forge| forge.kind != ForgeKind::Github && forge.token.is_none();
        match self.settings.kind {
            ForgeKind::Github if self.login_host() == GITHUB => &["GH_TOKEN", "GITHUB_TOKEN"],
            ForgeKind::Github => &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"],
            _ if config.forges.values().filter(could_use_it).count() > 1 => &[],
            ForgeKind::Gitea => &["GITEA_TOKEN", "FORGEJO_TOKEN"],
            ForgeKind::Forgejo => &["FORGEJO_TOKEN", "GITEA_TOKEN"],
        }
    }

    /// `host` may be an ssh alias of github.com.
    fn login_host(&self) -> &str {
        if self.api == GITHUB_API { GITHUB } else { &self.host }
    }

    fn way_to_log_in(&self) -> String {
        let gh = if self.settings.kind == ForgeKind::Github { "run `gh auth login`, " } else { "" };
        let variable = self.variables.first().map(|name| format!("set {name} or ")).unwrap_or_default();
        format!("{gh}{variable}give [forges.\"{}\"] a `token`", self.host)
    }

    fn login_of_gh(&self, env: &BTreeMap<String, String>) -> Option<String> {
        let path = env.get("PATH")?;
        let mut gh = Command::new("gh");
        gh.args(["auth", "token", "--hostname", self.login_host()]).current_dir("/");
        gh.env_clear().envs(env).env("PATH", child::absolute_path_entries(path));
        let output = child::output_within(&mut gh, FOR_GH).ok().filter(|output| output.status.success())?;
        usable(&String::from_utf8_lossy(&output.stdout))
    }
}

impl GhLogins {
    fn token_for(&mut self, site: &Site, env: &BTreeMap<String, String>) -> Option<String> {
        if site.settings.kind != ForgeKind::Github {
            return None;
        }
        let mut login = env.clone();
        login.retain(|name, _| CHOOSE_A_LOGIN.iter().any(|start| name.starts_with(start)));
        self.0.entry((site.login_host().to_owned(), login)).or_insert_with(|| site.login_of_gh(env)).clone()
    }
}

fn entry(config: &Config, place: &Location) -> Option<(String, Forge)> {
    let host = if place.host == "ssh.github.com" { GITHUB } else { &place.host };
    let mut names = [place.authority(), host.to_owned()].into_iter();
    let configured = names.find_map(|name| Some((name.clone(), config.forges.get(&Host(name))?.clone())));
    configured.or_else(|| (host == GITHUB).then(|| (GITHUB.to_owned(), Forge::of_kind(ForgeKind::Github))))
}

fn usable(token: &str) -> Option<String> {
    let token = token.trim();
    (!token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())).then(|| token.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_the_host_that_it_is_for() {
        let text = "[forges.'git.example.com']\nkind = 'Gitea'\n[forges.'127.0.0.1:3000']\nkind = 'forgejo'\n\
                    token = 'own'\n[forges.'ghe.example.com']\nkind = 'github'\n\
                    [forges.work]\nkind = 'github'\napi = 'https://api.github.com/'";
        let config = dogwatch_config::parse(text, "".as_ref()).unwrap();
        let env =
            [("GH_TOKEN", "hub"), ("GITEA_TOKEN", " tea\n")].map(|(name, value)| (name.into(), value.into()));
        let site = |host: &str, port| {
            let place = Location { host: host.into(), port, owner: "a".into(), name: "b".into() };
            let site = Site::of(&config, &place, &env.clone().into(), &mut GhLogins::default());
            site.map_or_else(|error| error, |site| format!("{} {}", site.api, site.token.unwrap()))
        };
        assert_eq!(site("github.com", None), "https://api.github.com hub");
        assert_eq!(site("ssh.github.com", None), "https://api.github.com hub");
        assert_eq!(site("git.example.com", None), "https://git.example.com/api/v1 tea");
        assert_eq!(site("127.0.0.1", Some(3000)), "http://127.0.0.1:3000/api/v1 own");
        assert_eq!(site("work", None), "https://api.github.com hub");
        assert!(site("ghe.example.com", None).contains("set GH_ENTERPRISE_TOKEN"));
        assert!(site("127.0.0.1", Some(3001)).contains("add [forges.\"127.0.0.1:3001\"]"));
        assert!(site("github.com.example.com", None).contains("no known forge"));

        let two_without = dogwatch_config::parse(&text.replace("token = 'own'", ""), "".as_ref()).unwrap();
        let place =
            Location { host: "git.example.com".into(), port: None, owner: "a".into(), name: "b".into() };
        assert_eq!(
            Site::of(&two_without, &place, &env.into(), &mut GhLogins::default()).unwrap().token,
            None
        );
    }
}
