//! What git said earlier in a command. A build overwrites its outputs one by one, and a new
//! `git status` for each would cost more than many of its steps.

use std::cell::RefCell;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Layout;
use crate::model::{Change, ChangeKind, paths};

#[derive(Debug, Default)]
pub struct Recollection(RefCell<Option<(Stamp, Rc<[Change]>)>>);

/// Which index git read. It writes a new file for every change.
#[derive(Debug, PartialEq)]
pub(super) struct Stamp {
    git_dir: PathBuf,
    index: Option<(u64, i64, i64)>,
}

impl Stamp {
    pub fn of(layout: &Layout) -> Self {
        let index = layout.git_dir.join("index").metadata().ok();
        let index = index.map(|file| (file.ino(), file.ctime(), file.ctime_nsec()));
        Self { git_dir: layout.git_dir.clone(), index }
    }
}

impl Recollection {
    pub fn forget(&self) {
        self.0.take();
    }

    pub(super) fn note(&self, stamp: Stamp, changes: Rc<[Change]>) {
        self.0.replace(Some((stamp, changes)));
    }

    /// The earlier changes, if they list `file`. One that they leave out may have been edited since.
    pub(super) fn listing(&self, file: &Path, layout: &Layout) -> Option<Rc<[Change]>> {
        let lists = |change: &Change| match change.kind {
            ChangeKind::Ignored => paths::is_within(file, &change.path),
            _ => file == change.path,
        };
        let known = self.0.borrow();
        let (stamp, changes) = known.as_ref()?;
        (changes.iter().any(lists) && *stamp == Stamp::of(layout)).then(|| Rc::clone(changes))
    }
}
