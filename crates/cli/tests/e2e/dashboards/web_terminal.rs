//! A session's terminal in the real browser.

use dogwatch_testkit::{Browser, Reply, TlsProxy, eventually, process};
use serde_json::json;

use super::Site;
use crate::support::*;

fn open_terminal(dog: &Dog, site: &Site) -> Browser {
    let page = site.browse(dog);
    page.click("a.row");
    page.click("a:text-is('Terminal')");
    page.click(".glass[data-live]");
    page
}

fn open_on_a_phone(dog: &Dog, site: &Site, origin: &str) -> Browser {
    let page = Browser::phone(dog.sandbox, &format!("{origin}/?token={}", site.token));
    page.tap("a.row");
    page.tap("a:text-is('Terminal')");
    page.tap(".glass[data-live]");
    page
}

fn shows(page: &Browser, text: &str) -> bool {
    page.see(".screen").contains(text)
}

/// A key as Android's keyboards press it: the page sees only the code 229, and then what became of the text.
fn edit_as_android(page: &Browser, command: &str) {
    let key = json!({"type": "rawKeyDown", "key": "Unidentified", "windowsVirtualKeyCode": 229, "commands": [command]});
    page.cdp("Input.dispatchKeyEvent", key);
}

/// Puts a word in place of the last `length` characters.
fn autocorrect(page: &Browser, length: usize, word: &str) {
    (0..length).for_each(|_| edit_as_android(page, "moveBackwardAndModifySelection"));
    page.insert_text(word);
}

fn converse(dog: &Dog, agent: &str, ready: &str) {
    let verses: String = (1..=70).map(|number| format!("verse {number:02}\n\n")).collect();
    dog.model().on("recite", Reply::text(&verses));
    dog.model().on("ping", Reply::text("pong from afar"));
    dog.ok(&["run", agent, "--name", S, "-d"]);
    dog.wait(S, "idle");
    dog.ask(S, "recite");
    let site = Site::start(dog, &[]);
    let page = open_on_a_phone(dog, &site, &site.origin);
    page.see(".screen:has-text('verse 70')");
    page.see(&format!(".screen:has-text('{ready}')"));
    assert!(!shows(&page, "verse 01"));
    eventually("a swipe to reach the top", || {
        page.swipe(".screen", 0, 300);
        shows(&page, "verse 01").then_some(())
    });
    eventually("the wheel to reach the bottom", || {
        page.wheel(".screen", 600);
        shows(&page, "verse 70").then_some(())
    });

    page.insert_text("ping é\nline two\n");
    page.insert_text("teh");
    page.see(".screen:has-text('teh')");
    autocorrect(&page, 3, "the ");
    page.compose("end");
    page.tap(".keys :text-is('Enter')");
    page.see(".screen:has-text('pong from afar')");
    assert_eq!(dog.model().last_history(), ["recite", "ping é\nline two\nthe end"]);
    site.assert_one_clean_load(&page);
}

real!(a_person_types_to_claude, |dog| { converse(dog, "claude", "❯") });
real!(a_person_types_to_codex, |dog| { converse(dog, "codex", "›") });
real!(a_person_types_to_opencode, |dog| { converse(dog, "opencode", "commands") });

real!(it_has_colours_keys_and_the_windows_size_and_follows_the_session_into_its_next_run, |dog| {
    let shell = ["run", "command", "--name", S, "-d", "--env", "PS1=shell> ", "--", "bash", "--norc"];
    dog.ok(&shell);
    let site = Site::start(dog, &[]);
    let page = open_terminal(dog, &site);
    page.see(".screen:has-text('shell>')");
    page.type_text("printf '\\e[1;31m<%s>x</b>\\e[0m\\e]0;owned\\a\\n' b; echo is-$((6 * 7)); sleep 600\n");
    assert_eq!(page.see(".screen .bold"), "<b>x</b>");
    assert_eq!(page.evaluate("document.title"), "dogwatch");
    page.see(".screen:has-text('is-42')");
    eventually("the command", || process::find("sleep 600").pop());
    page.press("Control+c");

    page.type_text("seq -f 'row %03g' 200\n");
    page.see(".screen:has-text('row 200')");
    page.wheel(".screen", -10_000);
    page.see(".screen:has-text('is-42')");
    page.click("text=Back to the bottom");
    page.see(".screen:has-text('row 200')");
    page.press("Shift+PageUp");
    page.wait_until_gone(".screen:has-text('row 200')");

    // Typing goes back to the bottom too.
    page.type_text("until ((COLUMNS < 70)); do sleep 0.1; done; echo is-$((7 * 7))\n");
    page.resize(390, 800);
    page.see(".screen:has-text('is-49')");

    dog.ok(&["restart", S]);
    page.see(".glass[data-live] .screen:has-text('shell>'):not(:has-text('is-49'))");
    page.type_text("echo is-$((8 * 8))\n");
    page.see(".screen:has-text('is-64')");
    site.assert_one_clean_load(&page);
});

real!(a_new_token_ends_an_open_one_before_its_next_key, |dog| {
    dog.ok(&["run", "command", "--name", S, "-d", "--", "cat"]);
    let site = Site::start(dog, &[]);
    let page = open_terminal(dog, &site);
    let renewed = Site::start(dog, &["--new-token"]);
    page.type_text("too late");
    page.wait_until_gone(".glass[data-live]");

    let page = open_terminal(dog, &renewed);
    page.type_text("in time");
    assert_eq!(page.see(".screen:has-text('in time')").trim(), "in time");
});

real!(a_phones_keys_arrive_once_or_the_terminal_says_that_they_may_not_have, |dog| {
    let record = r"seq -f 'row %03g' 200; stty raw; printf '\033[?2004hready'; exec cat > keys";
    dog.ok(&["run", "command", "--name", S, "-d", "--", "sh", "-c", record]);
    let mut proxy = TlsProxy::new(dog.sandbox);
    let site = Site::start(dog, &["--url", &proxy.url()]);
    proxy.serve(site.port());
    let page = open_on_a_phone(dog, &site, &proxy.url());
    page.see(".screen:has-text('ready')");
    let mut all = String::new();
    let mut arrives = |keys: &str| {
        all += keys;
        let read = || std::fs::read_to_string(dog.sandbox.work().join("keys")).ok();
        assert_eq!(eventually(keys, || read().filter(|it| it.len() >= all.len())), all);
    };

    page.compose("on");
    page.compose("one");
    assert_eq!(page.see(".composing :text-is('one')"), "one");
    page.press("Enter");
    // Its input method commits the word too.
    page.insert_text("one");
    arrives("one\r");
    page.compose("two");
    page.tap(".keys :text-is('Tab')");
    page.compose("thre");
    page.insert_text("three\n");
    arrives("two\tthree\r");
    page.insert_text("a\nb\nc");
    arrives("\x1b[200~a\rb\rc\x1b[201~");
    page.insert_text("teh");
    autocorrect(&page, 3, "the👍🏽");
    arrives("teh\x7f\x7fhe👍🏽");
    // Two more than this page has typed.
    (0..6).for_each(|_| edit_as_android(&page, "deleteBackward"));
    arrives(&"\x7f".repeat(6));

    page.tap(".keys :text-is('Paste')");
    page.fill(".paste-box textarea", "by\nhand");
    page.tap("text=Paste it");
    arrives("\x1b[200~by\rhand\x1b[201~");
    page.allow_clipboard();
    page.evaluate("navigator.clipboard.writeText('copied')");
    page.tap(".keys :text-is('Paste')");
    arrives("\x1b[200~copied\x1b[201~");

    page.tap(".keys :text-is('PgUp')");
    page.see("text=Back to the bottom");
    assert_eq!(page.serious_faults(), [""; 0]);
    page.tap(".keys :text-is('PgDn')");
    page.wait_until_gone("text=Back to the bottom");
    page.resize(320, 640);
    let misfits = "[...document.querySelectorAll('.keys button')].filter((it) => it.scrollWidth > it.clientWidth
        || it.getBoundingClientRect().right > innerWidth || it.getBoundingClientRect().bottom > innerHeight).length";
    assert_eq!(page.evaluate(misfits), 0);

    proxy.refuse(true);
    proxy.go_silent();
    page.insert_text("swallowed");
    page.see(".terminal-notices :text('may not have arrived')");
    page.see(".glass:not([data-live])");
    page.see(".terminal-notices :text('keys aren\\'t sent')");
    assert_eq!(page.serious_faults(), [""; 0]);
    page.insert_text("refused");
    proxy.refuse(false);
    proxy.reset();
    page.see(".glass[data-live]");
    page.insert_text("after");
    arrives("after");
    page.tap(".terminal-notices :text-is('OK')");
    page.wait_until_gone(".terminal-notices p");

    // From now on, each key seems to have been a minute on its way.
    page.evaluate("{ const now = Date.now; void (Date.now = () => now() - 60_000) }");
    page.press("Enter");
    page.tap(".terminal-notices p:has-text('were dropped') :text-is('Reconnect')");
    page.see(".glass[data-live]");
    page.insert_text("end");
    arrives("end");
    assert_eq!(page.seen()["errors"], json!([]));
});
