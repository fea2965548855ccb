//! Files that hold secrets.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Policy;
use super::names::is_named;
use crate::effects::lines::secrets_in;
use crate::model::{ChangeKind, FileKind};

/// How much of a file is looked at for secrets.
const SAMPLE: usize = 64 << 10;
/// A search for secret files goes this deep, through this many folders, of this many entries.
const MAX_LEVELS: usize = 2;
const MAX_FOLDERS: usize = 24;
const MAX_ENTRIES: usize = 2_000;

impl Policy<'_> {
    pub fn has_secret_name(&self, path: &Path) -> bool {
        path.file_name().is_some_and(|name| {
            is_named(name, self.rules, |files| &files.secret)
                && !is_named(name, self.rules, |files| &files.template)
        })
    }

    /// Whether a file is named like a secret one, and is not plainly free of secrets.
    pub fn is_secret_file(&self, path: &Path) -> bool {
        let may_hold = |text: Vec<u8>| {
            text.len() == SAMPLE || text.contains(&0) || !secrets_in(&text).is_empty()
        };
        let look = || {
            self.world.entry(path).is_none_or(|entry| entry.kind != FileKind::Folder)
                && self.world.read(path, SAMPLE).is_none_or(may_hold)
        };
        self.has_secret_name(path)
            && *self.holds_secret.borrow_mut().entry(path.to_owned()).or_insert_with(look)
    }

    /// The secret files near the top of a folder. Such files are rarely deeper, and walking a
    /// whole tree before each `grep -r` would cost as much as the search.
    pub fn secret_files_beneath(
        &self,
        folder: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut pending = VecDeque::from([(folder.to_owned(), 0)]);
        for _ in 0..MAX_FOLDERS {
            let Some((folder, level)) = pending.pop_front() else { break };
            let mut entries = self.world.list(&folder, MAX_ENTRIES).unwrap_or_default();
            entries.sort_unstable_by(|one, other| one.0.cmp(&other.0));
            for (name, kind) in entries {
                let is = |pick| is_named(&name, self.rules, pick);
                if kind == FileKind::File && is(|files| &files.secret) {
                    found.extend(
                        Some(folder.join(name))
                            .filter(|it| is_wanted(it) && self.is_secret_file(it)),
                    );
                } else if kind == FileKind::Folder
                    && level < MAX_LEVELS
                    && !(name == ".git"
                        || is(|files| &files.generated)
                        || is(|files| &files.output))
                {
                    pending.push_back((folder.join(name), level + 1));
                }
            }
        }
        found
    }

    /// Whether `git add` of a folder around this file would newly take it in.
    pub fn is_untracked(&self, path: &Path, top: &Path, even_if_ignored: bool) -> bool {
        // The usual case, a line of its own in the top `.gitignore`, needs no process.
        let ignores = self.world.read(&top.join(".gitignore"), SAMPLE).unwrap_or_default();
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_listed = ignores.lines().any(|line| line == name)
            && !ignores.contains_str([b"!", name].concat());
        if is_listed && !even_if_ignored {
            return false;
        }
        let Some(changes) = self.world.repository(top).and_then(|repository| repository.changes())
        else {
            return true;
        };
        let around = changes.iter().filter(|change| path.starts_with(&change.path));
        match around.max_by_key(|change| change.path.as_os_str().len()).map(|change| change.kind) {
            Some(ChangeKind::Untracked) => true,
            Some(ChangeKind::Ignored) => even_if_ignored,
            _ => false,
        }
    }
}
