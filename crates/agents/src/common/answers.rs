//! Questions as Claude, Codex and OpenCode all write them, and the words that go back.

use std::path::{Component, Path, PathBuf};

use dogwatch_core::{Answer, Ask, Choice, Own, Part, Pick, Question};
use serde_json::Value;

use crate::common::json::{clipped, list, text};

const DECLINED: &str = "The user, or a rule of theirs, declined this.";
/// For an answer that [`dogwatch_core::Ask::resolve`] would not have given.
pub const ANSWER_MISMATCH: &str = "that answer doesn't fit its request; look again";

// Together these keep a relay's line within what a holder passes on.
const MOST_OPTIONS: usize = 32;
const LONGEST_QUESTION: usize = 32 << 10;
const LONGEST_NOTE: usize = 2 << 10;
const MOST_BYTES_OF_LATER: usize = 32 << 10;

pub fn question(asked: &Value) -> Question {
    let choice = |option: &Value| Choice {
        label: clipped(text(&option["label"]), LONGEST_NOTE),
        description: note(&[text(&option["description"]), text(&option["preview"])].join("\n").into()),
    };
    let options: Vec<Choice> = list(&asked["options"]).iter().take(MOST_OPTIONS).map(choice).collect();
    Question {
        header: note(&asked["header"]),
        multiple: asked["multiSelect"] == true || asked["multiple"] == true,
        own: if asked["custom"] == false && !options.is_empty() { Own::Nothing } else { Own::Text },
        ..Question::new(clipped(text(&asked["question"]), LONGEST_QUESTION), options)
    }
}

/// The question at `place`, of those that are put one at a time.
pub fn one_of(key: String, all: &[Value], place: usize) -> Ask {
    let mut bytes = 0;
    let fits = |asked: &&Value| {
        bytes += asked.to_string().len();
        bytes <= MOST_BYTES_OF_LATER
    };
    Ask {
        part: (all.len() > 1).then_some(Part { number: place + 1, of: all.len() }),
        later: all.iter().skip(place + 1).take_while(fits).map(question).collect(),
        ..Ask::of_question(key, question(all.get(place).unwrap_or(&Value::Null)))
    }
}

/// The answer to a question that is put by itself. A relay's vocabulary also has it as plain text.
pub fn only_pick(answer: &Answer) -> Option<Pick> {
    match answer {
        Answer::Picks(picks) => picks.first().cloned(),
        Answer::Text(text) => Some(Pick::own(text)),
        Answer::Allow | Answer::Deny | Answer::DenyBecause(_) => None,
    }
}

/// What the model is told of a denial.
pub fn denial_message(answer: &Answer) -> &str {
    if let Answer::DenyBecause(why) = answer { why } else { DECLINED }
}

/// An agent takes labels, so one that several options have goes with what tells them apart.
pub fn words(asked: &Value, pick: &Pick) -> Vec<String> {
    let options = list(&asked["options"]);
    let chosen = pick.options.iter().filter_map(|&place| {
        let option = options.get(place)?;
        let label = text(&option["label"]);
        let is_shared = options.iter().filter(|other| other["label"] == label).count() > 1;
        let about = note(&option["description"]).map(|about| format!(": {about}")).unwrap_or_default();
        Some(if is_shared { format!("{label} (option {}{about})", place + 1) } else { label.to_owned() })
    });
    chosen.chain(pick.text.clone()).collect()
}

/// A description or a justification, if there is one.
pub fn note(value: &Value) -> Option<String> {
    Some(text(value).trim()).filter(|note| !note.is_empty()).map(|note| clipped(note, LONGEST_NOTE))
}

/// Where a command runs that names `workdir`. The agents work out `..` from the text, and not on the disk.
pub fn directory(cwd: &Path, workdir: &str) -> String {
    let mut path = PathBuf::new();
    for part in cwd.join(workdir).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            _ => path.push(part),
        }
    }
    clipped(&path.display().to_string(), 4 << 10)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_question_comes_with_the_later_ones_while_they_are_short() {
        let all =
            ["one", "two", "three", &"long ".repeat(7000), "five"].map(|text| json!({"question": text}));
        let ask = one_of("key".into(), &all, 1);
        assert_eq!((&*ask.detail, ask.part), ("two", Some(Part { number: 2, of: 5 })));
        assert_eq!(Vec::from_iter(ask.later.iter().map(|it| &it.text)), ["three"]);
    }

    #[test]
    fn the_model_can_tell_which_of_two_equal_labels_was_chosen() {
        let option = |label, description| json!({"label": label, "description": description});
        let asked = json!({"options": [option("Go", "live"), option("Go", "test"), option("Stop", "now")]});
        let pick = Pick { options: [1, 2].into(), text: Some("1".into()) };
        assert_eq!(words(&asked, &pick), ["Go (option 2: test)", "Stop", "1"]);
    }
}
