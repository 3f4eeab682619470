//! Which account Claude runs on, and how that is paid for.

use super::home::Home;
use super::settings::{Settings, Variables};
use crate::common::account::by_secret;
use crate::{Billing, Setup};

const AWS: &[&str] = &[
    "AWS_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_ROLE_ARN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_BEARER_TOKEN_BEDROCK",
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
    "ANTHROPIC_AWS_WORKSPACE_ID",
    "ANTHROPIC_AWS_API_KEY",
    "ANTHROPIC_AWS_BASE_URL",
];
const AZURE: &[&str] =
    &["ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_API_KEY"];
const GOOGLE: &[&str] = &[
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "GCLOUD_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CLOUD_ML_REGION",
    "ANTHROPIC_VERTEX_BASE_URL",
];

/// Each cloud provider, with its switch and what tells its quotas apart. Claude prefers these to a key or a login.
const CLOUDS: &[(&str, &str, &[&str])] = &[
    ("bedrock", "CLAUDE_CODE_USE_BEDROCK", AWS),
    ("foundry", "CLAUDE_CODE_USE_FOUNDRY", AZURE),
    ("aws", "CLAUDE_CODE_USE_ANTHROPIC_AWS", AWS),
    ("bedrock", "CLAUDE_CODE_USE_MANTLE", AWS),
    ("vertex", "CLAUDE_CODE_USE_VERTEX", GOOGLE),
];
const HELPER: &str = "apiKeyHelper";
const SUBSCRIPTION: &str = "CLAUDE_CODE_OAUTH_TOKEN";

struct Credential {
    kind: &'static str,
    /// The variable or the setting that gives it.
    source: &'static str,
    identity: String,
}

/// The variables and settings that Claude goes by.
struct Sources<'a> {
    settings: Settings,
    variables: Variables<'a>,
}

/// A credential shows only as a few digits of its hash.
pub fn name(setup: &Setup) -> String {
    let sources = Sources::of(setup);
    match sources.paid_by_use().or_else(|| sources.secret("subscription", SUBSCRIPTION)) {
        Some(Credential { kind, identity, .. }) => by_secret(&format!("claude {kind}"), &identity),
        None => format!("claude login in {}", Home::of(setup).root().display()),
    }
}

/// A login that macOS keeps in its keychain can't be seen.
pub fn billing(setup: &Setup) -> Option<Billing> {
    let sources = Sources::of(setup);
    let login = Home::of(setup).root().join(".credentials.json");
    let is_logged_in = std::fs::read_to_string(&login).is_ok_and(|text| text.contains("\"claudeAiOauth\""));
    let token = sources.variables.get(SUBSCRIPTION).map(|_| SUBSCRIPTION.to_owned());
    let key = sources.paid_by_use().map(|credential| credential.source.to_owned());
    match (key, token.or_else(|| is_logged_in.then(|| login.display().to_string()))) {
        (Some(key), Some(subscription)) => Some(Billing::KeyOverSubscription { key, subscription }),
        (key, subscription) => key.map(Billing::Key).or(subscription.map(Billing::Subscription)),
    }
}

impl<'a> Sources<'a> {
    fn of(setup: &'a Setup) -> Self {
        let settings = Settings::of(setup);
        Self { variables: settings.variables(setup), settings }
    }

    /// In the order in which Claude prefers them.
    fn paid_by_use(&self) -> Option<Credential> {
        self.cloud()
            .or_else(|| self.secret("token", "ANTHROPIC_AUTH_TOKEN"))
            .or_else(|| self.secret("key", "ANTHROPIC_API_KEY"))
            .or_else(|| self.helper())
    }

    fn cloud(&self) -> Option<Credential> {
        let &(kind, source, names) = CLOUDS.iter().find(|(_, switch, _)| self.variables.is_on(switch))?;
        let values: Vec<_> = names.iter().map(|name| self.variables.get(name)).collect();
        Some(Credential { kind, source, identity: format!("{source} {values:?}") })
    }

    fn secret(&self, kind: &'static str, source: &'static str) -> Option<Credential> {
        Some(Credential { kind, source, identity: self.at_its_server(&self.variables.get(source)?) })
    }

    /// A key helper is identified by its command, which is never run.
    fn helper(&self) -> Option<Credential> {
        let command = self.settings.get(HELPER);
        let command = command.as_str().filter(|command| !command.trim().is_empty())?;
        Some(Credential { kind: "key helper", source: HELPER, identity: self.at_its_server(command) })
    }

    fn at_its_server(&self, secret: &str) -> String {
        format!("{secret} {:?}", self.variables.get("ANTHROPIC_BASE_URL"))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use dogwatch_core::Mode;
    use serde_json::json;

    use super::*;

    fn with(home: &Path, variables: &str) -> Setup {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        let env =
            pairs.chain([("HOME", home.to_str().unwrap())]).map(|(name, value)| (name.into(), value.into()));
        Setup::new(Mode::Headless, home.join("work"), Vec::new(), env.collect())
    }

    fn write_settings(folder: &Path, settings: &serde_json::Value) {
        std::fs::create_dir_all(folder.join(".claude")).unwrap();
        std::fs::write(folder.join(".claude/settings.json"), settings.to_string()).unwrap();
    }

    #[test]
    fn each_profile_project_resource_and_region_is_an_account_of_its_own() {
        let home = tempfile::tempdir().unwrap();
        let cases = [
            ("CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=a", "bedrock"),
            ("CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=b", "bedrock"),
            ("CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=b AWS_REGION=eu-west-1", "bedrock"),
            ("CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=a", "vertex"),
            ("CLAUDE_CODE_USE_VERTEX=1 ANTHROPIC_VERTEX_PROJECT_ID=b", "vertex"),
            ("CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=a", "foundry"),
            ("CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_RESOURCE=b CLAUDE_CODE_USE_VERTEX=1", "foundry"),
            ("CLAUDE_CODE_USE_BEDROCK=0 AWS_PROFILE=a", "login"),
        ];
        let names = cases.map(|(variables, kind)| {
            let name = name(&with(home.path(), variables));
            assert!(name.starts_with(&format!("claude {kind} ")), "{variables}: {name}");
            name
        });
        assert_eq!(BTreeSet::from_iter(&names).len(), cases.len());
        let same = "CLAUDE_CODE_USE_BEDROCK=true AWS_PROFILE=a ANTHROPIC_API_KEY=unused";
        assert_eq!(name(&with(home.path(), same)), names[0]);
    }

    #[test]
    fn settings_outrank_the_environment_variable_by_variable() {
        let home = tempfile::tempdir().unwrap();
        let expected = name(&with(home.path(), "CLAUDE_CODE_USE_BEDROCK=1 AWS_PROFILE=project"));
        write_settings(home.path(), &json!({"env": {"CLAUDE_CODE_USE_BEDROCK": 1, "AWS_PROFILE": "user"}}));
        write_settings(&home.path().join("work"), &json!({"env": {"AWS_PROFILE": "project"}}));
        assert_eq!(name(&with(home.path(), "AWS_PROFILE=shell")), expected);
    }

    #[test]
    fn a_key_helper_outranks_a_subscription_but_not_a_key() {
        let home = tempfile::tempdir().unwrap();
        let subscriber = with(home.path(), "CLAUDE_CODE_OAUTH_TOKEN=made-up");
        let [one, two] = ["vault one", "vault two"].map(|command| {
            write_settings(home.path(), &json!({"apiKeyHelper": command}));
            name(&subscriber)
        });
        assert!(one.starts_with("claude key helper ") && one != two && !one.contains("vault"), "{one} {two}");
        let expected = Billing::KeyOverSubscription { key: HELPER.into(), subscription: SUBSCRIPTION.into() };
        assert_eq!(billing(&subscriber), Some(expected));
        assert_eq!(
            billing(&with(home.path(), "ANTHROPIC_API_KEY=k")),
            Some(Billing::Key("ANTHROPIC_API_KEY".into()))
        );
    }
}
