//! Telling this machine from others.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use uuid::{Uuid, uuid};

/// Stored ids depend on this value, so it never changes.
const NAMESPACE: Uuid = uuid!("6f1d3c0a-52b7-4e89-a4c3-9d07e1b8f254");
const ID_FILES: [&str; 2] = ["/etc/machine-id", "/var/lib/dbus/machine-id"];

/// An id that outlasts reboots and renames, or `None` if the system has none.
///
/// It is a hash, because the system's own id is confidential and ours may be shown or sent.
pub fn machine_id() -> Option<String> {
    if cfg!(target_os = "macos") {
        let listing = Command::new("/usr/sbin/ioreg").args(["-rd1", "-c", "IOPlatformExpertDevice"]).output();
        hashed(platform_uuid(&String::from_utf8_lossy(&listing.ok()?.stdout))?)
    } else {
        ID_FILES.iter().find_map(|file| hashed(&fs::read_to_string(file).ok()?))
    }
}

/// Where this process's pids have a meaning: the system's own id, and the name of the pid namespace. Only on Linux.
pub fn pid_domain() -> Option<(String, PathBuf)> {
    let machine = fs::read_to_string(ID_FILES[0]).unwrap_or_default();
    Some((machine.trim().to_owned(), fs::read_link("/proc/self/ns/pid").ok()?))
}

/// System images ship the file empty, or with the word `uninitialized`.
fn hashed(system_id: &str) -> Option<String> {
    let system_id = Uuid::try_parse(system_id.trim()).ok().filter(|id| !id.is_nil())?;
    Some(Uuid::new_v5(&NAMESPACE, system_id.as_bytes()).simple().to_string())
}

fn platform_uuid(listing: &str) -> Option<&str> {
    listing.split_once("\"IOPlatformUUID\" = \"")?.1.split('"').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_a_fixed_hash_of_the_systems() {
        assert_eq!(hashed("0123456789abcdef0123456789abcdef\n").unwrap(), "a66dfb047a355d48a6527a415bf7e91e");
    }

    #[test]
    fn a_placeholder_is_no_id() {
        for placeholder in ["", "\n", "uninitialized\n", &"0".repeat(32)] {
            assert_eq!(hashed(placeholder), None);
        }
    }

    #[test]
    fn a_mac_is_known_by_its_platform_uuid() {
        let listing = r#"{
            "IOPlatformSerialNumber" = "C02"
            "IOPlatformUUID" = "01234567-89AB-CDEF-0123-456789ABCDEF"
        }"#;
        assert_eq!(hashed(platform_uuid(listing).unwrap()), hashed("0123456789abcdef0123456789abcdef"));
    }
}
