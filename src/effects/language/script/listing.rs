//! Paths that a program joins, and the ones that it finds by listing folders.

use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;

use crate::model::{FileKind, Filter, Part, Search, Unknown, Word, paths};

/// More tests than this on one listing are ignored, which only widens it.
const MAX_TESTS: usize = 8;

fn found_by(search: Search) -> Word {
    Word::unknown(Unknown::Paths(Rc::new(search)))
}

fn named(pattern: &[u8]) -> Filter {
    Filter::Name { pattern: pattern.to_vec(), ignore_case: false }
}

/// The entries of `folder`, between two depths, that pass `tests`.
fn search(folder: &Word, cwd: &Word, depths: (usize, usize), tests: Vec<Filter>) -> Word {
    let folder = if folder.is_empty() { &Word::from(".") } else { folder };
    let roots = folder.known().and(folder.to_path()).zip(folder.to_path_in(cwd));
    let Some(root) = roots else { return join(folder, &Word::any()) };
    let (min_depth, max_depth) = depths;
    found_by(Search { min_depth, max_depth, ..Search::beneath(vec![root], Filter::All(tests)) })
}

pub fn children(folder: &Word, cwd: &Word) -> Word {
    search(folder, cwd, (1, 1), Vec::new())
}

/// What a walk from `folder` finds, which may be limited to one kind of file.
pub fn descendants(folder: &Word, cwd: &Word, min_depth: usize, kind: Option<FileKind>) -> Word {
    search(folder, cwd, (min_depth, usize::MAX), kind.map(Filter::Kind).into_iter().collect())
}

pub fn glob(pattern: &Word, cwd: &Word) -> Word {
    let names = pattern.split(|byte| byte == b'/');
    let is_wild =
        |name: &Word| name.known().is_some_and(|name| name.find_byteset(b"*?[{").is_some());
    let Some((folder, wild)) = names.iter().position(is_wild).map(|at| names.split_at(at)) else {
        return pattern.clone();
    };
    let mut folder = Word::join(folder, b"/");
    if folder.is_empty() && pattern.prefix().starts_with(b"/") {
        folder = "/".into();
    }
    // What is unknown, or in braces, may be any name.
    let wild = wild.iter().map(|name| name.known().filter(|name| !name.contains(&b'{')));
    let wild: Vec<&[u8]> =
        wild.map(|name| name.unwrap_or(b"*")).filter(|n| !n.is_empty()).collect();
    let fixed: Vec<&[u8]> = wild.iter().copied().filter(|name| *name != b"**").collect();
    let mut tests: Vec<Filter> = wild.last().map(|name| named(name)).into_iter().collect();
    if fixed.len() > 1 {
        let pattern = [b"*/", bstr::join("*/", &fixed).as_slice()].concat();
        tests.push(Filter::Path { pattern, ignore_case: false });
    }
    let max_depth = if fixed.len() < wild.len() { usize::MAX } else { fixed.len() };
    search(&folder, cwd, (fixed.len().max(1), max_depth), tests)
}

/// The results of a listing whose names match one of `patterns`.
pub fn narrow(listed: &Word, patterns: &[Vec<u8>]) -> Option<Word> {
    let mut search = listed.listing()?.clone();
    if let Filter::All(tests) = &mut search.filter
        && tests.len() < MAX_TESTS
    {
        tests.insert(0, Filter::Any(patterns.iter().map(|pattern| named(pattern)).collect()));
    }
    Some(found_by(search))
}

/// The results of a listing that a regular expression such as `\.csv$` leaves.
pub fn with_extension(listed: &Word, regex: &str) -> Option<Word> {
    let extension = regex.strip_circumfix(r"\.", '$')?;
    let is_plain = extension.bytes().all(|byte| byte.is_ascii_alphanumeric());
    narrow(listed, &[format!("*.{extension}").into()]).filter(|_| is_plain)
}

/// `left` followed by `right`. A listed name stands for its whole path, so the folder that it was
/// listed in adds nothing.
pub fn concatenate(mut left: Word, right: &Word) -> Word {
    let Some(search) = right.listing().filter(|_| left_is_folder(&left)) else {
        left.append(right);
        return left;
    };
    let is_root = |folder: &Path| search.roots.iter().any(|(written, _)| written == folder);
    let is_own_folder = matches!(left.parts().first(), Some(Part::Unknown(Unknown::Paths(_))))
        || left.known().is_some_and(|folder| is_root(paths::from_bytes(folder)));
    if is_own_folder {
        return right.clone();
    }
    left.append(&Word::any());
    left
}

/// Tells `folder/` from `rm folder/`, and from other text.
fn left_is_folder(left: &Word) -> bool {
    matches!(left.parts().last(), Some(Part::Bytes(end)) if end.ends_with(b"/"))
}

/// `name` within `folder`, unless it is absolute.
pub fn join(folder: &Word, name: &Word) -> Word {
    if folder.is_empty() || name.prefix().starts_with(b"/") {
        return name.clone();
    }
    if let (Some(search), Some(name)) = (folder.listing(), name.known())
        && search.max_depth == usize::MAX
        && name.find_byteset(b"/*?[").is_none()
        && !name.starts_with(b"..")
    {
        let filter = Filter::All(vec![named(name), Filter::Select]);
        return found_by(Search { filter, min_depth: search.min_depth + 1, ..search.clone() });
    }
    let mut folder = folder.clone();
    if !left_is_folder(&folder) {
        folder.push_bytes(b"/");
    }
    concatenate(folder, name)
}

/// The folder that `path` is in.
pub fn parent(path: &Word) -> Word {
    let mut names = path.split(|byte| byte == b'/');
    let last = names.pop().filter(|last| last.with_stand_ins().is_some());
    match (last, names.as_slice()) {
        (None, _) => Word::any(),
        (Some(last), _) if last.is("..") || last.is(".") => join(path, &"..".into()),
        (_, []) => ".".into(),
        (_, [root]) if root.is_empty() => "/".into(),
        _ => Word::join(&names, b"/"),
    }
}

/// The last name in `path`.
pub fn base_name(path: &Word) -> Word {
    path.split(|byte| byte == b'/').pop().unwrap_or_default()
}
