//! What Claude may do unasked, by its mode and its rules.

use dogwatch_core::{Latitude, LatitudeRange, Mode};
use serde_json::Value;

use super::args::Args;
use super::settings::Settings;
use crate::Setup;
use crate::common::json::list;

const ALLOW: &[&str] = &["--allowedTools", "--allowed-tools", "--add-dir", "--permission-prompts"];
const RESTRICT: &[&str] = &["--disallowedTools", "--disallowed-tools", "--tools", "--restricted"];

pub fn of(setup: &Setup) -> LatitudeRange {
    let (args, settings) = (Args::without_prompt(&setup.args), Vec::from_iter(Settings::of(setup).all()));
    let configured = settings.iter().find_map(|it| it["permissions"]["defaultMode"].as_str());
    let between = |least, most| LatitudeRange { least: Some(least), most };
    let by_mode = match args.value("--permission-mode").or(configured) {
        _ if args.has("--dangerously-skip-permissions") => LatitudeRange::exactly(Latitude::Anything),
        Some("bypassPermissions") => LatitudeRange::exactly(Latitude::Anything),
        Some("plan" | "dontAsk") => LatitudeRange::exactly(Latitude::Reads),
        Some("default" | "manual") => LatitudeRange::exactly(Latitude::Asks),
        Some("acceptEdits") => LatitudeRange::exactly(Latitude::Edits),
        // A model judges each command there.
        Some("auto") => between(Latitude::Edits, Latitude::Anything),
        Some(_) => LatitudeRange::UNKNOWN,
        // A terminal may start in auto mode.
        None if setup.mode == Mode::Terminal => between(Latitude::Asks, Latitude::Anything),
        None => LatitudeRange::exactly(Latitude::Asks),
    };
    let has_rules =
        |it: &Value, keys: [&str; 2]| keys.iter().any(|key| !list(&it["permissions"][key]).is_empty());
    let allows = |it: &Value| {
        has_rules(it, ["allow", "additionalDirectories"])
            || !list(&it["hooks"]["PermissionRequest"]).is_empty()
    };
    // A sandbox or a hook can both let a command by and hold it back.
    let does_both =
        |it: &Value| it["sandbox"]["enabled"] == true || !list(&it["hooks"]["PreToolUse"]).is_empty();
    let has_flag = |flags: &[&str]| flags.iter().any(|flag| args.has(flag));
    by_mode
        .with_allowances(has_flag(ALLOW) || settings.iter().any(|it| allows(it) || does_both(it)))
        .with_restrictions(
            has_flag(RESTRICT) || settings.iter().any(|it| has_rules(it, ["deny", "ask"]) || does_both(it)),
        )
}

pub fn args_within(most: Latitude) -> Vec<String> {
    let mode = match most {
        Latitude::Reads => "plan",
        Latitude::Asks => "default",
        _ => "acceptEdits",
    };
    vec![format!("--permission-mode={mode}")]
}
