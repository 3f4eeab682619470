//! The command line as a whole, and the commands that only report.

mod command_line;
mod completion;
mod digest;
mod man_page;
mod optional_names;
mod search;
mod sending;
mod smoke_and_doctor;
mod waiting;
