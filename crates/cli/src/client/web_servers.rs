//! Which dashboards are being served for this home. Each keeps a file locked, so one that was killed doesn't count.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use dogwatch_os::files;
use serde::{Deserialize, Serialize};

use crate::arguments::web::local_url;
use crate::output::terminal::warn;

#[derive(Serialize, Deserialize)]
pub struct WebServer {
    pub pid: u32,
    pub address: SocketAddr,
    /// The origin of a proxy in front.
    pub url: Option<String>,
    pub is_service: bool,
}

impl WebServer {
    /// Where a browser is to open it.
    pub fn origin(&self) -> String {
        self.url.clone().unwrap_or_else(|| local_url(self.address))
    }

    /// It is listed for as long as the result is open.
    pub fn register(&self, paths: &Paths) -> io::Result<File> {
        files::create_private_dir(&folder(paths))?;
        for ended in records(paths).filter(|record| !is_locked(record)) {
            let _ = fs::remove_file(ended);
        }
        let record = folder(paths).join(format!("{}.json", self.pid));
        // Nobody may see it before it is locked.
        let draft = record.with_extension("new");
        let mut file = files::private().truncate(true).open(&draft)?;
        file.lock()?;
        file.write_all(&serde_json::to_vec(self)?)?;
        fs::rename(draft, record).map(|()| file)
    }
}

pub fn running(paths: &Paths) -> impl Iterator<Item = WebServer> {
    let records = records(paths).filter(|record| is_locked(record));
    records.filter_map(|record| serde_json::from_slice(&fs::read(record).ok()?).ok())
}

pub fn of_service(paths: &Paths) -> Option<WebServer> {
    running(paths).find(|server| server.is_service)
}

pub fn warn_if_exposed(address: SocketAddr) {
    if !address.ip().is_loopback() {
        warn(&format!(
            "{address} can be reached from other machines, and nothing on it is encrypted: \
             whoever sees the token can run commands as you. Prefer a tunnel or a TLS proxy"
        ));
    }
}

fn folder(paths: &Paths) -> PathBuf {
    paths.state.join("web-servers")
}

fn records(paths: &Paths) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder(paths)).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == "json"))
}

fn is_locked(record: &Path) -> bool {
    File::open(record).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
