//! The flags by which a preset's agent is told what it may do unasked.

use crate::AllowedCommand;
use crate::acp::arguments::has_flag;

pub struct PermissionFlags {
    /// A user who gives one of these has set its permissions.
    pub flags: &'static [&'static str],
    /// From the user's arguments, and the commands to allow.
    pub unattended_args: fn(&[String], &[AllowedCommand]) -> Vec<String>,
}

/// Its check of paths keeps `write` to the working directory and the temporary one.
pub const OF_COPILOT: PermissionFlags = PermissionFlags {
    flags: &["--allow-tool", "--allow-all", "--allow-all-tools", "--yolo", "--plan"],
    unattended_args: |_, commands| {
        let rule =
            |it: &AllowedCommand| format!("shell({}{})", it.text, if it.is_prefix { ":*" } else { "" });
        let rules = std::iter::once("write".to_owned()).chain(commands.iter().map(rule));
        rules.map(|rule| format!("--allow-tool={rule}")).collect()
    },
};

/// Its mode `auto-edit` would let it write anywhere, and in the one that it starts in, a model decides.
pub const OF_QWEN: PermissionFlags = PermissionFlags {
    flags: &["--approval-mode", "-y", "--yolo", "--allowed-tools"],
    unattended_args: |args, commands| {
        let has_mode = has_flag(args, &["--approval-mode", "-y", "--yolo"]);
        // It splits the list at every comma.
        let rules =
            commands.iter().filter(|it| !it.text.contains(',')).map(|it| format!(",Bash({})", it.pattern()));
        let tools = format!("--allowed-tools=Edit(./**){}", String::from_iter(rules));
        (!has_mode).then(|| "--approval-mode=default".to_owned()).into_iter().chain([tools]).collect()
    },
};
