//! `pool`.

use dogwatch_api::{HealthQuery, Lane, Pool};

use crate::arguments;
use crate::client::connection::Connection;
use crate::failure::Outcome;
use crate::output::render;
use crate::output::terminal::{Tint, brief, say, say_json, say_json_line, table};

pub async fn pool(connection: &Connection, asked: arguments::Pool) -> Outcome {
    if !asked.follow && asked.interval.is_none() {
        let pool = connection.reader().await.pool().await?;
        if asked.format.json {
            say_json(&pool)
        } else {
            say(&shown(&pool))
        }
        return Ok(());
    }
    let query = HealthQuery { interval_ms: asked.interval.map(|interval| interval.as_millis() as u64) };
    connection.live().await?;
    loop {
        let mut updates = connection.persist(async |client| client.pool_health(&query).await).await?;
        while let Some(pool) = updates.next::<Pool>().await? {
            if asked.format.json { say_json_line(&pool) } else { say(&format!("{}\n", shown(&pool))) }
        }
    }
}

fn shown(pool: &Pool) -> String {
    let stale = if pool.stale { " (stale)" } else { "" };
    let count = format!("{} of {} processes{stale}", pool.processes, pool.max_processes);
    if pool.lanes.is_empty() {
        return format!("{count}. There are no lanes yet; `dogwatch ask TEAM TEXT` makes one.");
    }
    let row = |lane: &Lane| {
        let queued = (lane.queued > 0).then(|| format!("{} queued", lane.queued));
        let degraded = lane.health_detail.as_ref().map(|detail| format!("degraded: {}", brief(detail, 400)));
        [
            (lane.name.clone(), Tint::Bold),
            render::tinted(&lane.state, lane.reason.as_ref()),
            (render::age(lane.since), Tint::Plain),
            (lane.pid.map(|pid| pid.to_string()).unwrap_or_default(), Tint::Plain),
            (queued.into_iter().chain(degraded).collect::<Vec<_>>().join("; "), Tint::Plain),
        ]
    };
    let rows = table(["LANE", "STATE", "FOR", "PID", "NOTE"], pool.lanes.iter().map(row).collect());
    format!("{count}\n{}", rows.join("\n"))
}
