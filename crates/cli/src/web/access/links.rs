//! Links that sign one device in.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use dogwatch_os::files;
use hyper::Uri;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{DeviceFile, Keys, make_room};

pub const LINK_LASTS: Duration = Duration::from_mins(10);
/// Used and expired ones count. They are kept to say what became of them.
const MOST_LINKS: usize = 100;
/// Crockford's base 32, which has no two characters that look alike.
const ALPHABET: &[u8; 32] = b"0123456789ABCDEFGHJKMNPQRSTVWXYZ";

pub struct Link {
    pub url: String,
    /// The link's secret, for typing: 80 bits, in groups of four characters.
    pub code: String,
}

#[derive(Serialize, Deserialize)]
struct Record {
    expires_at: Timestamp,
    /// The hash of the device that asked for it. Revoking that device withdraws the link.
    issuer: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum Unusable {
    Used,
    Expired,
    Unknown,
}

impl Unusable {
    pub fn sentence(&self) -> &'static str {
        match self {
            Self::Used => "that link has been used already, and each works only once",
            Self::Expired => "that link has expired",
            Self::Unknown => "that link or code is mistyped, or is no longer valid",
        }
    }
}

/// A link that has just been used.
pub struct Spent(PathBuf);

impl Spent {
    pub fn give_back(self) {
        let _ = fs::rename(&self.0, self.0.with_extension(""));
    }
}

impl Keys {
    pub fn issue_link(&self, origin: &str, issuer: Option<&DeviceFile>) -> io::Result<Link> {
        let group = || -> String {
            // The first bytes of such an id are all random.
            let random = uuid::Uuid::new_v4().into_bytes();
            random[..4].iter().map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()])).collect()
        };
        let code = [(); 4].map(|()| group()).join("-");
        let issuer = issuer.and_then(|device| Some(device.0.file_name()?.to_str()?.to_owned()));
        let record = Record { expires_at: Timestamp::now() + LINK_LASTS, issuer };
        files::create_private_dir(&self.links)?;
        make_room(&self.links, MOST_LINKS);
        files::write_durably(&self.link_file(&code), &serde_json::to_vec(&record)?)?;
        Ok(Link { url: format!("{origin}/?code={code}"), code })
    }

    /// Of any number of callers, one succeeds.
    pub(super) fn spend_link(&self, code: &str, now: Timestamp) -> Result<Spent, Unusable> {
        let file = self.link_file(code);
        let used = file.with_extension("used");
        let missing = || if used.exists() { Unusable::Used } else { Unusable::Unknown };
        let record = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let Record { expires_at, issuer } = record.ok_or_else(missing)?;
        if now >= expires_at {
            return Err(Unusable::Expired);
        }
        if issuer.is_some_and(|hash| !self.devices.join(hash).exists()) {
            return Err(Unusable::Unknown);
        }
        fs::rename(&file, &used).map_err(|_| missing())?;
        Ok(Spent(used))
    }

    /// However the code was typed.
    fn link_file(&self, code: &str) -> PathBuf {
        let code = code.to_uppercase().replace('O', "0").replace(['I', 'L'], "1");
        self.links.join(self.hash(&code.replace(|it: char| it == '-' || it.is_whitespace(), "")))
    }
}

/// What to do, if the origin means this machine alone.
pub fn advice_for_phone(origin: &str) -> Option<&'static str> {
    let url: Uri = origin.parse().ok()?;
    let host = url.host()?.trim_matches(['[', ']']);
    let is_local =
        host.rsplit('.').next() == Some("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    is_local.then_some(
        "a phone can't reach this address; put a TLS proxy such as `tailscale serve` in front, and name it \
         with `--url`",
    )
}

#[cfg(test)]
mod tests {
    use dogwatch_config::Paths;

    use super::*;

    #[test]
    fn a_link_works_once_in_time_and_while_its_issuer_is_signed_in() {
        let home = tempfile::tempdir().unwrap();
        let keys = Keys::new(&Paths::under(home.path()), "token");
        let spend = |code: &str, after: Duration| keys.spend_link(code, Timestamp::now() + after).err();
        let code = keys.issue_link("", None).unwrap().code;
        assert_eq!(spend(&code, LINK_LASTS), Some(Unusable::Expired));
        assert_eq!(spend(&code[1..], Duration::ZERO), Some(Unusable::Unknown));
        keys.spend_link(&code, Timestamp::now()).unwrap().give_back();
        let typed = code.to_lowercase().replace('-', " ").replace('0', "o").replace('1', "l");
        assert_eq!([(); 2].map(|()| spend(&typed, Duration::ZERO)), [None, Some(Unusable::Used)]);

        keys.add_device("lost", String::new()).unwrap();
        let [first, second] = [(); 2].map(|()| keys.issue_link("", Some(&keys.device_file("lost"))).unwrap());
        assert_eq!(spend(&first.code, Duration::ZERO), None);
        keys.device_file("lost").revoke().unwrap();
        assert_eq!(spend(&second.code, Duration::ZERO), Some(Unusable::Unknown));
    }

    #[test]
    fn only_an_address_of_this_machine_alone_calls_for_advice() {
        for origin in
            ["http://127.0.0.1:7171", "http://[::1]:1", "http://localhost", "http://dog.localhost:2"]
        {
            assert!(advice_for_phone(origin).is_some(), "{origin}");
        }
        assert_eq!(
            ["https://localhost.example.com", "http://192.0.2.1:7171"].map(advice_for_phone),
            [None; 2]
        );
    }
}
