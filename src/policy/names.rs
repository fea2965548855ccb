//! What a file's name says about it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::patterns::PlacePatterns;
use crate::model::{ChangeKind, Place, Situation, paths};
use crate::rules::Rules;
use crate::rules::schema::{Files, List};

pub(super) fn is_named(name: &OsStr, rules: &Rules, pick: fn(&Files) -> &List) -> bool {
    let name = name.as_encoded_bytes();
    rules.list(|policy| pick(&policy.files)).map(str::as_bytes).any(|pattern| {
        // A comparison of either end rules out most patterns.
        let differs = |one: Option<&u8>, other| {
            one.is_some_and(|byte| {
                !matches!(byte, b'*' | b'?' | b'[' | b']' | b'{' | b'}' | b'\\') && one != other
            })
        };
        !differs(pattern.first(), name.first())
            && !differs(pattern.last(), name.last())
            && fast_glob::glob_match(pattern, name)
    })
}

/// Whether any component of a resolved path below `root` has such a name.
pub(super) fn is_within(
    path: &Path,
    root: &Path,
    rules: &Rules,
    pick: fn(&Files) -> &List,
) -> bool {
    let rest = paths::below(path, root).unwrap_or_default();
    let mut names = rest.split(|&byte| byte == b'/').filter(|name| !name.is_empty());
    names.any(|name| is_named(OsStr::from_bytes(name), rules, pick))
}

/// Whether a tool made a path and can make it again, given its state in git, if it has one.
/// Only the names below `root` count.
pub(super) fn is_rebuilt(
    path: &Path,
    root: &Path,
    state: Option<ChangeKind>,
    rules: &Rules,
) -> bool {
    let is = |pick| is_within(path, root, rules, pick);
    let is_secret =
        || path.file_name().is_some_and(|name| is_named(name, rules, |files| &files.secret));
    match state {
        _ if path.iter().any(|name| name == ".git") => false,
        Some(ChangeKind::Edited { .. } | ChangeKind::Untracked) => is(|files| &files.generated),
        Some(ChangeKind::Ignored) if is(|files| &files.output_if_ignored) && !is_secret() => true,
        _ => is(|files| &files.generated) || is(|files| &files.output),
    }
}

/// Whether a path is temporary, a cache or build output, by its spelling and its state in git.
pub fn is_disposable(
    path: &Path,
    state: Option<ChangeKind>,
    rules: &Rules,
    at: &Situation,
) -> bool {
    if path.starts_with(&at.workspace) && is_rebuilt(path, &at.workspace, state, rules) {
        return true;
    }
    matches!(PlacePatterns::of(rules).place(path, at).1, Place::Temporary | Place::Cache)
}
