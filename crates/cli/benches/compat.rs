//! The program behind `scripts/compat`: it runs the rows of `tests/e2e/compat`, and prints their table.

// It needs a part of each module, and none of their tests.
#![allow(dead_code, unused_imports, unused_macros)]

#[macro_use]
#[path = "../tests/e2e/support/mod.rs"]
mod support;
#[path = "../tests/e2e/compat/mod.rs"]
mod compat;
#[path = "../tests/e2e/conformance/mod.rs"]
mod conformance;

use std::panic;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{env, io};

use compat::pass::{self, STEPS};
use compat::row::{Expect, Release, Row};
use dogwatch_testkit::sandbox;
use serde_json::{Value, json};
use support::{Dog, text};

const ROW_LIMIT: Duration = Duration::from_secs(300);
const VERSION_MARK: &str = "--- release ";
const STEP_MARK: &str = "--- step ";
const INSTALLER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/install-test-tools");

fn main() -> ExitCode {
    if sandbox::is_isolated() {
        // It returns only if the row has failed.
        try_row("", None);
        return ExitCode::FAILURE;
    }
    let filters: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let suite = |name: &str, row: &Row| -> Vec<&str> {
        let scenarios = row.suite.iter().map(|(scenario, _)| *scenario);
        scenarios.filter(|scenario| is_wanted(&format!("{name}/{scenario}"))).collect()
    };
    let rows: Vec<_> =
        compat::all().filter(|(name, row)| is_wanted(name) || !suite(name, row).is_empty()).collect();
    if rows.is_empty() {
        let words = filters.join(" or ");
        eprintln!("No row has {words} in its name. crates/cli/tests/e2e/compat/README.md lists them.");
        return ExitCode::FAILURE;
    }

    let mut table =
        format!("| Row | Agent | Release | Set-up | {} |\n", STEPS.map(|(name, _)| name).join(" | "));
    table += &format!("|{}\n", " --- |".repeat(4 + STEPS.len()));
    let mut failed = Vec::new();
    for (name, row) in rows {
        let outcome = install(row).map(|()| try_row(name, None)).unwrap_or_else(|error| {
            eprintln!("{error}");
            json!({"failed": STEPS[0].0})
        });
        let line = line(name, row, &outcome);
        eprint!("{line}");
        table += &line;
        failed.extend(outcome["failed"].is_string().then(|| name.to_string()));
        for scenario in suite(name, row).into_iter().filter(|_| outcome["failed"].is_null()) {
            let has_failed = try_row(name, Some(scenario))["failed"].is_string();
            eprintln!("{name}/{scenario}: {}", if has_failed { "FAILED" } else { "ok" });
            failed.extend(has_failed.then(|| format!("{name}/{scenario}")));
        }
    }
    print!("{table}");
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("Failed: {}", failed.join(", "));
    ExitCode::FAILURE
}

fn install(row: &Row) -> Result<(), String> {
    let package = row.cli.package;
    let version = match row.release {
        Release::Pinned | Release::Apart(_) => return Ok(()),
        Release::Older(version) => version.to_owned(),
        Release::Newest => output(Command::new("npm").args(["view", package, "version"]))?,
    };
    output(Command::new("bash").arg(INSTALLER).args(row.folder()).args([package, &version])).map(drop)
}

fn output(command: &mut Command) -> Result<String, String> {
    match command.stderr(io::stderr()).output() {
        Ok(output) if output.status.success() => Ok(text(&output.stdout).trim().to_owned()),
        Ok(output) => Err(format!("{command:?} gave {}", output.status)),
        Err(error) => Err(format!("can't run {command:?}: {error}")),
    }
}

/// Returns the agent's `version`, and the step that `failed` if one did. What went wrong is on standard error.
fn try_row(name: &str, scenario: Option<&str>) -> Value {
    let job = || {
        sandbox::isolated_job(&json!([name, scenario]), ROW_LIMIT, |sandbox, input| {
            let (_, row) = compat::all().find(|(known, _)| input[0] == *known).unwrap();
            let dog = Dog::new(sandbox);
            if let Some((_, scenario)) = row.suite.iter().find(|(known, _)| input[1] == *known) {
                compat::stage::set_up(&dog, row);
                scenario(&dog, &row.cli.vendor);
                return json!({});
            }
            let version = version(&dog, row);
            println!("{VERSION_MARK}{version}");
            pass::run(&dog, row, |step| println!("{STEP_MARK}{step}"));
            json!({"version": version})
        })
    };
    // A failed job has no result, but its panic carries all that it printed.
    panic::catch_unwind(job).unwrap_or_else(|panic| {
        let printed = panic.downcast_ref::<String>().map_or("", String::as_str);
        let last = |mark| printed.lines().rev().find_map(|line| line.strip_prefix(mark));
        json!({"version": last(VERSION_MARK), "failed": last(STEP_MARK).unwrap_or(STEPS[0].0)})
    })
}

/// As the program itself tells it.
fn version(dog: &Dog, row: &Row) -> String {
    let program = compat::stage::use_release(dog, row);
    let said = text(&dog.sandbox.command(program).arg("--version").output().unwrap().stdout);
    let mut numbers = said.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    numbers.find(|word| word.len() > 2).expect("it names no version").trim_matches('.').to_owned()
}

fn line(name: &str, row: &Row, outcome: &Value) -> String {
    let mut cells = STEPS.map(|_| "yes".to_owned());
    let end = match (STEPS.iter().position(|(step, _)| outcome["failed"] == *step), &row.expect) {
        (Some(step), _) => Some((step, "**FAILED**".to_owned())),
        (None, Expect::Refusal(cause)) => Some((0, format!("refused: \"{cause}\""))),
        (None, Expect::Pass) => None,
    };
    if let Some((step, verdict)) = end {
        cells[step..].fill("-".to_owned());
        cells[step] = verdict;
    }
    let version = outcome["version"].as_str().unwrap_or("unknown");
    format!("| `{name}` | {} | {version} | {} | {} |\n", row.cli.title, row.about, cells.join(" | "))
}
