//! `job import`, from checklists and JSON lines.

use serde_json::{Value, json};

use crate::support::*;

const IMPORT: [&str; 6] = ["job", "import", "--agent", "scripted", "--headless", "--hold"];
const PLAN: &str = "\u{feff}# Tonight\r\n\r\n* [x] T001 Pick a name\r\n* [ ] **T002** Write the lexer (after T001)\r\n\
                    \tKeep it small.\r\n* [ ] parser: Parse \x1b[31mdates (depends on T002)\r\n";

fn import<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&IMPORT, more].concat()
}

/// Each job's name and prerequisites.
fn graph(jobs: &Value) -> Value {
    jobs.as_array().unwrap().iter().map(|job| (job["name"].as_str().unwrap(), job["after"].clone())).collect()
}

scripted!(a_checklist_is_shown_then_added_and_a_second_import_adds_only_what_is_new, |dog| {
    dog.local_repository();
    dog.sandbox.write("../TODO.md", PLAN);
    let shown = dog.ok(&import(&["../TODO.md", "--dry-run"]));
    assert_has(&shown, "parser  T002   Parse \\u{1b}[31mdates\n\nWould add 2 jobs to the batch jobs.");
    assert_eq!(dog.json(&["jobs", "--all"]), json!([]));

    assert_has(&dog.ok(&import(&["../TODO.md"])), "Added 2 jobs to the batch jobs.");
    assert_fits(
        &dog.json(&["job", "show", "T002"]),
        json!({"text": "Write the lexer\nKeep it small.", "state": "held"}),
    );
    assert_has(
        &dog.ok(&import(&["../TODO.md"])),
        "Nothing is new.\nAlready imported, and left as they are: T002, parser.",
    );

    // As another editor saves it.
    let longer = PLAN.replace("\r\n", "\n").replace("* [", "- [").replace('\t', "  ")
        + "- [ ] docs: Describe it (after parser)";
    let again: Value = serde_json::from_str(&dog.ok_with_input(&import(&["-", "--json"]), longer)).unwrap();
    assert_eq!(
        (graph(&again["added"]), &again["known"]),
        (json!({"docs": ["parser"]}), &json!(["T002", "parser"]))
    );
    assert_eq!(graph(&dog.json(&["jobs"])), json!({"T002": [], "parser": ["T002"], "docs": ["parser"]}));
});

scripted!(json_lines_can_be_chained_in_their_order, |dog| {
    dog.local_repository();
    let lines = "{\"name\": \"a\", \"text\": \"A\", \"priority\": 7}\n\n{\"text\": \"Mend it\"}\n{\"name\": \"c\", \"text\": \"C\"}";
    dog.ok_with_input(&import(&["-", "--in-order", "--priority", "2"]), lines);
    assert_eq!(graph(&dog.json(&["jobs"])), json!({"a": [], "mend-it": ["a"], "c": ["mend-it"]}));
    assert_eq!(["a", "c"].map(|name| number(&dog.json(&["job", "show", name])["priority"])), [7, 2]);
});

scripted!(a_bad_backlog_is_refused_whole_with_its_line, |dog| {
    dog.local_repository();
    let cases = [
        ("- [ ] a: A\n\n- [ ] Eat (after lunch, maybe)\n".to_owned(), "line 3: the prerequisite \"lunch\""),
        ("- [ ] c: C\n- [ ] a: A (after b)\n- [ ] b: B (after a)\n".to_owned(), "wait for each other"),
        ("- [ ] T1 A\n- [ ] T1 B\n".to_owned(), "line 2: the name T1 is given twice"),
        (
            "{\"text\": \"A\"}\n{\"text\": \"B\", \"name\": \"b c\"}".to_owned(),
            "line 2: \"b c\" can't be a name",
        ),
        ("- [x] a\n".to_owned(), "TODO.md: it has no open items"),
        ("- [ ] a\n".repeat(10_001), "more than 10,000 jobs"),
    ];
    for (backlog, cause) in cases {
        dog.sandbox.write("../TODO.md", backlog);
        assert_has(&dog.fails(&import(&["../TODO.md"])), cause);
    }
    assert_has(&dog.fails(&import(&["missing.md"])), "can't read missing.md");
    assert_has(&dog.fails(&import(&["/dev/zero"])), "over the limit of 4 MiB");
    assert_eq!(dog.json(&["jobs", "--all"]), json!([]));
});
