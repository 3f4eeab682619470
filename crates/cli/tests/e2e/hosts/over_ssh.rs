//! A host that is reached through the real ssh and sshd.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use dogwatch_testkit::process::{self, Signal};
use dogwatch_testkit::{Browser, Machine, McpClient, Network, Reply, Sshd, Tmux, eventually};
use serde_json::{Value, json};

use super::GuardedHub;
use crate::dashboards::Site;
use crate::support::teams::*;
use crate::support::*;

fn ssh_host(network: &Network, laptop: &Dog, name: &str) -> Machine {
    let machine = network.machine(name);
    Sshd::admit(&machine, laptop.sandbox);
    Sshd::start(&machine);
    machine
}

/// The test's own host is `laptop`. The other, `box`, has the team api, and no daemon until it is added.
fn with_box(laptop: &Dog, test: impl FnOnce(&Dog, &Machine)) {
    let network = Network::new(laptop.sandbox);
    let machine = ssh_host(&network, laptop, "box");
    let there = &Dog::new(&machine.sandbox);
    there.configure_host("its-own-name", "", &there.team_table("api", "scripted"));
    laptop.configure_host("laptop", "", "");
    assert_has(&laptop.ok(&["hosts", "add", "box", "--ssh", "box"]), "box added: dogwatch ");
    test(there, &machine);
}

fn start_there(laptop: &Dog, name: &str) {
    assert_eq!(
        laptop.ok(&["run", "scripted", "--headless", "--host", "box", "--name", name]),
        format!("{name}@box")
    );
}

real!(every_command_takes_a_name_on_another_host_and_leaves_its_namesake_here_alone, |laptop| {
    with_box(laptop, |there, _| {
        laptop.start_scripted(S, &[]);
        start_there(laptop, S);
        assert_fits(&laptop.show("s@box"), json!({"host": "box", "via": "ssh", "cwd": there.sandbox.home()}));
        assert_eq!(laptop.ask("s@box", "it's `$(odd)` \"text\""), "done: it's `$(odd)` \"text\"");
        assert_has(&laptop.ok(&["logs", "s@box"]), "$(odd)");
        assert!(laptop.ok(&["logs", "s@box", "--tail", "1", "--since", "1h"]).starts_with("● done"));
        for place in [["--host", "box"], ["--session", "s@box"]] {
            assert!(laptop.ok(&[&["search", "$(ODD)"], &place[..]].concat()).starts_with("s@box\t"));
        }
        assert_has(&laptop.fails(&["diff", "s@box", "--stat"]), "on box: s has no changes to show");
        let log = |query: &str| laptop.granted(&format!("GET /sessions/s@box/log?{query}"), &Value::Null);
        let newest = log("last=1");
        assert_fits(&newest["entries"][0], json!({"speaker": "agent"}));
        let earlier = log(&format!("last=1&before={}", words(&newest["earlier"])));
        assert_fits(&earlier["entries"][0], json!({"speaker": "user"}));

        laptop.ok(&["send", "s@box", "ask first"]);
        let queued = laptop.ok(&["send", "s@box", "never mind"]);
        let item = laptop.sees("inbox", json!({"session": "s@box", "kind": "permission"}));
        assert_has(words(&item["next"]), "`dogwatch answer s@box");
        assert_has(&laptop.ok(&["why", "s@box"]), "`dogwatch answer s@box");
        assert_eq!(laptop.ok(&["unsend", &queued]), format!("{queued} withdrawn"));
        laptop.ok(&["answer", "s@box", "allow", "--request", words(&item["request"])]);
        laptop.wait("s@box", "idle");
        assert_eq!(laptop.statuses("s@box"), ["answered", "answered", "cancelled"]);

        let digest = laptop.json(&["digest"]);
        assert_eq!(
            (&digest[0]["session"]["name"], &digest[1]["session"]["name"]),
            (&json!("s"), &json!("s@box"))
        );
        assert_fits(&digest[1], json!({"last_reply": "pushed", "partial": false}));
        assert_eq!(laptop.json(&["usage", "--session", "s@box"])[0]["session"], "s@box");
        assert_has(&laptop.ok(&["events", "--host", "box"]), "s@box#1");
        assert_eq!(laptop.json(&["limits", "--host", "box"])[0]["sessions"], json!(["s@box"]));
        let taken = laptop.fails(&["run", "scripted", "--host", "box", "--name", S, "-d"]);
        assert_has(&taken, "on box: the name s is taken; choose another, or `dogwatch rm s@box` first");
        assert_has(&laptop.fails(&["stop", "ss@box"]), "on box: there is no session named \"ss\"");
        assert_has(&laptop.fails(&["stop", "s@third@box"]), "doesn't pass requests on");

        laptop.ok(&["auto", "off", "--host", "box"]);
        laptop.ok(&["mark", "done", "--session", "s@box"]);
        assert_eq!(laptop.ok(&["sleep", "s@box"]), "s@box is asleep");
        laptop.ok(&["resume", "s@box"]);
        assert_eq!(laptop.ok(&["rename", "s@box", "t"]), "s@box is now t@box");
        assert_fits(&there.show("t"), json!({"run": 2, "auto": false, "task": "done"}));
        assert_fits(&laptop.show(S), json!({"run": 1, "auto": true, "task": "in_progress"}));
        assert_eq!(laptop.ok(&["wait", S, "t@box", "--any", "--task", "done", "--timeout", "60s"]), "t@box");
        laptop.ok(&["stop", "t@box"]);
        assert_has(&laptop.fails(&["send", "t@box", "hello", "--wait"]), "`dogwatch resume t@box`");
        laptop.ok(&["rm", "-f", "t@box"]);
        assert_eq!((there.json(&["ls", "--all"]), laptop.messages(S).len()), (json!([]), 0));

        let config = std::fs::read_to_string(laptop.home().join("config.toml")).unwrap();
        laptop.configure(
            &(config + "\n[profiles.far]\nagent = 'scripted'\nhost = 'box'\nname = 'f'\npriority = 4"),
        );
        assert_eq!(laptop.ok(&["run", "far", "--headless"]), "f@box");
        assert_fits(&there.show("f"), json!({"agent": "scripted", "priority": 4}));
        assert_has(&laptop.misused(&["prune", "--host", "box"]), "add --all");
        assert_eq!(laptop.ok(&["prune", "--host", "box", "--all"]), "There is nothing to prune.");
        laptop.ok(&["rm", "-f", "f@box"]);

        start_there(laptop, "kept");
        laptop.sandbox.write("a b.txt", vec![b'a'; (1 << 20) + 1]);
        let sent = &laptop.json(&["send", "kept@box", "", "--attach", "a b.txt"])[0];
        assert_fits(&sent["attachments"][0], json!({"name": "a b.txt", "size": (1 << 20) + 1}));
        laptop.wait("kept@box", "idle");
        assert_has(&there.ok(&["logs", "kept"]), "[Attached: a b.txt]");
        assert_has(&laptop.fails(&["send", "kept@box", "--command", "/compact"]), "has no commands");
        laptop.assert_refuses(
            "GET /sessions/kept@box/diff",
            &json!(null),
            "not_found",
            "on box: kept has no changes",
        );
        laptop.ok(&["send", "kept@box", "get stuck in mid-sentence"]);
        eventually("the reply so far", || {
            let page = laptop.granted("GET /sessions/kept@box/log?last=0&partial=true", &Value::Null);
            (page["partial"] == "As I was").then_some(())
        });

        laptop.ok(&["hosts", "rm", "box"]);
        assert_eq!(
            (laptop.json(&["hosts"]).as_array().unwrap().len(), &there.show("kept")["run"]),
            (1, &json!(1))
        );
    });
});

real!(real_claude_runs_there_with_that_hosts_keys_and_is_attached_from_here, |laptop| {
    with_box(laptop, |there, _| {
        let project = there.sandbox.home().join("my code");
        there.sandbox.trust(&project);
        there.model().on("ping", Reply::text("pong from the box"));
        there.model().on("look", Reply::bash("echo \"[$ONLY_HERE] [$GIVEN]\""));
        let tmux = Tmux::start(laptop.sandbox);
        let pane = tmux.open(120, 30, "ONLY_HERE=secret PS1='shell> ' bash --norc");
        pane.wait_for("shell>");

        pane.type_text("dogwatch run claude --host box -n s --cwd ~/'my code' --env 'GIVEN=a b' -m ping -- --allowedTools Bash");
        pane.press("Enter");

        pane.wait_for("pong from the box");
        pane.press("C-\\");
        pane.wait_for("`dogwatch attach s@box` returns to it");
        assert_eq!(laptop.show("s@box")["cwd"], json!(project));
        pane.type_text("clear; dogwatch restart s@box --refresh-env && dogwatch wait s@box --state idle && dogwatch attach s@box");
        pane.press("Enter");
        there.idle_in_run(S, 2);
        pane.wait_for("to detach");
        pane.wait_for("pong from the box");
        pane.type_text("look");
        pane.wait_for("❯\u{a0}look");
        pane.press("Enter");
        there
            .model()
            .wait_for(|request| request.tool_results.iter().any(|result| result.contains("[] [a b]")));
        assert_eq!(laptop.model().served(), 0);
    });
});

real!(the_page_starts_work_there_with_that_hosts_environment_and_projects, |laptop| {
    with_box(laptop, |there, machine| {
        let more = there.team_table("api", "scripted") + &there.project_for_the_page("touch set-up");
        there.configure_host("its-own-name", "", &more);
        let site = Site::with_own_variable(laptop);
        let offer = site.done("GET /launch-choices", "box", Value::Null);
        assert_fits(&offer["projects"][0], json!({"directory": "~/my code", "check": "sh check.sh"}));
        assert_has(words(&offer["projects"][1]["directory"]), "/api");
        assert_eq!(offer["environment"], "an SSH login on box");

        let form = json!({"directory": "~/my code", "agent": "whose", "name": S, "worktree": true});
        let session = site.done("POST /sessions", "box", form.clone())["session"].take();
        assert_eq!((&session["name"], &session["id"]), (&json!("s@box"), &laptop.show("s@box")["id"]));
        there.wrote_whose(&session, "[]");
        there.sh(".", &format!("cd {}; rm set-up whose", session["worktree"]));
        let again = json!({"directory": "~", "agent": "quick", "name": S});
        let taken = "on box: the name s is taken; choose another, or `dogwatch rm s@box` first";
        site.refuses("POST /sessions", "box", again, taken);
        laptop.ok(&["stop", "s@box"]);
        there.wrote_whose(&site.done("POST /sessions/s@box/refresh-env", "", Value::Null), "[]");

        let (text, check) = ("- [ ] note: write it\n  first: touch written", "[ -z \"$WHOSE\" ]");
        let jobs =
            json!({"directory": "my code", "agent": "quick", "text": text, "name": "j", "check": check});
        assert_eq!(site.done("POST /jobs", "box", jobs)["added"][0]["name"], "j@box");
        assert!(there.jobs_settle());
        site.done("POST /job-acceptances", "", json!({"jobs": ["j@box"]}));
        assert!(there.sandbox.home().join("my code/written").exists());

        let page = site.browse(laptop);
        page.evaluate("location.hash = '#/new/jobs'");
        page.select("#start-host", "box");
        page.see(".start-environment:has-text('an SSH login on box')");
        page.see("#start-project-hint:has-text('sh check.sh')");
        page.select("#start-host", "laptop (this host)");
        machine.unplug();
        page.see("#start-host-hint:has-text('t be reached')");
        site.refuses("POST /sessions", "box", form, "box can't be reached");
    });
});

real!(a_silent_host_holds_up_nothing_and_a_wait_outlasts_it, |laptop| {
    with_box(laptop, |there, machine| {
        laptop.start_scripted("here", &[]);
        start_there(laptop, S);
        let waiting = in_background(laptop.command(&["send", "s@box", "ask first", "--wait"]));
        laptop.sees("ls", json!({"name": "s@box", "state": "needs_input"}));

        machine.unplug();

        assert_eq!(laptop.json(&["digest"])[0]["partial"], true);
        laptop.is_told("host box is unreachable");
        assert_fits(
            &laptop.show("s@box"),
            json!({"state": "needs_input", "stale": true, "answerable": false}),
        );
        assert_has(&laptop.ok(&["ls"]), "last seen");
        assert_has(&laptop.fails(&["logs", "s@box"]), "box can't be reached");
        assert_eq!(laptop.ask("here", "hello"), "done: hello");
        there.ok(&["answer", S, "allow"]);
        machine.plug_in();
        let output = waiting.wait_with_output().unwrap();
        assert_eq!((text(&output.stdout).trim(), there.messages(S).len()), ("pushed", 1));
        laptop.sees("ls", json!({"name": "s@box", "state": "idle", "stale": false}));
    });
});

real!(its_daemon_is_started_after_a_reboot_and_left_alone_after_a_stop, |laptop| {
    with_box(laptop, |there, machine| {
        start_there(laptop, S);
        laptop.ask("s@box", "hello");
        machine.cut_power();
        laptop.sees("ls", json!({"name": "s@box", "stale": true}));
        assert_has(&laptop.fails(&["send", "s@box", "not now"]), "nothing was sent");
        machine.boot();
        Sshd::start(machine);
        laptop.sees("ls", json!({"name": "s@box", "run": 2, "state": "idle", "stale": false}));

        let terminate = format!("kill {}", there.json(&["daemon", "status"])["pid"]);
        assert!(there.sandbox.command("sh").args(["-c", &terminate]).status().unwrap().success());
        laptop.sees("inbox", json!({"session": "@box"}));
        machine.cut_power();
        machine.boot();
        Sshd::start(machine);
        laptop.sees("ls", json!({"name": "s@box", "run": 3, "state": "idle", "stale": false}));

        there.ok(&["daemon", "stop"]);
        assert_has(
            words(&laptop.sees("inbox", json!({"session": "@box"}))["detail"]),
            "its daemon is not running",
        );
        assert!(!there.output(&["daemon", "status"]).status.success());
        assert_eq!(laptop.ask("s@box", "again"), "done: again");
        assert_eq!(there.statuses(S), ["answered", "answered"]);
    });
});

real!(a_host_of_the_fleet_can_gain_and_lose_ssh_and_no_message_is_overtaken_or_doubled, |laptop| {
    let network = Network::new(laptop.sandbox);
    let (mut hub, machine) =
        (GuardedHub::start(laptop.sandbox, &["laptop", "box"]), ssh_host(&network, laptop, "box"));
    let there = &Dog::new(&machine.sandbox);
    there.join("box", &hub.keys(there, "box"), "");
    laptop.join("laptop", &hub.keys(laptop, "laptop"), "");
    there.start_scripted(S, &[]);
    laptop.sees("ls", json!({"name": "s@box", "via": "fleet", "stale": false}));
    hub.server.wipe();
    laptop.sees("ls", json!({"name": "s@box", "stale": true}));
    let first = laptop.ok(&["send", "s@box", "first", "--id", "key"]);

    laptop.ok(&["hosts", "add", "box", "--ssh", "box"]);

    assert_eq!(laptop.ask("s@box", "second"), "done: second");
    assert_eq!(laptop.ok(&["send", "s@box", "first", "--id", "key"]), first);
    assert_eq!(Vec::from_iter(there.messages(S).iter().map(|it| it["text"].clone())), ["first", "second"]);
    hub.server.start();
    laptop.event(json!({"kind": "hub", "error": null}));
    laptop.ok(&["hosts", "rm", "box"]);
    laptop.sees("ls", json!({"name": "s@box", "via": "fleet", "stale": false}));
});

real!(a_session_can_send_and_ask_there_as_itself_and_nothing_more, |laptop| {
    with_box(laptop, |there, _| {
        laptop.start_scripted("caller", &[]);
        start_there(laptop, S);
        assert_eq!(laptop.ok(&["ask", "api@box", "hello"]), "done: hello");
        let mut client = McpClient::start(
            laptop.sandbox,
            &["dogwatch", "mcp"],
            &[("DOGWATCH_RUN", &laptop.marker("caller").1)],
        );
        client.call("quick_message", json!({"toTeam": "api@box", "message": "which port?"}));
        let reply = eventually("the reply", || laptop.messages("caller").pop());
        assert_has(words(&reply["text"]), "Team api@box replied");
        laptop.sees("ls", json!({"name": "session:caller@laptop->api@box"}));

        assert_eq!(said(laptop.inside("caller", &["send", "s@box", "ask first"]).output()).0, 0);
        laptop.wait("s@box", "needs_input");
        assert_eq!(there.messages(S)[0]["from"], "session:caller@laptop");
        for act in [
            &["answer", "s@box", "allow"][..],
            &["stop", "s@box"],
            &["auto", "off", "--host", "box"],
            &["attach", "s@box"],
            &["run", "scripted", "--host", "box"],
            &["hosts", "add", "other", "--ssh", "box"],
        ] {
            assert_refused(laptop.inside("caller", act), "only a person");
        }
    });
});

real!(a_host_that_cannot_be_used_says_why_and_a_jump_host_and_an_ssh_agent_apply, |laptop| {
    let network = Network::new(laptop.sandbox);
    let [gate, inner] = ["gate", "inner"].map(|name| ssh_host(&network, laptop, name));
    let _inner = Dog::new(&inner.sandbox);
    let (folder, mut count) = (laptop.sandbox.home().join(".ssh"), 0);
    let mut complaint = |args: &[&str]| {
        count += 1;
        let name = format!("h{count}");
        let said = text(&laptop.output(&[&["hosts", "add", &name, "--ssh"], args].concat()).stderr);
        laptop.ok(&["hosts", "rm", &name]);
        said
    };
    gate.sandbox.script("older", "echo dogwatch-bridge 0 0.0.1; cat");
    gate.sandbox.script("newer", "echo dogwatch-bridge 2 9.0.0; cat");
    assert_has(&complaint(&["gate"]), "its shell can't run dogwatch");
    assert_has(&complaint(&["gate", "--command", "older"]), "upgrade dogwatch there");
    assert_has(&complaint(&["gate", "--command", "newer"]), "upgrade dogwatch here");
    assert_has(&complaint(&[&gate.address]), "Connection refused");
    let known = fs::read(folder.join("known_hosts")).unwrap();
    fs::remove_file(folder.join("known_hosts")).unwrap();
    assert_has(&complaint(&["inner"]), "run `ssh inner`");
    laptop.sandbox.write(folder.join("known_hosts"), known);
    let key = laptop.sandbox.work().join("key");
    fs::rename(folder.join("id_ed25519"), &key).unwrap();
    assert_has(&complaint(&["inner"]), "Permission denied");

    let socket = laptop.sandbox.root().join("agent");
    let _agent = Background(
        laptop.sandbox.command("ssh-agent").arg("-Da").arg(&socket).stdout(Stdio::null()).spawn().unwrap(),
    );
    let mut add_key = laptop.sandbox.command("ssh-add");
    add_key.arg(&key).env("SSH_AUTH_SOCK", &socket);
    eventually("the agent to take the key", || add_key.output().unwrap().status.success().then_some(()));
    let settings = fs::read_to_string(folder.join("config")).unwrap();
    laptop
        .sandbox
        .write(folder.join("config"), settings + "ProxyJump gate\nRequestTTY force\nRemoteCommand tmux\n");
    let mut add = laptop.command(&["hosts", "add", "inner", "--ssh", "inner"]);
    assert_has(&said(add.env("SSH_AUTH_SOCK", &socket).output()).1, "inner added: dogwatch ");
    assert!(!dogwatch_testkit::process::find("-W").is_empty());
});

real!(top_and_the_page_merge_the_hosts_and_act_on_them, |laptop| {
    with_box(laptop, |there, machine| {
        laptop.start_scripted("here", &[]);
        start_there(laptop, S);
        laptop.ok(&[
            "run",
            "command",
            "--host",
            "box",
            "-n",
            "shell",
            "--env",
            "PS1=far> ",
            "--",
            "bash",
            "--norc",
        ]);
        let tmux = Tmux::start(laptop.sandbox);
        let top = tmux.open(120, 30, "dogwatch top");
        top.wait_until("both hosts", |screen| screen.contains("here") && screen.contains("shell@box"));
        let mut web = Background(
            laptop.command(&["web", "--listen=0", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap(),
        );
        let address = BufReader::new(web.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let page = Browser::open(laptop.sandbox, &address);

        page.click("a.row:has-text('s@box')");
        page.fill(".composer textarea", "ask first");
        page.click("button:text-is('Send')");
        page.click("button:text-is('Allow')[aria-disabled=false]");
        page.see(".conversation:has-text('pushed')");
        page.click("nav a");
        page.click("a.row:has-text('shell@box')");
        page.click(".glass[data-live]");
        page.see(".screen:has-text('far>')");
        page.type_text("echo on $(hostname)\n");
        page.see(".screen:has-text('on box')");
        assert_eq!((there.statuses(S), &page.seen()["errors"]), (vec!["answered".to_owned()], &json!([])));

        page.click("nav a");
        machine.unplug();
        page.see(".hosts [data-host=box]:has-text('unreachable')");
        page.see(".card:has-text('Host box is unreachable')");
        page.see("a.row[data-stale]:has-text('s@box'):has-text('last seen')");
        page.see("body:not(.stale) a.row:not([data-stale]):has-text('here')");
        top.wait_until("its absence", |screen| {
            screen.contains("1 host unreachable") && screen.contains("last seen")
        });
    });
});

real!(outside_a_fleet_a_session_has_the_whole_name_of_its_system, |laptop| {
    let machine = Network::new(laptop.sandbox).machine("Box.lan");
    let there = Dog::new(&machine.sandbox);
    there.ok(&["run", "scripted", "--headless", "--name", S]);
    assert_eq!([&there.show(S)["host"], &there.show("s@Box.lan")["host"]], ["Box.lan"; 2]);
});

real!(an_observer_that_was_frozen_blames_no_host, |laptop| {
    with_box(laptop, |there, _| {
        eventually("its event", || laptop.ok(&["events"]).contains("box is reachable").then_some(()));
        let daemon = laptop.json(&["daemon", "status"])["pid"].as_u64().unwrap() as u32;
        process::signal(daemon, Signal::STOP);
        // For twice the heartbeats that a host may miss.
        there.ok(&["run", "command", "--detach", "--name", "timer", "--", "sleep", "8"]);
        there.ok(&["wait", "timer", "--state", "stopped"]);
        process::signal(daemon, Signal::CONT);

        there.start_scripted(S, &[]);
        laptop.sees("ls", json!({"name": "s@box", "state": "idle", "stale": false}));
        let events = laptop.ok(&["events"]);
        assert!(!events.split_once("box is reachable").unwrap().1.contains("unreachable"), "{events}");
    });
});

real!(adding_a_host_leaves_the_environment_of_lanes_alone, |laptop| {
    laptop.configure_host("laptop", "url = 'nats://127.0.0.1:1'\naccept = ['ask']", "");
    assert!(laptop.command(&["daemon", "start"]).env("A_KEY", "kept").status().unwrap().success());

    laptop.ok(&["hosts", "add", "box", "--ssh", "ssh://127.0.0.1:1"]);

    assert_has(&fs::read_to_string(laptop.state().join("lane-environment.json")).unwrap(), "A_KEY");
});

real!(jobs_on_another_host_are_listed_and_ordered_by_their_addresses, |laptop| {
    with_box(laptop, |there, _| {
        laptop.repository_for_jobs();
        there.sandbox.write("check.sh", "test ! -e broken");
        there.sh(".", "git init -qb main; git config user.name test; git config user.email test@localhost");
        there.sh(".", "git add .; git commit -qm first");
        laptop.add_job("a", "", &["--hold"]);
        there.sh(".", "ln -s \"$PWD\" ~/code");
        let add =
            ["job", "add", "--host", "box", "--cwd", "code", "--agent", "scripted", "--check", "sh check.sh"];
        assert_eq!(
            laptop.ok(&[&add[..], &["--name", "a", "--hold", "A\nfirst: echo there > a"]].concat()),
            "a@box"
        );
        laptop.ok(&[&add[..], &["--name", "b", "--after", "a@box", "B\nfirst: touch broken"]].concat());
        assert_fits(
            &laptop.json(&["jobs", "--host", "box"])[0],
            json!({"name": "b@box", "after": ["a@box"]}),
        );

        assert_has(&laptop.fails(&["job", "release", "a@box", "a"]), "one host only");
        laptop.ok(&["job", "release", "a@box"]);
        laptop.ok(&["job", "wait", "a@box", "--timeout", "60s"]);
        assert_fits(&laptop.job("a@box"), json!({"state": "ready", "session": "a@box", "batch": "jobs@box"}));
        let item = laptop.sees("inbox", json!({"job": "b@box", "kind": "job_needs_you"}));
        assert_has(words(&item["next"]), "`dogwatch job log b@box`");
        assert_eq!(laptop.ok(&["status"]), "jobs: 1 needs you, 1 ready, 1 held");
        assert_has(&laptop.ok(&["digest"]), "next      dogwatch job accept a@box");

        let stale = json!({"jobs": ["b"], "commit": laptop.job("b@box")["commit"]});
        let revision = json!({"text": "this way:\nfirst: rm broken; touch b", "key": "k"});
        laptop.granted("POST /jobs/b@box/revisions", &revision);
        laptop.sees("jobs", json!({"name": "b@box", "state": "ready"}));
        there.ok(&["daemon", "restart"]);
        let (status, again) = eventually("the new daemon", || {
            Some(laptop.request("POST /jobs/b@box/revisions", &revision)).filter(|(status, _)| *status < 500)
        });
        assert_eq!((status, &again["state"]), (200, &json!("ready")), "{again}");
        laptop.assert_refuses(
            "POST /job-acceptances box",
            &stale,
            "conflict",
            "b has changed since you looked at it",
        );
        laptop.ok(&["job", "accept", "a@box"]);
        laptop.ok(&["job", "accept", "--all", "--host", "box"]);
        assert_eq!((there.files_at("main"), laptop.files_at("main")), ("a b".to_owned(), String::new()));
        eventually("them to leave the list", || {
            (laptop.json(&["jobs"]).as_array()?.len() == 1).then_some(())
        });
        assert_fits(&laptop.job("a"), json!({"state": "held"}));
    });
});
