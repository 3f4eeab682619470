//! `service status`.

use dogwatch_config::Paths;
use serde::Serialize;
use serde_json::json;

use crate::arguments::Format;
use crate::client::service::{Installed, Role, Service};
use crate::client::web_servers;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{printable, say, say_json};

#[derive(Serialize)]
struct Report {
    /// For this home.
    installed: bool,
    running: bool,
    pid: Option<u32>,
    file: String,
    /// Where the dashboard is served.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    detail: String,
}

pub async fn status(paths: &Paths, [daemon, web]: [&Service; 2], format: Format) -> Outcome {
    let (daemon, web) = (report(daemon, paths).await?, report(web, paths).await?);
    if format.json {
        say_json(&json!({"daemon": daemon, "web": web}));
    } else {
        say(&printable(&format!("daemon     {}\ndashboard  {}", daemon.detail, web.detail)));
    }
    if daemon.running && (web.running || !web.installed) { Ok(()) } else { Err(Failure::Reported) }
}

async fn report(service: &Service, paths: &Paths) -> Outcome<Report> {
    let file = service.file.display().to_string();
    let mut report =
        Report { installed: false, running: false, pid: None, file, url: None, detail: String::new() };
    report.detail = match service.installed(paths)? {
        Installed::Nothing => "not installed".to_owned(),
        Installed::ForAnotherHome => "installed for another dogwatch home".to_owned(),
        Installed::NotByDogwatch => format!("{} is your own, and wasn't checked", report.file),
        Installed::ForThisHome { .. } => {
            report.installed = true;
            let server = web_servers::of_service(paths).filter(|_| service.role == Role::Web);
            report.url = server.map(|server| server.origin());
            match service.process().await {
                Ok(Some(process)) if service.role == Role::Daemon || report.url.is_some() => {
                    (report.running, report.pid) = (true, Some(process.pid));
                    let place = report.url.as_ref().map(|url| format!(", at {url}")).unwrap_or_default();
                    format!("running as process {}{place}", process.pid)
                }
                Ok(_) => format!("installed, but not running; see {}", service.manager.log(paths)),
                Err(error) => format!("installed, but {error}"),
            }
        }
    };
    Ok(report)
}
