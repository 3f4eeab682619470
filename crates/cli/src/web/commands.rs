//! `web link`, `web devices` and `web revoke`. They work on the state folder, which every server reads.

use super::access::{Device, Keys};
use super::{service, startup, token};
use crate::arguments::Format;
use crate::arguments::web::WebCommand;
use crate::client::connection::Connection;
use crate::client::web_servers;
use crate::failure::{Failure, Outcome};
use crate::output::render::{age, clock};
use crate::output::terminal::{Tint, printable, say, say_json, table};

pub async fn run(connection: &Connection, command: WebCommand) -> Outcome {
    match command {
        WebCommand::Link => link(connection).await,
        WebCommand::Devices(format) => list(connection, format).await,
        WebCommand::Revoke { device } => revoke(connection, &device).await,
        WebCommand::Service { restored } => service::run(connection, restored).await,
    }
}

async fn link(connection: &Connection) -> Outcome {
    connection.require_person_without_starting("sign a device in").await?;
    let paths = &connection.paths;
    // A link works at every server, so it names the one that a phone is most likely to reach.
    let server = web_servers::running(paths)
        .max_by_key(|it| (it.url.is_some(), !it.address.ip().is_loopback(), it.is_service, it.pid))
        .ok_or_else(|| {
            Failure::new(
                "no dashboard is being served; run `dogwatch web`, or `dogwatch service install --web`",
            )
        })?;
    Ok(startup::say_link(&server, &Keys::new(paths, &token::load(paths, false)?))?)
}

async fn devices(connection: &Connection, to: &str) -> Outcome<Vec<Device>> {
    connection.require_person_without_starting(to).await?;
    Ok(Keys::current(&connection.paths).map(|keys| keys.devices()).unwrap_or_default())
}

async fn list(connection: &Connection, format: Format) -> Outcome {
    let devices = devices(connection, "list the devices").await?;
    if format.json {
        say_json(&devices);
    } else if devices.is_empty() {
        say("no device is signed in; `dogwatch web link` adds one");
    } else {
        let row = |device: &Device| {
            let seen = format!("{} ago", age(device.last_seen_at));
            [device.id.clone(), printable(&device.name), clock(device.added_at), seen]
                .map(|it| (it, Tint::Plain))
        };
        say(&table(["ID", "NAME", "ADDED", "LAST SEEN"], devices.iter().map(row).collect()).join("\n"));
    }
    Ok(())
}

async fn revoke(connection: &Connection, wanted: &str) -> Outcome {
    let mut devices = devices(connection, "revoke a device").await?;
    devices.retain(|it| [&it.id, &it.name].iter().any(|known| known.eq_ignore_ascii_case(wanted.trim())));
    match &devices[..] {
        [] => Err(Failure::new(format!("there is no device {wanted:?}; `dogwatch web devices` lists them"))),
        [device] => {
            device.file.revoke()?;
            say(&printable(&format!("revoked {}, {}", device.id, device.name)));
            Ok(())
        }
        several => {
            let ids: Vec<&str> = several.iter().map(|device| device.id.as_str()).collect();
            Err(Failure::new(format!("several devices are named {wanted:?}; give an id: {}", ids.join(", "))))
        }
    }
}
