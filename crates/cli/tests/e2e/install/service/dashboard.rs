//! `service install --web`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

use super::user_manager::UserManager;
use super::{UNINSTALL, UNIT, assert_service_is_the_daemon, unit_file, warnings, with_systemd};
use crate::install::installations::{Installation, NEW, OLD};
use crate::support::*;

const WEB_UNIT: &str = "dogwatch-web.service";
const URL: &str = "https://dog.example.com";
const INSTALL: &[&str] = &["service", "install", "--web", "--url", URL];

fn wait_until_served(token: &str) {
    let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIMEOUT));
    let agent = config.build().new_agent();
    eventually("the dashboard", || {
        let request = agent.get("http://127.0.0.1:7171/api/v1/sessions");
        request.header("authorization", format!("Bearer {token}")).call().ok()
    });
}

with_systemd!(
    the_dashboard_is_served_with_the_shells_environment_through_restarts_and_upgrades,
    |dog, systemd| {
        let unit = unit_file(dog).with_file_name(WEB_UNIT);
        let told = dog.sandbox.root().join("told");
        dog.configure(&format!(
            "[[notify]]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >> {}']\ndelay = '0'",
            told.display()
        ));
        // In place of the journal.
        let log = dog.sandbox.root().join("web.log");
        let drop_in = unit.with_added_extension("d").join("log.conf");
        dog.sandbox.write(drop_in, format!("[Service]\nStandardOutput=append:{}\n", log.display()));

        let taken = TcpListener::bind("127.0.0.1:7171").unwrap();
        assert_has(&dog.fails(INSTALL), "nothing was installed");
        assert_has(&text(&dog.output(&["service", "install", "--web", "--listen=0"]).stderr), "name a port");
        assert!(!unit_file(dog).exists() && !dog.output(&["service", "status"]).status.success());
        drop(taken);

        let old = Installation::of(dog, OLD);
        for key in ["first-key", "second-key"] {
            assert_eq!(warnings(old.command(INSTALL).env("API_KEY", key)), "");
        }
        old.remove();
        assert_eq!(systemd.complaints_about(&unit), "");
        assert_eq!(systemd.systemctl(&["is-enabled", WEB_UNIT]), "enabled");
        assert!(!fs::read_to_string(&unit).unwrap().contains("-key"));
        let saved = dog.state().join("web-environment.json");
        assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        // As at a boot, with neither running.
        systemd.systemctl(&["stop", WEB_UNIT, UNIT]);
        assert_has(&text(&dog.output(&["doctor"]).stdout), "serves nothing");
        systemd.systemctl(&["start", WEB_UNIT, UNIT]);
        let token = fs::read_to_string(dog.state().join("web-token")).unwrap();
        wait_until_served(&token);
        assert_service_is_the_daemon(dog, systemd);
        let pid: u32 = systemd.property(WEB_UNIT, "MainPID").parse().unwrap();
        assert_fits(
            &dog.json(&["service", "status"])["web"],
            json!({"running": true, "pid": pid, "url": URL}),
        );
        let printed = dog.ok(&["web", "--no-open"]);
        assert!(printed.starts_with(&format!("http://127.0.0.1:7171/?token={token}\n")), "{printed}");
        assert_has(&printed, &format!("\n{URL}/?code="));

        dog.start_scripted(S, &["-m", "ask first"]);
        let alert: Value =
            eventually("a notification", || serde_json::from_slice(&fs::read(&told).ok()?).ok());
        assert_eq!(alert["link"], format!("{URL}/#/session/{}", dog.show(S)["id"].as_str().unwrap()));

        Installation::of(dog, NEW).ok(&["ls"]);
        eventually("the new release", || {
            let built = fs::metadata(format!("/proc/{pid}/exe")).ok()?.modified().ok()?;
            jiff::Timestamp::try_from(built).ok().filter(|at| at.to_string().starts_with(&NEW.to_string()))
        });
        wait_until_served(&token);
        assert_has(&text(&fs::read(format!("/proc/{pid}/environ")).unwrap()), "API_KEY=second-key");
        assert_eq!(fs::read_to_string(log).unwrap(), "");

        dog.ok(&["service", "uninstall", "--web"]);
        assert!(!unit.exists() && !saved.exists() && unit_file(dog).exists());
        dog.sh(".", "umask 027; dogwatch service install --web");
        wait_until_served(&token);
        let status = format!("/proc/{}/status", systemd.property(WEB_UNIT, "MainPID"));
        assert_has(&fs::read_to_string(status).unwrap(), "Umask:\t0027");
        dog.ok(UNINSTALL);
        assert_eq!([WEB_UNIT, UNIT].map(|unit| systemd.property(unit, "LoadState")), ["not-found"; 2]);
        assert_has(&dog.fails(&["web", "link"]), "no dashboard is being served");
    }
);
