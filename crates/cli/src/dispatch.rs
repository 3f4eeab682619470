//! Which function serves each command.

use dogwatch_api::Control;

use crate::arguments::{Command, Place};
use crate::client::connection::Connection;
use crate::commands::{
    ask, attach, bridge, chooser, completion, config, control, daemon, demo, diff, digest, doctor, follow,
    forecast, handoff, hosts, jobs, logs, man, messages, notify, pool, prune, relay, remove, run, search,
    send, service, sessions, smoke, team, usage, wait,
};
use crate::failure::Outcome;
use crate::{mcp, top, web};

pub async fn run(command: Command) -> Outcome {
    let home = Connection::from_environment;
    let at = |place: &Place| home().map(|it| it.about(place.host.as_deref()));
    match command {
        Command::Run(run) => run::run(&home()?, *run).await,
        Command::Ls { all, listing } => sessions::list(&at(&listing.place)?, all, listing.format).await,
        Command::Status => sessions::status(&home()?).await,
        Command::Show(one) => sessions::show(&home()?, one).await,
        Command::Why(one) => sessions::why(&home()?, one).await,
        Command::Inbox(listing) => sessions::inbox(&at(&listing.place)?, listing.format).await,
        Command::Send(send) => send::send(&home()?, send).await,
        Command::Messages(one) => messages::list(&home()?, one).await,
        Command::Unsend { id } => messages::unsend(&home()?, &id).await,
        Command::Wait(what) => wait::wait(&home()?, what).await,
        Command::Logs(what) => logs::logs(&home()?, what).await,
        Command::Search(what) => search::search(&at(&what.place)?, what).await,
        Command::Diff(what) => diff::diff(&home()?, what).await,
        Command::Events(events) => follow::events(&at(&events.place)?, events).await,
        Command::Attach { name: Some(name) } => attach::attach(&home()?, &name).await,
        Command::Attach { name: None } => {
            attach::attach(&home()?, &chooser::session_to_attach(&home()?).await?).await
        }
        Command::Answer(answer) => control::answer(&home()?, answer).await,
        Command::Dismiss { ids, all } => control::dismiss(&home()?, ids, all).await,
        Command::Job(command) => jobs::job(&home()?, command).await,
        Command::Jobs { all, listing } => jobs::list(&at(&listing.place)?, all, listing.format).await,
        Command::Team(command) => team::team(&home()?, command).await,
        Command::Ask(ask) => ask::ask(&home()?, ask).await,
        Command::Pool(pool) => pool::pool(&home()?, pool).await,
        Command::Mcp { team } => mcp::serve(home()?, team.map(|team| team.to_string())).await,
        Command::Interrupt(many) => control::control(&home()?, many, Control::Interrupt).await,
        Command::Stop(many) => control::control(&home()?, many, Control::Stop).await,
        Command::Resume(again) => control::relaunch(&home()?, again, Control::Resume).await,
        Command::Restart(again) => control::relaunch(&home()?, again, Control::Restart).await,
        Command::Sleep(many) => control::control(&home()?, many, Control::Sleep).await,
        Command::Adopt(many) => control::adopt(&home()?, many).await,
        Command::Release(many) => control::control(&home()?, many, Control::Release).await,
        Command::Mark { status, session, note } => control::mark(&home()?, session, status, note).await,
        Command::Plan(listing) => forecast::plan(&at(&listing.place)?, listing.format).await,
        Command::Limits(listing) => forecast::limits(&at(&listing.place)?, listing.format).await,
        Command::Digest { since, scope } => digest::digest(&at(&scope.place)?, since, scope).await,
        Command::Usage { since, scope } => usage::usage(&at(&scope.place)?, since, scope).await,
        Command::Fork(fork) => run::fork(&home()?, fork).await,
        Command::Handoff(order) => handoff::handoff(&home()?, order).await,
        Command::Rename { name, new_name } => control::rename(&home()?, name, new_name).await,
        Command::Rm(what) => remove::remove(&home()?, what).await,
        Command::Prune(what) => prune::prune(&at(&what.place)?, what).await,
        Command::Auto { switch, name, place } => control::auto(&at(&place)?, switch, name).await,
        Command::Hosts(hosts) => hosts::hosts(&home()?, hosts).await,
        Command::Bridge { command } => bridge::bridge(&home()?, command).await,
        Command::Daemon(command) => daemon::run(&home()?, command).await,
        Command::Service(command) => service::run(&home()?, command).await,
        Command::Config(command) => config::run(&home()?.paths, &command),
        Command::Notify(command) => notify::notify(&home()?, command).await,
        Command::Smoke(smoke) => smoke::smoke(&home()?, smoke).await,
        Command::Doctor(format) => doctor::doctor(&home()?, format).await,
        Command::Demo { web: false, .. } => demo::demo().await,
        Command::Demo { web: true, sessions, options } => web::demo::demo(sessions.into(), options).await,
        Command::Top => top::top(&home()?).await,
        Command::Web { command: Some(command), .. } => web::commands::run(&home()?, command).await,
        Command::Web { command: None, options, new_token } => web::run(&home()?, &options, new_token).await,
        Command::Completions { shell, line } => completion::completions(shell, &line).await,
        Command::Man => man::man(),
        Command::Relay(arguments) => relay::relay(arguments),
        Command::RunTask { folder } => Ok(dogwatch_workspace::tasks::work(folder)?),
        Command::FitImage { file } => daemon::fit_image(&file),
        Command::PrepareWorktree => Ok(dogwatch_workspace::worker::run()?),
        Command::ScriptedAgent { history, conversation, silent } => {
            Ok(dogwatch_agents::scripted::program::run(&history, conversation, silent)?)
        }
    }
}
