//! `service install --web`, and its undoing.

use std::net::TcpListener;
use std::path::PathBuf;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_config::web_service::WebService;
use dogwatch_os::files;

use super::{activate, failed, remove, say_installation, say_removal, to_replace};
use crate::arguments::web::local_url;
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::client::service::{Definition, Installed, Service};
use crate::client::web_servers;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, warn};

pub struct Plan<'a> {
    service: &'a Service,
    settings: WebService,
    contents: String,
    previous: Option<String>,
}

impl<'a> Plan<'a> {
    /// Fails for what can be known before anything is changed.
    pub fn new(service: &'a Service, paths: &Paths, settings: WebService) -> Outcome<Self> {
        let previous = to_replace(service, paths)?;
        let listen = settings.listen;
        let has_port = web_servers::of_service(paths).is_some_and(|it| it.address.port() == listen.port());
        if !has_port && let Err(error) = TcpListener::bind(listen) {
            return Err(Failure::new(format!(
                "nothing was installed, because the dashboard can't listen on {listen}: {error}; end any \
                 `dogwatch web` that is there, or choose another address with --listen"
            )));
        }
        let contents = service.manager.render(&Definition::from_environment(paths, service.role)?);
        Ok(Self { service, settings, contents, previous })
    }

    /// One that runs is restarted, so that it gets this shell's environment.
    pub async fn install(self, connection: &Connection, dry_run: bool) -> Outcome {
        let Self { service, settings, contents, previous } = self;
        let paths = &connection.paths;
        if dry_run {
            say(&printable(&format!("would keep this environment in {}", paths.web_environment().display())));
            say_installation(service, &contents);
            return Ok(());
        }
        connection.require_person("serve the dashboard").await?;
        let before = own_files(paths).map(|file| fs::read(file).ok());
        let wanted = [serde_json::to_vec(&settings)?, serde_json::to_vec(&own_environment())?].map(Some);
        let put_in_force = async |saved, contents: Option<&str>| {
            save(paths, saved)?;
            match contents {
                Some(contents) => activate(connection, service, contents, None).await.map(drop),
                None => remove(service).await,
            }
        };
        if let Err(error) = put_in_force(wanted, Some(&contents)).await {
            if let Err(error) = put_in_force(before, previous.as_deref()).await {
                warn(&format!("can't put the dashboard's service back as it was: {error}"));
            }
            return Err(Failure::new(format!("can't install the dashboard's service: {error}")));
        }
        web_servers::warn_if_exposed(settings.listen);
        let origin = settings.url.unwrap_or_else(|| local_url(settings.listen));
        say(&printable(&format!("installed {}; the dashboard is at {origin}", service.file.display())));
        say("`dogwatch web link` signs a device in");
        Ok(())
    }
}

pub async fn uninstall(connection: &Connection, service: &Service, dry_run: bool) -> Outcome {
    if dry_run {
        say_removal(service);
        return Ok(());
    }
    let is_ours = matches!(service.installed(&connection.paths)?, Installed::ForThisHome { .. });
    remove(service).await?;
    if is_ours {
        save(&connection.paths, [None, None])?;
    }
    say(&printable(&format!("removed {}", service.file.display())));
    Ok(())
}

fn own_files(paths: &Paths) -> [PathBuf; 2] {
    [paths.web_service(), paths.web_environment()]
}

/// Gives each of [`own_files`] its contents, or removes it.
fn save(paths: &Paths, contents: [Option<Vec<u8>>; 2]) -> io::Result<()> {
    own_files(paths).iter().zip(contents).try_for_each(|(file, contents)| match contents {
        Some(contents) => files::write_durably(file, &contents).map_err(failed("write", file)),
        None if file.exists() => fs::remove_file(file).map_err(failed("remove", file)),
        None => Ok(()),
    })
}
