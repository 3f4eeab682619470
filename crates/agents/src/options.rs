//! The options of a request, as people name them.

/// The place of the option that a person named by its label or by its number.
pub fn chosen(options: &[impl AsRef<str>], answer: &str) -> Option<usize> {
    let answer = answer.trim();
    let by_number = || answer.parse::<usize>().ok()?.checked_sub(1).filter(|&place| place < options.len());
    options.iter().position(|label| label.as_ref().eq_ignore_ascii_case(answer)).or_else(by_number)
}

pub fn numbered(options: &[String]) -> String {
    let numbered: Vec<String> =
        options.iter().zip(1..).map(|(label, number)| format!("{number}. {label}")).collect();
    numbered.join("; ")
}
