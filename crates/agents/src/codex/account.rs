//! Whose allowance a session uses, and how it is paid for.

use std::fs;

use serde_json::Value;

use super::args::{Args, PROVIDER};
use super::home::Home;
use crate::common::account::{self, by_secret};
use crate::{Billing, Setup};

pub struct Account {
    pub name: String,
    pub billing: Option<Billing>,
}

pub fn vendor(setup: &Setup) -> String {
    let args = Args::parse(&setup.args).unwrap_or_default();
    let config = fs::read_to_string(Home::of(setup).root().join("config.toml")).unwrap_or_default();
    let config: Value = toml::from_str(&config).unwrap_or_default();
    let provider = args.setting(PROVIDER).or(config[PROVIDER].as_str().map(str::to_owned));
    let provider = provider.unwrap_or_else(|| "openai".to_owned());
    let given = args.setting(&format!("model_providers.{provider}.base_url"));
    account::vendor(&provider, given.as_deref().or(config["model_providers"][&provider]["base_url"].as_str()))
}

pub fn of(setup: &Setup) -> Account {
    let (home, args) = (Home::of(setup), Args::parse(&setup.args).unwrap_or_default());
    let read = |name| fs::read_to_string(home.root().join(name)).unwrap_or_default();
    let config: Value = toml::from_str(&read("config.toml")).unwrap_or_default();
    let setting = |path: &[&str]| {
        let in_file = || path.iter().fold(&config, |table, key| &table[key]).as_str().map(str::to_owned);
        args.setting(&path.join(".")).or_else(in_file)
    };
    let provider = setting(&[PROVIDER]).unwrap_or_else(|| "openai".to_owned());
    let of_provider = |key| setting(&["model_providers", &provider, key]);
    let by_key = |key: &str, found_in| Account {
        name: by_secret("codex key", &format!("{key} {:?}", of_provider("base_url"))),
        billing: Some(Billing::Key(found_in)),
    };

    if let Some(variable) = of_provider("env_key")
        && let Some(key) = setup.variable(&variable)
    {
        return by_key(key, variable);
    }
    if provider != "openai" && config["model_providers"][&provider]["requires_openai_auth"] != true {
        let name = by_secret(&format!("codex {provider}"), &of_provider("base_url").unwrap_or_default());
        return Account { name, billing: None };
    }
    let login: Value = serde_json::from_str(&read("auth.json")).unwrap_or_default();
    let file = home.root().join("auth.json").display().to_string();
    let key = login["OPENAI_API_KEY"].as_str().filter(|_| login["auth_mode"] != "chatgpt");
    match (key, login["tokens"]["account_id"].as_str()) {
        (Some(key), _) => by_key(key, file),
        (None, Some(id)) => {
            Account { name: by_secret("codex subscription", id), billing: Some(Billing::Subscription(file)) }
        }
        // The login may be in the system's keyring.
        (None, None) => Account { name: format!("codex login in {}", home.root().display()), billing: None },
    }
}
