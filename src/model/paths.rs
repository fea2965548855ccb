//! Resolving paths as the kernel does, through a [`World`].

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use super::{FileKind, World};

/// Linux gives up after this many links too.
const MAX_LINKS: usize = 40;

pub fn from_bytes(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// [`Path::join`], in one allocation.
pub fn join(folder: &Path, name: &Path) -> PathBuf {
    let mut path = PathBuf::with_capacity(as_bytes(folder).len() + 1 + as_bytes(name).len());
    path.extend([folder, name]);
    path
}

/// [`Path::starts_with`] for resolved paths, whose bytes compare many times faster than components.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    below(path, folder).is_some()
}

/// What a resolved path has after `folder`: nothing, or a slash and more.
pub fn below<'a>(path: &'a Path, folder: &Path) -> Option<&'a [u8]> {
    let folder = as_bytes(folder);
    let rest = as_bytes(path).strip_prefix(folder.trim_suffix(b"/"))?;
    matches!(rest, [] | [b'/', ..]).then_some(rest)
}

/// [`Path::parent`] for a resolved path, and as much faster.
pub fn parent(path: &Path) -> Option<&Path> {
    let (folder, name) = split_last(path)?;
    (!name.is_empty()).then(|| from_bytes(if folder.is_empty() { b"/" } else { folder }))
}

/// What comes before and after the last slash.
pub fn split_last(path: &Path) -> Option<(&[u8], &[u8])> {
    let slash = as_bytes(path).iter().rposition(|&byte| byte == b'/')?;
    let (folder, name) = as_bytes(path).split_at_checked(slash)?;
    Some((folder, name.get(1..)?))
}

/// What a path names beneath `/proc`, however it is spelled.
pub fn in_proc(path: &Path) -> Option<&Path> {
    let may_be = matches!(as_bytes(path), [b'/', b'p' | b'/' | b'.', ..]);
    may_be.then(|| path.strip_prefix("/proc").ok())?
}

/// Removes `.` and `..` by spelling alone, as `cd` does.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::with_capacity(as_bytes(path).len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(clean.pop()),
            other => clean.push(other),
        }
    }
    clean
}

/// Resolves `..` and every link in an absolute path. What does not exist is kept as spelled.
pub fn resolve(world: &dyn World, path: &Path) -> PathBuf {
    world.resolve(path)
}

/// Resolves `path` name by name, from a folder that is resolved already.
pub fn resolve_from(world: &(impl World + ?Sized), folder: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::with_capacity(as_bytes(folder).len() + 1 + as_bytes(path).len());
    resolved.push(folder);
    descend(world, &mut resolved, path, &mut { MAX_LINKS });
    resolved
}

fn descend(world: &(impl World + ?Sized), at: &mut PathBuf, path: &Path, links_left: &mut usize) {
    if path.has_root() {
        at.push("/");
    }
    for name in as_bytes(path).split(|&byte| byte == b'/') {
        match name {
            b"" | b"." => {}
            b".." => drop(at.pop()),
            _ => {
                at.push(from_bytes(name));
                if *links_left > 0
                    && let Some(target) = world.link_target(at)
                {
                    *links_left -= 1;
                    at.pop();
                    descend(world, at, &target, links_left);
                }
            }
        }
    }
}

/// Like [`resolve`], but stops at a link in the last component, as `rm` and `mv` do. A trailing
/// slash or dot makes them follow it after all.
pub fn resolve_parent(world: &dyn World, path: &Path) -> PathBuf {
    match split_last(path) {
        None | Some((_, b"" | b"." | b"..")) => resolve(world, path),
        Some((folder, name)) => join(&resolve(world, from_bytes(folder)), from_bytes(name)),
    }
}

/// Whether `path` is a folder, or a link to one.
pub fn is_folder(world: &dyn World, path: &Path) -> bool {
    world.entry(&resolve(world, path)).is_some_and(|entry| entry.kind == FileKind::Folder)
}

/// The number of the descriptor that a path such as `/dev/stdin` names.
pub fn descriptor_number(path: &Path) -> Option<u32> {
    match as_bytes(path) {
        b"/dev/stdin" => Some(0),
        b"/dev/stdout" => Some(1),
        b"/dev/stderr" => Some(2),
        text => {
            let number =
                text.strip_prefix(b"/dev/fd/").or_else(|| text.strip_prefix(b"/proc/self/fd/"));
            number?.to_str().ok()?.parse().ok()
        }
    }
}
