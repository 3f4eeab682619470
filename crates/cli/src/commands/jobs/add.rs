//! `job add` and `job import`.

use std::path::Path;

use dogwatch_api::{AddedJobs, LARGEST_BODY, NewJob, NewJobs};
use dogwatch_config::{self as config, THIS_HOST};
use dogwatch_core::ActionKind;
use dogwatch_os::attributes::Attributes;

use super::texts;
use crate::arguments::{AddJob, ImportJobs, JobOptions, Name};
use crate::backlog;
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::client::service::mention_reboots_once;
use crate::commands::{launch, messages, run};
use crate::failure::{Failure, Outcome};
use crate::output::render::counted;
use crate::output::terminal::{printable, say, say_json, warn};
use crate::output::{advice, jobs};

const MOST_NOTICES: usize = 20;
const MOST_KNOWN: usize = 10;

pub async fn add(connection: &Connection, add: AddJob) -> Outcome {
    let job = NewJob {
        text: messages::text_or_input(add.text)?,
        name: add.name.as_deref().map(str::to_owned),
        after: texts(&add.after),
        ..NewJob::default()
    };
    let added = submit(connection, vec![job], false, &add.options).await?;
    if add.options.format.json {
        say_json(&added);
    } else if add.options.dry_run {
        say(&jobs::planned(&added.added).join("\n"));
    } else {
        added.added.iter().for_each(|job| say(&printable(&job.name)));
    }
    Ok(())
}

pub async fn import(connection: &Connection, import: ImportJobs) -> Outcome {
    let ImportJobs { file, label, in_order, options } = import;
    let path = file.as_ref().and_then(|file| std::fs::canonicalize(file).ok()).filter(|path| path.is_file());
    let read = match label {
        Some(label) => {
            let config = config::load(&connection.paths.config)?.config;
            // The forge is read from here, with this host's login, wherever the work is done.
            let typed = options.cwd.as_deref().filter(|cwd| other_host(&options).is_none() || cwd.exists());
            backlog::from_forge(&config, &run::directory(typed)?, &own_environment(), &label)
        }
        None => backlog::from_file(&file.unwrap_or_default()),
    };
    let backlog::Backlog { mut jobs, notices } = read.map_err(Failure::new)?;
    warn_of(&notices);
    jobs.iter_mut().for_each(|job| job.file = path.as_ref().map(|path| path.display().to_string()));
    jobs.iter_mut().skip(1).for_each(|job| job.after_previous = in_order);
    let mut added = submit(connection, jobs, true, &options).await?;
    if options.format.json {
        added.notices.splice(..0, notices);
        say_json(&added);
    } else {
        say_imported(&added, &options);
    }
    Ok(())
}

async fn submit(
    connection: &Connection,
    jobs: Vec<NewJob>,
    import: bool,
    options: &JobOptions,
) -> Outcome<AddedJobs> {
    let text = |name: &Option<Name>| name.as_deref().map(str::to_owned);
    let Attributes { umask, nice } = Attributes::own();
    let cwd = match (other_host(options), options.cwd.as_deref()) {
        (None, typed) => run::directory(typed)?,
        // A shell here may have expanded its `~`.
        (Some(_), Some(typed)) => from_home(typed),
        (Some(_), None) => from_home(&run::directory(None)?),
    };
    let new = NewJobs {
        jobs,
        cwd,
        import,
        dry_run: options.dry_run,
        agents: texts(&options.agent),
        args: options.args.clone(),
        headless: options.headless,
        env: own_environment(),
        umask,
        nice,
        check: text(&options.check),
        review: text(&options.review),
        batch: text(&options.batch),
        base: text(&options.base),
        priority: options.priority,
        hold: options.hold,
        at: options.at,
        caps: options.budget.for_each_job(),
        for_batch: options.budget.for_batch(),
    };
    if serde_json::to_vec(&new)?.len() > LARGEST_BODY {
        return Err(Failure::new(format!(
            "together the jobs are over the limit of {} MiB for one request; import them in parts",
            LARGEST_BODY >> 20
        )));
    }
    launch::check_config(connection)?;
    let added = connection.clone().about(options.host.as_deref()).live().await?.add_jobs(&new).await?;
    warn_of(&added.notices);
    if !options.dry_run && other_host(options).is_none() {
        mention_reboots_once(connection);
    }
    Ok(added)
}

fn other_host(options: &JobOptions) -> Option<&str> {
    options.host.as_deref().filter(|host| !host.eq_ignore_ascii_case(THIS_HOST))
}

fn from_home(path: &Path) -> std::path::PathBuf {
    config::abbreviate_home(path).into()
}

fn warn_of(notices: &[String]) {
    notices.iter().take(MOST_NOTICES).for_each(|notice| warn(notice));
    if notices.len() > MOST_NOTICES {
        warn(&format!("and {} more, which --json lists", notices.len() - MOST_NOTICES));
    }
}

fn say_imported(AddedJobs { added, known, .. }: &AddedJobs, options: &JobOptions) {
    match added.first() {
        None => say("Nothing is new."),
        Some(first) => {
            say(&jobs::planned(added).join("\n"));
            let verb = if options.dry_run { "Would add" } else { "Added" };
            let count = counted(added.len() as u64, "job");
            say(&format!("\n{verb} {count} to the batch {}.", printable(&first.batch)));
        }
    }
    if !known.is_empty() {
        let names = jobs::some_of(known, MOST_KNOWN);
        say(&format!("Already imported, and left as they are: {names}."));
    }
    if !added.is_empty() && !options.dry_run {
        let host = other_host(options).map(str::to_owned);
        let list =
            advice::sentence(dogwatch_core::SuggestedAction { host, ..ActionKind::ListJobs.untargeted() });
        say(&format!("{list} shows how they are doing."));
    }
}
