//! A real `systemd --user` inside an isolated sandbox.
//!
//! Cgroups belong to the whole machine, so this manager gets plain files in their place. It reads them and
//! signals whom they list, but the kernel doesn't fill them in: [`UserManager::put_in_service`] does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use dogwatch_testkit::{Sandbox, eventually};

use crate::support::{Background, text};

const CGROUPS: &str = "/sys/fs/cgroup/systemd";
const SERVICE_CGROUP: &str = "app.slice/dogwatch.service";
const RUNTIME: &str = "/run/user-manager";

pub struct UserManager<'a> {
    sandbox: &'a Sandbox,
    _process: Background,
}

impl<'a> UserManager<'a> {
    pub fn start(sandbox: &'a Sandbox) -> Self {
        // These hide the machine's own cgroups, buses and managers.
        sandbox.small_disk("/sys/fs/cgroup", 1 << 20);
        sandbox.small_disk("/run", 64 << 20);
        for folder in ["/run/systemd/system", RUNTIME] {
            fs::create_dir_all(folder).unwrap();
        }
        for cgroup in ["", "init.scope", "app.slice", SERVICE_CGROUP, "app.slice/dogwatch-web.service"] {
            sandbox.write(members_file(cgroup), "");
        }
        for target in ["default", "basic"] {
            sandbox.write(format!("/run/units/{target}.target"), "[Unit]\n");
        }
        install_tools(sandbox);

        let own_units = sandbox.home().join(".config/systemd/user");
        let unit_path = format!("{}:{RUNTIME}/systemd/transient:/run/units", own_units.display());
        let log = sandbox.write("manager.log", "");
        sandbox.keep_on_failure(&log);
        let mut command = sandbox.command("in-cgroup");
        command.args(["", "/lib/systemd/systemd", "--user", "--log-target=console"]);
        command.env("XDG_RUNTIME_DIR", RUNTIME).env("SYSTEMD_UNIT_PATH", unit_path);
        // The unit has to overrule it.
        command.env("DOGWATCH_HOME", sandbox.home().join("the-managers-own"));
        command.stdout(Stdio::null()).stderr(fs::File::create(log).unwrap());
        let manager = Self { sandbox, _process: Background(command.spawn().unwrap()) };

        let path = format!("PATH={}:/usr/bin:/bin", sandbox.bin().display());
        eventually("the manager to answer", || {
            let output = sandbox.command("systemctl").args(["--user", "set-environment", &path]).output();
            output.unwrap().status.success().then_some(())
        });
        manager
    }

    #[track_caller]
    pub fn systemctl(&self, args: &[&str]) -> String {
        let output = self.sandbox.command("systemctl").arg("--user").args(args).output().unwrap();
        assert!(output.status.success(), "systemctl {args:?}: {}", text(&output.stderr));
        text(&output.stdout).trim().to_owned()
    }

    #[track_caller]
    pub fn property(&self, unit: &str, name: &str) -> String {
        self.systemctl(&["show", "--value", "--property", name, unit])
    }

    /// All that `systemd-analyze verify` has to say.
    pub fn complaints_about(&self, unit: &Path) -> String {
        let mut command = self.sandbox.command("systemd-analyze");
        let output =
            command.args(["--user", "verify"]).arg(unit).env("XDG_RUNTIME_DIR", RUNTIME).output().unwrap();
        let said = text(&output.stdout) + &text(&output.stderr);
        assert!(output.status.success(), "{said}");
        said
    }

    pub fn put_in_service(&self, pids: &[u32]) {
        let lines: String = pids.iter().map(|pid| format!("{pid}\n")).collect();
        self.sandbox.write(members_file(SERVICE_CGROUP), lines);
    }

    /// The scope that the manager has moved this process to.
    pub fn scope_of(&self, pid: u32) -> Option<String> {
        let cgroups = fs::read_dir(Path::new(CGROUPS).join("app.slice")).unwrap();
        let names = cgroups.map(|cgroup| cgroup.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.ends_with(".scope")).find(|scope| {
            fs::read_to_string(members_file(&format!("app.slice/{scope}"))).unwrap().trim() == pid.to_string()
        })
    }
}

fn members_file(cgroup: &str) -> PathBuf {
    Path::new(CGROUPS).join(cgroup).join("cgroup.procs")
}

fn install_tools(sandbox: &Sandbox) {
    sandbox.script("systemctl", &format!(r#"XDG_RUNTIME_DIR={RUNTIME} exec /bin/systemctl "$@""#));
    sandbox.script("loginctl", r#"echo "$@" >>loginctl.calls"#);
    // systemd asks /proc which cgroup a process is in.
    sandbox.script(
        "in-cgroup",
        r#"set -e
        echo "1:name=systemd:/$1" >/run/cgroup-of-$$
        mount --bind /run/cgroup-of-$$ /proc/$$/cgroup
        shift
        exec "$@""#,
    );
    sandbox.script(
        "systemd-run",
        &format!(
            r#"for word; do case $word in --unit=*) scope=app.slice/${{word#*=}};; esac; done
            mkdir {CGROUPS}/$scope && touch {CGROUPS}/$scope/cgroup.procs
            exec in-cgroup $scope /usr/bin/systemd-run "$@""#
        ),
    );
}
