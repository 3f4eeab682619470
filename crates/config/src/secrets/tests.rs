use proptest::prelude::*;

use super::*;

fn secrets(args: &[&str], env: &[(&str, &str)]) -> Secrets {
    let args: Vec<String> = args.iter().map(|arg| (*arg).to_owned()).collect();
    let env = env.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect();
    Secrets::of_launch(&args, &env)
}

#[track_caller]
fn assert_hidden(secrets: &Secrets, key: &str) {
    assert_eq!(secrets.blank(&format!("refused: {key}, sorry")), "refused: [hidden], sorry");
}

#[test]
fn a_key_is_found_under_any_name_and_in_any_wrapping() {
    for key in
        ["q7Lm2xVb9TzR", "gw-live-4821-abcd-9310", "QwErTyUiOpAsDfGh", "3f2a9c1e-77b0-4d1c-9a55-0e6c1d2b3a4f"]
    {
        let wrappings = [
            "KEY",
            "X=KEY",
            "--thing=KEY",
            r#"{"env":{"X":"KEY"}}"#,
            r#"--settings={"a":[{"b":"{\"c\":\"KEY\"}"}]}"#,
            r#"{"env":{"X":"KEY"}}}"#,
            r#"servers.a.env={ X = "KEY", Y = "z" }"#,
            "X-Team: blue\nX-Gate: KEY",
            "Authorization: Bearer KEY",
            "curl -H 'X-Gate: Bearer KEY' localhost",
            "https://KEY@example.com/a",
            "postgres://app:KEY@db:5432/app",
            "https://example.com/v1?a=b&sig=KEY",
            "export X=KEY; make",
        ];
        for value in wrappings.map(|wrapping| wrapping.replace("KEY", key)) {
            for found in [secrets(&["--flag", &value], &[]), secrets(&[], &[("ANYTHING", &value)])] {
                assert_eq!(found.blank(&format!("got {key}.")), "got [hidden].", "{value}");
            }
        }
    }
    assert_hidden(&secrets(&[], &[("HOOK", "https://example.com/in/T0a1B2c3D4e5")]), "T0a1B2c3D4e5");
    assert_hidden(&secrets(&[], &[("A", "/Kx9bPq2/Zr7+Lm4TwYc81")]), "/Kx9bPq2/Zr7+Lm4TwYc81");
    assert_hidden(&secrets(&[], &[("A", "dXNlcjpodW50ZXIy9Q==")]), "dXNlcjpodW50ZXIy9Q==");
}

#[test]
fn a_password_that_looks_ordinary_is_known_by_its_place() {
    assert_hidden(&secrets(&[], &[("DB_PASSWORD", "open sesame")]), "open sesame");
    assert_hidden(&secrets(&["--api-key", "hunter2"], &[]), "hunter2");
    assert_hidden(&secrets(&[r#"{"apiKey":"swordfish"}"#], &[]), "swordfish");
    assert_hidden(&secrets(&[], &[("PROXY", "http://me:p%40ssword@proxy")]), "p@ssword");
    assert_eq!(without_own_secrets("redis://me:pw@cache"), "redis://[hidden]@cache");
}

#[test]
fn a_part_of_a_key_is_hidden_and_so_is_a_key_from_an_agents_own_files() {
    let found = secrets(&[], &[("X", "gw-production-8Hq2LmZ04xTbVn61RkWc")]);
    assert_eq!(found.blank("use ...4xTbVn61RkWc in production?"), "use ...[hidden] in production?");
    assert_eq!(found.blank("gw-production-8Hq2Lm\n  Z04xTbVn61RkWc"), "[hidden]\n  [hidden]");
    assert_hidden(&Secrets::default(), "sk-proj-8Hq2LmZ04xTbVn61RkWc");
    let refusal = "Bad key 0123456789abcdef0fedcba987654321 or Gate8Hq2LmZ04xTbVn6 (req_011CTx4Hq2LmZ04xTb)\nat 4f3a9c1e7b2d4e8fa1";
    assert_eq!(
        Secrets::default().blank(refusal),
        "Bad key [hidden] or [hidden] (req_011CTx4Hq2LmZ04xTb)\nat 4f3a9c1e7b2d4e8fa1"
    );
}

#[test]
fn words_paths_addresses_and_models_stay() {
    let args = [
        "--model",
        "claude-sonnet-4-5-20250929",
        "--resume=3f2a9c1e-77b0-4d1c-9a55-0e6c1d2b3a4f",
        "--dangerously-skip-permissions",
        "--append-system-prompt",
        "Basic knowledge of internationalization and authentication is assumed.",
        "--settings",
        r#"{"permissions":{"defaultMode":"bypassPermissions","additionalDirectories":["../common2024"]}}"#,
        "-c",
        "model_providers.gateway.env_key=GATEWAY_KEY",
        "@modelcontextprotocol/server-filesystem",
        "release-notes-2024-11.md",
    ];
    let env = [
        ("PATH", "/nix/store/9f8a7b6c5d4e3f2a1b0c/bin:/usr/bin"),
        ("MANPATH", "/Users/me/Application Support/fnm_4821a9x/man:/opt/homebrew/share/man"),
        ("LDFLAGS", "-L/nix/store/1a2b3c4d5e6f7a8b9c0d/lib -lz"),
        ("HOME", "/Users/maximilianalexander"),
        ("USER", "maximilianalexander"),
        ("TERM", "xterm-256color"),
        ("LANG", "en_US.UTF-8"),
        ("BASE_URL", "https://gateway-01.eu-west-1.example.com:8443/anthropic/v1"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xq81LmZ0aa/agent.4121"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/keys/service.json"),
        ("GIT_AUTHOR_NAME", "Margaret Hamilton"),
        ("NODE_ENV", "production"),
        ("API_KEY", "none"),
    ];
    let found = secrets(&args, &env);
    for text in args.into_iter().chain(env.map(|(_, value)| value)) {
        assert_eq!(found.blank(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_around_a_key_keeps_it_visible(
        value in "(\\PC{0,6}|[=:@/\"{ ]|://|Bearer |é){0,12}",
        key in "[a-z][0-9][a-zA-Z][0-9a-zA-Z]{8,30}[a-z]",
    ) {
        let found = secrets(&[&value], &[("TOKEN", &value), ("X", &key)]);
        let blanked = found.blank(&[&*value, &key, &value].concat());
        prop_assert!(!blanked.contains(&key));
    }
}
