//! A holder whose session leader, group leader and parent are all out of its sight, as under `docker exec`.

use std::process::Command;

use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool::{Mark, Reader};

use crate::kit::{launch, this_program};

crate::tests![a_holder_starts_where_its_session_is_led_from_outside];

fn a_holder_starts_where_its_session_is_led_from_outside() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = RunFolder::new(scratch.path());
    folder.write_launch(&launch("echo hello", None)).unwrap();
    let holder = this_program("hold", &folder);
    let mut contained = Command::new("unshare");
    contained.args(["--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]);
    let output = contained.arg(holder.get_program()).args(holder.get_args()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let records = Reader::new(&folder).read(Mark::default()).unwrap().records;
    assert!(records.iter().any(|record| record.entry == Entry::Line { text: "hello".into() }));
}
