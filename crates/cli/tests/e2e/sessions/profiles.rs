//! Profiles, wherever one can be named.

use serde_json::{Value, json};

use crate::support::teams::assert_refused;
use crate::support::*;

const NIGHT: &str = "[profiles.night]\nagent = 'scripted'\nheadless = true\nenv = { FLAVOUR = 'swordfish' }
set.recovery.max_nudges = 0\nuntil_done = true\npriority = 3\nmax_tokens = '2M'\nworktree = true\nstop_at = '8h'\n";

/// Whether the session's launch settings give its agent the profile's variable.
fn has_flavour(dog: &Dog, session: &Value) -> bool {
    let folder = dog.state().join("sessions").join(session["id"].as_str().unwrap());
    let holds_it = |file: &_| std::fs::read_to_string(file).is_ok_and(|text| text.contains("swordfish"));
    files_in(folder).iter().any(holds_it)
}

scripted!(a_profile_gives_the_flags_of_run_and_the_command_line_wins, |dog| {
    dog.local_repository();
    let place = format!("cwd = {}\nname = 'owl'\nmessage = 'hoot'", json!(dog.sandbox.work().join("src")));
    dog.configure(&format!(
        "{NIGHT}{place}\n[projects.{}]\nsetup = 'echo $FLAVOUR > .env'",
        json!(dog.sandbox.work())
    ));

    let plan = dog.ok(&["run", "night", "--dry-run"]);
    for row in
        ["owl, new from origin/main", "until-done yes", "max-tokens 2000000", "FLAVOUR=[hidden]", "hoot"]
    {
        assert_has(&plan, row);
    }
    assert_eq!(dog.ok(&["run", "night"]), "owl");
    let owl = dog.show("owl");
    let tree = dog.home().join("worktrees/work/owl");
    let settings = json!({"recovery.max_nudges": "0"});
    assert_fits(
        &owl,
        json!({"cwd": tree.join("src"), "until_done": true, "priority": 3, "settings": settings}),
    );
    assert_fits(&owl, json!({"mode": "headless", "max_tokens": 2_000_000}));
    assert!(owl["stop_at"].is_string() && has_flavour(dog, &owl));
    assert_eq!(
        (dog.sh(&tree, "cat .env").as_str(), &dog.messages("owl")[0]["text"]),
        ("swordfish", &json!("hoot"))
    );
    for shown in [plan, owl.to_string(), dog.ok(&["config", "show"])] {
        assert!(!shown.contains("swordfish"), "{shown}");
    }

    let off = "run night -n lark --cwd . --no-worktree --no-until-done --priority 0 --max-tokens none \
               --env FLAVOUR=mint --unset stop_at,message";
    dog.ok(&Vec::from_iter(off.split(' ')));
    let lark = dog.show("lark");
    assert_fits(&lark, json!({"cwd": dog.sandbox.work(), "until_done": false, "priority": 0}));
    assert_fits(&lark, json!({"max_tokens": null, "stop_at": null, "worktree": null}));
    assert!(dog.messages("lark").is_empty() && !has_flavour(dog, &lark));

    let asked = dog.granted("POST /sessions", &json!({"agent": "night", "name": "api", "worktree": false}));
    assert_fits(&asked, json!({"cwd": dog.sandbox.work().join("src"), "until_done": true, "priority": 3}));
    assert!(has_flavour(dog, &asked));

    assert_has(&dog.ok(&["smoke", "night"]), "checked in");
    assert_eq!(dog.sh(".", "git worktree list | wc -l"), "2");
});

scripted!(jobs_and_teams_take_from_a_profile_how_its_agent_runs, |dog| {
    dog.repository_for_jobs();
    dog.set_up_teams(&format!("{NIGHT}message = 'hoot'"), &[("api", "night", ""), ("web", "scripted", "")]);
    dog.ok(&["job", "add", "take your time", "--name", "slow", "--agent", "night"]);
    assert_has(&dog.ask_team("web", "api", "hello"), "hello");
    dog.event(json!({"session": "slow", "kind": "checked_in"}));

    for name in ["slow", "web->api"] {
        let session = dog.show(name);
        let settings = json!({"recovery.max_nudges": "0"});
        assert_fits(
            &session,
            json!({"max_tokens": 2_000_000, "priority": 3, "settings": settings, "stop_at": null}),
        );
        assert!(has_flavour(dog, &session) && dog.messages(name).iter().all(|it| it["text"] != "hoot"));
    }
});

scripted!(an_agent_gains_nothing_by_naming_a_profile, |dog| {
    let gains = [
        ("env.FLAVOUR = 'swordfish'", "only a person can choose them (the profile p0 sets env)"),
        ("set.recovery.max_nudges = 99", "its own --set values"),
        ("unattended = true\nagent = 'claude'", "only a person can give --unattended"),
        ("cwd = '/'", "only a person or an orchestrator can choose another"),
        ("host = 'box'", "box"),
    ];
    let table = |(place, (keys, _)): (usize, &(&str, &str))| {
        format!(
            "[profiles.p{place}]\n{keys}\n{}\n",
            if keys.contains("agent") { "" } else { "agent = 'scripted'" }
        )
    };
    dog.local_repository();
    dog.configure(&(gains.iter().enumerate().map(table).collect::<String>() + NIGHT));
    dog.start_scripted(S, &[]);
    for (place, (_, cause)) in gains.iter().enumerate() {
        assert_refused(dog.inside(S, &["run", &format!("p{place}"), "-d"]), cause);
    }

    // It has this profile's variables and settings already.
    dog.ok(&["run", "night", "--name", "owl", "--priority", "1"]);
    let lift = ["run", "night", "--name", "chick", "--max-tokens", "none", "--unset", "stop_at"];
    let mut worker = dog.inside("owl", &lift);
    worker.current_dir(dog.home().join("worktrees/work/owl")).env("FLAVOUR", "swordfish");
    let output = worker.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let chick = dog.show("chick");
    assert_fits(&chick, json!({"started_by": "owl", "priority": 1, "max_tokens": 2_000_000}));
    assert!(chick["stop_at"].is_string() && chick["worktree"].is_string() && has_flavour(dog, &chick));
});
