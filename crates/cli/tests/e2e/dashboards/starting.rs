//! Starting sessions and adding jobs from the page.

use dogwatch_testkit::{Browser, eventually};
use serde_json::{Value, json};

use super::Site;
use crate::jobs::CHECK;
use crate::support::*;

const PROFILE: &str = "[profiles.quick]\nagent = 'scripted'\n";

impl Site {
    /// A route under `/page`, and its status.
    pub fn page_route(&self, line: &str, host: &str, body: Value) -> (u16, Value) {
        let (bearer, body) = (self.bearer(), if body.is_null() { String::new() } else { body.to_string() });
        let headers = [("authorization", &*bearer), ("dogwatch-host", host)];
        let mut response = self.request(&line.replacen(' ', " /page", 1), &headers, &body);
        let answer = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&answer).expect(&answer))
    }

    #[track_caller]
    pub fn done(&self, line: &str, host: &str, body: Value) -> Value {
        let (status, answer) = self.page_route(line, host, body);
        assert_eq!(status, 200, "{line}: {answer}");
        answer
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, host: &str, body: Value, why: &str) {
        let (status, answer) = self.page_route(line, host, body);
        assert!(status >= 400, "{line}: {answer}");
        assert_has(answer["error"].as_str().unwrap(), why);
    }

    /// A server whose environment alone has `WHOSE=web`.
    pub fn with_own_variable(dog: &Dog) -> Self {
        Self::of(dog.command(&["web", "--listen=0", "--no-open"]).env("WHOSE", "web"))
    }
}

impl Dog<'_> {
    /// A repository at `~/my code`, with that set-up. The profile `whose` writes `$WHOSE` to a file.
    pub fn project_for_the_page(&self, setup: &str) -> String {
        self.sh(
            ".",
            "cd; git config --global user.name test; git config --global user.email test@localhost
             git init -qb main 'my code'; cd 'my code'; touch check.sh; git add .; git commit -qm first",
        );
        format!(
            "{PROFILE}[profiles.whose]\nagent = 'command'\nargs = ['sh', '-c', 'echo \"[$WHOSE]\" > whose; exec cat']\n\
             [projects.'~/my code']\ncheck = '{CHECK}'\nsetup = {}\n",
            json!(setup)
        )
    }

    #[track_caller]
    pub fn wrote_whose(&self, session: &Value, whose: &str) {
        let file = std::path::Path::new(session["cwd"].as_str().unwrap()).join("whose");
        eventually(whose, || std::fs::read_to_string(&file).ok().filter(|text| text.trim() == whose));
    }
}

scripted!(the_pages_routes_start_work_with_the_servers_environment, |dog| {
    let setup = "if [ -e \"$HOME/broken\" ]; then printf '\\033[31mno such package\\n'; exit 3; fi";
    dog.configure(&dog.project_for_the_page(setup));
    dog.sandbox.script("kimi", "");
    let site = Site::with_own_variable(dog);
    let choices = || site.done("GET /launch-choices", "", Value::Null);
    let offer = choices();
    assert_fits(&offer["projects"][0], json!({"directory": "~/my code", "check": CHECK}));
    let agents = offer["agents"].as_array().unwrap();
    for agent in
        [json!({"name": "kimi"}), json!({"name": "whose", "profile_of": "command", "is_plain": true})]
    {
        assert!(agents.iter().any(|it| fits(it, &agent)), "{offer}");
    }
    assert_has(offer["environment"].as_str().unwrap(), "`dogwatch web`");

    let start = |form| site.done("POST /sessions", "", form);
    let form =
        json!({"directory": " ~/'my code'/ ", "agent": "whose", "worktree": true, "caps": {"memory": "4G"}});
    let launched = start(form.clone());
    assert_fits(
        &launched["session"],
        json!({"max_memory": 4_u64 << 30, "worktree": launched["session"]["cwd"]}),
    );
    assert_has(&launched["notices"].to_string(), "only with `dogwatch service install`");
    dog.wrote_whose(&launched["session"], "[web]");
    start(json!({"directory": "~", "agent": "quick", "name": S, "text": "hello", "headless": true}));
    let projects = choices()["projects"].take();
    let directories: Vec<_> = projects.as_array().unwrap().iter().map(|it| &it["directory"]).collect();
    assert_eq!((json!(directories), &projects[0]["repository"]), (json!(["~", "~/my code"]), &Value::Null));

    dog.sandbox.write(dog.sandbox.home().join("broken"), "");
    for (form, why) in [
        (form, "The set-up printed:\nno such package"),
        (json!({"directory": "nowhere", "agent": "quick"}), "nowhere"),
        (json!({"directory": "~", "agent": "quick", "name": S}), "is taken"),
        (json!({"directory": "~", "agent": "quick", "caps": {"cost": "2,5"}}), "the cap on cost"),
        (json!({"directory": "~", "agent": "quick", "env": {}}), "unknown field `env`"),
    ] {
        site.refuses("POST /sessions", "", form, why);
    }
    std::fs::remove_file(dog.sandbox.home().join("broken")).unwrap();
    site.refuses("GET /launch-choices", "nowhere", Value::Null, "nowhere");

    dog.ok(&["run", "whose", "--name", "old", "-d"]);
    dog.wrote_whose(&dog.show("old"), "[]");
    dog.wrote_whose(&site.done("POST /sessions/old/refresh-env", "", Value::Null), "[web]");

    let text = "Write it\nfirst: touch written\n- [ ] it is there";
    let check = "[ \"$WHOSE\" = web ]";
    let form =
        json!({"directory": "my code", "agent": "quick", "text": text, "as_one": true, "check": check});
    for (field, typed, why) in [("parallel", "two", "a whole number"), ("cost", "2,5", "budget of cost")] {
        let mut mistyped = form.clone();
        mistyped["batch_limits"] = json!({field: typed});
        site.refuses("POST /jobs", "", mistyped, why);
    }
    let added = site.done("POST /jobs", "", form);
    assert!(dog.jobs_settle(), "{}", dog.ok(&["jobs"]));
    let jobs = [&added["added"][0]["name"]];
    // It gets as far as git only with an environment.
    let (_, proposed) = site.page_route("POST /job-acceptances", "", json!({"jobs": jobs, "pr": true}));
    assert_has(&proposed.to_string(), "no remote to push to");
    assert_eq!(site.done("POST /job-acceptances", "", json!({"jobs": jobs}))["failures"], json!([]));
    assert!(dog.sandbox.home().join("my code/written").exists());
});

real!(the_form_starts_one_session_through_a_reload_and_shows_a_checklist_before_adding_it, |dog| {
    let project = dog.project_for_the_page(&format!("cat {}", dog.gate("set-up").display()));
    dog.configure(&(project + "[profiles.night]\nagent = 'scripted'\nuntil_done = true\nenv.A = 'b'"));
    let site = Site::start(dog, &[]);
    let page = Browser::phone(dog.sandbox, &format!("{}/?token={}#/new", site.origin, site.token));
    let is_fit_for_a_phone = || {
        assert_eq!(page.serious_faults(), Vec::<String>::new());
        assert_eq!(page.evaluate("document.documentElement.scrollWidth"), 320);
    };
    let press = |label: &str| page.tap(&format!(".start button:text-is('{label}')[aria-disabled=false]"));
    page.resize(320, 640);
    assert_has(&page.see(".start-environment:has(code)"), "the environment of the shell that ran");
    page.select("#start-agent", "quick (scripted)");
    page.select("#start-project", "Another directory…");
    page.fill("#start-directory", "~/my cod");
    page.fill("#start-task", "hello");
    page.tap(".start summary");
    page.select("#start-agent", "night (scripted)");
    page.see("[name=until_done]:checked");
    assert_has(&page.see("#start-agent-hint:has(code)"), "Its profile sets env, until_done");
    page.select("#start-agent", "quick (scripted)");
    page.see("[name=until_done]:not(:checked)");
    page.tap(".start-tick:has-text('In a worktree')");
    press("Start");
    assert_has(&page.see(".start-error p"), "my cod");
    is_fit_for_a_phone();

    page.reload();
    page.fill("#start-directory", "my code/");
    page.double_click(".start button:text-is('Start')[aria-disabled=false]");
    page.see(".start-progress:has-text('Making the worktree')");
    page.reload();
    page.see(".start-progress:has-text('Making the worktree')");
    dog.open_gate("set-up");
    page.wait_until_gone(".page.start");
    let sessions = dog.json(&["ls", "--all"]);
    let [session] = &sessions.as_array().unwrap()[..] else { panic!("{sessions}") };
    let id = session["id"].as_str().unwrap();
    assert_eq!(page.evaluate("location.hash"), format!("#/session/{id}"));
    assert_eq!((&dog.messages(id)[0]["text"], session["worktree"].is_string()), (&json!("hello"), true));

    let first = "Lay the base\nfirst: touch base\nreply: dogwatch mark user_review";
    dog.ok(&["job", "add", first, "-n", "base", "--hold", "--agent", "quick", "--cwd", "~/my code"]);
    // The launch's notices would cover the switch for some seconds.
    page.evaluate("document.querySelector('.toast')?.click()");
    page.back();
    page.tap(".start-kinds a:text-is('Jobs')");
    page.see("h1:text-is('New jobs')");
    assert_eq!(page.evaluate("document.querySelector('#start-task').value"), "");
    page.fill("#start-task", "Fix the parser");
    assert_has(&page.see(".start-plan h2"), "One job");
    page.tap(".start summary");
    page.tap(".start-tick:has-text('Hold')");
    page.tap(".start-after .start-tick:has-text('base')");
    page.fill(
        "#start-task",
        "- [ ] lexer: read <b>words</b>\n- [x] done\n- [ ] parser: read dates (after lexer)",
    );
    let night = [("batch-tokens", "3M"), ("at-once", "2"), ("start-at", "23:00"), ("stop-at", "07:00")];
    night.iter().for_each(|(field, typed)| page.fill(&format!("#start-{field}"), typed));
    page.fill("#start-check", "make test");
    page.cdp("Emulation.setTimezoneOverride", json!({"timezoneId": "Asia/Tokyo"}));
    page.reload();
    page.see(".start-plan li:has-text('read <b>words</b>'):has-text('after base')");
    is_fit_for_a_phone();
    page.fill("#start-batch", "no such name");
    page.see(".start-plan:not(:has(h2)) .start-notice");
    page.see(".start-after :checked");
    page.fill("#start-batch", "");
    assert_eq!(dog.json(&["jobs"]).as_array().unwrap().len(), 1);
    page.select("#start-project", "~/my code");
    page.see("#start-project-hint code:text-is('make test')");
    press("Add 2 jobs");
    page.wait_until_gone(".page.start");
    assert_eq!(page.evaluate("location.hash"), "#/jobs");
    assert_fits(&dog.job("lexer"), json!({"state": "held", "agent": "quick", "after": ["base"]}));
    let batch = &site.json("/api/v1/batches")[0];
    assert_fits(batch, json!({"max_tokens": 3_000_000, "parallel": 2}));
    assert_has(batch["stop_at"].as_str().unwrap(), "T22:00:00");
    assert_eq!(dog.job("parser")["after"].as_array().unwrap().len(), 2);
    // Without the set-up, which would wait at its gate again.
    dog.configure(PROFILE);
    dog.event(json!({"detail": "the config was reloaded"}));
    dog.ok(&["job", "release", "base", "lexer"]);
    eventually("it to wait for its time", || (dog.job("lexer")["reason"] == "time").then_some(()));
    assert_eq!(page.seen()["errors"], json!([]));
});
