//! The demo's jobs: scripted agents on a real repository, with a conflict and two failed checks.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use dogwatch_api::{BatchChange, Client, Job, JobWait, NewJob, NewJobs, Speaker};

use crate::failure::{Failure, Outcome};
use crate::output::jobs;
use crate::output::terminal::{Tint, brief, columns};

const CHECK: &str = "! grep TODO *.txt";
const REPOSITORY: &str = "git init -q; git config user.name demo; git config user.email demo@localhost
    echo hello > hello.txt; git add .; git commit -qm 'Say hello'";
/// Each job's name, its prerequisite, and its text with the script of its agent.
const JOBS: [(&str, Option<&str>, &str); 5] = [
    ("french", None, "Say hello in French\nfirst: echo bonjour >> hello.txt"),
    (
        "spanish",
        None,
        "Say hello in Spanish\nfirst: echo hola >> hello.txt\nthen: printf 'hello\\nbonjour\\nhola\\n' > hello.txt",
    ),
    ("goodbye", None, "Say goodbye\nfirst: echo TODO > goodbye.txt\nthen: echo goodbye > goodbye.txt"),
    ("klingon", None, "Say thanks in Klingon\nfirst: echo TODO > thanks.txt"),
    ("index", Some("klingon"), "List all the phrases\nfirst: cat *.txt > index"),
];
/// The jobs that go back to their agents and get through, and why they do.
const ROUNDS: [(&str, &str); 2] = [
    ("spanish", "changes the same line as french"),
    ("goodbye", "says that it is done, and the check fails"),
];

/// With no keys, and nobody's own git settings, such as hooks or signing.
pub fn environment(home: &Path) -> BTreeMap<String, String> {
    let path = std::env::var("PATH").unwrap_or_default();
    let env = [("PATH", &*path), ("HOME", &home.to_string_lossy()), ("GIT_CONFIG_NOSYSTEM", "1")];
    BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value.to_owned())))
}

/// Returns the jobs once nothing more can happen to them, or `None` without git.
pub async fn work_through(client: &Client, home: &Path) -> Outcome<Option<Vec<Job>>> {
    let (cwd, env) = (home.join("phrases"), environment(home));
    if dogwatch_os::child::find_program("git", &env["PATH"], home).is_none() {
        return Ok(None);
    }
    make_repository(&cwd, &env)?;
    let job = |(name, after, text): (&str, Option<&str>, &str)| NewJob {
        name: Some(name.to_owned()),
        text: text.to_owned(),
        after: after.into_iter().map(str::to_owned).collect(),
        ..NewJob::default()
    };
    let new = NewJobs {
        jobs: JOBS.map(job).into(),
        cwd,
        env,
        agents: vec!["scripted".to_owned()],
        check: Some(CHECK.to_owned()),
        // So that it is always the same job that meets the conflict.
        for_batch: BatchChange { parallel: Some(1), ..BatchChange::default() },
        ..NewJobs::default()
    };
    client.add_jobs(&new).await?;
    Ok(Some(client.wait_for_jobs(&JobWait::default()).await?))
}

pub async fn play(client: &Client, home: &Path, story: &mut Vec<String>) -> Outcome {
    let Some(settled) = work_through(client, home).await? else {
        story.push("\nThe demo's jobs are left out, since they need git.".to_owned());
        return Ok(());
    };
    story.push(Tint::Bold.on(&format!("\nNow five jobs on a git repository, with the check `{CHECK}`.")));
    for (name, mishap) in ROUNDS {
        story.push(Tint::Bold.on(&format!("\n{name} {mishap}, so its agent is told:\n")));
        let log = client.log(name, &Default::default()).await?.entries;
        let told = log.iter().filter(|entry| entry.speaker == Speaker::User).skip(1);
        let width = columns().saturating_sub(2).max(40);
        story.extend(told.map(|entry| format!("> {}", brief(first_sentence(&entry.text), width))));
    }
    story.push(Tint::Bold.on("\nBoth get through. klingon never does, whatever its agent says:\n"));
    story.extend(jobs::table(&settled));
    Ok(())
}

fn make_repository(folder: &Path, env: &BTreeMap<String, String>) -> Outcome {
    std::fs::create_dir(folder)?;
    let mut shell = Command::new("sh");
    shell.args(["-ec", REPOSITORY]).current_dir(folder).env_clear().envs(env).stdin(Stdio::null());
    let output = shell.output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    match output.status.success() {
        true => Ok(()),
        false => Err(Failure::new(format!("can't make the demo's repository: {}", said.trim()))),
    }
}

fn first_sentence(prompt: &str) -> &str {
    let line = prompt.lines().next().unwrap_or_default();
    line.split(". ").next().unwrap_or(line).trim_end_matches(':')
}
