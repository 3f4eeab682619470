//! The list of sessions, the timeline, usage and the pool, on a narrow phone.

use dogwatch_testkit::{Browser, eventually};

use super::Site;
use crate::sessions::past_sessions::{HOUR, prompt, reply, transcript};

const LONG: &str = "migrate_the_billing_database_to_the_new_schema_at_night";

#[track_caller]
fn assert_fits_and_is_accessible(page: &Browser) {
    let outside = "[...document.querySelectorAll('main :is(td, a, button, .totals)')]
        .filter((it) => it.getBoundingClientRect().right > 320).map((it) => it.textContent)";
    assert_eq!(page.evaluate(outside).to_string(), "[]");
    assert_eq!(page.serious_faults(), [""; 0]);
}

real!(the_small_pages_need_neither_width_nor_hover, |dog| {
    for number in 1..=16 {
        transcript(dog, number, HOUR, &[&prompt(dog, HOUR), &reply(&format!("reply-{number}"), HOUR)]);
    }
    dog.repository_for_jobs();
    dog.add_job("good", "first: seq 3 > good\nreply: dogwatch mark user_review", &[]);
    dog.jobs_settle();
    let worker = eventually("the job's session to rest", || {
        let all = dog.json(&["ls", "--all"]);
        let worker = all.as_array()?.iter().find(|it| it["for_job"] == true && it["pid"].is_null())?;
        Some(format!("a.row[href$={}]", worker["id"]))
    });
    dog.start_scripted(LONG, &[]);
    dog.ask(LONG, "hello");
    dog.start_scripted("asker", &["-m", "ask first"]);
    dog.wait("asker", "needs_input");
    dog.start_scripted("ended", &[]);
    dog.ok(&["stop", "ended"]);
    dog.ok(&["team", "add", "api", "--agent", "scripted"]);
    dog.ok(&["ask", "api", "hello"]);
    let site = Site::start(dog, &[]);
    let page = Browser::phone(dog.sandbox, &format!("{}/?token={}", site.origin, site.token));
    page.resize(320, 480);

    page.see(".row");
    assert_eq!(page.evaluate(&format!("document.querySelectorAll('{worker}').length")), 0);
    let filter = "input[type=search]";
    page.fill(filter, "good");
    page.see(&worker);
    for words in ["scripted", "needs input", &dog.sandbox.work().display().to_string()] {
        page.fill(filter, "no such thing");
        page.wait_until_gone(".card");
        page.fill(filter, words);
        page.see(".card:has-text('asker')");
    }
    page.fill(filter, "stopped ended");
    page.press("Enter");
    page.see(".row:focus:has-text('ended')");
    ["/", "Escape"].iter().for_each(|key| page.press(key));
    assert_eq!(page.evaluate("document.querySelector('input[type=search]:not(:focus)').value"), "");
    ["/", "ArrowDown", "j", "j", "k", "k"].iter().for_each(|key| page.press(key));
    page.see(".card :focus");
    let is_uncovered = "{
        const { left, top } = document.activeElement.getBoundingClientRect();
        document.activeElement.contains(document.elementFromPoint(left + 2, top + 2))
    }";
    assert_eq!(page.evaluate(is_uncovered), true);
    assert_fits_and_is_accessible(&page);

    page.go(&format!("{}/#/timeline", site.origin));
    page.see(".legend :text-is('stopped')");
    page.tap(".band:has-text('asker') .track");
    page.press("End");
    page.see(".readout:has-text('needs input (permission) from')");
    assert_fits_and_is_accessible(&page);
    page.press("Escape");
    page.wait_until_gone(".band:has-text('asker') .readout");

    eventually("all to be counted", || (dog.json(&["usage"]).as_array()?.len() >= 18).then_some(()));
    page.go(&format!("{}/#/usage", site.origin));
    page.see(".shares tr:nth-child(18)");
    page.tap(".column:first-child");
    page.see(".readout:has-text(': 0 in')");
    page.tap("[aria-label=Later]");
    page.see(".column:nth-child(2)[data-chosen]");
    assert_fits_and_is_accessible(&page);

    page.go(&format!("{}/#/pool", site.origin));
    page.see("td:has-text('user->api')");
    page.see("td:has-text('scripted')");
    assert_fits_and_is_accessible(&page);
    site.assert_one_clean_load(&page);
});
