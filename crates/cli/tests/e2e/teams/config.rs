//! `team add`, `ls`, `rm` and `import`.

use std::fs;

use serde_json::json;

use crate::support::teams::*;
use crate::support::*;

fn config(dog: &Dog) -> String {
    fs::read_to_string(dog.home().join("config.toml")).unwrap()
}

scripted!(adding_and_removing_a_team_keeps_the_rest_of_the_file_as_it_was_written, |dog| {
    let mine = "# mine\n[teams.old] # why\npath = '~'\n\n# of the pool\n[pool]\nmax_processes=3 # few\n# idle_timeout = '2h'\n";
    for written in [mine.to_owned(), format!("\u{feff}{}", mine.replace('\n', "\r\n"))] {
        dog.configure(&written);
        fs::create_dir_all(dog.sandbox.home().join("my api")).unwrap();
        let flags =
            ["--agent", "Codex", "--description", "say \"hi\"", "--permissions", "deny", "--", "-m", "big"];
        dog.ok(&[&["team", "add", "api.v2", "~/my api"][..], &flags].concat());
        assert!(config(dog).starts_with(&written), "{}", config(dog));
        assert_has(&config(dog), "path = \"~/my api\"");
        let expected =
            json!({"name": "api.v2", "agent": "codex", "description": "say \"hi\"", "permissions": "deny"});
        assert_fits(&dog.json(&["team", "ls"])[0], expected);

        dog.ok(&["team", "rm", "api.v2"]);
        assert_eq!(config(dog).trim_end(), written.trim_end());
    }
    dog.ok(&["team", "rm", "old"]);
    assert_has(&config(dog), "# mine\r\n\r\n# of the pool\r\n[pool]");
});

scripted!(a_team_is_added_to_any_form_of_the_table_through_a_link_and_by_many_at_once, |dog| {
    let forms =
        ["", "teams = { a = { path = '~' } }", "[teams]\na = { path = '~' }", "teams.a.path = '~'\n[pool]"];
    fs::create_dir_all(dog.home()).unwrap();
    std::os::unix::fs::symlink(dog.sandbox.work().join("real.toml"), dog.home().join("config.toml")).unwrap();
    for form in forms {
        dog.sandbox.write("real.toml", form);
        let adding = ["b", "c", "d"].map(|name| in_background(dog.command(&["team", "add", name])));
        assert_eq!(adding.map(|it| said(it.wait_with_output()).0), [0; 3]);
        dog.ok(&["team", "rm", "c"]);
        let teams = dog.json(&["team", "ls"]);
        let names: String = teams.as_array().unwrap().iter().map(|team| words(&team["name"])).collect();
        assert_eq!(names.trim_start_matches('a'), "bd", "{form}");
    }
    assert!(dog.home().join("config.toml").is_symlink());
});

scripted!(a_team_that_could_not_work_is_refused_and_the_file_is_left_alone, |dog| {
    dog.ok(&["team", "add", "api"]);
    let before = config(dog);
    let cases: [(&[&str], &str); 9] = [
        (&["api"], "of that name already"),
        (&["user"], "stands for a person"),
        (&["a->b"], "can't be a name"),
        (&["x", "missing"], "missing is not a directory"),
        (&["x", "--agent", "clod"], "not an agent"),
        (&["x", "--agent", "command"], "gives no replies"),
        (&["x", "--idle-timeout", "soon"], "not a duration"),
        (&["x", "--agent", "gemini", "--continue"], "can't find the conversations of gemini"),
        (&["x", "--", "-p"], "can't be supervised with -p"),
    ];
    for (args, why) in cases {
        assert_has(&dog.fails(&[&["team", "add"], args].concat()), why);
    }
    assert_has(&dog.fails(&["team", "rm", "web"]), "the teams are api");
    assert_eq!(config(dog), before);

    dog.configure("[teams.api]\npath = '~'\npermisions = 'ask'");
    assert_has(
        &dog.fails(&["team", "add", "x"]),
        "line 3: unknown key `permisions`; did you mean `permissions`?",
    );
});

const IRIS: &str = r##"
settings:
  maxProcesses: ${MOST:-4}
  idleTimeout: 1800000
  httpPort: 1615
dashboard:
  enabled: true
teams:
  api:
    path: ../code/${FOLDER:-nowhere}
    description: The billing API
    idleTimeout: 90500
    grantPermission: yes
    allowedTools: Read,Bash(git log:*),mcp__iris__list_teams
    disallowedTools: WebFetch
    appendSystemPrompt: |
      - Be brief.
      - Cite files.
    color: "#336699"
  web: {path: ~/web, description: The site, grantPermission: no}
  relay: {path: ., description: "", grantPermission: forward}
  far: {path: /srv/far, description: Far, remote: ssh far}
  unset: {path: "${NOT_SET}/x", description: Unset}
  two words: {path: /tmp, description: Spaced}
"##;

scripted!(an_iris_config_is_imported_with_a_list_of_what_is_left, |dog| {
    dog.sandbox.write(dog.sandbox.home().join(".iris/config.yaml"), IRIS);
    dog.configure("# mine\n");
    let import = |more: &[&str]| {
        said(dog.command(&[&["team", "import"], more].concat()).env("FOLDER", "api").output())
    };
    assert_has(&import(&["--dry-run"]).1, "Would import:");
    assert_eq!(config(dog), "# mine\n");

    let (code, report) = import(&[]);

    let left: Vec<&str> = report.lines().skip_while(|line| *line != "Not carried over:").skip(1).collect();
    let keys: Vec<&str> = left.iter().map(|line| line.trim().split(':').next().unwrap()).collect();
    let expected = "dashboard,settings.httpPort,teams.api.color,teams.far,teams.relay.grantPermission,teams.unset,teams.two words";
    assert_eq!((code, keys.join(",")), (0, expected.to_owned()), "{report}");
    let imported = dogwatch_config::load(&dog.home().join("config.toml")).unwrap().config;
    let [api, relay, web] = &dog.json(&["team", "ls"]).as_array().unwrap().clone()[..] else {
        panic!("{report}")
    };
    let home = dog.sandbox.home();
    assert_fits(
        api,
        json!({"path": home.join("code/api"), "permissions": "allow", "idle_timeout": "1m30s500ms"}),
    );
    assert_fits(relay, json!({"path": home.join(".iris"), "permissions": "ask", "idle_timeout": "30m"}));
    assert_fits(web, json!({"path": home.join("web"), "permissions": "deny", "description": "The site"}));
    let args = [
        ["--allowedTools", "Read,Bash(git log:*),mcp__dogwatch__list_teams"],
        ["--append-system-prompt", "- Be brief.\n- Cite files."],
        ["--disallowedTools", "WebFetch"],
    ];
    assert_eq!(
        (&imported.teams["api"].args[..], imported.pool.max_processes),
        (&args.concat().into_iter().map(String::from).collect::<Vec<_>>()[..], 4)
    );

    let once = config(dog);
    assert_has(&import(&[]).1, "Nothing to import.");
    assert!(once.starts_with("# mine\n") && config(dog) == once);
});

scripted!(a_file_that_is_no_iris_config_is_refused_with_the_cause, |dog| {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let cases = [
        ("teams:\n  a: [", "line 2"),
        ("name: something else", "neither `teams` nor `settings`"),
        ("teams: [a, b]", "not a map"),
        (&format!("a0: &a0 x\n{laughs}"), "can't import"),
        (&"#".repeat(2 << 20), "limit of 1 MiB"),
    ];
    for (contents, why) in cases {
        dog.sandbox.write("config.yaml", contents);
        assert_has(&dog.fails(&["team", "import", "config.yaml"]), why);
    }
    assert_has(&dog.fails(&["team", "import"]), ".iris/config.yaml");
});
