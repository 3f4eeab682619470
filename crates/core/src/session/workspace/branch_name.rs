//! Which branch a new session's worktree is on.

const LONGEST_SLUG: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BranchChoice {
    /// This branch, whether it exists or not.
    Exactly(String),
    /// A new one, with a number added if the name has been used.
    NewLike(String),
}

/// `issue` is its number and title. A second launch for the same issue gets the same branch.
pub fn choose_branch(
    named: Option<&str>,
    issue: Option<(u64, &str)>,
    session_name: Option<&str>,
    project_name: &str,
) -> BranchChoice {
    match (named, issue, session_name) {
        (Some(branch), _, _) => BranchChoice::Exactly(branch.trim().to_owned()),
        (None, Some((number, title)), _) => {
            BranchChoice::Exactly(slug(&format!("issue {number} {title}").to_lowercase()))
        }
        (None, None, Some(name)) => BranchChoice::NewLike(slug(name)),
        (None, None, None) => BranchChoice::NewLike(slug(project_name) + "-work"),
    }
}

/// Whole words, joined by dashes.
fn slug(text: &str) -> String {
    let mut words = text
        .split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|it| !it.is_empty());
    let mut slug: String = words.next().unwrap_or("work").chars().take(LONGEST_SLUG).collect();
    for word in words {
        if slug.chars().count() + word.chars().count() >= LONGEST_SLUG {
            break;
        }
        slug = format!("{slug}-{word}");
    }
    slug
}

#[cfg(test)]
mod tests {
    use super::BranchChoice::{Exactly, NewLike};
    use super::*;

    #[test]
    fn a_named_branch_comes_first_then_the_issue_the_session_and_the_project() {
        let issue = Some((7, "Crash: `rm -rf` on ../ paths!"));
        assert_eq!(choose_branch(Some(" fix/a "), issue, Some("s"), "api"), Exactly("fix/a".into()));
        assert_eq!(
            choose_branch(None, issue, Some("s"), "api"),
            Exactly("issue-7-crash-rm-rf-on-paths".into())
        );
        assert_eq!(choose_branch(None, None, Some("My task"), "api"), NewLike("My-task".into()));
        assert_eq!(choose_branch(None, None, None, "api.git"), NewLike("api-git-work".into()));
    }

    #[test]
    fn a_slug_has_whole_words_and_is_never_empty_or_long() {
        assert_eq!(slug("../"), "work");
        assert_eq!(slug(&"é".repeat(99)), "é".repeat(LONGEST_SLUG));
        assert_eq!(slug(&"abcdefghi ".repeat(9)), ["abcdefghi"; 4].join("-"));
    }
}
