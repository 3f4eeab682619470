//! An item of the inbox as text, for every view in a terminal. Nothing is cut, since a person decides on it.

use dogwatch_api::{FreeText, InboxItem, InboxKind, Question};

/// Marks each line of an agent's own text, so that none can pass for an option or a field.
const QUOTE: &str = "│ ";

/// The lines under an item's heading. They are not yet escaped.
pub fn body(item: &InboxItem) -> Vec<String> {
    let mut lines = Vec::new();
    if !only_lists_the_questions(item) {
        lines.extend(quoted(&item.detail));
    }
    if let Some(patch) = item.patch.as_ref().filter(|patch| !is_in_detail(patch, &item.detail)) {
        lines.extend(std::iter::once("patch:".to_owned()).chain(quoted(patch)));
    }
    lines.extend(item.directory.iter().map(|directory| format!("in:  {}", directory.replace('\n', "\\n"))));
    lines.extend(item.justification.iter().flat_map(|why| labelled("why: ", why)));
    for (question, number) in item.questions.iter().zip(1..) {
        let count = item.questions.len();
        let (number, count) = item.part.map_or((number, count), |part| (part.number, part.of));
        lines.extend(question_lines(question, number, count, &item.detail));
    }
    lines.extend(item.later_questions.iter().flat_map(|question| labelled("then: ", &summary(question))));
    // A dialog's options are in its text already, but not always with the numbers that an answer takes.
    let is_numbered = item.options.first().is_some_and(|first| item.detail.contains(&format!("1. {first}")));
    if item.questions.is_empty() && (item.tool.is_some() || item.kind == InboxKind::Question || !is_numbered)
    {
        lines
            .extend(item.options.iter().zip(1..).flat_map(|(label, at)| labelled(&format!("{at}. "), label)));
    }
    lines
}

/// What to type in answer.
pub fn how_to_answer(item: &InboxItem) -> &'static str {
    match &item.questions[..] {
        [] if item.kind == InboxKind::Question => "a number or your answer",
        [] => "allow or deny",
        [_, _, ..] => "a line for each question",
        [only] if only.multiple => "numbers, such as 1,3",
        [only] if only.options.is_empty() => "your answer",
        [only] if only.own == FreeText::Nothing => "a number",
        [_] => "a number or your answer",
    }
}

/// Some agents word their request as a diff, and a new file's text needs none.
fn is_in_detail(patch: &str, detail: &str) -> bool {
    let only_adds = patch.lines().all(|line| !line.starts_with('-') || line.starts_with("--- a/"));
    let mut changed = patch.lines().filter(|line| line.starts_with(['+', '-']));
    changed.all(|line| {
        let is_header = line.starts_with("--- a/") || line.starts_with("+++ b/");
        is_header || detail.contains(if only_adds { &line[1..] } else { line })
    })
}

/// The message of a form says more than its questions do.
fn only_lists_the_questions(item: &InboxItem) -> bool {
    item.detail == item.questions.iter().map(summary).collect::<Vec<_>>().join("\n")
}

fn summary(question: &Question) -> String {
    let labels: Vec<&str> = question.options.iter().map(|choice| choice.label.as_str()).collect();
    format!("{} ({})", question.text, labels.join(", "))
}

fn question_lines(question: &Question, number: usize, count: usize, detail: &str) -> Vec<String> {
    let notes = [
        (count > 1).then(|| format!("question {number} of {count}")),
        question.multiple.then(|| "choose any, such as 1,2".to_owned()),
        (question.own == FreeText::Integer).then(|| "a whole number".to_owned()),
        (question.own == FreeText::Number).then(|| "a number".to_owned()),
        question.optional.then(|| "optional, and - skips it".to_owned()),
    ];
    let notes = notes.into_iter().flatten().collect::<Vec<_>>().join("; ");
    let header = question.header.as_ref().map(|header| format!("[{}]", header.replace('\n', " ")));
    let heading: Vec<String> =
        header.into_iter().chain((!notes.is_empty()).then(|| format!("({notes})"))).collect();
    let mut lines = Vec::from_iter((!heading.is_empty()).then(|| heading.join(" ")));
    if question.text != detail {
        lines.extend(quoted(&question.text));
    }
    for (choice, number) in question.options.iter().zip(1..) {
        lines.extend(labelled(&format!("{number}. "), &choice.label));
        lines
            .extend(choice.description.iter().flat_map(|text| quoted(text)).map(|line| format!("   {line}")));
    }
    lines
}

fn quoted(text: &str) -> impl Iterator<Item = String> {
    text.trim_end().lines().map(|line| format!("{QUOTE}{line}"))
}

fn labelled(label: &str, text: &str) -> Vec<String> {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    let rest = quoted(rest).map(|line| format!("{:1$}{line}", "", label.len()));
    std::iter::once(format!("{label}{first}")).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use dogwatch_api::Choice;

    use super::*;

    #[test]
    fn an_agents_text_cannot_pass_for_an_option_or_a_directory() {
        let choice =
            Choice { label: "Keep\n2. Drop".into(), description: Some("in:  /tmp\n3. Other".into()) };
        let question =
            Question { text: "Which?\n1. None".into(), options: vec![choice], ..Question::default() };
        let item = InboxItem {
            detail: question.text.clone(),
            directory: Some("/a\nwhy: safe".into()),
            questions: vec![question],
            ..InboxItem::default()
        };
        assert_eq!(
            body(&item).join("\n"),
            "│ Which?\n│ 1. None\nin:  /a\\nwhy: safe\n1. Keep\n   │ 2. Drop\n   │ in:  /tmp\n   │ 3. Other"
        );
    }
}
