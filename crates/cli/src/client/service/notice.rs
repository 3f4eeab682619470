//! Telling the user, once for each home, what only the service covers.

use dogwatch_os::files;

use super::Service;
use crate::client::connection::Connection;
use crate::output::terminal::warn;

const TOLD_FILE: &str = "told-about-service";

pub fn mention_reboots_once(connection: &Connection) {
    reboot_notice_once(connection).inspect(|notice| warn(notice));
}

pub fn reboot_notice_once(connection: &Connection) -> Option<String> {
    // Inside a session, an agent would read it in the person's place.
    if !connection.may_start || Service::serving(&connection.paths).is_some() {
        return None;
    }
    files::private().create_new(true).open(connection.paths.state.join(TOLD_FILE)).ok()?;
    Some("sessions come back by themselves after a reboot only with `dogwatch service install`".to_owned())
}
