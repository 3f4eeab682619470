//! `usage`.

use std::time::Duration;

use dogwatch_api::{DailyUsage, Usage};

use super::digest::period;
use crate::arguments::Scope;
use crate::connection::Connection;
use crate::failure::Outcome;
use crate::render::{grouped, money};
use crate::terminal::{Tint, say, say_json, table};

pub async fn usage(connection: &Connection, since: Duration, scope: Scope) -> Outcome {
    let days = connection.reader().await.usage(&period(since, &scope)).await?;
    if scope.format.json {
        say_json(&days);
    } else if days.is_empty() {
        say("No tokens were used in that time.");
    } else {
        let row = |day: String, who: &str, usage: &Usage, tint| {
            let cost = usage.cost_usd.map_or_else(|| "-".to_owned(), money);
            let [input, output] = [usage.input_tokens, usage.output_tokens].map(grouped);
            [day, who.to_owned(), input, output, cost].map(|cell| (cell, tint))
        };
        let mut rows = Vec::new();
        for day in days.chunk_by(|one, other| one.day == other.day) {
            rows.extend(
                day.iter().map(|used| row(used.day.to_string(), &used.session, &used.usage, Tint::Plain)),
            );
            if let [first, _, ..] = day {
                rows.push(row(first.day.to_string(), "(all)", &total(day), Tint::Bold));
            }
        }
        if days.first().map(|used| used.day) != days.last().map(|used| used.day) {
            rows.push(row("(all)".to_owned(), "(all)", &total(&days), Tint::Bold));
        }
        say(&table(["DAY", "SESSION", "TOKENS IN", "TOKENS OUT", "COST"], rows).join("\n"));
    }
    Ok(())
}

fn total(days: &[DailyUsage]) -> Usage {
    let usages = || days.iter().map(|day| &day.usage);
    Usage {
        input_tokens: usages().map(|usage| usage.input_tokens).fold(0, u64::saturating_add),
        output_tokens: usages().map(|usage| usage.output_tokens).fold(0, u64::saturating_add),
        cost_usd: usages().filter_map(|usage| usage.cost_usd).reduce(|sum, cost| sum + cost),
    }
}
