//! A short conformance pass over the set-ups that people have. `README.md` here has the results.
//!
//! `scripts/compat` runs every row, through `benches/compat.rs`. Rows marked `ci` are tests as well.
#![allow(dead_code, reason = "some of it is only for benches/compat.rs")]

/// Declares a file's `ROWS`. Each begins with `ci`, if it has caught a fault, or else with `matrix`.
macro_rules! rows {
    ($($(#[$doc:meta])* $when:ident $name:ident: $row:expr;)*) => {
        pub const ROWS: &[(&str, Row)] = &[$((stringify!($name), $row)),*];
        $(rows!(@$when $name: $row);)*
    };
    (@matrix $name:ident: $row:expr) => {};
    (@ci $name:ident: $row:expr) => {
        real!($name, |dog| { super::pass::run(dog, &$row, |step| println!("--- {step}")) });
    };
}

mod claude_setups;
mod logins;
mod opencode_service;
pub mod pass;
pub mod presets;
mod releases;
pub mod row;
pub mod stage;
mod wrappers;

use row::Row;

/// In the order of the table.
pub fn all() -> impl Iterator<Item = &'static (&'static str, Row)> {
    [releases::ROWS, presets::ROWS, logins::ROWS, claude_setups::ROWS, wrappers::ROWS].into_iter().flatten()
}

#[test]
fn the_documented_table_has_every_row_and_no_other() {
    let page = include_str!("README.md");
    let lines = page.lines().skip_while(|line| !line.starts_with("| Row |")).skip(2);
    let documented = lines.map_while(|line| line.strip_prefix("| `")?.split('`').next());
    let names: Vec<&str> = all().map(|(name, _)| *name).collect();
    assert_eq!(documented.collect::<Vec<_>>(), names, "run scripts/compat, and copy its table");
}
