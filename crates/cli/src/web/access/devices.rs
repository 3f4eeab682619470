//! The browsers and apps that are signed in.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use dogwatch_os::files;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Keys, files_in, make_room};

const MOST_DEVICES: usize = 100;
const ID_LENGTH: usize = 8;
/// How old the time of the last use may get before it is written again.
const SEEN_WITHIN: Duration = Duration::from_mins(5);

/// While it exists, its device is signed in. Its modification time is the last use, since writing the contents again
/// could bring back a device that was revoked meanwhile.
#[derive(Clone, PartialEq)]
pub struct DeviceFile(pub(super) PathBuf);

#[derive(Serialize, Deserialize)]
struct Record {
    name: String,
    added_at: Timestamp,
}

#[derive(Serialize)]
pub struct Device {
    pub id: String,
    pub name: String,
    pub added_at: Timestamp,
    pub last_seen_at: Timestamp,
    #[serde(skip)]
    pub file: DeviceFile,
}

impl DeviceFile {
    /// Returns whether the device is still signed in.
    pub fn note_use(&self) -> bool {
        let Ok(seen) = self.0.metadata().and_then(|file| file.modified()) else { return false };
        if !seen.elapsed().is_ok_and(|since| since < SEEN_WITHIN) {
            let _ = File::open(&self.0).and_then(|file| file.set_modified(SystemTime::now()));
        }
        true
    }

    /// Returns once a power cut can't undo it.
    pub fn revoke(&self) -> io::Result<()> {
        match fs::remove_file(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| File::open(self.0.with_file_name(""))?.sync_all()),
        }
    }
}

impl Keys {
    pub fn device_file(&self, secret: &str) -> DeviceFile {
        DeviceFile(self.devices.join(self.hash(secret)))
    }

    /// At the limit, the one that has been away longest is signed out.
    pub(super) fn add_device(&self, secret: &str, name: String) -> io::Result<()> {
        files::create_private_dir(&self.devices)?;
        make_room(&self.devices, MOST_DEVICES);
        let record = serde_json::to_vec(&Record { name, added_at: Timestamp::now() })?;
        files::write_durably(&self.device_file(secret).0, &record)
    }

    /// The oldest first.
    pub fn devices(&self) -> Vec<Device> {
        let read = |(seen, file): (SystemTime, PathBuf)| {
            let seen = Timestamp::try_from(seen).ok()?;
            // A damaged file still lets its device in, so it must be there to revoke.
            let record = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
            let Record { name, added_at } =
                record.unwrap_or_else(|| Record { name: "Unknown device".to_owned(), added_at: seen });
            let id = file.file_name()?.to_str()?.get(..ID_LENGTH)?.to_owned();
            Some(Device { id, name, added_at, last_seen_at: seen.max(added_at), file: DeviceFile(file) })
        };
        let whole = files_in(&self.devices).into_iter().filter(|(_, file)| file.extension().is_none());
        let mut devices: Vec<Device> = whole.filter_map(read).collect();
        devices.sort_by_key(|device| device.added_at);
        devices
    }
}

#[cfg(test)]
mod tests {
    use dogwatch_config::Paths;

    use super::*;

    #[test]
    fn a_use_is_written_rarely_and_the_longest_unseen_makes_room() {
        let home = tempfile::tempdir().unwrap();
        let keys = Keys::new(&Paths::under(home.path()), "token");
        let seen = |secret| keys.device_file(secret).0.metadata().unwrap().modified().unwrap();
        for (secret, minutes) in [("lately", 1), ("back", 9), ("away", 8)] {
            keys.add_device(secret, secret.to_owned()).unwrap();
            let then = SystemTime::now() - Duration::from_mins(minutes);
            File::open(keys.device_file(secret).0).unwrap().set_modified(then).unwrap();
        }
        let before = seen("lately");
        assert!(keys.device_file("lately").note_use() && keys.device_file("back").note_use());
        assert!(seen("lately") == before && seen("back") > before);

        for number in 3..MOST_DEVICES {
            fs::write(keys.device_file(&number.to_string()).0, "damaged").unwrap();
        }
        keys.add_device("last", "last".to_owned()).unwrap();
        assert_eq!(keys.devices().len(), MOST_DEVICES);
        assert_eq!(["away", "back"].map(|it| keys.device_file(it).note_use()), [false, true]);
    }
}
