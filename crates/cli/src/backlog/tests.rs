use super::*;

const CHECKLIST: &str = "\
- [ ] T001 Write the lexer
  Keep it small.
  - [ ] numbers
- [x] T002 Pick a name
- [ ] parser: Parse dates (after T001, T002)
- [ ] 1.2 Document it (depends on parser)
- [ ] Tidy the café's menu
";
const JOBS: [&str; 4] = [
    "T001 [] Write the lexer\nKeep it small.\n- [ ] numbers",
    "parser [T001] Parse dates",
    "1.2 [parser] Document it",
    "- [] Tidy the café's menu",
];
const JSON: &str = r#"{"name": "lexer", "text": "Write the lexer"}
{"name": "parser", "text": "Parse dates", "after": ["lexer"], "priority": 2}
"#;

fn jobs(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let spelled = |job: NewJob| {
        format!("{} [{}] {}", job.name.as_deref().unwrap_or("-"), job.after.join(" | "), job.text)
    };
    from_bytes(bytes.as_ref()).unwrap().jobs.into_iter().map(spelled).collect()
}

fn error(bytes: impl AsRef<[u8]>) -> String {
    from_bytes(bytes.as_ref()).unwrap_err()
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let utf16 = |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let texts = [
        text.to_owned(),
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.trim_end().to_owned(),
        format!("\n\n{text}\n  \n"),
        text.replace('\n', " \t\n"),
    ];
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
        .collect()
}

#[test]
fn checklists_as_people_save_and_write_them_give_the_same_jobs() {
    let bullets = |bullet: &str| {
        each_line(CHECKLIST, |line| {
            line.strip_prefix("- ").map_or(line.into(), |rest| format!("{bullet}{rest}"))
        })
    };
    let hidden = "```md\n- [ ] an example\n```\n<!--\n- [ ] dropped\n-->\n";
    let written = [
        bullets("* "),
        bullets("+ "),
        bullets("1. "),
        bullets("12) "),
        bullets("-\t"),
        bullets("-   "),
        bullets("•\u{a0}"),
        bullets("\n- "),
        bullets("## A heading\n- "),
        bullets("Later:\n- "),
        bullets(&format!("{hidden}- ")),
        CHECKLIST.replace("\n  ", "\n\t"),
        CHECKLIST.replace("\n  Keep", "\n\n  <!-- why? -->\n  Keep"),
        CHECKLIST.replace("- [ ] parser", " - [ ] parser"),
        CHECKLIST.replace("[x]", "[X]"),
        CHECKLIST.replace("[ ] T001", "[\u{a0}] **T001**"),
        CHECKLIST.replace("T001 Write the lexer", "**T001: Write the lexer**"),
        CHECKLIST.replace("T001 W", "`T001` - W"),
        CHECKLIST.replace("T001 W", "T001 [P] W"),
        CHECKLIST.replace("T001 W", "[T001] W"),
        CHECKLIST.replace("parser:", "**parser:**").replace("1.2", "1.2."),
        CHECKLIST.replace("parser:", "`parser`"),
        CHECKLIST.replace("(after T001, T002)", "_(After: `t001` and **T002**)_"),
        CHECKLIST.replace("(after T001, T002)", "(depends on T001-T002) <!-- see below -->"),
        CHECKLIST.replace(" (after T001, T002)", "\n  (after T001 T002)"),
        CHECKLIST.replace("the café", "the\ncafé"),
        format!("My list\n=======\nFor tonight\n{CHECKLIST}Total: 4\n- [ ]\n\n> - [ ] quoted\n"),
        format!("---\ntitle: Plan\n---\n<details>\n{CHECKLIST}</details>\n"),
        format!("- Phase 1\n{}", each_line(CHECKLIST, |line| format!("  {line}"))),
        format!("# Plan\n\n{}", each_line(&format!("{hidden}{CHECKLIST}"), |line| format!("    {line}"))),
        format!("Plan\n{}", each_line(&bullets("\n- "), |line| format!("\t{line}"))),
    ];
    for bytes in as_saved(CHECKLIST).into_iter().chain(written.map(String::into_bytes)) {
        assert_eq!(jobs(&bytes), JOBS, "{}", String::from_utf8_lossy(&bytes));
        assert_eq!(from_bytes(&bytes).unwrap().notices, [""; 0]);
    }
}

#[test]
fn code_under_an_item_is_kept_as_it_is() {
    let text = "- [ ] a: Fix `f(after b)`\n  ```make\n  all: (after b) <!-- x -->\n  \tcc\n\n  - [ ] c\n  ```\n- [ ] b: B\n";
    assert_eq!(
        jobs(text),
        ["a [] Fix `f(after b)`\n```make\nall: (after b) <!-- x -->\n\tcc\n\n- [ ] c\n```", "b [] B"]
    );
}

#[test]
fn a_text_in_any_script_arrives_unchanged() {
    for text in
        ["Дугу Нинета", "隶吩户册", "Dibo 👩‍🔧 ✅", "66 ℃, № 30", "the\u{a0}café’s", "\x1b[32mgreen\x1b[0m"]
    {
        let expected = [format!("a [] {text}")];
        assert_eq!(jobs(format!("- [ ] a: {text}")), expected);
        assert_eq!(jobs(serde_json::json!({"name": "a", "text": text}).to_string()), expected);
    }
}

#[test]
fn an_ordinary_first_word_is_no_name() {
    let titles = [
        "fix: the lexer",
        "Fix: the parser",
        "Note: be brief",
        "2 bugs in the lexer",
        "2027: a plan",
        "1.5 seconds is too slow",
        "1.5x faster",
        "https://example.com/a is down",
        "10:30 is misread",
        "S3 uploads fail",
        "UTF-8 names break",
        "`main` is too long",
        "**Really** do it",
        "src/a.rs: split it",
        "[Docs](https://example.com) are stale",
        "std::fs is slow",
    ];
    let text: String = titles.iter().map(|title| format!("- [ ] {title}\n")).collect();
    assert_eq!(jobs(text), titles.map(|title| format!("- [] {title}")));
    let named = "- [ ] API-1 One\n- [ ] API-2 Two\n- [ ] 3. Three (after S3)\n- [ ] S3 Four\n- [ ] Cleanup:\n  all of it";
    assert_eq!(
        jobs(named),
        ["API-1 [] One", "API-2 [] Two", "3 [S3] Three", "S3 [] Four", "Cleanup [] Cleanup\nall of it"]
    );
}

#[test]
fn a_prerequisite_that_the_file_lacks_is_passed_on_with_its_line() {
    let text = "# Plan\n\n- [ ] Eat (after lunch, maybe)\n  Test it (after building).\n- [ ] Ship (after the freeze) now\n";
    assert_eq!(jobs(text), ["- [lunch | maybe] Eat\nTest it (after building).", "- [the freeze] Ship now"]);
    let lines: Vec<_> = from_bytes(text.as_bytes()).unwrap().jobs.iter().map(|job| job.line).collect();
    assert_eq!(lines, [Some(3), Some(5)]);
}

#[test]
fn what_looks_like_a_job_and_is_left_out_is_named() {
    let text = "- [ ] a\n- [~] b\n- [x] c\n  - [ ] d\n\nFor example:\n\n    - [ ] e\n\n```\n- [ ] f\n";
    let backlog = from_bytes(text.as_bytes()).unwrap();
    assert_eq!(backlog.jobs.len(), 1);
    assert_eq!(
        backlog.notices,
        [
            "the code fence on line 10 is never closed, so the items in it are left out",
            "line 2 is left out, since `[~]` is not an open box",
            "line 3 is not open, so the open items under it are left out",
            "line 8 is left out, since it is indented as code",
        ]
    );
}

#[test]
fn json_lines_as_programs_write_them_give_the_same_jobs() {
    let written = [
        JSON.replace(r#"["lexer"]"#, r#""lexer""#),
        JSON.replace(": 2", ": 2.0"),
        JSON.replace(": 2", r#": "2""#),
        JSON.replace(r#"lexer"}"#, r#"lexer ", "after": null, "priority": ""}"#),
        JSON.replace(r#""text""#, r#""Text""#),
        JSON.replace(", ", ",\n  "),
        JSON.replace(r#"["lexer"]"#, r#"["LEXER"]"#),
        format!("[\n{}]", JSON.replacen('\n', ",\n", 1)),
        format!("```json\n// Tonight\n{JSON}```\n"),
    ];
    for bytes in as_saved(JSON).into_iter().chain(written.map(String::into_bytes)) {
        assert_eq!(jobs(&bytes), ["lexer [] Write the lexer", "parser [lexer] Parse dates"]);
        let priorities: Vec<_> = from_bytes(&bytes).unwrap().jobs.iter().map(|job| job.priority).collect();
        assert_eq!(priorities, [None, Some(2)]);
    }
}

#[test]
fn a_file_that_gives_no_jobs_is_refused_with_the_cause() {
    let cases = [
        (" \n".to_owned(), "it is empty"),
        ("# Plan\n- one\n- two\n".to_owned(), "it has no checklist"),
        ("- [x] one\n".to_owned(), "it has no open items"),
        ("- [ ] one\n-[ ] two\n".to_owned(), "line 2: write an item as"),
        ("- [ ] one\n\n- [] two\n".to_owned(), "line 3: write an item as"),
        (format!("{JSON}\n{{\"text\": \"a\"\n"), "line 4: it is not JSON"),
        (format!("Tonight\n{JSON}"), "line 1: it is not JSON"),
        (JSON.replace("after", "afer"), "line 2: unknown key `afer`; did you mean `after`?"),
        (JSON.replace(": 2", ": 2.5"), "line 2: `priority` must be a whole number"),
        (format!("{JSON}{{\"name\": \"a\"}}"), "line 3: it has no `text`"),
        ("[{\n\"text\": \"a\"},\n\"b\"]".to_owned(), "line 3: write a job as an object"),
        (JSON.replace(": 2", ": NaN"), "line 2: it is not JSON"),
        (JSON.replace(": 2", ": \"n/a\""), "line 2: `priority` must be a whole number"),
        (JSON.replace("dates", "dates\\u0000"), "line 2: `text` has a NUL"),
        ("- [ ] a\n- [ ] b\0".to_owned(), "line 2: it has a NUL"),
        ("- [ ] a\n".repeat(MOST_JOBS + 1), "it has more than 10,000 jobs"),
        ("{\"text\": \"a\"}\n".repeat(MOST_JOBS + 1), "it has more than 10,000 jobs"),
        ("- [x] a\n".repeat(200_001), "it has more than 200,000 lines"),
        ("a".repeat(LARGEST_FILE + 1), "it is over the limit of 4 MiB"),
    ];
    for (text, expected) in cases {
        assert!(error(&text).starts_with(expected), "{expected}: {}", error(&text));
    }
    assert!(error(b"- [ ] caf\xe9").contains("save it as UTF-8"));
    assert_eq!(jobs("- [ ] a\n".repeat(MOST_JOBS) + "- [x] b\n").len(), MOST_JOBS);
}
