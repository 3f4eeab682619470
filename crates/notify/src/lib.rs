//! Telling a person who isn't looking.
//!
//! The core says what the incidents are, an `Outbox` says when a notifier is due which, and [`send`]
//! makes one try. The daemon joins them.

mod alert;
mod outbox;
mod payloads;
mod post;
mod program;
mod text;

use std::collections::BTreeMap;
use std::time::Duration;

use dogwatch_config::secrets::HIDDEN;
use dogwatch_config::{Notifier, NotifierKind, Paths};
use dogwatch_store::Reader;

pub use self::alert::Alert;
pub use self::alert::Item;
pub use self::outbox::{Open, Outbox, Plan};

/// Of a server's answer or a program's complaint, in bytes.
const MOST_SAID: u64 = 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct Undelivered {
    /// It holds no secret.
    pub cause: String,
    /// The server's or the program's own words. They may repeat a secret in any form, so they aren't kept.
    pub said: String,
    /// In all, for one incident.
    tries_allowed: u32,
    retry_after: Duration,
}

impl Undelivered {
    fn worth_tries(tries_allowed: u32, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), said: String::new(), tries_allowed, retry_after: Duration::ZERO }
    }

    fn for_good(cause: impl Into<String>) -> Self {
        Self::worth_tries(1, cause)
    }
}

/// One try, within the notifier's timeout.
pub async fn send(notifier: &Notifier, alert: &Alert) -> Result<(), Undelivered> {
    let timeout = notifier.timeout.0;
    let sent = match notifier.kind {
        NotifierKind::Desktop => program::run(&payloads::desktop(alert), String::new(), timeout).await,
        NotifierKind::Exec => {
            let words = notifier.command.iter().flat_map(|command| &command.0);
            let words: Vec<String> = words.map(|word| word.reveal().to_owned()).collect();
            program::run(&words, format!("{}\n", payloads::plain(alert)), timeout).await
        }
        NotifierKind::Ntfy => post::post(notifier, alert, payloads::ntfy).await,
        NotifierKind::Slack => post::post(notifier, alert, payloads::slack).await,
        NotifierKind::Discord => post::post(notifier, alert, payloads::discord).await,
        NotifierKind::Webhook => post::post(notifier, alert, payloads::webhook).await,
    };
    sent.map_err(|failure| Undelivered { said: without_secrets(&failure.said, notifier), ..failure })
}

/// Word by word, since a server repeats a path or a token without the rest of the URL.
fn without_secrets(said: &str, notifier: &Notifier) -> String {
    const SHORTEST: usize = 6;
    let ends_word = |character: char| !character.is_alphanumeric() && !"-_".contains(character);
    let words = notifier.secrets().flat_map(|secret| secret.reveal().split(ends_word));
    words.filter(|word| word.len() >= SHORTEST).fold(said.to_owned(), |said, word| said.replace(word, HIDDEN))
}

/// Why each notifier's last try failed, by label, for those whose did.
pub fn last_errors(paths: &Paths) -> BTreeMap<String, String> {
    let stored = Reader::open(&paths.database()).ok().flatten().and_then(|reader| reader.outboxes().ok());
    let error = |(label, json): (String, String)| Some((label, Outbox::from_json(&json)?.last_error?));
    stored.into_iter().flatten().filter_map(error).collect()
}
