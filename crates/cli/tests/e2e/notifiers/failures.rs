//! Notifiers that refuse, fail or hang.

use std::time::Duration;

use dogwatch_testkit::{eventually, process};

use super::server::SILENCE;
use super::*;

scripted!(a_retry_honours_retry_after_and_survives_a_crash_with_a_bad_config, |dog| {
    let server = Server::answering(&["429 Too Many Requests\r\nretry-after: 3"]);
    dog.configure(&server.notifier("webhook", ""));
    dog.start_asking(S);
    let first = server.next();
    assert!(dog.tried("webhook", "s needs permission")["retry_at"].is_string());
    dog.kill_daemon();
    dog.configure("not TOML");
    dog.ok(&["daemon", "start"]);

    let second = server.next();
    assert!(second.at - first.at > Duration::from_millis(2500));
    assert_eq!(second.body, first.body);
});

scripted!(a_refusal_is_given_up_and_logged_at_error_without_its_secrets, |dog| {
    let server = Server::answering(&["404 Not Found"]);
    dog.configure(&server.notifier("webhook", &format!("token = 'tk_{SECRET}'")));
    dog.start_asking(S);
    server.next();

    assert_eq!(dog.tried("webhook", "s needs permission")["retry_at"], Value::Null);
    assert_has(&dog.log(), "ERROR couldn't tell webhook (the server answered 404 Not Found");
    assert_fits(&dog.show(S), json!({"state": "needs_input", "health": "ok"}));
    assert_fits(&dog.json(&["inbox"])[0], json!({"session": S, "kind": "permission"}));
    assert_has(&text(&dog.output(&["doctor"]).stdout), "the last try of webhook failed");
    server.assert_is_owed_nothing(dog);

    assert!(!dog.ok(&["config", "show"]).contains(SECRET));
    let has_secret = |path: &_| std::fs::read(path).is_ok_and(|bytes| text(&bytes).contains(SECRET));
    let copy = dog.state().join("last-good-config.toml");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&copy.metadata().unwrap()) & 0o777, 0o600);
    assert_eq!(files_in(dog.state()).into_iter().filter(has_secret).collect::<Vec<_>>(), [copy]);
});

scripted!(a_notifier_that_hangs_holds_up_neither_supervision_nor_another_nor_a_stop, |dog| {
    let (silent, sound) = (Server::answering(&[SILENCE]), Server::start());
    let program = "[[notify]]\nkind = 'exec'\ncommand = ['sleep', '4545']\ndelay = '0'\ntimeout = '5m'\n";
    dog.configure(&(silent.notifier("slack", "timeout = '5m'") + program + &sound.notifier("webhook", "")));
    dog.start_asking("asking");
    silent.next();
    sound.next();
    let hung = eventually("the program to run", || process::find("sleep 4545").pop());

    dog.start_scripted(S, &["-m", "hello"]);
    dog.idle_in_run(S, 1);
    kill(dog.pid(S));
    dog.idle_in_run(S, 2);
    sound.assert_is_owed_nothing(dog);
    dog.ok(&["daemon", "stop"]);
    if cfg!(target_os = "linux") {
        process::wait_until_gone(hung);
    }
});

scripted!(a_try_ends_at_its_timeout_with_all_that_it_started_and_is_repeated, |dog| {
    let server = Server::answering(&[SILENCE]);
    dog.sandbox.script("hang", "sleep 4646 & wait");
    let program = "[[notify]]\nkind = 'exec'\ncommand = ['hang']\ndelay = '0'\ntimeout = '500ms'\n";
    dog.configure(&(server.notifier("discord", "timeout = '500ms'") + program));
    dog.start_asking(S);

    assert_eq!(dog.tried("discord", "s needs permission")["error"], "no answer in 500ms");
    assert_eq!(dog.tried("exec", "s needs permission")["error"], "hang was ended after 500ms");
    assert_has(&dog.log(), "ERROR couldn't tell exec");
    dog.event(json!({"notifier": "discord", "error": null}));
    dog.ok(&["answer", S, "deny"]);
    eventually("its child to be gone", || process::find("sleep 4646").is_empty().then_some(()));
});
