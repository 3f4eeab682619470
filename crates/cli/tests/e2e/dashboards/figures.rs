//! What the page, the API and the commands say of time and cost that nobody knows.

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

use super::Site;
use crate::sessions::past_sessions::{HOUR, prompt, reply, transcript};
use crate::support::*;

real!(work_before_a_power_cut_stays_work_and_the_rest_is_unknown, |dog| {
    dog.start_scripted(S, &["-m", "take your time"]);
    dog.tool_is_running(S, "sleep 3600");
    let time = |text: &str| text.parse::<jiff::Timestamp>().ok();
    let began = time(dog.wait(S, "working")["since"].as_str().unwrap()).unwrap();
    // The tool is silent, so this is the only evidence that the work went on.
    eventually("the host to be noted as up", || {
        let noted = time(&std::fs::read_to_string(dog.state().join("last-up")).ok()?)?;
        (noted.duration_since(began).as_secs() >= 2).then_some(())
    });
    dog.cut_power();
    let seconds = || dog.json(&["digest"])[0]["seconds"].clone();
    let without_daemon = eventually("time to pass", || Some(seconds()).filter(|it| it["unknown"] != 0));

    dog.ok(&["daemon", "start"]);
    dog.idle_in_run(S, 2);
    for seconds in [without_daemon, seconds()] {
        assert!(number(&seconds["working"]) >= 2 && number(&seconds["unknown"]) >= 1, "{seconds}");
    }
    assert_has(&dog.ok(&["digest"]), "s unknown");
    let site = Site::start(dog, &[]);
    let band = &site.json("/api/v1/timeline")[0];
    let states: Vec<&Value> = band["spans"].as_array().unwrap().iter().map(|span| &span["state"]).collect();
    assert!(states.windows(3).any(|three| json!(three) == json!(["working", "unknown", "dead"])), "{band}");
    let page = site.browse(dog);
    page.click("nav a:text('Timeline')");
    page.see(".track [data-state=unknown]");
    assert_has(&page.see(".totals"), "s unknown");
});

real!(a_cost_total_that_leaves_a_session_out_says_so, |dog| {
    transcript(dog, 1, HOUR, &[&prompt(dog, HOUR), &reply("unpriced", HOUR)]);
    dog.start_scripted(S, &[]);
    dog.ask(S, "hello");
    eventually("both to be counted", || (dog.json(&["usage"]).as_array()?.len() == 2).then_some(()));
    let table = dog.ok(&["usage"]);
    ["$0.01+", "leaves out the sessions"].iter().for_each(|words| assert_has(&table, words));
    assert!(!dog.ok(&["usage", "--session", S]).contains('+'));

    let site = Site::start(dog, &[]);
    let page = site.browse(dog);
    page.go(&format!("{}/#/usage", site.origin));
    page.see("text=$0.01, without 1 session of unknown cost");
});
