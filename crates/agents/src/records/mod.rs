//! Reading the files that agents keep, while they are being written.

pub mod jsonl;
pub mod jsonl_folder;
pub mod jsonl_search;
pub mod listing;
