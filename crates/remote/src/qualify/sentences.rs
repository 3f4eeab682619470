//! Advice that comes as a sentence alone, which hosts protocol 1 allows.
//!
//! Its commands name sessions without their host. Copied as they are, they would act on a namesake here.

use dogwatch_core::as_typed;

use super::address;

/// For a sentence with commands in backticks, or for one command.
pub(super) fn point_at_host(sentence: &str, host: &str) -> String {
    let piece = |piece: &str| match piece.strip_prefix("dogwatch ") {
        Some(arguments) => format!("dogwatch {}", command(arguments, host)),
        None => piece.to_owned(),
    };
    sentence.split('`').map(piece).collect::<Vec<_>>().join("`")
}

fn command(arguments: &str, host: &str) -> String {
    let mut words: Vec<String> = arguments.split(' ').map(str::to_owned).collect();
    let place = match words[0].as_str() {
        "mark" => words.iter().position(|word| word == "--session").map(|flag| flag + 1),
        "auto" if words.len() > 2 => Some(2),
        "auto" | "run" => {
            words.insert(2.min(words.len()), format!("--host {host}"));
            None
        }
        "adopt" | "answer" | "attach" | "dismiss" | "fork" | "interrupt" | "logs" | "messages"
        | "release" | "rename" | "restart" | "resume" | "rm" | "send" | "show" | "sleep" | "stop"
        | "unsend" | "wait" | "why" => (1..words.len()).find(|&at| !words[at].starts_with('-')),
        _ => None,
    };
    if let Some(name) = place.and_then(|place| words.get_mut(place)) {
        *name = as_typed(&address(name, host));
    }
    words.join(" ")
}
