//! `plan` and `limits`.

use dogwatch_api::{Account, Headroom, PlanAction};

use crate::arguments::Format;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render::{age, clock};
use crate::output::terminal::{Tint, brief, say, say_json, table};

pub async fn plan(connection: &Connection, format: Format) -> Outcome {
    let steps = connection.reader().await.plan().await?;
    if format.json {
        say_json(&steps);
    } else if steps.is_empty() && connection.client.is_surely_down() && connection.paths.database().exists() {
        say(
            "No session was down when the daemon last ran. Any that have died since are found when it starts.",
        );
    } else if steps.is_empty() {
        say("No session is down, so there is nothing to recover.");
    } else {
        let rows = steps.into_iter().map(|step| {
            let tint = if step.action == PlanAction::Skip { Tint::Yellow } else { Tint::Green };
            let detail = brief(&step.detail, 400);
            [
                (step.session, Tint::Bold),
                (step.action.to_string(), tint),
                (step.reason.as_str().to_owned(), Tint::Plain),
                (detail, Tint::Plain),
            ]
        });
        say(&table(["SESSION", "ACTION", "REASON", "DETAIL"], rows.collect()).join("\n"));
    }
    Ok(())
}

pub async fn limits(connection: &Connection, format: Format) -> Outcome {
    let accounts = connection.reader().await.limits().await?;
    if format.json {
        say_json(&accounts);
    } else if accounts.is_empty() {
        say("No sessions, so no accounts are known.");
    } else {
        say(&accounts.iter().map(account).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(())
}

fn account(account: &Account) -> String {
    let state = match (&account.reason, account.until) {
        (Some(reason), Some(until)) => Tint::Yellow.on(&format!("limited ({reason}) until {}", clock(until))),
        (Some(reason), None) => Tint::Yellow.on(&format!("limited ({reason}), with no reset time given")),
        (None, _) => "no limit in force".to_owned(),
    };
    let headroom = |known: &Headroom| {
        let left = 100u8.saturating_sub(known.used_percent);
        format!("{left}% left as of {} ago, resets {}", age(known.seen_at), clock(known.resets_at))
    };
    let is_unreported = account.short.is_none() && account.week.is_none();
    let rows = [
        ("headroom", is_unreported.then(|| "not reported".to_owned())),
        ("short term", account.short.as_ref().map(headroom)),
        ("this week", account.week.as_ref().map(headroom)),
        ("sessions", (!account.sessions.is_empty()).then(|| account.sessions.join(", "))),
        ("go on next", (!account.waiting.is_empty()).then(|| account.waiting.join(", then "))),
    ];
    let rows = rows.into_iter().filter_map(|(label, value)| Some(format!("\n  {label:<12}{}", value?)));
    format!("{}: {state}{}", Tint::Bold.on(&brief(&account.account, 200)), rows.collect::<String>())
}
