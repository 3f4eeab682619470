//! Who is told what, and how often.

use dogwatch_testkit::Reply;

use super::*;
use crate::sessions::past_sessions::{HOUR, prompt, transcript};
use crate::support::teams::{in_background, said};

real!(a_real_claudes_permission_request_notifies_once, |dog| {
    let server = Server::start();
    dog.configure(&server.notifier("webhook", "link = 'https://dash.example/'"));
    dog.model().once("go", Reply::bash("touch allowed"));
    dog.launch(S, Mode::Terminal, &["-m", "go"]);

    let told = server.next().body;
    let link = format!("https://dash.example/#/session/{}", dog.show(S)["id"].as_str().unwrap());
    assert_fits(&told, json!({"title": "s needs permission", "link": link, "count": 1}));
    assert_fits(&told["incidents"][0], json!({"kind": "needs_input", "detail": "touch allowed"}));
    assert_eq!(told["incidents"][0]["directory"], json!(dog.sandbox.work()));
    assert_has(
        told["text"].as_str().unwrap(),
        &format!("In {}:\ntouch allowed", dog.sandbox.work().display()),
    );
    dog.tried("webhook", "s needs permission");
    dog.ok(&["daemon", "restart"]);
    dog.ok(&["answer", S, "allow", "--request", told["incidents"][0]["request"].as_str().unwrap()]);
    dog.wait(S, "idle");
    server.assert_is_owed_nothing(dog);
});

scripted!(the_retry_cap_is_one_notification_across_daemon_restarts_and_healed_crashes_are_none, |dog| {
    let server = Server::start();
    dog.configure(&format!(
        "[recovery]\nmax_attempts = 2\nbackoff = '10ms'\n{}",
        server.notifier("webhook", "")
    ));
    dog.start_scripted(S, &["-m", "hello"]);
    for run in 1..=3 {
        dog.idle_in_run(S, run);
        dog.ok(&["daemon", "restart"]);
        kill(dog.pid(S));
    }
    assert_fits(
        &server.next().body["incidents"][0],
        json!({"session": S, "kind": "failed", "reason": "retry_cap"}),
    );
    dog.tried("webhook", "s has failed");
    dog.kill_daemon();
    server.assert_is_owed_nothing(dog);
});

scripted!(history_lanes_and_incidents_older_than_the_notifier_are_not_announced, |dog| {
    let server = Server::start();
    dog.start_asking("before-a-start");
    dog.ok(&["daemon", "stop"]);
    transcript(dog, 1, HOUR, &[&prompt(dog, HOUR), &""]);
    dog.scripted_teams(&server.notifier("webhook", ""), &["api", "web"]);
    dog.ask_team("web", "api", "hello");
    dog.event(json!({"kind": "found"}));
    assert_eq!(said(dog.inside("web->api", &["mark", "done"]).output()).0, 0);
    dog.ok(&["sleep", "web->api"]);
    server.assert_is_owed_nothing(dog);

    let later = Server::start();
    dog.reconfigure(&(later.notifier("webhook", "") + &server.notifier("webhook", "")));
    dog.start_asking(S);
    assert_eq!([&later, &server].map(|server| server.next().body["title"].take()), ["s needs permission"; 2]);
});

scripted!(what_is_owed_stays_with_its_notifier_when_the_config_is_reordered, |dog| {
    let (quiet, loud) = (Server::start(), Server::start());
    let [held, prompt] = [quiet.notifier("webhook", &quiet_now()), loud.notifier("webhook", "")];
    dog.configure(&format!("{held}{prompt}"));
    dog.start_asking(S);
    assert_eq!(loud.next().body["title"], "s needs permission");
    dog.event(json!({"kind": "notified"}));

    // One more for the same destination comes first, and then they swap while no daemon runs.
    let twin = quiet.notifier("webhook", "on = 'note'");
    dog.reconfigure(&format!("{twin}{held}{prompt}"));
    dog.ok(&["daemon", "stop"]);
    dog.configure(&(prompt + &twin + &quiet.notifier("webhook", "")));
    dog.ok(&["daemon", "start"]);
    assert_eq!(quiet.next().body["title"], "s needs permission");
    loud.assert_is_owed_nothing(dog);
});

scripted!(a_limit_is_announced_once_for_its_account, |dog| {
    let server = Server::start();
    dog.configure(&server.notifier("webhook", ""));
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| dog.start_scripted(name, &[]));
    let sends = names
        .map(|name| Background(in_background(dog.command(&["send", name, "use it all up for an hour"]))));
    assert_fits(&server.next().body["incidents"][0], json!({"kind": "limit", "reason": "usage_limit"}));
    for name in names {
        dog.event(json!({"session": name, "state": "limited"}));
    }
    drop(sends);
    server.assert_is_owed_nothing(dog);
});

scripted!(a_notifier_gets_the_kinds_that_it_chose, |dog| {
    let (of_work, of_notes) = (Server::start(), Server::start());
    dog.configure(
        &(of_work.notifier("webhook", "on = ['finished']") + &of_notes.notifier("webhook", "on = 'note'")),
    );
    dog.start_asking(S);
    assert_eq!(said(dog.inside(S, &["mark", "done", "--note", "all green"]).output()).0, 0);
    let note = dogwatch_api::NewNotification { text: "look at this".to_owned(), ..Default::default() };
    let client = dogwatch_api::Client::at(dog.state().join("daemon.sock"));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(client.notify(&note)).unwrap();

    assert_fits(&of_work.next().body, json!({"title": "s is done", "text": "all green"}));
    assert_fits(&of_notes.next().body, json!({"text": "look at this", "count": 1}));
});

scripted!(
    quiet_hours_hold_a_flood_through_a_restart_and_then_what_still_matters_is_one_notification,
    |dog| {
        let server = Server::start();
        dog.configure(&server.notifier("webhook", &quiet_now()));
        let names: Vec<String> = (0..31).map(|number| format!("s{number}")).collect();
        names.iter().for_each(|name| dog.start_scripted(name, &["-m", "ask first"]));
        names.iter().for_each(|name| drop(dog.wait(name, "needs_input")));
        dog.ok(&["answer", "s0", "allow"]);
        dog.kill_daemon();
        dog.wait("s0", "idle");

        // As an editor that empties the file first saves it.
        dog.reconfigure("");
        dog.reconfigure(&server.notifier("webhook", ""));

        let told = server.next().body;
        assert_fits(&told, json!({"title": "30 updates from your agents", "count": 30}));
        let lines: Vec<&str> = told["text"].as_str().unwrap().lines().collect();
        assert!(lines[0].ends_with(" needs permission: git push origin main"), "{lines:?}");
        assert_eq!(lines[10..], ["and 20 more"]);
    }
);

scripted!(with_no_notifier_there_is_no_warning, |dog| {
    dog.start_asking(S);
    assert_eq!(text(&dog.output(&["ls"]).stderr), "");
    dog.ok(&["daemon", "stop"]);
    assert!(dog.log().lines().all(|line| line.contains(" INFO ")), "{}", dog.log());
    assert_has(&dog.fails(&["notify", "test"]), "there are no notifiers; add a [[notify]] table");
});

scripted!(a_scratch_home_notifies_nobody, |dog| {
    let server = Server::start();
    dog.configure(&server.notifier("webhook", ""));
    dog.fails(&["smoke", "command", "--", "false"]);
    server.assert_is_owed_nothing(dog);
});
