//! `notify`.

use std::env;

use dogwatch_config::web_service::with_default_link;
use dogwatch_config::{self as config, Config, Notifier, Notifiers, Paths};
use dogwatch_notify::{self as notify, Alert};

use crate::arguments::NotifyCommand;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{Tint, brief, printable, say, warn};

const LONGEST_QUOTE: usize = 300;

pub async fn notify(connection: &Connection, NotifyCommand::Test { as_daemon }: NotifyCommand) -> Outcome {
    let path = &connection.paths.config;
    let Config { notify: notifiers, fleet, .. } = config::load(path)?.config;
    if notifiers.is_empty() {
        return Err(Failure::new(format!(
            "there are no notifiers; add a [[notify]] table to {}",
            path.display()
        )));
    }
    if as_daemon {
        return try_each(&notifiers, &fleet.shown_name(), &connection.paths).await;
    }
    // What works with this shell's PATH, keys and desktop may not work without them.
    let mut again = connection.as_the_daemon().await?;
    if again.args(["notify", "test", "--as-daemon"]).status().await?.success() {
        return Ok(());
    }
    let has_proxy = ["https_proxy", "HTTPS_PROXY"].iter().any(|name| env::var_os(name).is_some());
    if has_proxy
        && notifiers.labelled().any(|(_, notifier)| notifier.url.is_some() && notifier.proxy.is_none())
    {
        warn("this shell has a proxy, but a notifier uses only the one in its own `proxy` key");
    }
    Err(Failure::Reported)
}

async fn try_each(notifiers: &Notifiers, host: &str, paths: &Paths) -> Outcome {
    let mut outcome = Ok(());
    for (label, notifier) in notifiers.labelled() {
        let alert = Alert::test(&with_default_link(notifier, paths), host.to_owned());
        match notify::send(notifier, &alert).await {
            Ok(()) => say(&format!("{}{label}{}", Tint::Green.on("sent    "), caveat(notifier))),
            Err(failure) => {
                say(&format!("{}{label}: {}", Tint::Red.on("failed  "), printable(&failure.cause)));
                if !failure.said.trim().is_empty() {
                    say(&format!("        it said: {}", brief(&failure.said, LONGEST_QUOTE)));
                }
                outcome = Err(Failure::Reported);
            }
        }
    }
    outcome
}

fn caveat(notifier: &Notifier) -> String {
    let now = jiff::ZonedDateTime::now();
    let end = notifier
        .quiet_hours
        .and_then(|hours| hours.end(&now))
        .map(|end| end.to_zoned_datetime(now.time_zone().clone()));
    end.map(|end| format!(", but its quiet hours hold real ones until {}", end.strftime("%H:%M")))
        .unwrap_or_default()
}
