//! What analysis may ask about a git repository.

use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Answers are read lazily and cached, and nothing that the repository controls is run to get
/// them. `None` means that git could not tell: assume the worst.
pub trait Repository {
    /// The top of the working tree.
    fn top(&self) -> &Path;
    /// The git folder that all of the repository's working trees share.
    fn common_dir(&self) -> &Path;
    /// The tops of all working trees, the main one included. Starts no process.
    fn worktrees(&self) -> Vec<PathBuf>;
    /// Everything in the working tree that `HEAD` does not hold, inside submodules too.
    fn changes(&self) -> Option<Rc<[Change]>>;
    /// The same, where only one file's state is wanted. That of others may be out of date.
    fn changes_for(&self, file: &Path) -> Option<Rc<[Change]>>;
    /// The absolute paths of the checked-out submodules. Starts no process if there are none.
    fn submodules(&self) -> Vec<PathBuf>;
    /// All configuration in force, lowest priority first, with keys as `git config -l` gives them.
    fn config(&self) -> Rc<[(String, String)]>;
    /// The short name of the checked-out branch. Starts no process.
    fn head_branch(&self) -> Option<String>;
    /// The full names of all references.
    fn references(&self) -> Vec<String>;
    fn is_revision(&self, name: &str) -> bool;
    /// Whether the tree of `revision` has something at this absolute path.
    fn holds(&self, revision: &str, path: &Path) -> bool;
    /// How many commits `tip` reaches that no branch, tag or remote-tracking branch would, once
    /// the references with the full names in `dropped` were gone and `kept` revisions were added.
    fn commits_only_in(&self, tip: &str, dropped: &[String], kept: &[String]) -> Option<usize>;
    /// The stashes' messages, newest first.
    fn stashes(&self) -> Vec<String>;
}

/// A file or, where all of it is untracked or ignored, a whole folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Absolute, with no trailing slash.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    /// Has contents that `HEAD` lacks, in the index, the working tree or both. A deletion is not
    /// listed, since it holds nothing.
    Edited {
        staged: bool,
        unstaged: bool,
    },
    Untracked,
    Ignored,
}
