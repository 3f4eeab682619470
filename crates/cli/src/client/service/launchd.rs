//! The service as a launchd agent.

use std::path::{Path, PathBuf};

use dogwatch_config::Paths;
use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::{Call, Definition, Manager, Role};

pub struct Launchd {
    pub user: u32,
    pub role: Role,
}

impl Launchd {
    fn label(&self) -> &'static str {
        match self.role {
            Role::Daemon => "local.dogwatch",
            Role::Web => "local.dogwatch.web",
        }
    }

    /// Agents keep their logins in the keychain, which only the desktop's domain has unlocked.
    fn domain(&self) -> String {
        format!("gui/{}", self.user)
    }

    fn load(&self, file: &Path) -> Call {
        Call::new("launchctl", &["bootstrap", &self.domain(), &file.to_string_lossy()])
    }

    fn on_service(&self, verb: &str) -> Call {
        Call::new("launchctl", &[verb, &format!("{}/{}", self.domain(), self.label())])
    }
}

impl Manager for Launchd {
    fn name(&self) -> &'static str {
        "launchd"
    }

    fn file(&self, folders: &Xdg) -> PathBuf {
        folders.home_dir().join(format!("Library/LaunchAgents/{}.plist", self.label()))
    }

    fn render(&self, definition: &Definition) -> String {
        let Definition { stamp, program, variables, log } = definition;
        let words = [program.as_str()].into_iter().chain(self.role.arguments().iter().copied());
        let command: String = words.map(|word| format!("    {}\n", string(word))).collect();
        let environment: String = variables
            .iter()
            .filter_map(|(name, value)| Some(format!("    <key>{name}</key>{}\n", string(value.as_ref()?))))
            .collect();
        let (label, log) = (self.label(), string(log));
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- {stamp} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>StandardErrorPath</key>{log}
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>3</integer>
  <!-- Agents must outlive the daemon, and not be slowed down as background work. -->
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"#
        )
    }

    fn with_program(&self, contents: &str, program: &str) -> Option<String> {
        let start = contents.find("<key>ProgramArguments</key>")?;
        let (before, rest) = contents.split_at(start + contents[start..].find("<string>")?);
        Some(format!("{before}{}{}", string(program), rest.split_once("</string>")?.1))
    }

    fn log(&self, paths: &Paths) -> String {
        self.role.log(paths).display().to_string()
    }

    fn ping(&self) -> Call {
        Call::new("launchctl", &["print", &self.domain()])
    }

    fn enable(&self, file: &Path) -> Vec<Call> {
        vec![self.on_service("enable"), self.load(file)]
    }

    fn reload(&self, file: &Path) -> Vec<Call> {
        vec![self.stop(), self.load(file)]
    }

    fn start(&self) -> Call {
        self.on_service("kickstart")
    }

    fn stop(&self) -> Call {
        self.on_service("bootout")
    }

    fn disable(&self) -> Option<Call> {
        None
    }

    fn forget(&self) -> Option<Call> {
        None
    }

    fn linger(&self) -> Option<Call> {
        None
    }

    fn describe(&self) -> Call {
        self.on_service("print")
    }

    fn pid_in(&self, report: &str) -> Option<u32> {
        report.lines().find_map(|line| line.trim().strip_prefix("pid = ")?.parse().ok())
    }
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAUNCHD: Launchd = Launchd { user: 501, role: Role::Daemon };

    #[test]
    fn the_plist_escapes_paths_and_leaves_agents_running() {
        let definition = Definition {
            stamp: "stamp".to_owned(),
            program: "/R&D tools/dogwatch".to_owned(),
            variables: vec![("DOGWATCH_HOME", Some("/<a> 5% $b".to_owned())), ("XDG_DATA_HOME", None)],
            log: "/a&lt;/daemon.log".to_owned(),
        };
        let plist: String = LAUNCHD.render(&definition).lines().map(str::trim).collect();
        for part in [
            "<array><string>/R&amp;D tools/dogwatch</string><string>daemon</string><string>run</string>",
            "<dict><key>DOGWATCH_HOME</key><string>/&lt;a&gt; 5% $b</string></dict>",
            "<key>StandardErrorPath</key><string>/a&amp;lt;/daemon.log</string>",
            "<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>",
            "<key>AbandonProcessGroup</key><true/>",
        ] {
            assert!(plist.contains(part), "{part} is not in {plist}");
        }
        let moved = LAUNCHD.with_program(&LAUNCHD.render(&definition), "/<new>");
        assert_eq!(moved, Some(LAUNCHD.render(&Definition { program: "/<new>".to_owned(), ..definition })));
    }

    #[test]
    fn the_service_is_loaded_into_the_users_desktop() {
        let calls: Vec<_> = LAUNCHD.enable(Path::new("/a b.plist")).iter().map(Call::to_string).collect();
        assert_eq!(
            calls,
            ["launchctl enable gui/501/local.dogwatch", "launchctl bootstrap gui/501 '/a b.plist'"]
        );
    }

    #[test]
    fn the_dashboard_is_an_agent_of_its_own() {
        let web = Launchd { role: Role::Web, ..LAUNCHD };
        let [stamp, program, log] = ["stamp", "/dogwatch", "/web.log"].map(String::from);
        let plist = web.render(&Definition { stamp, program, variables: Vec::new(), log });
        let plist: String = plist.lines().map(str::trim).collect();
        assert!(plist.contains("<key>Label</key><string>local.dogwatch.web</string>"), "{plist}");
        assert!(plist.contains("<string>web</string><string>service</string></array>"), "{plist}");
        assert_eq!(web.stop().to_string(), "launchctl bootout gui/501/local.dogwatch.web");
    }

    #[test]
    fn only_a_running_service_has_a_pid() {
        assert_eq!(LAUNCHD.pid_in("local.dogwatch = {\n\tstate = running\n\tpid = 42\n}"), Some(42));
        assert_eq!(LAUNCHD.pid_in("local.dogwatch = {\n\tstate = not running\n}"), None);
    }
}
