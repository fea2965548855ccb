//! Values at paths, kept so that what lies above or beneath a path is found in one walk.

use std::path::{Path, PathBuf};

use ecow::EcoBytes;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::model::paths;

/// Branches refer to each other by position, since a path may be deeper than the stack.
pub(super) struct Tree<T>(Vec<Branch<T>>);

struct Branch<T> {
    value: Option<T>,
    /// In the order in which they came. Most branches have none.
    children: Option<Box<IndexMap<EcoBytes, usize, RandomState>>>,
}

impl<T> Branch<T> {
    fn children(&self) -> impl DoubleEndedIterator<Item = (&Path, usize)> {
        let all = self.children.iter().flat_map(|children| children.iter());
        all.map(|(name, at)| (paths::from_bytes(name), *at))
    }
}

/// Each name in an absolute path, and where in the path it ends.
fn names(path: &Path) -> impl Iterator<Item = (&[u8], usize)> {
    let all = paths::as_bytes(path).split(|&byte| byte == b'/').scan(0, |start, name| {
        *start += name.len() + 1;
        Some((name, *start - 1))
    });
    all.filter(|(name, _)| !matches!(*name, b"" | b"."))
}

impl<T> Tree<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, path: &Path) -> Option<&T> {
        self.0.get(self.position(path)?)?.value.as_ref()
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut T> {
        let position = self.position(path)?;
        self.0.get_mut(position)?.value.as_mut()
    }

    /// Whether there is a value at or beneath `path`.
    pub fn reaches(&self, path: &Path) -> bool {
        self.position(path).is_some()
    }

    pub fn insert(&mut self, path: &Path, value: T) {
        let empty = || Branch { value: None, children: None };
        if self.is_empty() {
            self.0.push(empty());
        }
        let mut at = 0;
        for (name, _) in names(path) {
            let next = self.0.len();
            at = self.child(at, name).unwrap_or_else(|| {
                if let Some(parent) = self.0.get_mut(at) {
                    parent.children.get_or_insert_default().insert(name.into(), next);
                }
                self.0.push(empty());
                next
            });
        }
        if let Some(branch) = self.0.get_mut(at) {
            branch.value = Some(value);
        }
    }

    /// The value at `path`, and what `pick` makes of the innermost value at or above it that it
    /// accepts.
    pub fn find<'s, P>(
        &'s self,
        path: &'s Path,
        pick: impl Fn(&'s Path, &'s T) -> Option<P>,
    ) -> (Option<&'s T>, Option<P>) {
        let (mut names, mut next, mut picked) = (names(path), Some((0, 1)), None);
        while let Some((at, end)) = next {
            let value = self.0.get(at).and_then(|branch| branch.value.as_ref());
            let above = paths::from_bytes(paths::as_bytes(path).get(..end).unwrap_or_default());
            picked = value.and_then(|value| pick(above, value)).or(picked);
            let Some((name, end)) = names.next() else { return (value, picked) };
            next = self.child(at, name).map(|child| (child, end));
        }
        (None, picked)
    }

    /// The names in `folder` that have a value at or beneath them.
    pub fn children(&self, folder: &Path) -> impl Iterator<Item = &Path> + use<'_, T> {
        let branch = self.position(folder).and_then(|at| self.0.get(at));
        branch.into_iter().flat_map(Branch::children).map(|(name, _)| name)
    }

    /// The values at and beneath `folder`, each before those beneath it.
    pub fn beneath(&self, folder: &Path) -> Vec<(PathBuf, &T)> {
        let mut found = Vec::new();
        let start = self.position(folder).map(|at| (paths::normalize(folder), at));
        let mut pending = Vec::from_iter(start);
        while let Some((path, at)) = pending.pop() {
            let Some(branch) = self.0.get(at) else { continue };
            pending
                .extend(branch.children().rev().map(|(name, at)| (paths::join(&path, name), at)));
            found.extend(branch.value.as_ref().map(|value| (path, value)));
        }
        found
    }

    fn position(&self, path: &Path) -> Option<usize> {
        self.0.first()?;
        names(path).try_fold(0, |at, (name, _)| self.child(at, name))
    }

    fn child(&self, parent: usize, name: &[u8]) -> Option<usize> {
        self.0.get(parent)?.children.as_ref()?.get(name).copied()
    }
}
