//! A session's terminal in the real browser.

use dogwatch_testkit::{Browser, Reply, eventually, process};

use super::Site;
use crate::support::*;

fn open_terminal(dog: &Dog, site: &Site) -> Browser {
    let page = site.browse(dog);
    page.click("a.row");
    page.click("a:text-is('Terminal')");
    page.click(".glass[data-live]");
    page
}

fn converse(dog: &Dog, agent: &str, ready: &str) {
    dog.model().on("ping", Reply::text("pong from afar"));
    dog.ok(&["run", agent, "--name", S, "-d"]);
    dog.wait(S, "idle");
    dog.ask(S, "hello there");
    let site = Site::start(dog, &[]);
    let page = open_terminal(dog, &site);
    page.see(".screen:has-text('hello there')");
    page.see(&format!(".screen:has-text('{ready}')"));
    page.type_text("ping é");
    page.see(".screen:has-text('ping é')");
    page.press("Enter");
    page.see(".screen:has-text('pong from afar')");
    assert_eq!(dog.times_in_history("ping é"), 1);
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
