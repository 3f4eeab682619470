//! The real Claude Code from a phone, behind a TLS proxy whose connections fail.

use dogwatch_testkit::{Browser, Gate, Reply, Request, eventually};
use serde_json::json;

use super::Site;
use crate::jobs::CHECK;
use crate::support::uploads::noisy_png;
use crate::support::*;

const GREETING: &str = "def greet(name):\n    return \"Bonjour \" + name  # see @/etc/hostname\n";
const DONE: &str = "That is **done**.\ndogwatch mark done";

#[track_caller]
fn assert_accessible(page: &Browser) {
    assert_eq!(page.serious_faults(), [""; 0]);
    assert_eq!(page.evaluate("document.documentElement.scrollWidth - innerWidth"), 0);
}

/// Asks, writes what the answer says, and takes up a comment.
fn greeter(request: &Request) -> Reply {
    let result = request.tool_results.concat();
    if request.text.contains("greet.py:2") {
        Reply::tool(
            "Edit",
            json!({"file_path": "greet.py", "old_string": "+ name", "new_string": "+ name + \"!\""}),
        )
    } else if request.text.contains("Greet people") {
        Reply::question("In which language?", &["English", "German"])
    } else if result.contains("=\"French, please\"") {
        Reply::tool("Write", json!({"file_path": "greet.py", "content": GREETING}))
    } else {
        Reply::text(DONE)
    }
}

real!(a_job_is_added_answered_reviewed_and_accepted, |dog| {
    dog.repository_for_jobs();
    let work = dog.sandbox.work();
    dog.configure(&format!("[projects.{work:?}]\ncheck = {CHECK:?}"));
    dog.model().answer_with(greeter);
    let (_site, proxy, page) = Site::on_phone(dog);

    page.tap("#pages a:text-is('Jobs')");
    page.tap("a:text-is('Add jobs')");
    assert_has(&page.see(".start-environment:not(:empty)"), "the shell that ran");
    page.fill("textarea[name=text]", "Greet people");
    proxy.reset();
    page.tap("button:text-is('Add job')");
    let name = page.see(".job h1");

    // A half-typed answer outlasts a reload, and its receipt is lost.
    page.fill(".card:has-text('In which language?') textarea", "French, please");
    page.reload();
    page.see("button:text-is('Answer')[aria-disabled=false]");
    assert_eq!(page.evaluate("document.querySelector('.card textarea').value"), "French, please");
    assert_accessible(&page);
    proxy.lose_answers();
    page.tap("button:text-is('Answer')");
    dog.model().wait_for(|request| request.tool_results.concat().contains("French"));
    proxy.reset();
    page.see(".title .chip[data-state=ready]");

    page.tap("#pages a:text-is('Jobs')");
    page.see("[data-column=Ready] .job-card:has-text('1 file')");
    assert_accessible(&page);
    page.tap(".job-card a");
    page.see(".line .is-keyword:text-is('def')");
    page.tap(".line[data-number='2']");
    page.insert_text("End with an exclamation mark");
    page.reload();
    page.see(".line[data-number='2'] + .comment");
    assert_accessible(&page);

    // The revision arrives, and the page is reloaded before it has heard so.
    page.tap("button:text-is('Send 1 comment')");
    assert_accessible(&page);
    proxy.lose_answers();
    page.tap("button:text-is('Send to the agent')");
    let revision = dog.model().wait_for(|request| request.text.contains("greet.py:2")).text;
    assert_has(
        &revision,
        "> return \"Bonjour \" + name  # see \\@/etc/hostname\nEnd with an exclamation mark",
    );
    proxy.reset();
    page.reload();
    page.see(".line:has-text('\"!\"')");
    page.see(".decisions button:text-is('Request changes')");
    page.see(".title .chip[data-state=ready]");

    page.tap(".tabs a:text-is('Check')");
    page.see(".chip[data-state=passed]");
    proxy.reset();
    page.tap("button:text-is('Accept')");
    page.see(".title .chip[data-state=accepted]");
    assert_has(&dog.sh(".", "git show main:greet.py"), "\"Bonjour \" + name + \"!\"");
    assert_eq!(dog.json(&["jobs", "--all"]).as_array().unwrap().len(), 1);
    assert_eq!(dog.job(&name)["rounds"], 1);
    assert_eq!(dog.model().last_history().iter().filter(|it| it.contains("exclamation")).count(), 1);
    assert_eq!(page.seen()["errors"], json!([]));
    assert_eq!(page.seen()["origins"], json!([proxy.url()]));
});

real!(a_conversation_streams_and_no_lost_connection_doubles_or_hides_a_message, |dog| {
    dog.sandbox.write("notes.py", "count = 1\n");
    dog.local_repository();
    let notes = dog.sandbox.work().join("notes.py");
    let gate = Gate::new();
    let start = "## Plan\n\n![x](https://example.com/x.png) and `code`\n\n```rust\nlet first";
    dog.model().once("explain", Reply::gated(start, &gate, " = 1;\n```\n\nThe end."));
    dog.model().once("read it", Reply::tool("Read", json!({"file_path": notes})));
    dog.model().once(
        "edit it",
        Reply::tool(
            "Edit",
            json!({"file_path": notes, "old_string": "count = 1", "new_string": "count = 2"}),
        ),
    );
    dog.model().once("fail", Reply::tool("Read", json!({"file_path": "missing.txt"})));
    dog.launch(S, Mode::Headless, &["-m", "explain"]);
    let (_site, proxy, page) = Site::on_phone(dog);
    let send = |text: &str| {
        page.fill(".composer textarea", text);
        page.tap(".composer button:text-is('Send')");
    };
    page.go(&format!("{}/#/session/{S}", proxy.url()));
    page.see(".partial h3:text-is('Plan')");
    page.see(".partial pre .is-keyword:text-is('let')");

    // Queued in place, although the receipt is lost and the same words are sent again.
    proxy.refuse(true);
    proxy.lose_answers();
    send("read it");
    eventually("the message", || (dog.messages(S).len() == 2).then_some(()));
    send("read it ");
    proxy.refuse(false);
    proxy.reset();
    page.see(".bubble[data-status=queued]:has-text('read it')");
    page.wait_until_gone(".bubble[data-status=sending]");
    assert_eq!(dog.messages(S).len(), 2);
    gate.open();
    page.see(".entry[data-speaker=agent]:has-text('The end.')");
    page.see(".entry[data-speaker=tool] summary:has-text('Read'):has-text('notes.py')");
    assert_eq!(page.evaluate("document.querySelectorAll('.flow h3, .flow img').length"), 1);

    // No end of the connection is ever seen. The page finds out, says so, and sends on a new one.
    dog.wait(S, "idle");
    proxy.refuse(true);
    proxy.go_silent();
    send("edit it");
    page.see("#banner");
    proxy.refuse(false);
    assert_has(&page.see(".card .line[data-kind='+']"), "count = 2");
    page.wait_until_gone("#banner");
    assert_accessible(&page);
    page.tap("button:text-is('Allow')");
    page.see(".entry .line[data-kind='-'][data-number='1']:has-text('count = 1')");

    page.fill(".composer textarea", "fail, with a file");
    page.attach_file(".composer input", dog.sandbox.write(dog.sandbox.root().join("my list.txt"), "eggs\n"));
    page.see(".attached button[aria-label='Remove my list.txt']");
    page.attach_file(".composer input", dog.sandbox.write(dog.sandbox.root().join("a.png"), noisy_png(8)));
    page.see(".attached canvas");
    page.tap(".tabs a:text-is('Changes')");
    page.see(".file[data-path='notes.py'] .line:has-text('count = 2')");
    page.back();
    page.reload();
    page.see(".attached li");
    page.tap(".composer button:text-is('Send')");
    // Once nothing more comes, which would move it.
    page.see(".entry[data-failed] + .entry");
    page.see(".title .chip[data-state=idle]");
    page.tap(".entry[data-failed] summary");
    assert_has(&page.see(".entry[data-failed] .output"), "does not exist");
    assert_eq!(dog.messages(S)[3]["attachments"][0]["name"], "my list.txt");
    assert_eq!(dog.messages(S)[3]["attachments"][1]["name"], "a.png");
    assert_eq!(["read it", "edit it"].map(|text| dog.times_in_history(text)), [1, 1]);

    page.resize(320, 568);
    page.set_dark(true);
    assert_accessible(&page);
    assert_eq!(
        page.evaluate("document.querySelector('.conversation').clientHeight > 0.6 * innerHeight"),
        true
    );
    assert_eq!(page.seen()["errors"], json!([]));
    assert_eq!(page.seen()["origins"], json!([proxy.url()]));
});
