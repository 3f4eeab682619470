//! Signing browsers in: one-time links, and a credential for each device.
//!
//! Each link and each device is a file that is named by the hash of its secret. So every server and command shares them
//! without a lock: a rename spends a link, and a removal revokes a device.

mod device_name;
mod devices;
mod links;
pub mod qr;
pub mod routes;
mod sign_in;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use dogwatch_config::Paths;
use sha2::{Digest, Sha256};

pub use self::devices::{Device, DeviceFile};
pub use self::links::{LINK_LASTS, advice_for_phone};
use super::token;

/// The devices and links of one home.
pub struct Keys {
    devices: PathBuf,
    links: PathBuf,
    token: String,
}

impl Keys {
    pub fn new(paths: &Paths, token: &str) -> Self {
        let [devices, links] = ["web-devices", "web-links"].map(|name| paths.state.join(name));
        Self { devices, links, token: token.to_owned() }
    }

    /// `None` while there is no token, when nobody gets in.
    pub fn current(paths: &Paths) -> Option<Self> {
        Some(Self::new(paths, &token::read(&token::file(paths))?))
    }

    /// Only tidies up after a new token.
    pub fn forget_all(&self) {
        for folder in [&self.devices, &self.links] {
            let _ = fs::remove_dir_all(folder);
        }
    }

    /// The token is part of it, so a new one ends every device and link in the same step.
    fn hash(&self, secret: &str) -> String {
        format!("{:x}", Sha256::digest(format!("{}:{secret}", self.token)))
    }
}

/// Each with the time of its last change, the newest first.
fn files_in(folder: &Path) -> Vec<(SystemTime, PathBuf)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> =
        entries.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
    files.sort_by(|one, other| other.cmp(one));
    files
}

fn make_room(folder: &Path, most: usize) {
    for (_, file) in files_in(folder).into_iter().skip(most - 1) {
        let _ = fs::remove_file(file);
    }
}
