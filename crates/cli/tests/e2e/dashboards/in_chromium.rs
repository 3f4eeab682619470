//! The pages, in the real browser.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use dogwatch_testkit::{Browser, Reply, process};
use serde_json::json;

use super::{HOSTILE, Site};
use crate::agents::real_requests::question;
use crate::support::*;

real!(a_real_permission_is_shown_exactly_and_allowed_or_denied_with_a_click, |dog| {
    let command = "touch allowed &&\n  echo '<i>done</i>'";
    dog.model().once("first", Reply::bash(command));
    dog.model().once("second", Reply::bash("touch denied"));
    dog.model().once("choose", Reply::question("Which one?", &["2", "Deny", "1"]));
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.see("text=No sessions yet");
    dog.launch(S, Mode::Headless, &["-m", "first"]);
    assert_eq!(page.see(".card pre"), command);
    assert_eq!(page.see(".circumstances code"), dog.sandbox.work().display().to_string());
    assert_eq!(page.evaluate("document.title"), "(1) dogwatch");
    page.click("button:text-is('Allow')");
    page.see("text=Nothing needs you");

    page.click("a.row");
    page.fill(".composer textarea", "second");
    page.press("Enter");
    page.click(".card:has-text('touch denied') button:text-is('Deny')");
    page.see(".title .chip[data-state=idle]");
    assert_eq!(["allowed", "denied"].map(|file| dog.sandbox.work().join(file).exists()), [true, false]);

    page.fill(".composer textarea", "choose");
    page.click("button:text-is('Send')");
    page.click(".card:has-text('Which one?') button:text-is('Deny')");
    dog.model().wait_for(|request| request.tool_results.iter().any(|it| it.contains("=\"Deny\"")));
    dog.model().once("again", Reply::question("How many?", &["2", "4", "1"]));
    dog.ok(&["send", S, "again"]);
    page.click(".card:has-text('How many?') button:text-is('2')");
    page.see(".toast.done:has-text('option 1 \"2\"')");
    dog.model().wait_for(|request| request.tool_results.iter().any(|it| it.contains("=\"2\"")));

    let options =
        ["api", "web", "db"].map(|label| json!({"label": label, "description": format!("all of {label}")}));
    let parts =
        json!({"question": "Which parts?", "header": "Parts", "multiSelect": true, "options": options});
    dog.model().once("parts", Reply::tool("AskUserQuestion", json!({"questions": [parts]})));
    dog.ok(&["send", S, "parts"]);
    page.click("label:has-text('all of db')");
    page.fill(".questions textarea", "1");
    page.click("button:text-is('Answer')");
    dog.model().wait_for(|request| request.tool_results.iter().any(|it| it.contains("=\"db, 1\"")));
    assert_eq!(dog.messages(S).len(), 5);

    // In a terminal, several questions take a page each, and then one to submit them.
    let both = [parts, question("Which first?", &["api", "web"], false)];
    dog.model().once("both", Reply::tool("AskUserQuestion", json!({"questions": both})));
    dog.launch("t", Mode::Terminal, &["-m", "both"]);
    page.go(&format!("{}/#/session/t", site.origin));
    page.click(".later summary:has-text('Which first?')");
    page.see(".later li:has-text('web') :text-is('about 2')");
    page.click("label:has-text('all of db')");
    page.click("button:text-is('Answer')");
    page.click(".card:has-text('Question 2 of 2') button:text-is('web')");
    assert_eq!(
        page.see(".card:has(button:text-is('Submit answers')) .detail"),
        "Submit these answers?\nParts:  db\nPick:   web"
    );
    page.click("button:text-is('Submit answers')");
    dog.model().wait_for(|request| request.tool_results.iter().any(|it| it.contains("first?\"=\"web\"")));

    // A message says what holds it.
    dog.wait("t", "idle");
    page.click("a:text-is('Terminal')");
    page.click(".glass[data-live]");
    page.type_text("half a thought");
    page.see(".screen:has-text('half a thought')");
    page.click("a:text-is('Chat')");
    page.fill(".composer textarea", "held back");
    page.press("Enter");
    page.see(".bubble:has-text('its prompt box') a:text-is('Terminal')");
    dog.ok(&["stop", "t"]);
    page.click(".bubble button:text-is('Resume')");
    page.see(".entry:has-text('ack: held back')");

    page.fill(".composer textarea", "/nonesuch");
    page.click(".composer button:text-is('Run')");
    page.see(".bubble[data-status=failed]:has-text('Unknown command: /nonesuch')");
    page.fill(".composer textarea", "/rename watched");
    page.press("Enter");
    page.see(".entry:has-text('renamed to: watched')");
    page.fill(".composer textarea", "/rename is a command");
    page.click(".composer button:text-is('As text')");
    page.see(".entry:has-text('ack: Message: /rename is a command')");
    site.assert_one_clean_load(&page);
});

real!(the_browser_stays_signed_in_and_another_port_never_sees_the_token, |dog| {
    let site = Site::start(dog, &[]);
    let page = Browser::open(dog.sandbox, &format!("{}/?token=wrong", site.origin));
    page.see("text=This browser isn't signed in");
    page.go(&format!("{}/?token={}", site.origin, site.token));
    page.see("text=No sessions yet");
    assert_eq!(page.evaluate("location.search"), "");

    // Like an agent's dev server. Its page is the request that it got.
    let neighbour = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = neighbour.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut stream in neighbour.incoming().map_while(Result::ok) {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let _ = write!(stream, "HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\n\r\n{request}");
        }
    });
    page.go(&format!("http://{address}/"));
    let seen = page.evaluate("[document.body.innerText, document.cookie, { ...localStorage }]").to_string();
    assert!(seen.contains("GET /") && !seen.contains(&site.token), "{seen}");

    page.go(&site.origin);
    page.see("text=No sessions yet");
    let _renewed = Site::start(dog, &["--new-token"]);
    page.see("text=This browser isn't signed in");
});

real!(a_button_can_not_answer_a_request_that_it_did_not_show, |dog| {
    dog.start_scripted(S, &["-m", "ask first"]);
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.see("button:text-is('Allow')[aria-disabled=false]");
    let shown = page.evaluate("(globalThis.old = document.querySelector('.card')).dataset.request");
    dog.ok(&["answer", S, "deny"]);
    dog.ok(&["send", S, "ask first, again"]);
    page.see(&format!(".card:not([data-request={shown}])"));
    page.evaluate("Object.assign(old.querySelector('button'), { ariaDisabled: 'false' }).click()");
    assert_has(&page.see(".toast"), "is now waiting on request");
    assert_eq!(dog.show(S)["state"], "needs_input");
});

real!(many_tabs_leave_a_connection_to_act_with_and_hidden_ones_keep_count, |dog| {
    dog.start_scripted(S, &["-m", "hello"]);
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.click("a.row");
    page.evaluate(
        "void (globalThis.until = async (isSo) => {
            while (!isSo()) await new Promise((goOn) => setTimeout(goOn, 50));
        })",
    );
    // Three more in sight, and five hidden.
    for is_hidden in (0..8).map(|count| count >= 3) {
        page.evaluate(&format!(
            "(async () => {{
                const tab = (globalThis.last = open(location.href));
                await until(() => tab.document.querySelector('.conversation .entry'));
                Object.defineProperty(tab.document, 'hidden', {{ value: {is_hidden} }});
                tab.document.dispatchEvent(new Event('visibilitychange'));
            }})()"
        ));
    }
    page.fill(".composer textarea", "ask first");
    page.press("Enter");
    page.see(".card pre");
    page.evaluate("until(() => last.document.title === '(1) dogwatch')");
});

real!(a_crash_and_its_recovery_appear_without_a_reload, |dog| {
    dog.model().once("work", Reply::bash("sleep 4711"));
    dog.start(Mode::Terminal);
    dog.ok(&["send", S, "work"]);
    dog.tool_is_running(S, "sleep 4711");
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.see("[data-group=working] .row");

    // Or it would be back before anyone could see it gone.
    dog.ok(&["auto", "off"]);
    kill(dog.pid(S));
    page.see(".card :text('is dead, with work open')");
    dog.ok(&["auto", "on"]);
    page.see("[data-group=resting] .row .chip[data-state=idle]");
    page.click("a.row");
    page.see(".conversation :text('has been resumed')");
    page.see("aside :text('killed by signal 9')");
    page.click("nav a:text('Timeline')");
    page.see("text=1 recovery");
    site.assert_one_clean_load(&page);
});

real!(the_page_says_when_it_is_disconnected_and_catches_up_afterwards, |dog| {
    dog.start_scripted(S, &[]);
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.see(".row");
    dog.ok(&["daemon", "stop"]);
    page.see("#banner:has-text('the daemon is not running')");
    page.click("#banner button:text-is('Start it')");
    page.wait_until_gone("#banner");

    let port = site.port().to_owned();
    process::kill9(site.server.0.id());
    page.see("#banner:has-text('Disconnected since'):has-text('server doesn')");
    drop(site);
    dog.ok(&["rename", S, "renamed"]);
    let site = Site::of(&mut dog.command(&["web", "--listen", &port]));
    page.see(".row:has-text('renamed')");
    page.wait_until_gone("#banner");
    site.assert_one_clean_load(&page);
});

real!(a_send_that_a_restart_leaves_in_doubt_says_so_and_is_never_doubled, |dog| {
    dog.start_scripted(S, &[]);
    let (site, proxy, page) = Site::on_phone(dog);
    page.tap("a.row");
    page.see("text=Nothing has been said yet");
    proxy.refuse(true);
    proxy.go_silent();
    page.fill(".composer textarea", "only once");
    page.tap(".composer button:text-is('Send')");
    page.see(".bubble[data-status=sending]");
    // Send is free again at once, whichever tab is shown.
    page.tap(".tabs a:text-is('Messages')");
    let port = site.port().to_owned();
    drop(site);
    let _site = Site::of(&mut dog.command(&["web", "--no-open", "--listen", &port, "--url", &proxy.url()]));
    proxy.refuse(false);
    proxy.reset();
    assert_has(&page.see(".bubble[data-status=uncertain]"), "may or may not have been done");
    page.reload();
    page.tap("button:text-is('Send again')");
    page.see(".ledger [data-status=answered]");
    page.wait_until_gone(".bubble");
    assert_eq!(dog.messages(S).len(), 1);
});

real!(markup_and_escape_codes_are_text_on_every_page, |dog| {
    let folder = dog.sandbox.work().join(HOSTILE.replace('/', ""));
    std::fs::create_dir(&folder).unwrap();
    dog.sandbox.trust(&folder);
    dog.model().once("say", Reply::text(HOSTILE));
    dog.model().once("ask", Reply::question(HOSTILE, &["<b>yes</b>", "no"]));
    dog.launch(S, Mode::Headless, &["--cwd", folder.to_str().unwrap()]);
    dog.ask(S, "say <b>this</b>");
    dog.ok(&["send", S, "ask"]);
    dog.wait(S, "needs_input");
    // A lane's name is the only kind that can hold any of it.
    dog.ok(&["team", "add", "api", "--agent", "scripted"]);
    dog.ok(&["ask", "api", "hello"]);

    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    let as_text = r"<b>x</b><img src=x onerror=alert(1)>\u{1b}]0;owned\u{7}\u{1b}[31m\u{202e}";
    let session = format!("session/{}", dog.show(S)["id"].as_str().unwrap());
    let places = [
        ("", ".card .detail", as_text),
        ("", ".card button", "<b>yes</b>"),
        ("", ".card .path", "<img src=x"),
        ("", ".row .name", "user->api"),
        (&format!("{session}/why"), ".pane .summary", r"\u{1b}[31m"),
        (&session, "[data-speaker=user] .text", "say <b>this</b>"),
        (&session, "[data-speaker=agent] .text", as_text),
        (&format!("{session}/messages"), ".reply", as_text),
        (&format!("{session}/why"), ".why dl", "agent"),
        ("timeline", "main a:has-text('user')", "user->api"),
        ("usage", "td a:has-text('user')", "user->api"),
        ("pool", "td a", "user->api"),
    ];
    page.resize(360, 700);
    for (route, selector, wanted) in places {
        page.go(&format!("{}/#/{route}", site.origin));
        assert_has(&page.see(selector), wanted);
        let faults = "[document.querySelectorAll('main img').length, document.documentElement.scrollWidth - innerWidth]";
        assert_eq!(page.evaluate(faults), json!([0, 0]), "{route}");
    }
    assert_eq!(page.evaluate("document.querySelector('.brand img').naturalWidth > 0"), true);
    site.assert_one_clean_load(&page);
});

real!(the_keyboard_alone_filters_opens_and_stops_a_session, |dog| {
    for name in ["api", "web"] {
        dog.start_scripted(name, &[]);
        dog.wait(name, "idle");
    }
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.see(".row:has-text('api')");
    page.type_text("/web");
    page.wait_until_gone(".row:has-text('api')");
    ["Tab", "j", "Enter"].iter().for_each(|key| page.press(key));
    page.see("h1:text-is('web')");
    ["Tab", "Tab", "Tab"].iter().for_each(|key| page.press(key));
    assert_eq!(page.see(":focus"), "Stop");
    page.press("Enter");
    page.see(".title .chip[data-state=stopped]");
    assert_eq!(dog.show("api")["state"], "idle");
});
