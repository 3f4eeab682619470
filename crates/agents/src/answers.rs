//! A person's answer to a request: which option it names, and what is said of it.

/// What the model is told of a denial.
pub const DECLINED: &str = "The user, or a rule of theirs, declined this.";
/// For an answer of the wrong kind.
pub const IS_A_QUESTION: &str = "it asks a question; answer with an option or your own text";
pub const IS_A_PERMISSION: &str = "it asks for a permission; answer allow or deny";

/// The place of the option that a person named by its label or by its number.
pub fn chosen(options: &[impl AsRef<str>], answer: &str) -> Option<usize> {
    let answer = answer.trim();
    let by_number = || answer.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < options.len());
    let labels = || options.iter().map(|label| label.as_ref().trim());
    let by_label = labels().position(|label| label == answer);
    by_label.or_else(|| labels().position(|label| label.eq_ignore_ascii_case(answer))).or_else(by_number)
}

pub fn numbered(options: &[String]) -> String {
    let numbered: Vec<String> =
        options.iter().zip(1..).map(|(label, number)| format!("{number}. {label}")).collect();
    numbered.join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_comes_before_one_in_another_case_and_before_a_number() {
        let places = ["MAIN", "Main", "1", "2", "5"].map(|it| chosen(&["main", "MAIN", "1"], it));
        assert_eq!(places, [Some(1), Some(0), Some(2), Some(1), None]);
    }
}
