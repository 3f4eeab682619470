//! `doctor`: what is wrong with this installation, and how to mend it. It starts and changes nothing.

mod agents;
mod exposure;
mod host;
mod notifiers;
mod others;

use serde::Serialize;

use crate::arguments::Format;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{Tint, hanging, say, say_json};

const DETAIL_COLUMN: usize = 22;

#[derive(Serialize)]
struct Finding {
    check: String,
    status: Status,
    detail: String,
    fix: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// An agent that isn't installed, which is no fault.
    Absent,
    Warning,
    Problem,
}

impl Finding {
    fn ok(check: &str, detail: impl Into<String>) -> Self {
        Self { check: check.to_owned(), status: Status::Ok, detail: detail.into(), fix: None }
    }

    fn with_fix(check: &str, status: Status, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status, fix: Some(fix.into()), ..Self::ok(check, detail) }
    }

    fn print(&self) {
        let (word, tint) = match self.status {
            Status::Ok => ("ok", Tint::Green),
            Status::Absent => ("absent", Tint::Faint),
            Status::Warning => ("warning", Tint::Yellow),
            Status::Problem => ("problem", Tint::Red),
        };
        say(&format!(
            "{}{:<13}{}",
            tint.on(&format!("{word:<9}")),
            self.check,
            hanging(&self.detail, DETAIL_COLUMN)
        ));
        self.fix
            .iter()
            .for_each(|fix| say(&format!("{:DETAIL_COLUMN$}fix: {}", "", hanging(fix, DETAIL_COLUMN))));
    }
}

pub async fn doctor(connection: &Connection, format: Format) -> Outcome {
    let (mut findings, of_host) = tokio::join!(agents::examine(), host::examine(connection));
    findings.extend(of_host);
    findings.extend(notifiers::examine(&connection.paths));
    findings.extend(exposure::of_forge_tokens(&connection.paths));
    findings.extend(others::examine(connection).await);
    if format.json {
        say_json(&findings);
    } else {
        findings.iter().for_each(Finding::print);
    }
    if findings.iter().any(|finding| finding.status == Status::Problem) {
        Err(Failure::Reported)
    } else {
        Ok(())
    }
}
