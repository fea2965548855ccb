//! Where a repository's parts are, found without starting git.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::model::paths;
use crate::sys::files;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub top: PathBuf,
    /// This working tree's own git folder, with its `HEAD` and index.
    pub git_dir: PathBuf,
    /// The folder with the objects and references that all working trees share.
    pub common_dir: PathBuf,
}

/// The top of the innermost working tree that holds `folder`.
pub fn top_level(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| git_dir(top).is_some())
}

fn git_dir(top: &Path) -> Option<PathBuf> {
    let dot_git = top.join(".git");
    let kind = fs::symlink_metadata(&dot_git).ok()?.file_type();
    let folder = if kind.is_dir() {
        dot_git
    } else if kind.is_symlink() && dot_git.is_dir() {
        dot_git.canonicalize().ok()?
    } else {
        pointer(&dot_git, "gitdir: ")?
    };
    folder.join("HEAD").symlink_metadata().is_ok().then_some(folder)
}

fn first_line(file: &Path) -> Option<Vec<u8>> {
    Some(files::read_regular(file, 8192).ok()?.lines().next()?.to_vec())
}

/// The path that a one-line file names, which may be relative to that file's folder.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = first_line(file)?;
    let target = paths::from_bytes(line.strip_prefix(prefix.as_bytes())?);
    file.parent()?.join(target).canonicalize().ok()
}

impl Layout {
    /// The repository whose working tree starts exactly at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let git_dir = git_dir(top)?;
        let common_dir = pointer(&git_dir.join("commondir"), "").unwrap_or_else(|| git_dir.clone());
        Some(Self { top: top.into(), git_dir, common_dir })
    }

    /// A working tree counts only if it points back here: the list of them is the agent's to
    /// write, and a mere entry in it must not add a folder to the workspace.
    pub fn worktrees(&self) -> Vec<PathBuf> {
        let linked = fs::read_dir(self.common_dir.join("worktrees")).into_iter().flatten();
        let linked = linked.filter_map(|entry| pointer(&entry.ok()?.path().join("gitdir"), ""));
        let at = |top: &Path| if top == self.top { Some(self.clone()) } else { Self::at(top) };
        let others = [self.common_dir.clone()].into_iter().chain(linked);
        let others = others.filter_map(|dot_git| at(dot_git.parent()?));
        let others = others.filter(|other| other.common_dir == self.common_dir);
        let mut tops: Vec<PathBuf> = others.map(|other| other.top).collect();
        if !tops.contains(&self.top) {
            tops.push(self.top.clone());
        }
        tops
    }

    /// The full name of the reference that `HEAD` names. In the reftable format it is a dummy.
    pub fn head_reference(&self) -> Option<String> {
        let line = first_line(&self.git_dir.join("HEAD"))?;
        Some(line.strip_prefix(b"ref:")?.trim().to_str_lossy().into_owned())
    }
}
