//! The real holder, with `/bin/sh` for an agent. This program runs itself as the holder and the viewer.

mod attach;
mod container;
mod kit;
mod pipes;
mod terminal;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// Lists a module's tests.
#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($test), $test)),*];
    };
}

fn main() -> ExitCode {
    match std::env::args().nth(1).as_deref() {
        Some("hold" | "hook") => dogwatch_holder::main(),
        Some("view") => attach::main(),
        _ => {
            let trial = |&(name, test): &(&str, fn())| {
                Trial::test(name, move || {
                    test();
                    Ok(())
                })
            };
            let anywhere = [pipes::TESTS, terminal::TESTS, attach::TESTS].into_iter().flatten().map(trial);
            let with_namespaces = container::TESTS.iter().map(|test| trial(test).with_ignored_flag(true));
            libtest_mimic::run(&Arguments::from_args(), anywhere.chain(with_namespaces).collect()).exit_code()
        }
    }
}
