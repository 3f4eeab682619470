//! Which agents are installed, in which versions, and who pays for them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use dogwatch_agents::{Billing, ConfigNote, DRIVERS, Driver, Program, Setup};
use dogwatch_core::{Mode, Owner};
use dogwatch_os::Native;
use dogwatch_os::tree::Tree;

use super::{Finding, Status};
use crate::client::environment::own_environment;
use crate::output::render;
use crate::output::terminal::brief;

const PROBE_VARIABLE: &str = "DOGWATCH_PROBE";
const TO_TELL_ITS_VERSION: Duration = Duration::from_secs(30);

pub async fn examine() -> Vec<Finding> {
    let cwd = std::env::current_dir().unwrap_or_default();
    let setup = Setup::new(Mode::Terminal, cwd, Vec::new(), own_environment());
    let tasks: Vec<_> =
        DRIVERS.iter().map(|&driver| tokio::spawn(examine_one(driver, setup.clone()))).collect();
    let mut findings = Vec::new();
    for task in tasks {
        findings.extend(task.await.unwrap_or_default());
    }
    if findings.iter().all(|finding| finding.status == Status::Absent) {
        findings.push(Finding::with_fix(
            "agents",
            Status::Warning,
            "none is on your PATH",
            "install one of those above",
        ));
    }
    findings
}

async fn examine_one(driver: &'static dyn Driver, setup: Setup) -> Vec<Finding> {
    let Program::Installed { package, tested_version, .. } = driver.program() else { return Vec::new() };
    let (name, install) = (driver.name(), format!("npm install -g {package}@{tested_version}"));
    let Ok(program) = dogwatch_config::programs::agent_program(driver, &setup) else {
        return vec![Finding::with_fix(name, Status::Absent, "not on your PATH", install)];
    };
    let place = render::directory(&program);
    let version = version(&program).await;
    let known_issues = driver.known_issues(&setup, version.as_deref().unwrap_or_default()).into_iter();
    let known_issues = known_issues
        .map(|(what, fix)| Finding::with_fix("set-up", Status::Warning, format!("{name}: {what}"), fix));
    let installed = match version {
        Ok(version)
            if let Some(objection) = driver.min_version().and_then(|oldest| oldest.rejection(&version)) =>
        {
            Finding::with_fix(name, Status::Problem, format!("{version} at {place}; {objection}"), install)
        }
        Ok(version) if version == tested_version || driver.other_tested_versions().contains(&&*version) => {
            Finding::ok(name, format!("{version}, as tested, at {place}"))
        }
        Ok(version) => Finding::with_fix(
            name,
            Status::Warning,
            format!("{version} at {place}; dogwatch is tested with {tested_version}"),
            format!("prove it with `dogwatch smoke {name} --turn`, or `{install}`"),
        ),
        Err(cause) => {
            Finding::with_fix(name, Status::Problem, format!("{place} doesn't run: {cause}"), install)
        }
    };
    let paid = match driver.billing(&setup) {
        None => Finding::ok("billing", format!("{name}: can't be told from here")),
        Some(Billing::Key(key)) => Finding::ok("billing", format!("{name}: to a key, by use ({key})")),
        Some(Billing::Subscription(login)) => {
            Finding::ok("billing", format!("{name}: to a subscription ({login})"))
        }
        Some(Billing::KeyOverSubscription { key, subscription }) => Finding::with_fix(
            "billing",
            Status::Warning,
            format!("{name}: to a key, by use ({key}), although there is a subscription ({subscription})"),
            format!("to use the subscription, remove {key} before `dogwatch run`"),
        ),
    };
    let peculiar = driver.config_notes(&setup).into_iter().map(|ConfigNote { what, fix }| match fix {
        None => Finding::ok("set-up", format!("{name}: {what}")),
        Some(fix) => Finding::with_fix("set-up", Status::Problem, format!("{name}: {what}"), fix),
    });
    let wrapped = is_wrapper(&program, package).then(|| {
        let what =
            "is a wrapper: sessions are followed by the agent's own process, and the rest here may differ";
        Finding::ok("set-up", format!("{name}: {place} {what}"))
    });
    let shared = driver.finder().into_iter().flat_map(|finder| {
        let Some(fix) = finder.way_to_bypass_daemon() else { return Vec::new() };
        let live = finder.live(&setup, &|_| false);
        let runs = |owner| {
            let count = live.iter().filter(|it| it.owner == owner).count();
            (count > 0).then(|| format!("{name}: its own daemon runs {count} of your sessions"))
        };
        let joinable = runs(Owner::Server).map(|what| {
            Finding::ok("set-up", format!("{what}, which can be adopted but not stopped; for that, {fix}"))
        });
        let closed = runs(Owner::Vendor).map(|what| {
            let what = format!("{what}, which can't be adopted, since its socket is out of reach");
            Finding::with_fix("set-up", Status::Warning, what, fix)
        });
        joinable.into_iter().chain(closed).collect()
    });
    [installed]
        .into_iter()
        .chain(wrapped)
        .chain(shared)
        .chain(known_issues)
        .chain(peculiar)
        .chain([paid])
        .collect()
}

/// A script that isn't the vendor's own launcher.
fn is_wrapper(program: &Path, package: &str) -> bool {
    let mut start = [0; 2];
    let is_script =
        File::open(program).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!";
    is_script
        && program.canonicalize().is_ok_and(|real| !real.ancestors().any(|folder| folder.ends_with(package)))
}

async fn version(program: &Path) -> Result<String, String> {
    let mut command = tokio::process::Command::new(program);
    let marker = (PROBE_VARIABLE.to_owned(), uuid::Uuid::new_v4().to_string());
    command.arg("--version").env(&marker.0, &marker.1).stdin(Stdio::null()).kill_on_drop(true);
    let Ok(output) = tokio::time::timeout(TO_TELL_ITS_VERSION, command.output()).await else {
        // A wrapper's children would outlive it.
        let tree = Tree { marker: Some(marker), ..Tree::default() };
        let _ = tree.end(&Native, Duration::ZERO, Duration::ZERO);
        return Err("`--version` didn't finish".to_owned());
    };
    let output = output.map_err(|error| error.to_string())?;
    let [said, complaint] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let is_version =
        |word: &&str| word.starts_with(|first: char| first.is_ascii_digit()) && word.contains('.');
    match said
        .lines()
        // A wrapper's banner comes first.
        .rev()
        .flat_map(str::split_whitespace)
        .map(|word| word.trim_start_matches('v').trim_end_matches('.'))
        .find(is_version)
    {
        Some(version) if output.status.success() => Ok(brief(version, 40)),
        _ => Err(brief(&format!("{} ({})", format!("{complaint}{said}").trim(), output.status), 300)),
    }
}
