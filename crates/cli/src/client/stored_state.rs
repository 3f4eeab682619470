//! Reading without a daemon: this process serves the API's reads to itself, from the database.

use dogwatch_api::Client;
use dogwatch_config::Paths;

pub fn client(paths: &Paths) -> Client {
    dogwatch_daemon::stored_state_client(paths.clone())
}
