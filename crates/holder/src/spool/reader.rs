//! Reading a spool from where the last read ended.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{segment_path, segments};
use crate::folder::RunFolder;
use crate::record::Record;

/// A batch ends with the record that takes it past this.
const BATCH_BYTES: u64 = 1 << 20;
/// More than the longest record with every byte escaped. Anything longer is damage.
const LONGEST_LINE: u64 = 32 << 20;

/// How far a spool has been read. The default is its beginning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mark {
    /// The last record that was read.
    pub seq: u64,
    segment: u64,
    offset: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// In order. A jump in `seq` means that records were lost.
    pub records: Vec<Record>,
    /// Where the next read starts.
    pub mark: Mark,
    /// The batch was full, so read again without waiting for a notice.
    pub more: bool,
}

#[derive(Clone, Debug)]
pub struct Reader {
    folder: PathBuf,
}

impl Reader {
    pub fn new(folder: &RunFolder) -> Self {
        Self { folder: folder.path().to_owned() }
    }

    /// The records after `from`. Fails with `NotFound` if the run folder is gone.
    pub fn read(&self, from: Mark) -> io::Result<Batch> {
        let mut batch = Batch { mark: from, ..Batch::default() };
        let mut budget = BATCH_BYTES;
        // Listed before any is read: a segment that has a successor by now is complete.
        for segment in segments(&self.folder)?.into_iter().filter(|&segment| segment >= from.segment) {
            let file = match File::open(segment_path(&self.folder, segment)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                file => file?,
            };
            if segment != batch.mark.segment {
                batch.mark = Mark { seq: batch.mark.seq, segment, offset: 0 };
            }
            read_segment(file, &mut batch, &mut budget)?;
            if batch.more {
                break;
            }
        }
        Ok(batch)
    }
}

fn read_segment(mut file: File, batch: &mut Batch, budget: &mut u64) -> io::Result<()> {
    file.seek(SeekFrom::Start(batch.mark.offset))?;
    let mut file = BufReader::new(file);
    let mut line = Vec::new();
    while *budget > 0 {
        line.clear();
        let length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
        if !line.ends_with(b"\n") && length < LONGEST_LINE {
            return Ok(());
        }
        batch.mark.offset += length;
        *budget = budget.saturating_sub(length);
        if let Ok(record) = serde_json::from_slice::<Record>(&line)
            && record.seq > batch.mark.seq
        {
            batch.mark.seq = record.seq;
            batch.records.push(record);
        }
    }
    batch.more = true;
    Ok(())
}
