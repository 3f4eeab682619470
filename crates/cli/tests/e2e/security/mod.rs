//! What agents may do through dogwatch, and what dogwatch never shows.

mod authority;
mod secrets;
