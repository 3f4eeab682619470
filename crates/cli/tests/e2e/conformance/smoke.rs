//! `dogwatch smoke`.

use dogwatch_testkit::process;

use super::vendors::Vendor;
use crate::support::*;

pub fn passes_smoke(dog: &Dog, vendor: &Vendor) {
    let smoke = [&["smoke", vendor.agent, "--turn"], vendor.flags, &["--"], vendor.args].concat();
    assert_has(&dog.ok(&smoke), "replied: ack: This is a smoke test");
    let refused = dog.output(&[&smoke[..], &["--no-such-flag"]].concat());
    assert_eq!(refused.status.code(), Some(1));
    // Some read `--no-` as a negation, and name the rest.
    assert_has(&text(&refused.stderr), "such-flag");
    assert!(!dog.home().exists() && process::find("dogwatch").is_empty());
}
