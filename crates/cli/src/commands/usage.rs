//! `usage`.

use std::collections::BTreeSet;
use std::time::Duration;

use dogwatch_api::{DailyUsage, Usage};

use super::digest::period;
use crate::arguments::Scope;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render::{grouped, money};
use crate::output::terminal::{Tint, say, say_json, table};

pub async fn usage(connection: &Connection, since: Duration, scope: Scope) -> Outcome {
    let days = connection.reader().await.usage(&period(since, &scope)).await?;
    if scope.format.json {
        say_json(&days);
    } else if days.is_empty() {
        say("No tokens were used in that time.");
    } else {
        let row = |day: String, who: &str, summed: &[DailyUsage], tint| {
            let usage = total(summed);
            let mark = if usage.cost_is_partial { "+" } else { "" };
            let cost = usage.cost_usd.map_or_else(|| "-".to_owned(), |cost| money(cost) + mark);
            let [input, output] = [usage.input_tokens, usage.output_tokens].map(grouped);
            [day, who.to_owned(), input, output, cost].map(|cell| (cell, tint))
        };
        let mut rows = Vec::new();
        for day in days.chunk_by(|one, other| one.day == other.day) {
            rows.extend(day.iter().map(|used| {
                row(used.day.to_string(), &used.session, std::slice::from_ref(used), Tint::Plain)
            }));
            if let [first, _, ..] = day {
                rows.push(row(first.day.to_string(), "(all)", day, Tint::Bold));
            }
        }
        if days.first().map(|used| used.day) != days.last().map(|used| used.day) {
            rows.push(row("(all)".to_owned(), "(all)", &days, Tint::Bold));
        }
        let has_mark = rows.iter().any(|[.., (cost, _)]| cost.ends_with('+'));
        say(&table(["DAY", "SESSION", "TOKENS IN", "TOKENS OUT", "COST"], rows).join("\n"));
        if has_mark {
            say(
                "\n+ This leaves out the sessions with a cost of -, and runs that were killed before they reported theirs.",
            );
        }
    }
    Ok(())
}

/// The sessions whose cost a total of these days lacks. An agent may report its cost on a later day than its tokens.
fn unpriced(days: &[DailyUsage]) -> BTreeSet<&str> {
    let mut sessions = BTreeSet::new();
    for used in days {
        match used.usage.cost_usd {
            Some(_) => sessions.remove(used.session.as_str()),
            None => sessions.insert(used.session.as_str()),
        };
    }
    sessions
}

fn total(days: &[DailyUsage]) -> Usage {
    let usages = || days.iter().map(|day| &day.usage);
    Usage {
        input_tokens: usages().map(|usage| usage.input_tokens).fold(0, u64::saturating_add),
        output_tokens: usages().map(|usage| usage.output_tokens).fold(0, u64::saturating_add),
        cost_usd: usages().filter_map(|usage| usage.cost_usd).reduce(|sum, cost| sum + cost),
        cost_is_partial: !unpriced(days).is_empty() || usages().any(|usage| usage.cost_is_partial),
    }
}
