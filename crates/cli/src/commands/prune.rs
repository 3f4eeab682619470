//! `prune`.

use dogwatch_api::{NewPruning, PrunedRef, Pruning};

use super::run;
use crate::arguments::Prune;
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::failure::{Failure, Outcome};
use crate::output::render::directory;
use crate::output::terminal::{printable, say, say_json, warn};

pub async fn prune(connection: &Connection, prune: Prune) -> Outcome {
    let is_here = prune.place.host.as_deref().is_none_or(|host| host == dogwatch_config::THIS_HOST);
    if !is_here && !prune.all {
        return Err(Failure::Usage("with --host it prunes every repository there, so add --all".to_owned()));
    }
    let new = NewPruning {
        cwd: is_here.then(|| run::directory(None)).transpose()?,
        all: prune.all,
        older_than: prune.older_than.map(|age| age.as_secs()),
        dry_run: prune.dry_run,
        env: own_environment(),
    };
    let outcome = connection.live().await?.prune(&new).await?;
    if prune.format.json {
        say_json(&outcome);
    } else {
        outcome.kept.iter().for_each(|why| warn(why));
        report(&outcome, prune.dry_run).iter().for_each(|line| say(&printable(line)));
    }
    Ok(())
}

fn report(Pruning { refs, jobs, .. }: &Pruning, is_dry_run: bool) -> Vec<String> {
    let removed = if is_dry_run { "would remove" } else { "removed" };
    let mut lines = Vec::from_iter(jobs.iter().map(|name| format!("{removed} the job {name}")));
    for group in refs.chunk_by(|a, b| a.repository == b.repository) {
        lines.push(format!("{removed} from {}:", directory(&group[0].repository)));
        lines.extend(group.iter().map(|PrunedRef { name, commit, why, .. }| {
            format!("  {commit:.12}  {} ({why})", name.strip_prefix("refs/heads/").unwrap_or(name))
        }));
    }
    if lines.is_empty() {
        lines.push("There is nothing to prune.".to_owned());
    } else if !refs.is_empty() && !is_dry_run {
        lines.push("`git branch NAME COMMIT` brings one back, until git collects its garbage.".to_owned());
    }
    lines
}
