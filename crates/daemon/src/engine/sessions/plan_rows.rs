//! The options that a dry run shows, once the profile and the starter's limits have had their say.

use dogwatch_config::secrets::{HIDDEN, Secrets};
use dogwatch_core::Mode;

use crate::session_folder::Manifest;

const SHOWN_OF_MESSAGE: usize = 200;

/// Each is named after its flag of `run`. Those that have their default are left out.
pub fn options(manifest: &Manifest, message: Option<&str>, secrets: &Secrets) -> Vec<(String, String)> {
    let (options, yes) = (&manifest.options, |is_on: bool| is_on.then(|| "yes".to_owned()));
    let start_of = |text: &str| {
        let text = secrets.blank(text).split_whitespace().collect::<Vec<_>>().join(" ");
        let end = text.floor_char_boundary(SHOWN_OF_MESSAGE);
        format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
    };
    let local = |at: jiff::Timestamp| {
        at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %R").to_string()
    };
    let single = [
        ("message", message.map(start_of)),
        ("headless", yes(manifest.setup.mode == Mode::Headless)),
        ("until-done", yes(options.until_done)),
        ("orchestrator", yes(options.is_orchestrator)),
        ("mcp", options.mcp.map(|is_given| if is_given { "yes" } else { "no" }.to_owned())),
        ("priority", (options.priority != 0).then(|| options.priority.to_string())),
        ("stop-at", options.stop_at.map(local)),
        ("max-tokens", options.caps.tokens.map(|cap| cap.to_string())),
        ("max-cost", options.caps.cost.map(|cap| cap.to_string())),
        ("max-memory", options.caps.memory.map(|cap| format!("{}M", cap >> 20))),
    ];
    let single = single.into_iter().filter_map(|(flag, value)| Some((flag, value?)));
    let settings = options.settings.iter().map(|(key, value)| ("set", format!("{key}={value}")));
    let variables = manifest.pinned_env.iter().map(|name| ("env", format!("{name}={HIDDEN}")));
    single.chain(settings).chain(variables).map(|(flag, value)| (flag.to_owned(), value)).collect()
}
