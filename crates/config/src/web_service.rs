//! What `service install --web` was told. The service listens there, and notifications link to it.

use std::net::SocketAddr;
use std::{fs, io};

use dogwatch_os::attributes::Attributes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::settings::Link;
use crate::{Notifier, Paths};

#[derive(Serialize, Deserialize)]
pub struct WebService {
    pub listen: SocketAddr,
    /// The origin of a proxy in front.
    pub url: Option<String>,
    pub installed_at: Timestamp,
    /// Those of the shell that installed it, for the work that is started from the page.
    #[serde(flatten)]
    pub attributes: Attributes,
}

impl WebService {
    pub fn read(paths: &Paths) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(paths.web_service())?)?)
    }
}

/// The notifier, with the service's address as its link unless it has one.
pub fn with_default_link(notifier: &Notifier, paths: &Paths) -> Notifier {
    let mut notifier = notifier.clone();
    notifier.link = notifier.link.or_else(|| WebService::read(paths).ok()?.url.map(Link));
    notifier
}
