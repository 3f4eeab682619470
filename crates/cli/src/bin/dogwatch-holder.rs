//! A program of its own, so that each run's holder and each hook call load nothing else.

fn main() -> std::process::ExitCode {
    dogwatch_holder::main()
}
