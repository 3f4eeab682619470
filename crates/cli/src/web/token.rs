//! The secret that every request over TCP needs. It lasts, so that a phone stays signed in.

use std::path::PathBuf;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_os::files;

const SHORTEST: usize = 32;

/// The token that let a request in. Whatever stays open must check it again.
#[derive(Clone)]
pub struct Credential {
    file: PathBuf,
    token: Option<String>,
}

impl Credential {
    pub fn current(file: &std::path::Path) -> Self {
        Self { file: file.to_owned(), token: read(file) }
    }

    pub fn is_valid(&self) -> bool {
        read(&self.file) == self.token
    }
}

pub fn file(paths: &Paths) -> PathBuf {
    paths.state.join("web-token")
}

pub fn random() -> String {
    [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string()).concat()
}

/// `None` if it is missing, or too damaged to be a secret.
pub fn read(file: &std::path::Path) -> Option<String> {
    let token = fs::read_to_string(file).ok()?.trim().to_owned();
    (token.len() >= SHORTEST && token.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(token)
}

pub fn load(paths: &Paths, renew: bool) -> io::Result<String> {
    if let Some(token) = read(&file(paths)).filter(|_| !renew) {
        return Ok(token);
    }
    let token = random();
    files::write_durably(&file(paths), token.as_bytes()).map(|()| token)
}
