//! `ask`.

use std::time::Duration;

use dogwatch_api::{Claim, Client, Error, Exchange, Message, NewAsk, Reach, Session};
use dogwatch_core::split_address;
use tokio::time::Instant;

use super::follow::{alongside, within};
use super::messages;
use crate::arguments::Ask;
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::failure::{Failure, Outcome};
use crate::output::render;
use crate::output::terminal::{say, warn};

/// Most asks are answered before their lane could need a person.
const BEFORE_LOOKING: Duration = Duration::from_millis(500);
/// Past its timeout, for a daemon that is being restarted.
const FOR_THE_DAEMON: Duration = Duration::from_secs(30);

pub async fn ask(connection: &Connection, ask: Ask) -> Outcome {
    let (text, claim) = (messages::text_or_input(ask.text)?, Claim { from: ask.from, by_agent: false });
    let timeout = if ask.no_wait { Some(Duration::ZERO) } else { ask.timeout };
    let asking = put(
        connection,
        &ask.team,
        NewAsk { text, key: ask.id, claim: claim.clone(), ..NewAsk::default() },
        timeout,
    );
    let telling = async {
        tokio::time::sleep(BEFORE_LOOKING).await;
        tell_of_absence(connection, &ask.team).await;
        let lane = lane_name(connection, &claim, &ask.team).await?;
        messages::tell_of_requests(connection, &lane).await
    };
    let Exchange { message, lane, will_be_delivered } = alongside(asking, telling).await?;
    if ask.no_wait {
        say(&message.id);
        return Ok(());
    }
    let later = if will_be_delivered { "; its reply will come as a message" } else { "" };
    messages::say_reply(&message, &format!("; {}{later}", progress(&message, lane.as_ref())))
}

/// Otherwise a person could wait for a host that is switched off.
async fn tell_of_absence(connection: &Connection, team: &str) -> Option<()> {
    let hosts =
        connection.client.clone().on_host(Some(split_address(team)?.1.to_owned())).hosts().await.ok()?;
    let host = hosts.first().filter(|host| host.state == Reach::Unreachable)?;
    warn(&format!("{} can't be reached, so the ask waits: {}", host.name, host.detail.as_ref()?));
    Some(())
}

/// Why there is no reply yet.
pub fn progress(message: &Message, lane: Option<&Session>) -> String {
    match (&message.detail, lane) {
        (Some(delay), _) if split_address(&message.id).is_some() => delay.clone(),
        (_, Some(lane)) => render::sentence(lane),
        (_, None) => "its host has it".to_owned(),
    }
}

/// Always with a key, so that it can be repeated if the daemon dies before it answers.
pub async fn put(
    connection: &Connection,
    team: &str,
    ask: NewAsk,
    timeout: Option<Duration>,
) -> Outcome<Exchange> {
    let key = ask.key.or_else(|| Some(uuid::Uuid::new_v4().to_string()));
    let ask = NewAsk { key, env: own_environment(), ..ask };
    await_reply(connection, timeout, async |client, timeout_ms| {
        client.ask(team, &NewAsk { timeout_ms, ..ask.clone() }).await
    })
    .await
}

/// `request` is given the milliseconds that are left.
pub async fn await_reply(
    connection: &Connection,
    timeout: Option<Duration>,
    request: impl AsyncFn(&Client, Option<u64>) -> Result<Exchange, Error>,
) -> Outcome<Exchange> {
    connection.live().await?;
    let start = Instant::now();
    let left =
        || timeout.map(|timeout| timeout.saturating_sub(start.elapsed()).as_micros().div_ceil(1000) as u64);
    let waiting = connection.persist(async |client| request(client, left()).await);
    let gone = "the daemon doesn't answer, and may or may not have the message; look before you ask again";
    within(timeout.map(|timeout| timeout + FOR_THE_DAEMON), waiting)
        .await
        .ok_or(Failure::Timeout(gone.to_owned()))?
}

/// That of the caller's lane to the team, whether or not it exists.
pub async fn lane_name(connection: &Connection, claim: &Claim, team: &str) -> Outcome<String> {
    let from = connection.client.caller(claim).await?.from;
    let to = known_team(&connection.client, team).await?;
    let from = match split_address(&to) {
        Some(_) => format!("{from}@{}", connection.client.hosts().await?.first().map_or("", |own| &own.name)),
        None => from,
    };
    Ok(dogwatch_core::Pair { from, to }.to_string())
}

/// As the config spells it.
pub async fn known_team(client: &Client, typed: &str) -> Outcome<String> {
    let teams = client.teams().await?;
    Ok(dogwatch_config::pick_team(typed, teams.iter().map(|team| team.name.as_str()))?.to_owned())
}
