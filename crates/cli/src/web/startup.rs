//! Taking the port, and telling the person how to get in.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::process::Stdio;

use dogwatch_config::Paths;
use jiff::Timestamp;
use tokio::net::TcpListener;

use super::access::{Keys, LINK_LASTS, advice_for_phone, qr};
use super::{environment, token};
use crate::arguments::web::{Options, local_url};
use crate::client::connection::Connection;
use crate::client::web_servers::{self, WebServer};
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{columns, say, warn};

pub struct Listening {
    pub listener: TcpListener,
    /// While it is open, other commands find this server.
    pub registration: Option<File>,
}

/// `None` if the service has the port, so that there is nothing left to do.
pub async fn listen(
    connection: &Connection,
    options: &Options,
    new_token: bool,
) -> Outcome<Option<Listening>> {
    let (paths, wanted) = (&connection.paths, options.address()?);
    // Whoever has its token acts as a person.
    match options.is_service {
        true => connection.require_person_without_starting("serve the dashboard").await?,
        false => connection.require_person("serve the dashboard").await?,
    }
    let listener = match TcpListener::bind(wanted).await {
        Ok(listener) => listener,
        Err(error) => {
            let service = web_servers::of_service(paths).filter(|it| it.address.port() == wanted.port());
            return match service.filter(|_| error.kind() == io::ErrorKind::AddrInUse && !options.is_service) {
                Some(service) => refer_to(&service, paths, options, new_token).map(|()| None),
                None => Err(Failure::new(format!(
                    "can't listen on {wanted}: {error}; choose another address with --listen"
                ))),
            };
        }
    };
    let (address, is_service) = (listener.local_addr()?, options.is_service);
    let server = WebServer { pid: std::process::id(), address, url: options.url.clone(), is_service };
    web_servers::warn_if_exposed(address);
    let token = token::load(paths, new_token)?;
    // On a full disk, a dashboard that can't be found is better than none.
    let registration = server.register(paths).inspect_err(|error| {
        warn(&format!("`dogwatch web link` won't find this server: {error}"));
    });
    if !is_service {
        environment::LaunchEnvironment::of_shell("dogwatch web", Timestamp::now()).choose();
        // A program may read the addresses and close the pipe.
        announce(&server, paths, &token, options, io::stdout().is_terminal());
    }
    Ok(Some(Listening { listener, registration: registration.ok() }))
}

fn refer_to(service: &WebServer, paths: &Paths, options: &Options, new_token: bool) -> Outcome {
    let token = token::load(paths, new_token)?;
    warn("the service serves the dashboard on that port already");
    let is_other_address = options.listen.is_some_and(|wanted| wanted != service.address);
    if is_other_address || (options.url.is_some() && options.url != service.url) {
        warn("it keeps its own addresses, until `dogwatch service install --web` is run with others");
    }
    announce(service, paths, &token, options, true);
    Ok(())
}

fn announce(server: &WebServer, paths: &Paths, token: &str, options: &Options, with_link: bool) {
    say(&format!("{}/?token={token}", local_url(server.address)));
    server.url.iter().for_each(|url| say(&format!("{url}/?token={token}")));
    let keys = Keys::new(paths, token);
    if with_link && let Err(error) = say_link(server, &keys) {
        warn(&format!("can't make a link: {error}"));
    }
    if !options.no_open {
        open_browser(server, &keys);
    }
}

/// Outside a terminal, the link alone goes to standard output.
pub fn say_link(server: &WebServer, keys: &Keys) -> io::Result<()> {
    let origin = server.origin();
    let link = keys.issue_link(&origin, None)?;
    if io::stdout().is_terminal() {
        let can_draw = !std::env::var("TERM").is_ok_and(|term| term == "dumb");
        qr::for_terminal(&link.url, columns()).filter(|_| can_draw).iter().for_each(|code| say(code));
        say(&format!("This link signs one device in, within {} minutes:", LINK_LASTS.as_secs() / 60));
    }
    say(&link.url);
    match advice_for_phone(&origin) {
        Some(_) if server.address.ip().is_unspecified() => warn(&format!(
            "for a link that a phone can open, name this machine with `--url http://ADDRESS:{}`",
            server.address.port()
        )),
        advice => advice.into_iter().for_each(warn),
    }
    Ok(())
}

/// With a link and not the token, since other users can read a process's arguments. The address has been printed, so a
/// failure need not be reported.
fn open_browser(server: &WebServer, keys: &Keys) {
    let Some(opener) = dogwatch_os::desktop::browser_opener() else { return };
    let Ok(link) = keys.issue_link(&server.origin(), None) else { return };
    let mut command = tokio::process::Command::new(opener);
    // In a group of its own, or Ctrl-C here would close the browser.
    let _ = command
        .arg(link.url)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn();
}
