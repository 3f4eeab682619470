//! Jobs in the digest, the inbox, the status and the notifications.

use dogwatch_testkit::eventually;
use serde_json::{Value, json};

use super::CHECK;
use crate::support::*;

impl Dog<'_> {
    /// Ends with `good` and `weak` ready, `red` and `stuck` needing a person, and `late` waiting for `red`.
    pub fn work_through_a_night(&self) {
        self.repository_for_jobs();
        self.add_job("good", "first: seq 3 > good\nreply: dogwatch mark user_review", &["--hold"]);
        self.add_job("weak", "first: echo '# edited' >> check.sh", &["--hold"]);
        self.add_job("red", "first: touch broken", &["--hold"]);
        self.add_job("stuck", "reply: which \x1b[31mdatabase?\nreply: dogwatch mark blocked", &["--hold"]);
        self.add_job("late", "first: touch late", &["--hold", "--after", "red"]);
        self.ok(&["job", "release", "good", "weak", "red", "stuck", "late"]);
        assert!(!self.jobs_settle());
    }

    /// The kind and the name of each item, sorted.
    fn inbox_in_brief(&self) -> Vec<String> {
        let brief = |item: &Value| format!("{} {}", item["kind"], item["session"]).replace('"', "");
        let mut items: Vec<String> = self.json(&["inbox"]).as_array().unwrap().iter().map(brief).collect();
        items.sort();
        items
    }

    /// Returns a function that gives the incidents which have been told so far.
    fn notify_into_file(&self) -> impl Fn() -> Vec<Value> + use<> {
        let file = self.sandbox.root().join("told");
        self.configure(&format!(
            "[[notify]]\nkind = 'exec'\ncommand = ['sh', '-c', 'cat >> {}']\ndelay = '0'\nlink = 'https://dash'",
            file.display()
        ));
        move || {
            let told = std::fs::read_to_string(&file).unwrap_or_default();
            let alerts = told.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            alerts.flat_map(|alert| alert["incidents"].as_array().unwrap().clone()).collect()
        }
    }
}

fn paragraph<'t>(text: &'t str, start: &str) -> &'t str {
    text.split("\n\n").find(|it| it.starts_with(start)).unwrap_or_else(|| panic!("no {start:?} in:\n{text}"))
}

scripted!(the_morning_has_each_job_once_with_its_evidence_and_one_notification, |dog| {
    let told = dog.notify_into_file();
    dog.work_through_a_night();

    let of_session = dog.granted("GET /sessions/good/diff", &Value::Null);
    assert_has(of_session["text"].as_str().unwrap(), "+++ b/good\n");
    assert_eq!(of_session["text"], dog.granted("GET /jobs/good/diff", &Value::Null)["text"]);

    let digest = dog.ok(&["digest"]);
    assert_has(
        digest.lines().next().unwrap(),
        ": 2 jobs ready, 2 need you, 0 still running, 1 waiting; spent 5,000 tokens in, 500 out, $0.05",
    );
    for (job, rows) in [
        ("good  ready", &["1 file, +3 -0", "passed: sh check.sh", "$0.01", "dogwatch job accept good"][..]),
        ("weak  ready", &["flags     check_changed", "dogwatch job diff weak"]),
        ("red  needs_you (check_failed)", &["failed: sh check.sh, after 1 round", "dogwatch job log red"]),
        ("stuck  needs_you (blocked)", &["which \\u{1b}[31mdatabase?", "dogwatch job revise stuck TEXT"]),
        ("late  waiting (after)", &["it waits for red (needs_you)"]),
    ] {
        rows.iter().for_each(|row| assert_has(paragraph(&digest, job), row));
    }
    assert!(
        digest.find("red  needs_you") < digest.find("good  ready") && !digest.contains("asleep"),
        "{digest}"
    );

    let open = ["job_needs_you red", "job_needs_you stuck", "job_ready good", "job_ready weak"];
    assert_eq!(dog.inbox_in_brief(), open);
    let inbox = dog.ok(&["inbox"]);
    assert_has(paragraph(&inbox, "red: "), "test_it ... FAILED");
    assert_has(paragraph(&inbox, "weak: "), "flags: check_changed");
    assert_eq!(dog.ok(&["status"]), "jobs: 2 need you, 2 ready, 1 waiting");

    let over = eventually("a notification", || told().pop());
    let detail = "2 ready (1 flagged), 2 need you, 1 waiting\nred: check_failed\nstuck: blocked";
    assert_fits(&over, json!({"title": "batch jobs is over", "detail": detail, "next": "`dogwatch jobs`"}));
    assert_has(
        &std::fs::read_to_string(dog.sandbox.root().join("told")).unwrap(),
        r#""https://dash/#/jobs""#,
    );
    dog.event(json!({"kind": "notified"}));
    dog.kill_daemon();
    assert_eq!(dog.inbox_in_brief(), open);

    // What is open stays however short the period, and what is accepted leaves with it.
    dog.ok(&["job", "accept", "weak"]);
    dog.ok(&["job", "cancel", "stuck"]);
    let digest = dog.ok(&["digest", "--since", "0s"]);
    assert_has(&digest, ": 1 job ready, 1 needs you, 0 still running, 1 waiting");
    assert!(!digest.contains("weak"), "{digest}");
    assert_has(&dog.ok(&["digest"]), "weak  accepted");
    let entries = dog.json(&["digest", "--since", "0s"]);
    let good = entries.as_array().unwrap().iter().find(|entry| entry["session"]["name"] == "good").unwrap();
    assert_fits(&good["job"], json!({"name": "good", "state": "ready"}));
    assert_fits(&good["session"], json!({"for_job": true, "needs_person": false}));
    assert_eq!(dog.inbox_in_brief(), ["job_needs_you red", "job_ready good"]);

    // Whatever else was owed would come before this or with it.
    dog.ok(&["run", "command", "--name", "last", "--", "true"]);
    eventually("the last notification", || (told().len() > 1).then_some(()));
    assert_eq!(
        Vec::from_iter(told().iter().map(|it| it["title"].clone())),
        ["batch jobs is over", "last has finished"]
    );
});

scripted!(a_permission_is_listed_once_and_its_denial_is_in_the_digest, |dog| {
    dog.repository_for_jobs();
    dog.add_job("push", "ask first\nfirst: touch pushed", &[]);
    dog.job_becomes("push", json!({"state": "needs_you", "reason": "permission"}));
    assert_eq!(dog.inbox_in_brief(), ["permission push"]);
    assert_fits(&dog.json(&["inbox"])[0], json!({"job": "push", "detail": "git push origin main"}));
    assert_eq!(dog.ok(&["status"]), "jobs: 1 needs you");
    assert_has(&dog.ok(&["digest"]), "next      dogwatch answer push allow");
    dog.ok(&["answer", "push", "allow"]);
    assert!(dog.jobs_settle());

    dog.configure("[jobs]\ndeny_after = '1s'");
    dog.event(json!({"detail": "the config was reloaded"}));
    dog.add_job("alone", "ask first\nfirst: touch alone", &[]);
    assert!(dog.jobs_settle());
    let digest = dog.ok(&["digest"]);
    assert_has(paragraph(&digest, "alone  ready"), "denied");
    assert_has(paragraph(&digest, "alone  ready"), "git push origin main");
});

scripted!(a_batch_that_its_budget_has_ended_is_one_line_in_the_inbox_however_large, |dog| {
    dog.repository_for_jobs();
    let backlog: String =
        (0..300).map(|number| format!("- [ ] j{number}: Do it\n  first: touch j{number}\n")).collect();
    let import = [
        "job",
        "import",
        "-",
        "--agent",
        "scripted",
        "--check",
        CHECK,
        "--parallel",
        "1",
        "--batch-tokens",
        "1000",
    ];
    dog.ok_with_input(&import, backlog);
    assert!(!dog.jobs_settle());

    let inbox = dog.json(&["inbox"]);
    let waiting: Vec<&Value> =
        inbox.as_array().unwrap().iter().filter(|it| it["kind"] == "job_waiting").collect();
    let [item] = waiting[..] else { panic!("{inbox:#}") };
    assert_has(item["detail"].as_str().unwrap(), "more jobs of the batch jobs");
    assert_has(item["next"].as_str().unwrap(), "--batch-tokens MORE");
    let digest = dog.ok(&["digest"]);
    assert!(
        digest.lines().count() < 40 && digest.contains("more waiting; `dogwatch jobs` lists them"),
        "{digest}"
    );
});

scripted!(the_inbox_lists_the_first_jobs_of_a_kind_and_counts_the_rest, |dog| {
    dog.repository_for_jobs();
    dog.start_scripted(S, &[]);
    let backlog: String = (0..25).map(|number| format!("- [ ] idea{number}: Do it\n")).collect();
    dog.sandbox.write("ideas.md", backlog);
    assert!(dog.inside(S, &["job", "import", "ideas.md"]).output().unwrap().status.success());
    dog.add_job("own", "", &["--hold"]);

    let inbox = dog.json(&["inbox"]);
    assert_eq!(inbox.as_array().unwrap().len(), 21);
    assert_fits(
        &inbox[0],
        json!({"kind": "job_proposed", "job": "idea0", "detail": "Do it\nproposed by session:s"}),
    );
    assert_fits(&inbox[20], json!({"session": "jobs", "job": null, "detail": "and 5 more in this batch"}));
    assert_eq!(dog.ok(&["status"]).rsplit("; ").next(), Some("jobs: 26 held"));
});
