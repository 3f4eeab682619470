//! The stream, the timeline, the metrics and the API's description.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::time::SystemTime;

use dogwatch_testkit::{eventually, process};
use serde_json::{Value, json};

use super::Site;
use crate::support::*;

/// Each update, after a check that its `id` is its `seq`.
fn follow(site: &Site, last_id: Option<&Value>) -> impl Iterator<Item = Value> + use<> {
    let (bearer, last_id) = (site.bearer(), last_id.map(Value::to_string));
    let mut headers = vec![("authorization", &bearer[..])];
    headers.extend(last_id.as_deref().map(|id| ("last-event-id", id)));
    let body = site.request("GET /api/v1/stream", &headers, "").into_body().into_reader();
    let mut lines = BufReader::new(body).lines().map_while(Result::ok);
    std::iter::from_fn(move || {
        let fields: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
        let field = |name| fields.iter().find_map(|line| line.strip_prefix(name)).map(str::trim);
        let update: Value = serde_json::from_str(field("data:")?).unwrap();
        assert_eq!(field("id:"), Some(&update["seq"].to_string()[..]));
        Some(update)
    })
}

fn crash_and_recover(dog: &Dog) {
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
}

fn files_under(folder: PathBuf) -> Vec<(PathBuf, u64, SystemTime)> {
    let of_path = |path: PathBuf| match path.metadata().unwrap() {
        facts if facts.is_dir() => files_under(path),
        facts => vec![(path, facts.len(), facts.modified().unwrap())],
    };
    // SQLite's readers mark their place in the first, and the second goes by the clock.
    let is_still =
        |path: &PathBuf| !["-shm", "/last-up"].iter().any(|it| path.to_string_lossy().contains(it));
    files_in(folder).into_iter().filter(is_still).flat_map(of_path).collect()
}

scripted!(the_stream_sends_only_what_changed_and_after_a_gap_every_event_once, |dog| {
    for name in [S, "other"] {
        dog.start_scripted(name, &[]);
        dog.wait(name, "idle");
    }
    let site = Site::start(dog, &[]);
    let mut updates = follow(&site, None);
    let first = updates.next().unwrap();
    assert_fits(&first, json!({"whole": true, "inbox": [], "events": []}));
    assert_eq!(first["sessions"].as_array().unwrap().len(), 2);

    dog.ok(&["send", S, "ask first"]);
    let asked = updates.find(|update| update["inbox"][0]["kind"] == "permission").unwrap();
    assert_fits(&asked["sessions"][0], json!({"name": S, "attention": "needs_you", "answerable": true}));
    assert!(asked["whole"] == false && asked["sessions"][1].is_null());
    let other = dog.show("other")["id"].clone();
    dog.ok(&["rm", "-f", "other"]);
    let last = updates.find(|update| update["removed"] == json!([other])).unwrap();

    dog.ok(&["daemon", "restart"]);
    dog.ok(&["answer", S, "allow"]);
    dog.wait(S, "idle");
    let missed: Vec<Value> =
        dog.events().into_iter().filter(|it| it["seq"].as_i64() > last["seq"].as_i64()).collect();
    let resumed = follow(&site, Some(&last["seq"])).next().unwrap();
    assert_fits(&resumed, json!({"whole": true, "inbox": []}));
    assert!(!missed.is_empty() && resumed["events"].as_array().unwrap().starts_with(&missed), "{resumed:#}");
});

scripted!(the_timeline_and_the_metrics_count_a_recovery, |dog| {
    dog.start_scripted(S, &["-m", "take your time"]);
    dog.wait(S, "working");
    crash_and_recover(dog);
    dog.ok(&["send", S, "ask first"]);
    dog.wait(S, "needs_input");
    dog.ok(&["send", S, "later"]);
    let site = Site::start(dog, &[]);

    let band = &site.json("/api/v1/timeline")[0];
    let states: Vec<&str> =
        band["spans"].as_array().unwrap().iter().map(|it| it["state"].as_str().unwrap()).collect();
    assert!(states.windows(2).any(|pair| pair == ["working", "dead"]), "{states:?}");
    assert_eq!((states.last(), band["recoveries"].as_array().unwrap().len()), (Some(&"needs_input"), 1));

    let metrics = site.text("/metrics");
    let lines = [
        "sessions{state=\"needs_input\"} 1",
        "sessions{state=\"dead\"} 0",
        "session_health{health=\"ok\"} 1",
        "queued_messages 1",
        "inbox_items 1",
        "recoveries_total{act=\"resume\"} 1",
        "time_to_recover_seconds_count 1",
    ];
    lines.iter().for_each(|line| assert_has(&metrics, &format!("\ndogwatch_{line}\n")));
});

scripted!(a_stopped_daemon_is_unhealthy_and_stays_stopped_but_a_crashed_one_is_started_again, |dog| {
    let site = Site::start(dog, &[]);
    assert_eq!(site.json("/healthz"), json!({"status": "ok"}));
    dog.kill_daemon();
    assert_eq!(site.status("GET /healthz", &[]), 503);
    assert_eq!(site.json("/api/v1/sessions"), json!([]));
    dog.ok(&["daemon", "stop"]);
    assert_eq!(site.status("GET /api/v1/sessions", &[("authorization", &site.bearer())]), 503);
    assert_eq!(site.status("GET /healthz", &[]), 503);
});

scripted!(a_server_that_has_outlived_an_upgrade_still_starts_a_crashed_daemon, |dog| {
    let program = dog.sandbox.home().join("installed");
    let install = || {
        let script = r#"cp "$0" "$1.new"; mv "$1.new" "$1""#;
        let status = dog.sandbox.command("sh").args(["-ec", script, PROGRAM]).arg(&program).status();
        assert!(status.unwrap().success());
    };
    install();
    let site = Site::of(dog.sandbox.command(&program).args(["web", "--listen=0", "--no-open"]));
    install();

    dog.kill_daemon();

    assert_eq!(site.json("/api/v1/sessions"), json!([]));
});

scripted!(a_ledger_gives_only_the_part_that_is_asked_for, |dog| {
    for name in [S, "other"] {
        dog.start_scripted(name, &[]);
    }
    ["one", "two", "three"].into_iter().for_each(|text| drop(dog.ask(S, text)));
    let site = Site::start(dog, &[]);
    let part = |name: &str, query: &str| site.json(&format!("/api/v1/sessions/{name}/messages?{query}"));

    let newest = part(S, "last=2");
    let newest = newest.as_array().unwrap().iter().map(|it| json!([it["text"], it["place"]]));
    assert_eq!(Value::from_iter(newest), json!([["two", 2], ["three", 3]]));
    assert_eq!((part(S, "last=0"), part(S, "last=9")[0]["place"].clone()), (json!([]), json!(1)));

    let first = dog.messages(S).remove(0);
    let by_id = format!("id={}", first["id"].as_str().unwrap());
    assert!(first.get("place").is_none());
    assert_eq!((part(S, &by_id), part("other", &by_id)), (json!([first]), json!([])));
});

scripted!(the_description_names_every_field_of_a_session_and_its_references_resolve, |dog| {
    dog.start_scripted(S, &[]);
    let site = Site::start(dog, &[]);
    let text = site.text("/openapi.json");
    let document: Value = serde_json::from_str(&text).unwrap();
    for reference in text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    let answer = &document["paths"]["/api/v1/sessions/{name}"]["get"]["responses"]["200"];
    let reference = answer["content"]["application/json"]["schema"]["$ref"].as_str().unwrap();
    let fields =
        |of: &Value| of.as_object().unwrap().keys().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(fields(&document.pointer(&reference[1..]).unwrap()["properties"]), fields(&dog.show(S)));
});

scripted!(twenty_clients_that_poll_flat_out_cause_no_probe_no_write_and_no_change, |dog| {
    dog.configure("[recovery]\ntick = '1h'");
    dog.start_scripted(S, &["-m", "ask first"]);
    dog.wait(S, "needs_input");
    dog.repository_for_jobs();
    dog.add_job("j", "first: touch j", &[]);
    assert!(dog.jobs_settle());
    dog.wait("j", "asleep");
    // It returns once the run is cleared away.
    dog.ok(&["stop", "j"]);
    eventually("the tasks' folders to go", || {
        files_in(dog.state().join("jobs/tasks")).is_empty().then_some(())
    });
    let site = Site::start(dog, &[]);
    let document = site.json("/openapi.json");
    let paths =
        document["paths"].as_object().unwrap().iter().filter(|(_, methods)| methods["get"].is_object());
    let paths = paths.map(|(path, _)| {
        path.replace("/jobs/{name}", "/jobs/j")
            .replace("{name}", S)
            .replace("/search", "/search?text=first")
            .replace("{id}", dog.messages(S)[0]["id"].as_str().unwrap())
    });
    let lasts = |path: &String| ["/stream", "/wait", "/pool/health"].iter().any(|end| path.ends_with(end));
    let paths: Vec<String> = paths.filter(|path| !lasts(path)).collect();

    // A probe's answer would be committed, as evidence.
    let look = || (dog.show(S), dog.json(&["why", S]), dog.events(), files_under(dog.state()));
    let before = look();
    std::thread::scope(|scope| {
        for _ in 0..20 {
            scope.spawn(|| {
                paths.iter().cycle().take(3 * paths.len()).for_each(|path| drop(site.text(path)));
                assert!(follow(&site, None).next().is_some());
            });
        }
    });
    assert_eq!(look(), before);
});

scripted!(the_demo_serves_a_fleet_that_lives_and_leaves_nothing_behind, |dog| {
    dog.sandbox.script("kimi", "");
    let mut site = Site::of(&mut dog.command(&["demo", "--web", "--no-open"]));
    let has = |state: &str| {
        site.json("/api/v1/sessions").as_array().unwrap().iter().find(|it| it["state"] == state).cloned()
    };
    let asking = eventually("a session that asks", || has("needs_input"));
    eventually("a session that works", || has("working"));
    assert!(site.json("/api/v1/jobs").as_array().unwrap().iter().any(|job| job["state"] == "ready"));
    let offer = site.json("/page/launch-choices");
    assert_eq!(offer["agents"], json!([{"name": "scripted", "profile_of": null, "is_plain": false}]));
    assert_has(offer["environment"].as_str().unwrap(), "no keys");
    process::signal(site.server.0.id(), process::Signal::INT);
    assert!(site.server.0.wait().unwrap().success());
    process::wait_until_gone(number(&asking["pid"]));
    assert!(!PathBuf::from(asking["cwd"].as_str().unwrap()).exists() && !dog.home().exists());
});

scripted!(the_stream_sends_only_the_jobs_that_changed_and_the_metrics_count_them, |dog| {
    dog.repository_for_jobs();
    let backlog: String = (0..100).map(|number| format!("- [ ] j{number}: Do it\n")).collect();
    dog.ok_with_input(&["job", "import", "-", "--agent", "scripted", "--hold"], backlog);
    let site = Site::start(dog, &[]);
    let mut updates = follow(&site, None);
    assert_eq!(updates.next().unwrap()["jobs"].as_array().unwrap().len(), 100);

    dog.ok(&["job", "cancel", "j7"]);
    let update = updates.find(|update| update["jobs"] != json!([])).unwrap();
    assert_fits(&update["jobs"][0], json!({"name": "j7", "state": "cancelled"}));
    assert!(update["jobs"][1].is_null());
    assert_eq!(update["batches"][0]["jobs"], json!({"held": 99, "cancelled": 1}));
    assert_has(&site.text("/metrics"), "\ndogwatch_jobs{state=\"held\"} 99\n");
});
