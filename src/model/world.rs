//! The only way in which analysis sees the machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Repository, paths};

/// Every path is absolute. No method changes anything or blocks.
pub trait World {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>>;
    fn variables(&self) -> Vec<(Vec<u8>, Vec<u8>)>;
    /// A user's home folder, or this user's if `user` is empty.
    fn home_of(&self, user: &[u8]) -> Option<PathBuf>;
    /// What is at `path`, without following a link in its last component.
    fn entry(&self, path: &Path) -> Option<Entry>;
    fn link_target(&self, path: &Path) -> Option<PathBuf>;
    /// See [`paths::resolve`]. Only a world that can answer faster has its own.
    fn resolve(&self, path: &Path) -> PathBuf {
        paths::resolve_from(self, Path::new("/"), path)
    }
    /// A folder's entries, in no order. Stops after `limit + 1` of them.
    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(OsString, FileKind)>>;
    /// Up to `limit` bytes of a regular file. Anything else, a FIFO included, gives `None`.
    fn read(&self, path: &Path, limit: usize) -> Option<Vec<u8>>;
    /// The innermost git repository that holds `path`, which need not exist.
    fn repository(&self, path: &Path) -> Option<Rc<dyn Repository>>;
    /// Whether one of this agent's own commands, or the one now running, created the file.
    fn made_by_agent(&self, path: &Path) -> bool;
    /// Whether the process, or the process group if negative, is or holds one of guardsh's own.
    fn is_guard_process(&self, pid: i32) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub kind: FileKind,
    pub size: u64,
    pub executable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// A device, a FIFO or a socket.
    Special,
}
