//! On which hosts work can be started.

use dogwatch_api::{Code, Host, Problem, Reach, Via};

use crate::client::connection::Connection;
use crate::commands::launch::not_through_the_hub;
use crate::commands::remote::Remote;
use crate::failure::problem_of;

/// The way to that host, or `None` if it is this one.
pub async fn remote(connection: &Connection, name: Option<String>) -> Result<Option<Remote>, Problem> {
    let Some(name) = name else { return Ok(None) };
    let unknown = || Problem::new(Code::NotFound, format!("there is no host named {name:?}"));
    let hosts = connection.client.clone().on_host(Some(name.clone())).hosts().await.map_err(problem_of)?;
    let host = hosts.first().ok_or_else(unknown)?;
    match obstacle(host) {
        Some(why) if host.state == Reach::Unreachable => Err(Problem::new(Code::Unreachable, why)),
        Some(why) => Err(Problem::new(Code::Invalid, why)),
        None if host.via == Via::Local => Ok(None),
        None => Remote::named(connection, &host.name).map(Some).ok_or_else(unknown),
    }
}

pub fn obstacle(host: &Host) -> Option<String> {
    let name = &host.name;
    match (&host.via, &host.state) {
        (Via::Local, _) => None,
        (Via::Fleet | Via::Unknown(_), _) => Some(not_through_the_hub(name)),
        (Via::Ssh, Reach::Unreachable) => Some(format!(
            "{name} can't be reached: {}",
            host.detail.as_deref().unwrap_or("it doesn't answer")
        )),
        // The bridge's `choices` and `launch` are as old as jobs.
        (Via::Ssh, Reach::Reachable) if !host.supports_jobs => Some(format!(
            "{name} runs dogwatch {}, which the page can't start work on; upgrade it, or use `dogwatch run --host {name}`",
            host.version
        )),
        (Via::Ssh, _) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_can_not_be_chosen_says_why() {
        let why = |via, state, supports_jobs| {
            let (name, version, detail) = ("box".into(), "0.2.0".into(), Some("no route".into()));
            obstacle(&Host { name, version, detail, via, state, supports_jobs, ..Host::default() })
        };
        assert_eq!(why(Via::Ssh, Reach::Reachable, true), None);
        assert_eq!(why(Via::Ssh, Reach::Connecting, false), None);
        assert_eq!(why(Via::Ssh, Reach::Unreachable, true).unwrap(), "box can't be reached: no route");
        assert!(why(Via::Ssh, Reach::Reachable, false).unwrap().starts_with("box runs dogwatch 0.2.0"));
        assert!(why(Via::Fleet, Reach::Reachable, true).unwrap().contains("hosts add box --ssh"));
    }
}
