//! The scripted agent's script: lines of a prompt that start with one of these words.
//!
//! | line | meaning |
//! | --- | --- |
//! | `first: SHELL` | The first step, taken on the prompt that has the line. Several such lines are one step. |
//! | `then: SHELL` | One more step, for each later prompt in turn. The last repeats. Without any, nothing more is run. |
//! | `reply: TEXT` | A line of the reply to the step above. Without any, the reply ends in `dogwatch mark done`. |
//! | `review: SHELL` | The only step after a prompt that starts `[dogwatch] Review`. Its output is the reply. |
//!
//! A reviewer without a `review:` line approves. A step whose turn didn't complete is taken again on the next prompt,
//! even after a restart. A later prompt with such lines replaces the script.

const REVIEW_OPENING: &str = "[dogwatch] Review";
const APPROVAL: &str = "echo 'VERDICT: approve'";
const CLAIM: &str = "dogwatch mark done";
const WORDS: [&str; 4] = ["first:", "then:", "reply:", "review:"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub shell: String,
    reply: Vec<String>,
    is_review: bool,
}

/// How far a conversation has come in its script.
#[derive(Default)]
pub struct Script {
    steps: Vec<Step>,
    completed: usize,
}

impl Step {
    pub fn reply_after(&self, output: &str) -> String {
        match &self.reply[..] {
            _ if self.is_review => output.trim_end().to_owned(),
            [] => format!("I did as the script says.\n{CLAIM}"),
            lines => lines.join("\n"),
        }
    }
}

impl Script {
    pub fn read(&mut self, prompt: &str) {
        let lines: Vec<_> = prompt.lines().filter_map(script_line).collect();
        let all = |word| Vec::from_iter(lines.iter().filter(|it| it.0 == word).map(|it| it.1)).join("\n");
        if prompt.starts_with(REVIEW_OPENING) && !(lines.is_empty() && self.is_review()) {
            let shell = Some(all("review:")).filter(|it| !it.is_empty()).unwrap_or(APPROVAL.to_owned());
            *self = Self { steps: vec![Step { shell, reply: Vec::new(), is_review: true }], completed: 0 };
        } else if !lines.is_empty() {
            let mut steps = vec![Step { shell: all("first:"), ..Step::default() }];
            for &(word, rest) in &lines {
                match (word, steps.last_mut()) {
                    ("then:", _) => steps.push(Step { shell: rest.to_owned(), ..Step::default() }),
                    ("reply:", Some(step)) => step.reply.push(rest.to_owned()),
                    _ => {}
                }
            }
            if let [only] = &steps[..] {
                steps.push(Step { shell: String::new(), ..only.clone() });
            }
            *self = Self { steps, completed: 0 };
        }
    }

    pub fn complete_step(&mut self) {
        self.completed += 1;
    }

    pub fn step(&self) -> Option<&Step> {
        self.steps.get(self.completed).or(self.steps.last())
    }

    pub fn is_review(&self) -> bool {
        self.step().is_some_and(|step| step.is_review)
    }
}

fn script_line(line: &str) -> Option<(&'static str, &str)> {
    WORDS.into_iter().find_map(|word| Some((word, line.trim_start().strip_prefix(word)?.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shell command and the last line of the reply, for each prompt.
    fn played(prompts: &[&str]) -> Vec<String> {
        let mut script = Script::default();
        let play = |prompt: &&str| {
            script.read(prompt);
            let step = script.step().cloned().unwrap();
            script.complete_step();
            format!("{} / {}", step.shell, step.reply_after("output\n").lines().last().unwrap())
        };
        prompts.iter().map(play).collect()
    }

    #[test]
    fn steps_go_in_order_and_the_last_repeats_until_a_new_script_comes() {
        let job = "title\n  first: a\nthen: b\nreply: not yet\nthen: c\nreview: r";
        assert_eq!(
            played(&[job, "red", "nudge", "red", "first: d\nreply: no", "more"]),
            [
                "a / dogwatch mark done",
                "b / not yet",
                "c / dogwatch mark done",
                "c / dogwatch mark done",
                "d / no",
                " / no"
            ]
        );
    }

    #[test]
    fn a_reviewer_runs_only_its_own_lines_and_approves_without_any() {
        assert_eq!(played(&["[dogwatch] Review it\nfirst: a\nreview: r", "a reminder"]), ["r / output"; 2]);
        assert_eq!(played(&["[dogwatch] Review it\nfirst: a"]), [format!("{APPROVAL} / output")]);
    }
}
