//! No circle of imports joins two folders of a crate.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

type Module = Vec<String>;

#[test]
fn no_circle_of_imports_joins_two_folders() {
    let mut faults = Vec::new();
    for member in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()).unwrap() {
        let src = member.unwrap().path().join("src");
        let imports = imports_between_folders(&src);
        for (from, to, file) in imports.iter().filter(|(from, to, _)| reaches(&imports, to, from)) {
            faults.push(format!(
                "{} imports {}, which leads back to {}",
                file.display(),
                to.join("::"),
                from.join("::")
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// An import through `lib.rs` would hide a circle from the test above.
#[test]
fn the_core_and_the_daemon_import_from_modules_and_not_from_their_root() {
    for member in ["core", "daemon"] {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(member).join("src");
        for (file, (_, paths)) in paths_by_file(&src) {
            for first in paths.iter().filter_map(|path| path.first()) {
                let is_module = src.join(first).is_dir() || src.join(first).with_extension("rs").exists();
                assert!(is_module, "{} imports {first} from the root", file.display());
            }
        }
    }
}

#[test]
fn nested_imports_are_read_whole() {
    let here = ["a", "b", "file"].map(String::from);
    let paths = paths_in("use crate::{c::{self, D}, e};\n// crate::no\nuse super::super::f::G;", &here);
    assert_eq!(
        paths.iter().map(|path| path.join("::")).collect::<Vec<_>>(),
        ["c::self", "c::D", "e", "a::f::G"]
    );
}

/// Each is from one folder to a sibling of it, with a file that has the import.
fn imports_between_folders(src: &Path) -> BTreeSet<(Module, Module, PathBuf)> {
    let is_folder = |module: &[String]| src.join(module.join("/")).is_dir();
    let mut imports = BTreeSet::new();
    for (file, (module, paths)) in paths_by_file(src) {
        for path in paths {
            let Some(fork) = module.iter().zip(&path).position(|(ours, theirs)| ours != theirs) else {
                continue;
            };
            let (from, to) = (&module[..=fork], &path[..=fork]);
            if is_folder(from) && is_folder(to) {
                imports.insert((from.to_vec(), to.to_vec(), file.clone()));
            }
        }
    }
    imports
}

fn reaches(imports: &BTreeSet<(Module, Module, PathBuf)>, start: &Module, goal: &Module) -> bool {
    let (mut seen, mut next) = (BTreeSet::new(), vec![start]);
    while let Some(module) = next.pop() {
        if seen.insert(module) {
            next.extend(imports.iter().filter(|(from, ..)| from == module).map(|(_, to, _)| to));
        }
    }
    seen.contains(goal)
}

/// Each file's own module, and the paths within the crate that it names.
fn paths_by_file(src: &Path) -> BTreeMap<PathBuf, (Module, Vec<Module>)> {
    let files = walkdir::WalkDir::new(src).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: PathBuf| {
        let relative = file.strip_prefix(src).unwrap().with_extension("");
        let mut module: Module = relative.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        module.pop_if(|last| ["mod", "lib", "main"].contains(&last.as_str()));
        let text = std::fs::read_to_string(&file).unwrap();
        let paths = paths_in(text.split("\nmod tests {").next().unwrap(), &module);
        (file, (module, paths))
    };
    files.filter(|file| file.extension().is_some_and(|it| it == "rs")).map(read).collect()
}

fn paths_in(source: &str, module: &[String]) -> Vec<Module> {
    let code: Vec<&str> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let token = regex_lite::Regex::new(r"\$?\w+|::|\S").unwrap();
    let code = code.join("\n");
    // An unoptimised regex would take half a minute over all of it.
    let statements = code.split_inclusive(';').filter(|it| it.contains("crate::") || it.contains("super::"));
    let mut tokens = statements.flat_map(|it| token.find_iter(it)).map(|found| found.as_str()).peekable();
    let mut paths = Vec::new();
    while let Some(word) = tokens.next() {
        let start = match word {
            "crate" => &[],
            "super" => &module[..module.len().saturating_sub(1)],
            _ => continue,
        };
        if tokens.next_if_eq(&"::").is_some() {
            read_tree(&mut tokens, start.to_vec(), &mut paths);
        }
    }
    paths
}

fn read_tree<'a>(
    tokens: &mut std::iter::Peekable<impl Iterator<Item = &'a str>>,
    mut path: Module,
    paths: &mut Vec<Module>,
) {
    match tokens.next().unwrap() {
        "{" => {
            while tokens.next_if_eq(&"}").is_none() {
                read_tree(tokens, path.clone(), paths);
                while tokens.next_if(|token| *token != "}").is_some_and(|token| token != ",") {}
            }
            return;
        }
        "super" => drop(path.pop()),
        word => path.push(word.to_owned()),
    }
    match tokens.next_if_eq(&"::") {
        Some(_) => read_tree(tokens, path, paths),
        None => paths.push(path),
    }
}
