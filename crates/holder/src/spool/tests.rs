use std::fs;
use std::io::{ErrorKind, Write};

use super::writer::{KEPT_SEGMENTS, LARGEST_BACKLOG, SEGMENT_BYTES};
use super::*;
use crate::folder::RunFolder;
use crate::record::{Entry, Record};

const LARGE: usize = 1 << 19;

fn spool() -> (tempfile::TempDir, Writer, Reader) {
    let dir = tempfile::tempdir().unwrap();
    let folder = RunFolder::new(dir.path());
    (dir, Writer::new(&folder), Reader::new(&folder))
}

fn line(length: usize) -> Entry {
    Entry::Line { text: "x".repeat(length) }
}

fn exited() -> Entry {
    Entry::Exited { code: Some(0), signal: None, since_key_ms: None, last_words: String::new() }
}

fn read_all(reader: &Reader, mark: &mut Mark) -> Vec<Record> {
    let mut records = Vec::new();
    loop {
        let batch = reader.read(*mark).unwrap();
        assert!(batch.records.iter().filter(|record| record.entry == line(LARGE)).count() <= 2);
        *mark = batch.mark;
        records.extend(batch.records);
        if !batch.more {
            return records;
        }
    }
}

fn seqs(records: &[Record]) -> Vec<u64> {
    records.iter().map(|record| record.seq).collect()
}

#[test]
fn no_spool_is_empty_and_no_folder_is_not_found() {
    let (dir, _, reader) = spool();
    assert_eq!(reader.read(Mark::default()).unwrap(), Batch::default());
    drop(dir);
    assert_eq!(reader.read(Mark::default()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_reader_that_keeps_up_sees_each_record_once_across_segments() {
    let (dir, mut writer, reader) = spool();
    let mut mark = Mark::default();
    for seq in 1..=10 {
        writer.append(line(LARGE));
        assert_eq!(seqs(&read_all(&reader, &mut mark)), [seq]);
        mark = serde_json::from_str(&serde_json::to_string(&mark).unwrap()).unwrap();
    }
    assert_eq!(segments(dir.path()).unwrap(), [1, 2]);
}

#[test]
fn a_torn_line_waits_for_its_end_and_a_corrupt_one_is_skipped() {
    let (dir, mut writer, reader) = spool();
    writer.append(line(1));
    let mut file = fs::File::options().append(true).open(segment_path(dir.path(), 1)).unwrap();
    let mut mark = Mark::default();
    file.write_all(b"\0\0\xff\n{\"seq\":3,\"at\":0,\"kind\":\"wrote\",\"id\":1}").unwrap();
    assert_eq!(seqs(&read_all(&reader, &mut mark)), [1]);
    file.write_all(b"\n").unwrap();
    assert_eq!(seqs(&read_all(&reader, &mut mark)), [3]);
}

#[test]
fn an_overflow_drops_the_oldest_segment_and_shows_as_a_jump() {
    let (dir, mut writer, reader) = spool();
    let mut mark = Mark::default();
    writer.append(line(1));
    read_all(&reader, &mut mark);
    let per_segment = SEGMENT_BYTES / LARGE as u64;
    (0..=per_segment * KEPT_SEGMENTS).for_each(|_| writer.append(line(LARGE)));
    assert_eq!(segments(dir.path()).unwrap(), [2, 3, 4, 5]);
    assert_eq!(seqs(&read_all(&reader, &mut mark)), Vec::from_iter(per_segment + 2..=writer.last_seq()));
}

#[test]
fn while_the_disk_refuses_the_newest_records_and_the_exit_are_kept() {
    let (dir, mut writer, reader) = spool();
    let obstacle = segment_path(dir.path(), 1);
    fs::create_dir(&obstacle).unwrap();
    writer.append(line(1));
    writer.append(exited());
    (0..LARGEST_BACKLOG / LARGE + 2).for_each(|_| writer.append(line(LARGE)));
    assert_eq!(writer.stored_seq(), 0);

    fs::remove_dir(&obstacle).unwrap();
    writer.retry(writer.retry_at().unwrap());
    assert_eq!(writer.retry_at(), None);
    let expected: Vec<u64> = [1, 2].into_iter().chain(6..=writer.last_seq()).collect();
    assert_eq!(seqs(&read_all(&reader, &mut Mark::default())), expected);
}

#[test]
fn a_deleted_folder_leaves_nothing_to_retry() {
    let (dir, mut writer, _) = spool();
    drop(dir);
    writer.append(exited());
    assert_eq!(writer.retry_at(), None);
}
