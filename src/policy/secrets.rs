//! Files that hold secrets.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Policy;
use super::names::is_named;
use crate::effects::Truth;
use crate::effects::lines::secrets_in;
use crate::model::{ChangeKind, FileKind, pattern};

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
        }) || self.linked_secrets.borrow().contains(path)
    }

    /// What a link such as `.env` leads to has that name too.
    pub fn note_link(&self, spelled: &Path, resolved: &Path) {
        if spelled.file_name() != resolved.file_name() && self.has_secret_name(spelled) {
            self.linked_secrets.borrow_mut().insert(resolved.to_owned());
        }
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
        if !even_if_ignored && self.is_plainly_ignored(path, top) {
            return false;
        }
        match self.change_of(path, top) {
            Some(ChangeKind::Untracked) => true,
            Some(ChangeKind::Ignored) => even_if_ignored,
            _ => false,
        }
    }

    /// Whether a search is sure to list a file, where `lists` takes whether the file is tracked
    /// and whether it is ignored. git is asked last.
    pub fn is_surely_listed(&self, path: &Path, lists: impl Fn(Truth, Truth) -> Truth) -> bool {
        use Truth::{Maybe, No, Yes};
        if lists(Maybe, Maybe) == Yes {
            return true;
        }
        if [(Yes, No), (No, No), (No, Yes)].iter().all(|state| lists(state.0, state.1) != Yes) {
            return false;
        }
        let Some(repository) = self.world.repository(path) else { return lists(No, No) == Yes };
        let is_ignored = self.is_plainly_ignored(path, repository.top());
        // A file that was committed before it was ignored is still tracked.
        if is_ignored && let settled @ (Yes | No) = lists(Maybe, Yes) {
            return settled == Yes;
        }
        Yes == match self.change_of(path, repository.top()) {
            Some(ChangeKind::Ignored) => lists(No, Yes),
            Some(ChangeKind::Untracked) => lists(No, No),
            _ => lists(Yes, is_ignored.into()),
        }
    }

    /// Whether the top `.gitignore` ignores a file by its name. This usual case needs no process.
    pub fn is_plainly_ignored(&self, path: &Path, top: &Path) -> bool {
        let ignores = self.world.read(&top.join(".gitignore"), SAMPLE).unwrap_or_default();
        plainly_ignores(&ignores, path, top)
    }

    /// A file's state in git: none if it is tracked and clean, and untracked if git cannot tell.
    fn change_of(&self, path: &Path, top: &Path) -> Option<ChangeKind> {
        let Some(changes) = self.world.repository(top).and_then(|repository| repository.changes())
        else {
            return Some(ChangeKind::Untracked);
        };
        let around = changes.iter().filter(|change| path.starts_with(&change.path));
        around.max_by_key(|change| change.path.as_os_str().len()).map(|change| change.kind)
    }
}

/// Whether a `.gitignore` in `top`, with these lines, ignores a file by its name.
pub fn plainly_ignores(ignores: &[u8], path: &Path, top: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let fits = |glob: &[u8]| pattern::matches(glob, name, Default::default());
    let last_word = ignores.lines().rev().find_map(|line| match line {
        [b'!', spared @ ..] => fits(spared.rsplit_str("/").next()?).then_some(false),
        [b'/', rest @ ..] => (path.parent() == Some(top) && fits(rest)).then_some(true),
        _ => fits(line).then_some(true),
    });
    last_word == Some(true)
}
