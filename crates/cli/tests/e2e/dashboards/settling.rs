//! Settling the inbox's items on the page, and buttons that stay what a finger aimed at.

use serde_json::json;

use super::Site;
use crate::branches::github::{on_github, run, with_pull_request};
use crate::support::*;

real!(a_cap_is_raised_and_a_double_click_or_a_banner_hits_nothing_else, |dog| {
    dog.start_scripted(S, &["--max-tokens", "500", "-m", "hello"]);
    dog.wait(S, "needs_input");
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    let place = "JSON.stringify(document.querySelector('.card button').getBoundingClientRect())";
    page.see(".card button");
    let before = page.evaluate(place);
    dog.ok(&["daemon", "stop"]);
    page.see("#banner");
    assert_eq!(page.evaluate(place), before);
    dog.ok(&["daemon", "start"]);
    page.wait_until_gone("#banner");

    page.click("button:text-is('Raise the cap')");
    page.fill("dialog input", "600");
    page.press("Enter");
    assert_has(&page.see("dialog .problem"), "must be more than 1.1K tokens");
    page.fill("dialog input", "50000");
    page.press("Enter");
    page.see("text=Nothing needs you");
    assert_eq!(dog.show(S)["max_tokens"], 50_000);

    dog.ok(&["send", S, "take your time"]);
    page.click("a.row");
    page.double_click("button:text-is('Interrupt'):enabled[aria-disabled=false]");
    page.see(".title .chip[data-state=idle]");
    assert_eq!(dog.ask(S, "still there"), "done: still there");
    assert_eq!(dog.show(S)["run"], 1);

    // Once it is removed, the page asks for nothing more.
    dog.ok(&["rm", "-f", S]);
    page.see("text=There is no such session");
    let sent = page.evaluate(
        "new Promise((resolve) => {
            const [sent, send] = [[], WebSocket.prototype.send];
            WebSocket.prototype.send = function (data) { sent.push(data); send.call(this, data); };
            import('/assets/link.js').then(({ link }) => {
                const from = link.heardAt;
                const timer = setInterval(() => link.heardAt - from > 2500 && (clearInterval(timer), resolve(sent)), 50);
            });
        })",
    );
    assert_eq!(sent, json!([]));
    site.assert_one_clean_load(&page);
});

real!(the_morning_after_a_night_of_jobs_is_settled_on_the_page, |dog| {
    dog.start_scripted("good", &[]);
    dog.work_through_a_night();
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    assert_has(&page.see(".card:has-text('red needs you') pre"), "test_it ... FAILED");
    // The job, and not the session of that name.
    page.see(".card:has-text('good is ready to accept') h3 a[href='#/job/good']");
    assert_eq!(page.serious_faults(), [""; 0]);
    page.fill("input[type=search]", &format!("{} scripted ready", dog.sandbox.work().display()));
    page.wait_until_gone(".card:has-text('red needs you')");
    page.see(".card:has-text('good is ready to accept')");
    page.fill("input[type=search]", "");
    page.click(".card:has-text('good is ready to accept') button:text-is('Accept')");
    page.wait_until_gone(".card:has-text('good is ready')");
    assert_eq!(dog.sh(".", "git show main:good | xargs"), "1 2 3");

    page.click(".card:has-text('stuck needs you') button:text-is('Reply')");
    page.fill("dialog textarea", "first: touch postgres");
    page.click("button:text-is('Send to the agent')");
    page.see(".card:has-text('stuck is ready to accept')");

    page.click("#pages a:text-is('Jobs')");
    assert_has(&page.see("[data-column=Waiting] [data-job=late] .job-why"), "It waits for red (needs you)");
    page.click("[data-job=late] .relatives a[data-state=needs_you]");
    page.click(".tabs a:text-is('Check')");
    assert_has(&page.see(".check-log pre"), "test_it ... FAILED");
    page.click("button:text-is('Cancel the job')");
    page.see(".title .chip[data-state=cancelled]");
    page.click("button:text-is('Retry')");
    page.wait_until_gone(".title .chip[data-state=cancelled]");

    page.go(&format!("{}/#/job/weak", site.origin));
    page.see(".flags li:has-text('its own check runs: check.sh')");
    site.assert_one_clean_load(&page);
});

real!(a_job_that_conflicts_with_the_persons_branch_is_taken_on_from_the_page, |dog| {
    dog.repository_for_jobs();
    dog.add_job("good", "first: seq 3 > good\nreply: dogwatch mark user_review", &[]);
    dog.jobs_settle();
    let mine = dog.sh(".", "echo mine > good; git add good; git commit -qm mine; git rev-parse HEAD");
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.click(".card button:text-is('Accept')");
    assert_has(&page.see("dialog"), "conflicts with the jobs in good");
    page.click("dialog button:text-is('Merge')");
    page.wait_until_gone("dialog");
    assert_eq!(site.json("/api/v1/batches")[0]["base_commit"], mine);
    dog.event(json!({"kind": "job", "job": "good", "job_reason": "conflict"}));
    site.assert_one_clean_load(&page);
});

real!(a_pull_request_a_kept_worktree_and_a_full_pool_are_settled_on_the_page, |dog| {
    let github = on_github(dog, "[reactions]\nmax_conflicts = 0");
    let tree = with_pull_request(dog, &github, S, 1);
    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    github.change_pull(1, json!({"mergeable": false, "mergeable_state": "dirty"}));
    page.click(".card[data-kind=conflicting] a:text-is('Reply')");
    page.fill(".composer textarea", "Keep both sides");
    page.press("Enter");
    page.wait_until_gone(".card");
    page.back();
    github.put("/commits/a1/check-runs", json!([run(1, "test", "success")]));
    github.change_pull(1, json!({"mergeable": true, "mergeable_state": "clean"}));
    page.see(".card[data-kind=mergeable] a.button[href='https://github.com/acme/api/pull/1']");

    dog.sh(&tree, "echo more > notes");
    github.change_pull(1, json!({"state": "closed", "merged_at": jiff::Timestamp::now()}));
    page.click(".card[data-kind=worktree_kept] a:text-is('Changes')");
    page.see(".file[data-path=notes]");
    page.back();
    page.click(".card[data-kind=worktree_kept] button:text-is('Save and remove')");
    let toast = page.see(".toast:has-text('Removed')");
    let saved = toast.split_whitespace().find(|word| word.starts_with("refs/")).expect(&toast);
    assert_eq!((dog.sh(".", &format!("git show {saved}:notes")), tree.exists()), ("more".to_owned(), false));

    dog.scripted_teams("[pool]\nmax_processes = 1\n[watch]\ndetect_deadline = '100ms'", &["a", "b"]);
    dog.ask_team("user", "a", "hello");
    dog.ok(&["auto", "off", "user->a"]);
    let id = dog.ok(&["ask", "b", "hello", "--no-wait"]);
    page.click(".card[data-kind=pool_full] button:text-is('Turn auto on')");
    dog.event(json!({"id": id, "status": "answered"}));
    page.see("text=Nothing needs you");
    site.assert_one_clean_load(&page);
});
