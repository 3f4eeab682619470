//! TLS and credentials. The files are read for each connection, so new ones need no restart.

use std::path::PathBuf;

use async_nats::ConnectOptions;
use dogwatch_config::{self as config, Directory, Fleet};

use super::Outage;

pub fn options(settings: &Fleet) -> Result<ConnectOptions, Outage> {
    let mut options = settings.credentials.as_ref().map_or(Ok(ConnectOptions::new()), credentials)?;
    if let Some(file) = &settings.ca_file {
        options = options.add_root_certificates(read(file)?.0);
    }
    if let (Some(certificate), Some(key)) = (&settings.cert_file, &settings.key_file) {
        options = options.add_client_certificate(read(certificate)?.0, read(key)?.0);
    }
    Ok(options.require_tls(settings.url.as_ref().is_some_and(|url| url.is_tls)))
}

fn credentials(file: &Directory) -> Result<ConnectOptions, Outage> {
    let (path, text) = read(file)?;
    let unusable =
        || Outage(format!("{} is not a .creds file, an NKey seed or USER:PASSWORD", path.display()));
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    match lines.next().ok_or_else(unusable)? {
        _ if text.contains("BEGIN NATS USER JWT") => {
            ConnectOptions::with_credentials(&format!("{text}\n")).map_err(|_| unusable())
        }
        line if let Some((user, password)) = line.split_once(':') => {
            Ok(ConnectOptions::with_user_and_password(user.trim().to_owned(), password.trim().to_owned()))
        }
        seed if seed.starts_with("SU") => Ok(ConnectOptions::with_nkey(seed.to_owned())),
        _ => Err(unusable()),
    }
}

fn read(file: &Directory) -> Result<(PathBuf, String), Outage> {
    let path = file.resolved();
    match config::read(&path) {
        Ok(text) => Ok((path, text)),
        Err(error) => Err(Outage(format!("can't read {}: {error}", path.display()))),
    }
}
