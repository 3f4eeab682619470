//! Notifiers, against HTTP servers on loopback and programs in the sandbox.

mod failures;
mod incidents;
mod kinds;
mod server;
mod stalls;

use serde_json::{Value, json};

use self::server::Server;
use crate::support::*;

/// Is in every server's URL.
const SECRET: &str = "hunter2hunter2";

impl Server {
    /// A `[[notify]]` table that sends here at once.
    fn notifier(&self, kind: &str, more: &str) -> String {
        format!(
            "[[notify]]\nkind = '{kind}'\nurl = 'http://{}/{SECRET}'\ndelay = '0'\n{more}\n",
            self.address
        )
    }

    /// Has a new incident happen. Whatever else was owed would come before it or with it.
    #[track_caller]
    fn assert_is_owed_nothing(&self, dog: &Dog) {
        dog.ok(&["run", "command", "--name", "last", "--", "true"]);
        assert_eq!(self.next().body["title"], "last has finished");
    }
}

impl Dog<'_> {
    fn start_asking(&self, name: &str) {
        self.start_scripted(name, &["-m", "ask first"]);
        self.wait(name, "needs_input");
    }

    /// Waits until the daemon has saved what came of a try.
    #[track_caller]
    fn tried(&self, notifier: &str, title: &str) -> Value {
        self.event(json!({"kind": "notified", "notifier": notifier, "title": title}))
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.state().join("daemon.log")).unwrap()
    }
}

/// Quiet hours that are on, by the clock that the daemon reads.
fn quiet_now() -> String {
    let (now, hour) = (jiff::ZonedDateTime::now(), std::time::Duration::from_hours(2));
    let [from, to] = [now.time() - hour, now.time() + hour].map(|time| time.strftime("%H:%M"));
    format!("quiet_hours = '{from}-{to}'")
}
