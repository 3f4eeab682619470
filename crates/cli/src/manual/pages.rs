//! The links and the examples in the README and the manual.

use std::fs;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::repository;
use crate::arguments::program;

#[derive(Default)]
struct Page {
    path: PathBuf,
    anchors: Vec<String>,
    links: Vec<String>,
    code_spans: Vec<String>,
    /// The language and the text of each fenced block.
    code_blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let markdown = fs::read_to_string(path).unwrap();
        let mut page = Self { path: path.canonicalize().unwrap(), ..Self::default() };
        let (mut text, mut language) = (String::new(), None);
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    text.clear();
                    language = Some(name.into_string());
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.code_blocks.extend(language.take().map(|language| (language, text.clone())));
                }
                Event::Text(words) => text += &words,
                Event::Code(code) => {
                    text += &code;
                    page.code_spans.push(code.into_string());
                }
                _ => {}
            }
        }
        page
    }

    fn blocks_in(&self, language: &'static str) -> impl Iterator<Item = &str> {
        self.code_blocks.iter().filter(move |(name, _)| name == language).map(|(_, text)| text.as_str())
    }

    fn shell_lines(&self) -> Vec<String> {
        let joined = self.blocks_in("sh").map(|script| script.replace("\\\n", " "));
        let scripted = joined.flat_map(|script| script.lines().map(str::to_owned).collect::<Vec<_>>());
        let typed = self.blocks_in("console").flat_map(str::lines).filter_map(|line| line.strip_prefix("$ "));
        scripted.chain(typed.map(str::to_owned)).collect()
    }

    fn has_target(&self, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { self.path.clone() } else { self.path.with_file_name(file) };
        target.exists() && (anchor.is_empty() || Self::read(&target).anchors.iter().any(|it| it == anchor))
    }
}

/// As GitHub makes one from a heading.
fn anchor(heading: &str) -> String {
    let is_kept = |character: &char| character.is_alphanumeric() || " -_".contains(*character);
    heading.to_lowercase().chars().filter(is_kept).collect::<String>().replace(' ', "-")
}

fn pages_under(path: &Path) -> Vec<Page> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| pages_under(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "md") => vec![Page::read(path)],
        Err(_) => Vec::new(),
    }
}

/// Fails with every fault that `faults_of` finds on any page.
fn check_pages(faults_of: impl Fn(&Page) -> Vec<String>) {
    let places = ["README.md", "CHANGELOG.md", "crates/holder/README.md", "docs"];
    let pages: Vec<Page> = places.iter().flat_map(|place| pages_under(&repository().join(place))).collect();
    assert!(pages.len() > places.len(), "the manual is missing");
    let mut faults = String::new();
    for page in &pages {
        faults.extend(faults_of(page).iter().map(|fault| format!("\n{}: {fault}", page.path.display())));
    }
    assert!(faults.is_empty(), "{faults}");
}

/// The errors of the `dogwatch` commands in a line of shell.
fn usage_errors(line: &str) -> Vec<clap::Error> {
    if !line.contains("dogwatch ") {
        return Vec::new();
    }
    let words = shlex::split(line).unwrap_or_else(|| panic!("a shell couldn't read: {line}"));
    let commands =
        words.split(|word| ["&&", "||", "|", "&"].contains(&word.as_str()) || word.starts_with('>'));
    let ours = commands.filter(|command| command.first().is_some_and(|name| name == "dogwatch"));
    let errors = ours.filter_map(|command| program().try_get_matches_from(command).err());
    errors.filter(clap::Error::use_stderr).collect()
}

#[test]
fn links_and_anchors_resolve() {
    check_pages(|page| {
        let broken = page.links.iter().filter(|link| !link.contains("://") && !page.has_target(link));
        broken.map(|link| format!("{link} leads nowhere")).collect()
    });
}

#[test]
fn command_lines_parse() {
    assert_eq!(usage_errors("cd api && dogwatch ls --al-l >list    # a typo").len(), 1);
    check_pages(|page| {
        // A sentence may name a command without giving all its arguments.
        let is_unfinished = |error: &clap::Error| {
            use ErrorKind::*;
            matches!(error.kind(), MissingRequiredArgument | DisplayHelpOnMissingArgumentOrSubcommand)
        };
        let lines = page.shell_lines().into_iter().map(|line| (line, false));
        let spans = page.code_spans.iter().map(|span| (span.replace("help COMMAND", "help"), true));
        let faults = lines.chain(spans).filter_map(|(line, is_in_sentence)| {
            let error = usage_errors(&line).into_iter().find(|it| !(is_in_sentence && is_unfinished(it)))?;
            Some(format!("{line}\n{error}"))
        });
        faults.collect()
    });
}

#[test]
fn config_examples_are_valid() {
    check_pages(|page| {
        let parse = |text| dogwatch_config::parse(text, Path::new("an example")).err();
        page.blocks_in("toml").filter_map(parse).map(|error| error.to_string()).collect()
    });
}
