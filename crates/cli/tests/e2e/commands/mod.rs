//! The command line as a whole, and the commands that only report.

mod command_line;
mod digest;
mod man_page;
mod smoke_and_doctor;
