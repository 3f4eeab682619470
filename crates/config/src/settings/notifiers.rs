//! `[[notify]]`.

use std::fmt;
use std::time::Duration;

use dogwatch_core::IncidentKind;
use schemars::JsonSchema;
use serde::de::{Error, MapAccess, SeqAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};

use super::addresses::{Address, CommandLine, Link, Secret, Token};
use super::quiet_hours::QuietHours;
use super::values::{Directory, Span, one_of, spell_duration};

const MOST_NOTIFIERS: usize = 16;
const LONGEST_DELAY: Duration = Duration::from_hours(24);
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(100);
const LONGEST_TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Notifiers(Vec<Notifier>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Notifier {
    /// The kind of notifier. On Linux, `desktop` needs `notify-send`.
    pub kind: NotifierKind,
    /// The URL of the ntfy topic, or of the webhook. A `user:password@` in it is sent as basic
    /// authentication.
    pub url: Option<Address>,
    /// A bearer token, for ntfy and webhook.
    pub token: Option<Token>,
    /// For exec, the program and its arguments, as a list of up to 64 words of 4 KiB. It runs in `/`, without
    /// a shell.
    pub command: Option<CommandLine>,
    /// The kinds of incident to send. The default is all of them.
    on: Option<Kinds>,
    /// Local times between which nothing is sent, such as "23:00-07:00".
    pub quiet_hours: Option<QuietHours>,
    /// The address of your web dashboard, without the token, in up to 512 bytes. The default is the `--url` of
    /// `service install --web`.
    pub link: Option<Link>,
    /// How long an incident must last before it is sent, up to 24h.
    #[serde(default = "Notifier::usual_delay")]
    pub delay: Span,
    /// How long one try may take, from 100ms to 5m.
    #[serde(default = "Notifier::usual_timeout")]
    pub timeout: Span,
    /// The URL of an HTTP proxy. `HTTPS_PROXY` is not used.
    pub proxy: Option<Address>,
    /// A PEM file of certificate authorities to trust, besides the system's.
    pub ca_file: Option<Directory>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value", rename_all = "lowercase")]
#[schemars(!try_from)]
pub enum NotifierKind {
    Desktop,
    Ntfy,
    Slack,
    Discord,
    Webhook,
    Exec,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "toml::Value")]
#[schemars(with = "Vec<String>", !try_from)]
struct Kinds(Vec<IncidentKind>);

impl Notifiers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each with a name that gives no secret away: `ntfy`, then `ntfy-2`.
    pub fn labelled(&self) -> impl Iterator<Item = (String, &Notifier)> {
        self.0.iter().enumerate().map(|(place, notifier)| {
            match self.0[..place].iter().filter(|earlier| earlier.kind == notifier.kind).count() {
                0 => (notifier.kind.to_string(), notifier),
                earlier => (format!("{}-{}", notifier.kind, earlier + 1), notifier),
            }
        })
    }

    pub(super) fn hide_secrets(&mut self) {
        for Notifier { url, token, command, proxy, .. } in &mut self.0 {
            let addresses = url.iter_mut().chain(proxy).map(|address| &mut address.0);
            let arguments = command.iter_mut().flat_map(|command| command.0.iter_mut().skip(1));
            addresses
                .chain(token.iter_mut().map(|token| &mut token.0))
                .chain(arguments)
                .for_each(Secret::hide);
        }
    }
}

impl Notifier {
    pub fn wants(&self, kind: IncidentKind) -> bool {
        self.on.as_ref().is_none_or(|kinds| kinds.0.contains(&kind))
    }

    pub fn has_destination_of(&self, other: &Self) -> bool {
        (self.kind, &self.url, &self.command) == (other.kind, &other.url, &other.command)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let addresses = self.url.iter().chain(&self.proxy).map(|address| &address.0);
        let arguments = self.command.iter().flat_map(|command| command.0.iter().skip(1));
        addresses.chain(self.token.iter().map(|token| &token.0)).chain(arguments)
    }

    fn usual_delay() -> Span {
        Span(Duration::from_secs(2))
    }

    fn usual_timeout() -> Span {
        Span(Duration::from_secs(10))
    }

    fn checked(self) -> Result<Self, String> {
        use NotifierKind::*;
        let (kind, posts) = (self.kind, !matches!(self.kind, Desktop | Exec));
        // Each key, whether it is there, and whether this kind takes it and needs it.
        let keys = [
            ("url", self.url.is_some(), posts, posts),
            ("command", self.command.is_some(), kind == Exec, kind == Exec),
            ("token", self.token.is_some(), matches!(kind, Ntfy | Webhook), false),
            ("proxy", self.proxy.is_some(), posts, false),
            ("ca_file", self.ca_file.is_some(), posts, false),
        ];
        for (key, is_there, is_taken, is_needed) in keys {
            if (is_there && !is_taken) || (is_needed && !is_there) {
                let fault = if is_there { "takes no" } else { "needs a" };
                return Err(format!("a notifier of kind {kind} {fault} `{key}`"));
            }
        }
        if kind == Ntfy && self.url.as_ref().and_then(Address::server_and_topic).is_none() {
            return Err("the `url` must end in a topic of up to 64 letters, digits, `-` and `_`, \
                        as in https://ntfy.sh/TOPIC"
                .to_owned());
        }
        let spans = [
            ("delay", self.delay, Duration::ZERO, LONGEST_DELAY),
            ("timeout", self.timeout, SHORTEST_TIMEOUT, LONGEST_TIMEOUT),
        ];
        match spans.into_iter().find(|(_, span, least, most)| !(least..=most).contains(&&span.0)) {
            Some((key, _, least, most)) => {
                Err(format!("`{key}` must be from {} to {}", spell_duration(least), spell_duration(most)))
            }
            None => Ok(self),
        }
    }
}

impl fmt::Display for NotifierKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl TryFrom<toml::Value> for NotifierKind {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        one_of(&[Self::Desktop, Self::Ntfy, Self::Slack, Self::Discord, Self::Webhook, Self::Exec], value)
    }
}

impl TryFrom<toml::Value> for Kinds {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let words = if let toml::Value::Array(words) = value { words } else { vec![value] };
        if words.is_empty() {
            return Err("with no kinds it would never notify; leave `on` out for all of them".to_owned());
        }
        words.into_iter().map(|word| one_of(IncidentKind::ALL, word)).collect::<Result<_, _>>().map(Self)
    }
}

/// Checked while its table is being read, so that an error names that table's line.
struct Checked(Notifier);

impl<'de> Deserialize<'de> for Checked {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Table;

        impl<'de> Visitor<'de> for Table {
            type Value = Checked;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table under [[notify]]")
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Checked, A::Error> {
                let notifier = Notifier::deserialize(MapAccessDeserializer::new(table))?;
                notifier.checked().map(Checked).map_err(Error::custom)
            }
        }

        deserializer.deserialize_map(Table)
    }
}

impl<'de> Deserialize<'de> for Notifiers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Tables;

        impl<'de> Visitor<'de> for Tables {
            type Value = Notifiers;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("each notifier under [[notify]], with two pairs of brackets")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut tables: A) -> Result<Notifiers, A::Error> {
                let mut all = Vec::new();
                while let Some(Checked(notifier)) = tables.next_element()? {
                    all.push(notifier);
                }
                match all.len() {
                    ..=MOST_NOTIFIERS => Ok(Notifiers(all)),
                    _ => Err(Error::custom(format!("the notifiers are over the limit of {MOST_NOTIFIERS}"))),
                }
            }
        }

        deserializer.deserialize_seq(Tables)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Config, parse};

    fn config(text: &str) -> Result<Config, String> {
        parse(text, "FILE".as_ref()).map_err(|error| error.to_string())
    }

    #[test]
    fn an_error_names_its_line_and_never_a_secret() {
        let cases = [
            ("kind = 'ntfy'", "line 3: a notifier of kind ntfy needs a `url`"),
            (
                "kind = 'desktop'\nurl = 'https://h/SECRET'",
                "line 3: a notifier of kind desktop takes no `url`",
            ),
            ("kind = 'ntfy'\nurl = 'https://SECRET/'", "line 3: the `url` must end in a topic"),
            ("kind = 'slack'\nurl = 'hooks.slack.com/SECRET'", "line 5: this is not a URL"),
            ("kind = 'slack'\nurl = 'https://h:SECRET/x'", "line 5: this is not a URL"),
            ("kind = 'slack'\nurl = 'https://h/ SECRET'", "line 5: the URL is empty, or has a space"),
            ("kind = 'slack'\nurl = https://h/SECRET", "line 5: "),
            ("kind = 'slack'\nurl = '[hidden]'", "line 5: `dogwatch config show` left this URL out"),
            ("kind = 'https://h/SECRET'", "line 4: \"[hidden]\" is not one of desktop, ntfy"),
            ("kind = 'exec'\ncommand = 'curl SECRET'", "line 5: write the command as a list"),
            ("kind = 'exec'\ncommand = ['bin/tell']", "line 5: the program must be"),
            ("kind = 'desktop'\nlink = 'https://h/?token=SECRET'", "line 5: every notification carries"),
            ("kind = 'desktop'\non = ['done']", "line 5: \"done\" is not one of needs_input, failed"),
            ("kind = 'desktop'\ntimeout = '1h'", "line 3: `timeout` must be from 100ms to 5m"),
            (
                "kind = 'desktop'\nquiet_hour = ''",
                "line 5: unknown key `quiet_hour`; did you mean `quiet_hours`?",
            ),
        ];
        for (table, expected) in cases {
            let error = config(&format!("[[notify]]\nkind = 'desktop'\n[[notify]]\n{table}")).unwrap_err();
            assert!(error.starts_with(&format!("FILE, {expected}")) && !error.contains("SECRET"), "{error}");
        }
        for text in
            ["[notify]\nkind = 'desktop'", "notify = 'https://h/SECRET'", "notify = ['http://h/SECRET']"]
        {
            let error = config(text).unwrap_err();
            assert!(
                error.contains("line 1") && error.contains("[[notify]]") && !error.contains("SECRET"),
                "{error}"
            );
        }
        assert!(config(&"[[notify]]\nkind = 'desktop'\n".repeat(17)).unwrap_err().contains("limit of 16"));
    }

    #[test]
    fn only_the_private_copy_has_the_secrets() {
        let config = config(
            "[[notify]]\nkind = ' Ntfy'\nurl = 'https://h/SECRET'\ntoken = 'SECRET'\nproxy = 'http://a:SECRET@p'\n\
             on = 'Needs-Input'\nquiet_hours = '11pm-7am'\nlink = 'https://dash/'\nca_file = '/ca.pem'\n\
             [[notify]]\nkind = 'exec'\ncommand = ['tell', 'SECRET']",
        )
        .unwrap();
        assert!(!format!("{config:?} {}", config.to_toml()).contains("SECRET"));
        assert!(config.to_toml().contains(r#"command = ["tell", "[hidden]"]"#));
        assert_eq!(self::config(&config.to_toml_with_secrets()).as_ref(), Ok(&config));
        let settings = [("recovery.backoff".to_owned(), "1s".to_owned())].into();
        assert_eq!(config.with(&settings).unwrap().notify, config.notify);
    }
}
