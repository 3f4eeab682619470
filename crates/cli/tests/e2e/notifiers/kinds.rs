//! What each kind of notifier gets, and `notify test`.

use super::*;
use crate::support::teams::said;

scripted!(each_kind_gets_its_own_form_and_an_agents_text_stays_text, |dog| {
    let servers = ["ntfy", "slack", "discord", "webhook"].map(|kind| (kind, Server::start()));
    let more =
        |kind| format!("link = 'https://dash'\n{}", if kind == "ntfy" { "token = 'tk_1'" } else { "" });
    let tables: String = servers.iter().map(|(kind, server)| server.notifier(kind, &more(*kind))).collect();
    for program in ["notify-send", "osascript"] {
        dog.sandbox.script(program, "printf '%s\\n' \"$@\" > \"$HOME/desktop\"");
    }
    dog.sandbox.script("tell", "printf '%s' \"$1\" > \"$HOME/argument\"; cat > \"$HOME/input\"");
    let programs = "[[notify]]\nkind = 'desktop'\ndelay = '0'\n\
                    [[notify]]\nkind = 'exec'\ncommand = ['tell', '$HOME; *']\ndelay = '0'";
    dog.configure(&(tables + programs));
    dog.start_scripted(S, &[]);
    let note = "<!channel> @everyone $(touch \"$HOME/ran\")\nX-Email: me";
    assert_eq!(said(dog.inside(S, &["mark", "done", "--note", note]).output()).0, 0);

    let [ntfy, slack, discord, webhook] = servers.map(|(_, server)| server.next());
    let link = format!("https://dash/#/session/{}", dog.show(S)["id"].as_str().unwrap());
    assert_eq!(
        ntfy.body,
        json!({"topic": SECRET, "title": "s is done", "message": note, "priority": 3, "click": link})
    );
    assert_eq!((ntfy.target.as_str(), ntfy.headers["authorization"].as_str()), ("/", "Bearer tk_1"));
    assert_has(&slack.body["blocks"][1].to_string(), "&lt;!channel&gt;");
    assert_eq!(slack.body["blocks"][2]["text"]["text"], format!("<{link}|Open in dogwatch>"));
    assert_eq!(discord.body["content"], format!("**s is done**\n```\n{note}\n```\n<{link}>"));
    assert_eq!(discord.target, format!("/{SECRET}?wait=true"));
    assert_eq!(webhook.headers["content-type"], "application/json");

    let read = |file| std::fs::read_to_string(dog.sandbox.home().join(file)).unwrap();
    for notifier in ["exec", "desktop"] {
        assert_eq!(dog.tried(notifier, "s is done")["error"], Value::Null);
    }
    assert_eq!(serde_json::from_str::<Value>(&read("input")).unwrap()["incidents"][0]["detail"], note);
    assert_eq!(read("argument"), "$HOME; *");
    assert_has(&read("desktop"), "--\ns is done\n");
    assert!(!dog.sandbox.home().join("ran").exists());
});

scripted!(a_notification_calls_its_host_what_the_listings_do, |dog| {
    let server = Server::start();
    dog.configure(&format!("[fleet]\nhost = 'kennel'\n{}", server.notifier("webhook", "")));
    dog.start_asking(S);
    assert_eq!([&server.next().body["host"], &dog.show(S)["host"]], ["kennel"; 2]);
    dog.ok(&["notify", "test"]);
    assert_eq!(server.next().body["host"], "kennel");
});

scripted!(notify_test_says_how_each_went_and_fails_if_any_did, |dog| {
    let (sound, moved) = (Server::start(), Server::answering(&["301 Moved Permanently\r\nlocation: /"]));
    dog.configure(&sound.notifier("slack", &quiet_now()));
    assert_has(&dog.ok(&["notify", "test"]), "sent    slack, but its quiet hours hold real ones until ");
    assert_eq!(sound.next().body["text"], "dogwatch test");

    dog.sandbox.script("moan", "echo no such user >&2; exit 3");
    let programs =
        ["moan", "absent"].map(|name| format!("[[notify]]\nkind = 'exec'\ncommand = ['{name}']\n"));
    dog.configure(&(moved.notifier("slack", "") + &programs.concat() + &sound.notifier("slack", "")));
    let expected = [
        "failed  slack: the server answered 301 Moved Permanently; set `url` to where it redirects",
        "        it said: /[hidden]",
        "failed  exec: moan ended with exit status: 3",
        "        it said: no such user",
        "failed  exec-2: can't find absent; install it, or put it on the daemon's PATH",
        "sent    slack-2",
    ];
    assert_eq!(said(dog.command(&["notify", "test"]).output()), (1, expected.join("\n")));
    assert!(!dog.state().exists());
});

scripted!(notify_test_has_the_daemons_environment_and_not_the_shells, |dog| {
    dog.sandbox.script("tell", "echo \"$KEY/$USER\" > \"$HOME/seen\"");
    dog.configure("[[notify]]\nkind = 'exec'\ncommand = ['tell']");
    let seen = || {
        let mut test = dog.command(&["notify", "test"]);
        assert_eq!(said(test.envs([("KEY", "k"), ("USER", "shell")]).output()).0, 0);
        std::fs::read_to_string(dog.sandbox.home().join("seen")).unwrap()
    };
    assert_eq!(seen(), "/shell\n");
    assert_eq!(said(dog.command(&["daemon", "start"]).env("USER", "daemon").output()).0, 0);
    assert_eq!(seen(), "/daemon\n");
});

scripted!(a_proxy_is_asked_for_a_tunnel_and_sees_no_secret, |dog| {
    let proxy = Server::answering(&["403 Forbidden"]);
    let url = format!("https://localhost:1/{SECRET}");
    dog.configure(&format!("[[notify]]\nkind = 'slack'\nurl = '{url}'\nproxy = 'http://{}'", proxy.address));
    let outcome = said(dog.command(&["notify", "test"]).output());
    assert_eq!(outcome, (1, "failed  slack: the proxy refused to connect".to_owned()));
    assert_eq!(proxy.next().target, "localhost:1");
});
