//! The secret that programs send, and that every device's credential depends on.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_os::files;
use subtle::ConstantTimeEq;

use super::access::{DeviceFile, Keys};

const SHORTEST: usize = 32;
const BETWEEN_CHECKS: Duration = Duration::from_secs(1);

/// What let a request in. Whatever stays open must check it again.
#[derive(Clone)]
pub struct Credential {
    file: PathBuf,
    token: Option<String>,
    device: Option<DeviceFile>,
}

impl Credential {
    /// For what anybody may ask for.
    pub fn anonymous(paths: &Paths) -> Self {
        Self { file: file(paths), token: read(&file(paths)), device: None }
    }

    /// `None` unless the secret is the token or a device's.
    pub fn of(paths: &Paths, secret: &str) -> Option<Self> {
        let token = read(&file(paths))?;
        let device = (!is_same(secret, &token)).then(|| Keys::new(paths, &token).device_file(secret));
        Some(Self { file: file(paths), token: Some(token), device }).filter(Self::is_valid)
    }

    /// It looks at two small files, so another process can revoke it.
    pub fn is_valid(&self) -> bool {
        read(&self.file) == self.token && self.device.as_ref().is_none_or(DeviceFile::note_use)
    }

    /// For a connection that may have nothing to send for a while.
    pub async fn revoked(self) {
        while self.is_valid() {
            tokio::time::sleep(BETWEEN_CHECKS).await;
        }
    }

    /// `None` for the token itself.
    pub fn device(&self) -> Option<&DeviceFile> {
        self.device.as_ref()
    }
}

pub fn file(paths: &Paths) -> PathBuf {
    paths.state.join("web-token")
}

pub fn is_same(given: &str, secret: &str) -> bool {
    given.as_bytes().ct_eq(secret.as_bytes()).into()
}

pub fn is_well_formed(secret: &str) -> bool {
    secret.len() >= SHORTEST && secret.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// `None` if it is missing, or too damaged to be a secret.
pub fn read(file: &Path) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|token| is_well_formed(token))
}

pub fn load(paths: &Paths, renew: bool) -> io::Result<String> {
    if let Some(token) = read(&file(paths)).filter(|_| !renew) {
        return Ok(token);
    }
    let token = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat();
    files::write_durably(&file(paths), token.as_bytes())?;
    Keys::new(paths, &token).forget_all();
    Ok(token)
}
