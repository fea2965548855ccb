//! Commands that only print, where what they print matters.

use std::path::PathBuf;

use bstr::ByteSlice;

use super::repository;
use crate::effects::call::Call;
use crate::effects::{Action, Printed};
use crate::model::{ChangeKind, FileKind, Filter, Output, Search, Word, paths};
use crate::rules::schema::Prints;

pub fn rev_parse(call: &mut Call) {
    if call.process.stdout != Output::Captured {
        return;
    }
    let repository = repository(call);
    let path = match repository {
        Some(repository) if call.args.has("--show-toplevel") => Some(repository.top().to_owned()),
        Some(repository) if call.args.has("--git-dir") => Some(repository.common_dir().to_owned()),
        _ => None,
    };
    match path {
        Some(path) => call.prints_lines(&[path.as_path().into()]),
        None if call.args.operands.is_empty() || call.args.has("--git-path") => {}
        None => call.prints(Printed::Kind(Prints::Name)),
    }
}

/// `ls-files`, and the commands that list files when asked for names only.
pub fn list(call: &mut Call) {
    let args = call.args.clone();
    let is_listing = call.name == "git-ls-files" || args.has("--name-only");
    let Some(cwd) = call.cwd.to_path().filter(|_| is_listing) else { return show(call) };
    let state = match (args.has("--others"), args.has("--ignored"), args.has("--exclude-standard"))
    {
        (true, true, _) => Filter::Ignored,
        (true, _, _) if args.has("--cached --modified") => Filter::Unknown,
        (true, _, true) => {
            Filter::All(vec![Filter::Tracked(false), Filter::Not(Box::new(Filter::Ignored))])
        }
        (true, ..) => Filter::Tracked(false),
        _ => Filter::Tracked(true),
    };
    let pathspecs = args.operands.iter().filter(|_| call.name == "git-ls-files");
    let named = pathspecs.map(|pathspec| match pathspec.known() {
        Some(text) if !text.starts_with(b":") && !text.starts_with(b".") => {
            Filter::Path { pattern: [b"./", text, b"*"].concat(), ignore_case: false }
        }
        _ => Filter::Unknown,
    });
    let named: Vec<Filter> = named.collect();
    let named = match named.is_empty() {
        true if call.name == "git-ls-files"
            && !args.has("--others --modified --deleted -u --unmerged") =>
        {
            Filter::Constant(true)
        }
        true => Filter::Unknown,
        false => Filter::Any(named),
    };
    let test = Filter::All(vec![Filter::Kind(FileKind::File), named, state]);
    let search = Search::beneath(vec![(PathBuf::from("."), cwd)], test);
    call.prints_found(search);
}

/// Commands that print files' contents: `REV:PATH`, or any path with `--no-index`.
pub fn show(call: &mut Call) {
    for operand in call.args.operands.clone() {
        let mut fields = operand.split(|byte| byte == b':');
        if call.args.has("--no-index") {
            call.emit(Action::Read(operand));
        } else if fields.len() == 2 {
            call.emit(Action::Read(fields.swap_remove(1)));
        }
    }
}

/// Which files `git grep` opens. Patterns among the `pathspecs` are replaced by the current folder.
pub fn grepped(call: &Call, pathspecs: &mut Vec<Word>) -> Filter {
    let path = |pattern: &[&[u8]]| Filter::Path { pattern: pattern.concat(), ignore_case: false };
    pathspecs.retain(|pathspec| !pathspec.prefix().starts_with(b":"));
    let is_pattern = |word: &Word| word.known().is_some_and(|it| it.find_byteset(b"*?[").is_some());
    let mut tests = Vec::new();
    if pathspecs.iter().any(is_pattern) {
        let wanted = pathspecs.iter().map(|it| path(&[b"*", it.prefix(), b"*"]));
        tests.push(Filter::Any(wanted.collect()));
        *pathspecs = vec![".".into()];
    }
    let has = |option| call.args.has(option);
    if !has("--no-index --untracked") {
        tests.push(Filter::Tracked(true));
    } else if has("--exclude-standard") || !has("--no-index --no-exclude-standard") {
        let changes = repository(call).and_then(|it| it.changes()).unwrap_or_default();
        let ignored = changes.iter().filter(|change| change.kind == ChangeKind::Ignored);
        let names =
            ignored.filter_map(|change| Some(paths::as_bytes(change.path.file_name()?.as_ref())));
        let ignored = names.flat_map(|name| [path(&[b"*/", name]), path(&[b"*/", name, b"/*"])]);
        tests.push(Filter::Not(Box::new(Filter::Any(ignored.collect()))));
    }
    Filter::All(tests)
}
