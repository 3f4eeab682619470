//! The holder program with one more command, `attach <run folder>`, for trying it without a daemon.

use std::process::ExitCode;

use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::viewer::{self, Options};

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        [command, folder] if command == "attach" => {
            let options = Options { banner: "Attached. Ctrl-\\ detaches.".to_owned(), ..Options::default() };
            println!("{:?}", viewer::attach(&RunFolder::new(folder), &options));
            ExitCode::SUCCESS
        }
        _ => dogwatch_holder::main(),
    }
}
