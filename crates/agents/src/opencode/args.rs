//! The arguments that people pass to `opencode`, shared out between its server, its client and each prompt.

use serde_json::Value;

use crate::common::json::{clipped, text};

const LONGEST_LIST: usize = 500;
const REFUSED: &[(&[&str], &str)] = &[
    (&["--prompt"], "it would be sent again at every resume; pass a prompt with -m"),
    (
        &["-c", "--continue", "--fork"],
        "name the conversation with --session, as `opencode session list` shows it",
    ),
    (&["--auto"], "dogwatch answers for nobody; allow the tools under \"permission\" in opencode.json"),
    (
        &[
            "--port",
            "--hostname",
            "--mdns",
            "--mdns-domain",
            "--cors",
            "--server",
            "--service",
            "--standalone",
            "--stdio",
        ],
        "its server is private to the run; use `dogwatch attach`",
    ),
    (&["-h", "--help", "-v", "--version"], "it starts no session; run opencode itself"),
];

/// Their order decides which one wins.
type Rules = serde_json_lenient::Map<String, serde_json_lenient::Value>;

#[derive(Default)]
pub struct Args {
    /// The provider, and its model.
    pub model: Option<(String, String)>,
    pub agent: Option<String>,
    pub session: Option<String>,
    /// From `--permission`, which is dogwatch's own flag for that key of OpenCode's config.
    pub permission: Option<Rules>,
    /// With every flag that isn't known here, so that OpenCode is the judge of it.
    pub for_server: Vec<String>,
    pub for_client: Vec<String>,
    /// All the words but those of `--session`.
    pub lasting: Vec<String>,
}

impl Args {
    pub fn parse(words: &[String]) -> Result<Self, String> {
        let (mut args, mut words) = (Self::default(), words.iter().peekable());
        while let Some(word) = words.next() {
            if !word.starts_with('-') || word == "--" {
                return Err(format!(
                    "opencode would take {word:?} as a command or a directory; \
                     name a directory with --cwd, and pass a prompt with -m"
                ));
            }
            let (name, joined) =
                word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            if let Some((_, why)) = REFUSED.iter().find(|(names, _)| names.contains(&name)) {
                return Err(format!("opencode can't be supervised with {name}: {why}"));
            }
            let is_switch = matches!(name, "--pure" | "--print-logs" | "--mini" | "--no-replay");
            let next = words.next_if(|next| joined.is_none() && !is_switch && !next.starts_with('-'));
            let whole = std::iter::once(word).chain(next).cloned();
            let value = joined.or(next.map(String::as_str)).filter(|value| !value.is_empty());
            let value = value.ok_or_else(|| format!("opencode's {name} needs a value"));
            if !matches!(name, "-s" | "--session") {
                args.lasting.extend(whole.clone());
            }
            match name {
                "-m" | "--model" => args.model = Some(model(value?)?),
                "--permission" => args.permission = Some(rules(value?)?),
                "--agent" => args.agent = Some(value?.to_owned()),
                "-s" | "--session" => args.session = Some(value?.to_owned()),
                "--mini" | "--no-replay" | "--replay-limit" => args.for_client.extend(whole),
                "--pure" => {
                    args.for_client.push(word.clone());
                    args.for_server.push(word.clone());
                }
                _ => args.for_server.extend(whole),
            }
        }
        Ok(args)
    }

    /// OpenCode would start regardless, and then refuse every prompt. `field` has the name that the flag takes.
    pub fn check_agent(&self, agents: &[Value], field: &str) -> Result<(), String> {
        let shown = agents.iter().filter(|agent| agent["hidden"] != true);
        let names: Vec<&str> = shown.map(|agent| text(&agent[field])).collect();
        match self.agent.as_deref().filter(|agent| !names.contains(agent)) {
            Some(agent) => Err(format!(
                "opencode has no agent {agent:?}; it has {}",
                clipped(&names.join(", "), LONGEST_LIST)
            )),
            None => Ok(()),
        }
    }
}

fn rules(text: &str) -> Result<Rules, String> {
    serde_json_lenient::from_str(text).map_err(|error| {
        format!("opencode's --permission takes a JSON object, like `permission` in opencode.json: {error}")
    })
}

fn model(name: &str) -> Result<(String, String), String> {
    let parts = name.split_once('/').filter(|(provider, model)| !provider.is_empty() && !model.is_empty());
    let (provider, model) = parts.ok_or_else(|| {
        format!("opencode's --model takes provider/model, not {name:?}; `opencode models` lists them")
    })?;
    Ok((provider.to_owned(), model.to_owned()))
}
