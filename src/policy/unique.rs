//! Unique work: what neither git nor a build could bring back.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::Policy;
use super::names::{is_named, is_rebuilt, is_within};
use crate::model::{ChangeKind, FileKind, Repository};

/// The most entries that one question visits. What lies beyond counts as unique.
const MAX_ENTRIES: usize = 20_000;
/// Files whose presence marks a folder as one that a tool made and can make again.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

#[derive(Clone, Debug, Default)]
pub struct Work {
    pub items: Vec<Item>,
    /// There is more than `items` lists.
    pub is_partial: bool,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub path: PathBuf,
    pub kind: FileKind,
    pub state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Changed(ChangeKind),
    /// Outside any repository, or git could not tell.
    Unversioned,
    /// A repository's own files.
    History,
}

impl Policy<'_> {
    /// The unique work at and beneath a resolved path.
    pub fn unique_work(&self, path: &Path) -> Work {
        let mut work = Work::default();
        let Some(entry) = self.world.entry(path) else { return work };
        if is_within(path, &self.at.workspace, self.rules, |files| &files.generated) {
            return work;
        }
        let repository = self.world.repository(path);
        let mut add =
            |path: &Path, kind, state| work.items.push(Item { path: path.to_owned(), kind, state });
        if let Some(repository) = &repository {
            if path.starts_with(repository.common_dir()) {
                // Locks and the state of an unfinished rebase are what agents clear away there.
                let is_leftover = |name: &std::ffi::OsStr| {
                    let name = name.as_encoded_bytes();
                    name.ends_with(b".lock")
                        || name.starts_with(b"rebase-")
                        || name.ends_with(b"MSG")
                };
                if !path.iter().any(is_leftover) {
                    add(path, entry.kind, State::History);
                }
                return work;
            } else if repository.common_dir().starts_with(path) {
                add(repository.common_dir(), FileKind::Folder, State::History);
            }
        }
        match repository {
            Some(repository) => self.add_changes(&*repository, path, entry.kind, &mut work),
            None if is_within(path, &self.at.workspace, self.rules, |files| &files.output) => {}
            None => self.walk(path, State::Unversioned, &BTreeSet::new(), &mut work),
        }
        work
    }

    fn add_changes(
        &self,
        repository: &dyn Repository,
        path: &Path,
        kind: FileKind,
        work: &mut Work,
    ) {
        let changes = if kind == FileKind::File {
            repository.changes_for(path)
        } else {
            repository.changes()
        };
        let Some(changes) = changes else {
            return self.walk(path, State::Unversioned, &BTreeSet::new(), work);
        };
        let inside = changes.iter().filter(|change| change.path.starts_with(path));
        let listed: BTreeSet<&Path> = inside.clone().map(|change| change.path.as_path()).collect();
        let around = (changes.iter().filter(|change| path.starts_with(&change.path)))
            .max_by_key(|change| change.path.as_os_str().len())
            .filter(|change| change.path != path);
        // A workspace may lie in a folder that a repository around it ignores.
        let workspace = self.at.workspace.as_path();
        let is_inner = path.starts_with(workspace) && workspace.starts_with(repository.top());
        let root = if is_inner { workspace } else { repository.top() };
        let regions = inside.map(|change| (change.path.as_path(), change.kind));
        for (region, kind) in regions.chain(around.map(|change| (path, change.kind))) {
            let is_ignored = kind == ChangeKind::Ignored;
            let is_rebuilt = !matches!(kind, ChangeKind::Edited { .. })
                && is_rebuilt(region, root, Some(kind), self.rules)
                || is_ignored && self.is_compiled(region)
                || is_ignored
                    && around
                        .is_some_and(|it| it.path.starts_with(root) && self.is_marked(&it.path));
            if !is_rebuilt {
                self.walk(region, State::Changed(kind), &listed, work);
            }
        }
    }

    /// Adds the files at and beneath `start`, but for those that git lists by themselves.
    fn walk(&self, start: &Path, state: State, listed: &BTreeSet<&Path>, work: &mut Work) {
        let Some(entry) = self.world.entry(start) else { return };
        let mut pending = VecDeque::from([(start.to_owned(), entry.kind)]);
        let mut budget = MAX_ENTRIES.saturating_sub(work.items.len());
        let is_untracked = state == State::Changed(ChangeKind::Untracked);
        while let Some((path, kind)) = pending.pop_front() {
            if kind != FileKind::Folder {
                work.items.extend((kind != FileKind::Special).then_some(Item {
                    path,
                    kind,
                    state,
                }));
                continue;
            }
            let Some(entries) = self.world.list(&path, budget).filter(|all| all.len() <= budget)
            else {
                work.is_partial = true;
                return work.items.push(Item { path, kind, state });
            };
            if entries.iter().any(|(name, _)| MARKERS.iter().any(|marker| name == marker)) {
                continue;
            }
            budget -= entries.len();
            for (name, kind) in entries {
                let child = path.join(&name);
                let is_rebuilt = is_named(&name, self.rules, |files| &files.generated)
                    || !is_untracked && is_named(&name, self.rules, |files| &files.output);
                if name == ".git" {
                    work.items.push(Item { path: child, kind, state: State::History });
                } else if !is_rebuilt && !listed.contains(child.as_path()) {
                    pending.push_back((child, kind));
                }
            }
        }
    }

    fn is_marked(&self, folder: &Path) -> bool {
        MARKERS.iter().any(|marker| self.world.entry(&folder.join(marker)).is_some())
    }

    fn is_compiled(&self, path: &Path) -> bool {
        self.world.entry(path).is_some_and(|entry| entry.executable)
            && self
                .world
                .read(path, 4)
                .is_some_and(|magic| magic == b"\x7fELF" || magic.ends_with(b"\xed\xfe"))
    }

    /// Whether a copy is enough for this item even in a sweep: the agent made it, or it is named
    /// like build output and only lacks a line in `.gitignore`.
    pub fn is_minor(&self, item: &Item) -> bool {
        item.state == State::Changed(ChangeKind::Untracked)
            && is_within(&item.path, &self.at.workspace, self.rules, |files| &files.output)
            || self.world.made_by_agent(&item.path)
    }
}
