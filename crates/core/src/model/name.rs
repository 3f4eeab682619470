//! Session names, which end up in commands, paths of the API and status bars.

const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "{0:?} can't be a name: use 1 to {LONGEST_NAME} letters, digits, `-`, `_` or `.`, starting with a letter or digit"
)]
pub struct BadName(pub String);

pub fn check_name(name: &str) -> Result<(), BadName> {
    let fits = name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_name_character)
        && name.chars().count() <= LONGEST_NAME;
    if fits { Ok(()) } else { Err(BadName(name.chars().take(LONGEST_NAME + 1).collect())) }
}

/// For a command that a person may copy. Unquoted, a lane's `>` would have their shell write to a file.
pub fn as_typed(name: &str) -> String {
    if name.contains('>') { format!("'{name}'") } else { name.to_owned() }
}

/// A free name that looks like `hint`: `api`, then `api-2`, and so on.
pub fn free_name(hint: &str, is_taken: impl Fn(&str) -> bool) -> String {
    const ROOM_FOR_A_NUMBER: usize = 8;
    let stem: String = hint
        .trim_matches(|character: char| !character.is_alphanumeric())
        .chars()
        .map(|character| if is_name_character(character) { character } else { '-' })
        .take(LONGEST_NAME - ROOM_FOR_A_NUMBER)
        .collect();
    let stem = if stem.is_empty() { "session".to_owned() } else { stem };
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.clone()).chain(numbered).find(|name| !is_taken(name)).unwrap_or(stem)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_' | '.')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_folder_gives_a_valid_free_name() {
        let taken = |name: &str| ["api", "api-2"].contains(&name);
        let names =
            ["api", ".my app (2)", "", "données", &"x".repeat(300)].map(|hint| free_name(hint, taken));
        assert_eq!(names[..4], ["api-3", "my-app--2", "session", "données"]);
        assert!(names.iter().all(|name| check_name(name).is_ok()));
    }

    #[test]
    fn names_that_would_mean_something_else_are_refused() {
        for name in ["", "-d", "..", "a b", "a/b", "api@host", "a\u{1b}[0m", &"x".repeat(65)] {
            assert!(check_name(name).is_err(), "{name:?}");
        }
    }
}
