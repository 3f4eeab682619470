//! TLS for a test's own servers.

use std::fs;
use std::path::{Path, PathBuf};

/// A self-signed certificate, which is so its own authority, and its key, as PEM files.
pub struct Certificate {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Certificate {
    pub fn new(folder: &Path, address: &str) -> Self {
        let made = rcgen::generate_simple_self_signed([address.to_owned()]).expect("make a certificate");
        let files = Self { certificate: folder.join("certificate.pem"), key: folder.join("key.pem") };
        fs::write(&files.certificate, made.cert.pem()).expect("write the certificate");
        fs::write(&files.key, made.signing_key.serialize_pem()).expect("write the key");
        files
    }
}
