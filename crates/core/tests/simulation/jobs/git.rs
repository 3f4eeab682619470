//! A repository: commits, three-way merges, branches, and what a check makes of a tree.

use std::collections::{BTreeMap, BTreeSet};

use dogwatch_core::Commit;

pub const MAIN: &str = "main";
pub const CHECKS: [&str; 2] = ["test", "lint"];
/// The content of a file that has conflict markers.
pub const MARKERS: u32 = u32::MAX;

/// A number is a job's place in the night's plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum File {
    /// Its content tells which of the agent's turns wrote it.
    Work(usize),
    /// Several jobs and the person change it.
    Shared(u32),
    /// It fails that check.
    Bug(usize, &'static str),
    /// The base came with it, and it fails that check.
    Broken(&'static str),
    /// Two of these fail every check, unless there is `Glue`.
    Clash(usize),
    Glue,
    Note(u32),
}

pub type Tree = BTreeMap<File, u32>;

pub fn passes(tree: &Tree, command: &str) -> bool {
    let clashes = tree.keys().filter(|file| matches!(file, File::Clash(_))).count();
    let is_bad = |file: &File| matches!(file, File::Bug(_, check) | File::Broken(check) if *check == command);
    !tree.keys().any(is_bad) && (clashes < 2 || tree.contains_key(&File::Glue))
}

pub fn conflicts(tree: &Tree) -> Vec<String> {
    tree.iter().filter(|(_, content)| **content == MARKERS).map(|(file, _)| format!("{file:?}")).collect()
}

pub fn changed(old: &Tree, new: &Tree) -> Vec<File> {
    let files = BTreeSet::from_iter(old.keys().chain(new.keys()).copied());
    files.into_iter().filter(|file| old.get(file) != new.get(file)).collect()
}

fn three_way(base: &Tree, ours: &Tree, theirs: &Tree) -> Tree {
    let mut merged = ours.clone();
    for file in changed(base, theirs) {
        match theirs.get(&file) {
            content if ours.get(&file) == content => None,
            _ if ours.get(&file) != base.get(&file) => merged.insert(file, MARKERS),
            Some(content) => merged.insert(file, *content),
            None => merged.remove(&file),
        };
    }
    merged
}

#[derive(Default)]
pub struct Git {
    /// Each with its history, which has itself too.
    commits: Vec<(Tree, BTreeSet<usize>)>,
    pub branches: BTreeMap<String, Commit>,
    /// By their branches.
    pub worktrees: BTreeMap<String, Worktree>,
    edits: u32,
}

pub struct Worktree {
    pub files: Tree,
    /// The other side of a merge that has stopped at a conflict.
    pub merging: Option<Commit>,
}

fn number(commit: &Commit) -> usize {
    commit.0[1..].parse().expect("every commit is the model's")
}

impl Git {
    /// No file has had it before.
    pub fn new_content(&mut self) -> u32 {
        self.edits += 1;
        self.edits
    }

    pub fn commit(&mut self, tree: Tree, parents: &[&Commit]) -> Commit {
        let inherited = parents.iter().flat_map(|parent| &self.commits[number(parent)].1).copied();
        let history = inherited.chain([self.commits.len()]).collect();
        self.commits.push((tree, history));
        Commit(format!("c{}", self.commits.len() - 1))
    }

    pub fn tree(&self, commit: &Commit) -> &Tree {
        &self.commits[number(commit)].0
    }

    pub fn holds(&self, commit: &Commit, ancestor: &Commit) -> bool {
        self.commits[number(commit)].1.contains(&number(ancestor))
    }

    /// It fast-forwards where it can. `Err` has the files with their conflict markers.
    pub fn merge(&mut self, ours: &Commit, theirs: &Commit) -> Result<Commit, Tree> {
        if let Some(&(newer, _)) = [(ours, theirs), (theirs, ours)].iter().find(|(a, b)| self.holds(a, b)) {
            return Ok(newer.clone());
        }
        let common = &self.commits[number(ours)].1 & &self.commits[number(theirs)].1;
        let tree = three_way(&self.merge_base(common), self.tree(ours), self.tree(theirs));
        if conflicts(&tree).is_empty() { Ok(self.commit(tree, &[ours, theirs])) } else { Err(tree) }
    }

    /// As in git, several best ancestors are merged with each other first.
    fn merge_base(&self, common: BTreeSet<usize>) -> Tree {
        let (mut base, mut covered) = (Tree::new(), BTreeSet::new());
        for ancestor in common.into_iter().rev() {
            let (tree, history) = &self.commits[ancestor];
            if !covered.contains(&ancestor) {
                base = three_way(&self.merge_base(&covered & history), &base, tree);
                covered.extend(history);
            }
        }
        base
    }

    /// Concludes a merge too.
    pub fn commit_worktree(&mut self, branch: &str) {
        let (head, worktree) = (self.branches[branch].clone(), self.worktrees.get_mut(branch).unwrap());
        let (files, merging) = (worktree.files.clone(), worktree.merging.take());
        if merging.is_some() || files != *self.tree(&head) {
            let commit = self.commit(files, &Vec::from_iter([&head].into_iter().chain(&merging)));
            self.branches.insert(branch.to_owned(), commit);
        }
    }

    /// Leaves out what is uncommitted in its worktree.
    pub fn commit_file(&mut self, branch: &str, file: File) {
        let (head, content) = (self.branches[branch].clone(), self.new_content());
        let mut tree = self.tree(&head).clone();
        tree.insert(file, content);
        let commit = self.commit(tree, &[&head]);
        self.branches.insert(branch.to_owned(), commit);
        if let Some(worktree) = self.worktrees.get_mut(branch) {
            worktree.files.insert(file, content);
        }
    }
}
