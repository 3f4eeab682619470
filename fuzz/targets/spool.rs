//! Any bytes in a spool. A form feed starts the next segment.

#![no_main]

use std::fs::File;
use std::io::Write;

use dogwatch_fuzz::{assert_survives_json, pieces};
use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::spool::{Mark, Reader};

const MOST_SEGMENTS: usize = 12;

libfuzzer_sys::fuzz_target!(|spool: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let reader = Reader::new(&RunFolder::new(folder.path()));
    let (mut followed, mut mark) = (Vec::new(), Mark::default());
    for (number, segment) in (1..).zip(spool.splitn(MOST_SEGMENTS, |&byte| byte == b'\x0c')) {
        let mut file = File::create(folder.path().join(format!("spool.{number}"))).unwrap();
        for piece in pieces(segment, 256) {
            file.write_all(piece).unwrap();
            let batch = reader.read(mark).unwrap();
            followed.extend(batch.records);
            mark = batch.mark;
        }
    }

    let whole = reader.read(Mark::default()).unwrap().records;
    assert_eq!(followed, whole, "a reader that follows sees other records than one that comes late");
    assert_eq!(reader.read(mark).unwrap().records, [], "a record is read twice");
    assert!(whole.is_sorted_by(|earlier, later| earlier.seq < later.seq));
    assert_eq!(mark.seq, whole.last().map_or(0, |record| record.seq));
    assert_survives_json(&mark);
    assert_survives_json(&whole);
});
