//! Tools that put contents somewhere else.

use super::names::last_component;
use crate::effects::call::Call;
use crate::effects::{Action, Printed, Truth, WriteMode, address};
use crate::model::{Word, paths};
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
                        && link_target(call, target).is_some())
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
    let mut all = Vec::from_iter(sources.iter().map(|source| (source.clone(), new_path(source))));
    // The folder may be gone by now, and then the source takes its name.
    if let [source] = sources
        && is_folder
        && !args.has("-t --parents")
        && let Some(name) = name_taken_over(call, source, target)
    {
        all.push((source.clone(), name));
    }
    all.retain(|(_, path)| !(args.has("--no-clobber") && is_taken(call, path)));
    all
}

/// The name of the folder `target`, if an earlier segment may have freed it for `source`.
fn name_taken_over(call: &Call, source: &Word, target: &Word) -> Option<Word> {
    let text = target.known().filter(|text| !text.ends_with(b"/.") && *text != b".")?;
    let makes_link = || call.name == "ln" || call.args.has("--symbolic-link");
    let is_possible = match vacancy(call, target) {
        Truth::No => false,
        _ if text.ends_with(b"/") => !makes_link() && call.is_folder(source),
        // A plain file is far more likely meant for a folder that a build has made again.
        Truth::Maybe => {
            makes_link() || call.is_folder(source) || link_target(call, source).is_some()
        }
        Truth::Yes => true,
    };
    let name = target.to_path().filter(|_| is_possible)?;
    Some(Word::from(name.components().as_path()).tainted(&target.taint))
}

fn vacancy(call: &Call, word: &Word) -> Truth {
    call.path(word).map_or(Truth::No, |path| call.scene.is_vacated(&path, call.process))
}

/// Whether something surely has this name.
fn is_taken(call: &Call, word: &Word) -> bool {
    call.entry(word).is_some() && vacancy(call, word) == Truth::No
}

fn link_target(call: &Call, word: &Word) -> Option<Word> {
    let path = paths::resolve_parent(call.world(), &call.path(word)?);
    Some(call.world().link_target(&path)?.as_path().into())
}

/// Whether `cp` copies a link that it is given as a link. The last option that says so decides.
fn keeps_links(call: &Call) -> bool {
    let last = call.args.options.iter().rfind(|given| given.is("-a -d -P -H -L"));
    last.map_or(call.args.has("-r"), |given| !given.is("-H -L"))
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
    let keeps_links = keeps_links(call);
    for (from, to) in pairs(call) {
        back_up(call, &to);
        if call.args.has("--symbolic-link") {
            call.emit(Action::Link { target: from, path: to });
        } else if let Some(target) = keeps_links.then(|| link_target(call, &from)).flatten() {
            call.emit(Action::Link { target, path: to });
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

/// A lone unknown word may be both the sources and the target. One before a folder may be `-t`,
/// where the last operand could not take several files.
fn unknown_operands(call: &mut Call) {
    if call.args.has("-t") || !call.args.operands.iter().any(Word::is_open) {
        return;
    }
    match call.args.operands.clone().as_slice() {
        [_] => call.write(&Word::any(), WriteMode::Replace),
        [before @ .., last] if call.entry(last).is_some() && !call.is_folder(last) => {
            for pair in before.windows(2) {
                if let [unknown, folder] = pair
                    && unknown.is_open()
                    && call.is_folder(folder)
                {
                    call.write(folder, WriteMode::Fill);
                }
            }
        }
        _ => {}
    }
}

pub fn link(call: &mut Call) {
    if call.args.operands.len() == 1 && !call.args.has("-t") {
        call.args.operands.push(".".into());
    }
    for (target, path) in pairs(call) {
        if !call.args.has("-f") && is_taken(call, &path) {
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
    let keeps_links = call.name == "rsync"
        && !call.harmless
        && args.has("-a --archive -l --links")
        && !args.has("-L --copy-links -k --copy-dirlinks --copy-unsafe-links");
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
        } else if let Some(target) = keeps_links.then(|| link_target(call, source)).flatten() {
            call.emit(Action::Link { target, path: to.clone() });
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

/// An object that is copied from a bucket into a folder takes its own name there.
pub fn from_bucket(call: &mut Call) {
    let Some((target, sources)) = call.args.operands.split_last() else { return };
    let objects = sources.iter().filter(|it| it.prefix().contains(&b':') && call.is_folder(target));
    let paths = Vec::from_iter(objects.map(|it| Word::join([target, &last_component(it)], b"/")));
    paths.iter().for_each(|path| call.write(path, WriteMode::Replace));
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
