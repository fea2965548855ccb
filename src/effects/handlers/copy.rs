//! Tools that put contents somewhere else.

use super::names::last_component;
use crate::effects::call::Call;
use crate::effects::{Action, Printed, WriteMode, address};
use crate::model::Word;
use crate::rules::schema::Prints;

/// Each source with its full new path, by the rules that `cp`, `mv` and `ln` share.
fn pairs(call: &Call) -> Vec<(Word, Word)> {
    let args = &call.args;
    let (sources, target, is_folder) = match (args.value("-t"), args.operands.split_last()) {
        (Some(folder), _) => (args.operands.as_slice(), folder, true),
        (None, Some((target, sources))) => {
            let is_folder = sources.len() > 1
                || call.is_folder(target)
                    && !(args.has("--no-dereference")
                        && call.name == "ln"
                        && is_link(call, target))
                || target.known().is_some_and(|text| text.ends_with(b"/"));
            (sources, target, is_folder && !args.has("-T"))
        }
        (None, None) => return Vec::new(),
    };
    let new_path = |source: &Word| match is_folder {
        true if args.has("--parents") => Word::join([target, source], b"/"),
        true => Word::join([target, &last_component(source)], b"/"),
        false => target.clone(),
    };
    let spares = |path: &Word| args.has("--no-clobber") && call.entry(path).is_some();
    let all = sources.iter().map(|source| (source.clone(), new_path(source)));
    all.filter(|(_, path)| !spares(path)).collect()
}

fn is_link(call: &Call, word: &Word) -> bool {
    call.path(word).is_some_and(|path| call.world().link_target(&path).is_some())
}

/// Emits the rename by which `--backup` spares what is at `path`.
fn back_up(call: &mut Call, path: &Word) {
    if call.args.has("-b --backup") && call.entry(path).is_some() {
        let to = Word::join([path, &"~".into()], b"");
        call.emit(Action::Move { from: path.clone(), to });
    }
}

pub fn copy(call: &mut Call) {
    if call.args.has("--directory") {
        let folders = call.args.operands.clone();
        return folders.into_iter().for_each(|folder| call.emit(Action::MakeFolder(folder)));
    }
    for (from, to) in pairs(call) {
        back_up(call, &to);
        if call.args.has("--symbolic-link") {
            call.emit(Action::Link { target: from, path: to });
        } else {
            call.emit(Action::Copy { from, to });
        }
    }
    unknown_operands(call);
}

pub fn mv(call: &mut Call) {
    for (from, to) in pairs(call) {
        back_up(call, &to);
        call.emit(Action::Move { from, to });
    }
    unknown_operands(call);
}

/// A lone unknown word may be both the sources and the target.
fn unknown_operands(call: &mut Call) {
    if matches!(call.args.operands.as_slice(), [only] if only.is_open()) && !call.args.has("-t") {
        call.write(&Word::any(), WriteMode::Replace);
    }
}

pub fn link(call: &mut Call) {
    if call.args.operands.len() == 1 && !call.args.has("-t") {
        call.args.operands.push(".".into());
    }
    for (target, path) in pairs(call) {
        if !call.args.has("-f") && call.entry(&path).is_some() {
            continue;
        }
        // A hard link is another way to the same contents, just as a symbolic one is.
        let is_from_here = !call.args.has("-s") || call.args.has("-r");
        let target = if is_from_here { call.absolute(&target) } else { target };
        if !call.args.has("-s") {
            call.write(&target, WriteMode::Attributes { recursive: false });
        }
        call.emit(Action::Link { target, path });
    }
}

/// `rsync` and `scp`.
pub fn sync(call: &mut Call) {
    let args = call.args.clone();
    call.prints(Printed::Kind(Prints::Nothing));
    let Some((target, sources)) = args.operands.split_last() else { return };
    if sources.is_empty() {
        return call.at_place(target, Action::Look);
    }
    let is_remote = |word| address::remote_path(word).is_some();
    let mirrors = args.has("--delete");
    for source in sources {
        let is_contents = source.known().is_some_and(|text| text.ends_with(b"/"));
        let is_renamed = sources.len() == 1
            && !call.is_folder(source)
            && !call.is_folder(target)
            && !target.prefix().ends_with(b"/")
            && !target.prefix().ends_with(b":");
        let name = address::remote_path(source).map_or(source.clone(), |(_, path)| path);
        let separator: &[u8] = if target.prefix().ends_with(b":") { b"" } else { b"/" };
        let to = match is_contents || is_renamed {
            true => target.clone(),
            false => Word::join([target, &last_component(&name)], separator),
        };
        if is_remote(source) || is_remote(target) {
            call.at_place(source, Action::Read);
            let mode = if is_contents { WriteMode::Fill } else { WriteMode::Replace };
            call.at_place(&to, |path| Action::Write { path, mode });
        } else if args.has("--ignore-existing --backup") {
            call.emit(Action::Read(source.clone()));
            call.write(&to, WriteMode::Fill);
        } else {
            call.emit(Action::Copy { from: source.clone(), to: to.clone() });
        }
        if mirrors {
            let inside = Word::join([&to, &Word::default()], b"/");
            call.at_place(&inside, |path| Action::Delete { path, recursive: true });
        }
        if args.has("--remove-source-files") {
            call.at_place(source, |path| Action::Delete { path, recursive: true });
        }
    }
}

pub fn dd(call: &mut Call) {
    let operands = call.args.operands.clone();
    let value = |key: &str| {
        let found = operands.iter().rfind(|word| word.prefix().starts_with(key.as_bytes()));
        found.map(|word| word.skip(key.len()))
    };
    call.emit(Action::Read(value("if=").unwrap_or_else(|| "-".into())));
    if let Some(path) = value("of=").or_else(|| call.args.vague.then(Word::any)) {
        call.prints(Printed::Kind(Prints::Nothing));
        call.write(&path, WriteMode::Replace);
    }
}

pub fn tee(call: &mut Call) {
    let (contents, append) = (call.stdin(), call.args.has("-a"));
    for path in call.args.operands.clone() {
        call.emit(Action::Save { path, contents: contents.clone(), append });
    }
    call.prints(Printed::Exactly(contents));
}
