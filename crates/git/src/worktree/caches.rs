//! Which ignored files a tool makes again by itself. A name such as `out` or `data` proves nothing.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// How a `CACHEDIR.TAG` begins, by the Cache Directory Tagging Specification.
const TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

const FOLDERS: &[&str] = &[
    "node_modules",
    "bower_components",
    "__pycache__",
    ".cache",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".angular",
    ".pnpm-store",
    ".sass-cache",
    ".dart_tool",
    ".zig-cache",
    "zig-cache",
    ".stack-work",
    "dist-newstyle",
    "elm-stuff",
    ".ccache",
    ".direnv",
    "DerivedData",
];

/// Folders that are a tool's own if this file is in them, or beside them.
const FOLDERS_WITH_SIGN: &[(&str, &str)] = &[
    (".venv", "pyvenv.cfg"),
    ("venv", "pyvenv.cfg"),
    ("env", "pyvenv.cfg"),
    ("target", "../Cargo.toml"),
    ("target", "../pom.xml"),
    ("target", "../build.sbt"),
    ("build", "CMakeCache.txt"),
    ("build", "meson-info"),
    ("build", "../build.gradle"),
    ("build", "../build.gradle.kts"),
    ("build", "../pubspec.yaml"),
    (".build", "../Package.swift"),
    ("_build", "../mix.exs"),
    ("_build", "../dune-project"),
    ("deps", "../mix.exs"),
    ("obj", "project.assets.json"),
    ("vendor", "composer/installed.json"),
    ("Pods", "Manifest.lock"),
];

const FILES: &[&str] = &[".DS_Store", ".eslintcache", ".stylelintcache"];
/// A job's output or a list of labels can have such a name too, but is text.
const COMPILED: &[&str] = &["pyc", "pyo", "o", "class"];

pub fn is_cache_folder(folder: &Path) -> bool {
    let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    FOLDERS.contains(&name)
        || FOLDERS_WITH_SIGN.iter().any(|(its, sign)| *its == name && folder.join(sign).exists())
        || is_tagged(folder)
}

pub fn is_cache_file(file: &Path) -> bool {
    file.file_name().is_some_and(|name| FILES.iter().any(|it| name == *it))
        || file.extension().is_some_and(|extension| {
            extension == "tsbuildinfo" || (COMPILED.iter().any(|it| extension == *it) && is_binary(file))
        })
}

fn is_binary(file: &Path) -> bool {
    let mut start = Vec::new();
    file.is_file()
        && File::open(file).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok()
        && start.contains(&0)
}

fn is_tagged(folder: &Path) -> bool {
    let (tag, mut start) = (folder.join("CACHEDIR.TAG"), [0; TAG.len()]);
    tag.is_file() && File::open(tag).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == TAG
}
