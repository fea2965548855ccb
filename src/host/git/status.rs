//! What a working tree holds that `HEAD` does not.

use std::path::{Path, PathBuf};
use std::{fs, io};

use bstr::ByteSlice;

use super::{Git, fields};
use crate::model::{Change, ChangeKind, paths};

/// `matching` names an ignored folder without looking inside. Submodules are read separately,
/// since git would enter them with their own filters on.
const STATUS: &str = "status --porcelain -z --no-renames --untracked-files=normal \
                      --ignored=matching --ignore-submodules=dirty";
const SUBMODULE_MODE: &[u8] = b"160000";

/// What `git status` leaves out, from a listing of the index.
#[derive(Default)]
pub(super) struct Index {
    pub submodules: Vec<PathBuf>,
    /// Files marked assume-unchanged or skip-worktree, and the ids of their indexed contents.
    unwatched: Vec<(PathBuf, Vec<u8>)>,
}

pub(super) const LIST_INDEX: &str = "ls-files -z --stage -v";

impl Index {
    pub fn parse(top: &Path, listing: &[u8]) -> Self {
        let mut index = Self::default();
        // Each is `TAG MODE ID STAGE\tPATH`.
        for line in fields(listing) {
            let [tag, b' ', rest @ ..] = line else { continue };
            let is_submodule = rest.starts_with(SUBMODULE_MODE);
            if !(is_submodule || *tag == b'S' || tag.is_ascii_lowercase()) {
                continue;
            }
            let Some((fields, name)) = rest.split_once_str("\t") else { continue };
            let path = top.join(paths::from_bytes(name));
            if is_submodule {
                index.submodules.push(path);
            } else if let Some(id) = fields.split_str(" ").nth(1) {
                index.unwatched.push((path, id.to_vec()));
            }
        }
        index.submodules.dedup();
        index.submodules.retain(|path| super::Layout::at(path).is_some());
        index
    }

    /// The unwatched files whose bytes differ from the indexed ones.
    pub fn hidden_edits(&self, git: &Git) -> io::Result<Vec<Change>> {
        let is_file = |path: &Path| fs::symlink_metadata(path).is_ok_and(|file| file.is_file());
        let present: Vec<_> = self.unwatched.iter().filter(|(path, _)| is_file(path)).collect();
        let mut edits = Vec::new();
        for files in present.chunks(512) {
            let call = git.call("hash-object --no-filters --").args(files.iter().map(|f| &f.0));
            let ids = call.output()?;
            let edited = files.iter().zip(ids.lines()).filter(|((_, indexed), id)| indexed != id);
            let kind = ChangeKind::Edited { staged: false, unstaged: true };
            edits.extend(edited.map(|((path, _), _)| Change { path: path.clone(), kind }));
        }
        Ok(edits)
    }
}

pub(super) fn changes(git: &Git) -> io::Result<Vec<Change>> {
    let output = git.call_unfiltered(STATUS).output()?;
    Ok(fields(&output).filter_map(|line| parse(&git.layout.top, line)).collect())
}

fn parse(top: &Path, line: &[u8]) -> Option<Change> {
    let [index, tree, b' ', name @ ..] = line else { return None };
    let holds_contents = |state: &u8| !matches!(state, b' ' | b'D');
    let kind = match index {
        b'?' => ChangeKind::Untracked,
        b'!' => ChangeKind::Ignored,
        _ if !holds_contents(index) && !holds_contents(tree) => return None,
        _ => ChangeKind::Edited { staged: holds_contents(index), unstaged: holds_contents(tree) },
    };
    Some(Change { path: top.join(paths::from_bytes(name.trim_suffix(b"/"))), kind })
}
