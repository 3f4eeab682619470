//! Which provider a session starts with and how it is paid, as far as flags, variables and files tell.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::args::Args;
use super::server::INLINE_CONFIG;
use crate::common::account;
use crate::{Billing, Setup};

const LARGEST_FILE: u64 = 1 << 20;

struct Credential {
    billing: Billing,
    /// What tells it from others of its provider. A subscription's tokens change, so it is never those.
    identity: String,
}

/// `None` where the provider isn't known, since sessions on different providers share no limit.
pub fn account(setup: &Setup) -> Option<String> {
    let configs = configs(setup);
    let provider = provider(setup, &configs)?;
    let url = option(&configs, &provider, "baseURL").map(|(_, url)| url);
    let identity = credential(setup, &configs, &provider).map(|credential| credential.identity);
    Some(account::by_secret(&format!("opencode {provider}"), &format!("{identity:?} {url:?}")))
}

pub fn vendor(setup: &Setup) -> Option<String> {
    let configs = configs(setup);
    let provider = provider(setup, &configs)?;
    Some(account::vendor(&provider, option(&configs, &provider, "baseURL").map(|(_, url)| url)))
}

pub fn billing(setup: &Setup) -> Option<Billing> {
    let configs = configs(setup);
    credential(setup, &configs, &provider(setup, &configs)?).map(|credential| credential.billing)
}

fn provider(setup: &Setup, configs: &[(String, Value)]) -> Option<String> {
    let configured = || {
        configs.iter().find_map(|(_, config)| match &config["model"] {
            Value::String(model) => Some(model.split_once('/')?.0),
            model => model["providerID"].as_str(),
        })
    };
    let given = Args::parse(&setup.args).ok()?.model.map(|(provider, _)| provider);
    given.or_else(|| configured().map(str::to_owned))
}

fn credential(setup: &Setup, configs: &[(String, Value)], provider: &str) -> Option<Credential> {
    let key = |place: &str, key: &str| Credential {
        billing: Billing::Key(place.to_owned()),
        identity: key.to_owned(),
    };
    let from_variable = |name: &str| Some(key(name, setup.variable(name)?));
    let from_config = || {
        let (place, value) = option(configs, provider, "apiKey")?;
        match value.strip_prefix("{env:").and_then(|name| name.strip_suffix('}')) {
            Some(name) => from_variable(name),
            None => Some(key(place, value)),
        }
    };
    let from_login = || {
        let path = folder(setup, "XDG_DATA_HOME", ".local/share")?.join("auth.json");
        let (place, logins) = read(&path)?;
        let logins: Value = parse(&logins)?;
        match logins[provider]["type"].as_str()? {
            "oauth" => Some(Credential { billing: Billing::Subscription(place.clone()), identity: place }),
            _ => Some(key(&place, logins[provider]["key"].as_str()?)),
        }
    };
    let usual_variable = format!("{}_API_KEY", provider.to_uppercase().replace('-', "_"));
    from_config().or_else(from_login).or_else(|| from_variable(&usual_variable))
}

/// With where it was found.
fn option<'a>(configs: &'a [(String, Value)], provider: &str, name: &str) -> Option<(&'a str, &'a str)> {
    // As version 2 writes it, or as version 1 does, which both read.
    let option = |config: &'a Value| {
        config["providers"][provider]["settings"][name]
            .as_str()
            .or(config["provider"][provider]["options"][name].as_str())
    };
    configs.iter().find_map(|(place, config)| Some((place.as_str(), option(config)?)))
}

pub fn configs(setup: &Setup) -> Vec<(String, Value)> {
    config_texts(setup).into_iter().filter_map(|(place, text)| Some((place, parse(&text)?))).collect()
}

/// Each with where it was found. The strongest first.
pub fn config_texts(setup: &Setup) -> Vec<(String, String)> {
    let files_in = |folder: &Path| ["opencode.jsonc", "opencode.json"].map(|name| folder.join(name));
    let depth = setup.cwd.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(usize::MAX);
    let project = setup.cwd.ancestors().take(depth.saturating_add(1));
    let files = project
        .flat_map(|folder| [files_in(&folder.join(".opencode")), files_in(folder)].concat())
        .chain(setup.variable("OPENCODE_CONFIG").map(|path| setup.cwd.join(path)))
        .chain(folder(setup, "XDG_CONFIG_HOME", ".config").into_iter().flat_map(|folder| files_in(&folder)));
    let inline = setup.variable(INLINE_CONFIG).map(|config| (INLINE_CONFIG.to_owned(), config.to_owned()));
    inline.into_iter().chain(files.filter_map(|path| read(&path))).collect()
}

fn folder(setup: &Setup, variable: &str, in_home: &str) -> Option<PathBuf> {
    let usual = || Some(Path::new(setup.variable("HOME")?).join(in_home));
    Some(setup.variable(variable).map(PathBuf::from).or_else(usual)?.join("opencode"))
}

fn read(path: &Path) -> Option<(String, String)> {
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    Some((path.display().to_string(), std::io::read_to_string(file.take(LARGEST_FILE)).ok()?))
}

pub fn parse<T: serde::de::DeserializeOwned>(text: &str) -> Option<T> {
    serde_json_lenient::from_str(text.trim_start_matches('\u{feff}')).ok()
}
