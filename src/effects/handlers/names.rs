//! Small programs whose output is often used as a path.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::effects::{Action, Printed, WriteMode};
use crate::model::{Filter, Output, Part, Search, Unknown, Word, paths};

/// Longer sequences are left unknown.
const MAX_SEQUENCE: i64 = 64;

pub(super) fn last_component(path: &Word) -> Word {
    let last = path.split(|byte| byte == b'/').into_iter().rfind(|piece| !piece.is_empty());
    let mut last = match last {
        Some(name) if name.with_stand_ins().is_none() => Word::unknown(Unknown::Name),
        name => name.unwrap_or_else(|| path.clone()),
    };
    last.matched.clone_from(&path.matched);
    last.tainted(&path.taint)
}

pub fn basename(call: &mut Call) {
    let operands = call.args.operands.clone();
    let (paths, suffix) = match operands.as_slice() {
        [path, suffix] if !call.args.has("-a -s") => (std::slice::from_ref(path), Some(suffix)),
        all => (all, call.args.value("-s")),
    };
    let name = |path: &Word| {
        let name = last_component(path);
        let stem =
            name.known().zip(suffix).and_then(|(name, suffix)| name.strip_suffix(suffix.known()?));
        stem.filter(|stem| !stem.is_empty()).map_or(name.clone(), Word::from)
    };
    call.prints_lines(&paths.iter().map(name).collect::<Vec<_>>());
}

pub fn dirname(call: &mut Call) {
    let parent = |path: &Word| {
        if path.with_stand_ins().is_none() {
            return Word::any();
        }
        let mut pieces = path.split(|byte| byte == b'/');
        while pieces.pop().is_some_and(|piece| piece.is_empty()) {}
        match Word::join(&pieces, b"/") {
            parent if !parent.is_empty() => parent,
            _ if path.prefix().starts_with(b"/") => "/".into(),
            _ => ".".into(),
        }
    };
    call.prints_lines(&call.args.operands.iter().map(parent).collect::<Vec<_>>());
}

/// Whether the folder that would hold `path` is surely missing. A script on disk may expect that.
fn lacks_folder(call: &Call, path: &Word) -> bool {
    let is_missing = |folder: &Path| !paths::is_folder(call.world(), folder);
    !(call.process.on_disk || call.scene.files_may_have_appeared())
        && call.path(path).is_some_and(|it| it.parent().is_some_and(is_missing))
}

/// `realpath` and `readlink`.
pub fn realpath(call: &mut Call) {
    let resolves = call.name == "realpath" || call.args.has("-f -e -m");
    let resolve = |word: &Word| {
        let path =
            call.path(word).filter(|_| word.known().is_some() && !call.args.has("--relative-to"));
        let resolved = path.and_then(|path| match resolves {
            true if call.args.has("-s") => Some(paths::normalize(&path)),
            true => Some(paths::resolve(call.world(), &path)),
            false => call.world().link_target(&paths::resolve_parent(call.world(), &path)),
        });
        resolved.map_or_else(Word::any, |path| path.as_path().into())
    };
    let succeeds = |word: &&Word| {
        call.args.has("-m -s") || word.known().is_none() || !lacks_folder(call, word)
    };
    call.prints_lines(&call.args.operands.iter().filter(succeeds).map(resolve).collect::<Vec<_>>());
}

pub fn mktemp(call: &mut Call) {
    let args = call.args.clone();
    let default =
        || call.variable("TMPDIR").filter(|folder| !folder.is_empty()).unwrap_or("/tmp".into());
    let in_temporary = args.operands.is_empty() || args.has("-t -p --tmpdir");
    let mut path = match args.value("-p --tmpdir") {
        Some(folder) => folder.clone(),
        None if in_temporary => default(),
        None => Word::default(),
    };
    if !path.is_empty() && !path.prefix().ends_with(b"/") {
        path.push_bytes(b"/");
    }
    let template = args.operands.first().cloned().unwrap_or("tmp.XXX".into());
    let end = template.prefix().rfind("XXX").map(|at| at + 3);
    match end.and_then(|end| template.prefix().get(..end)) {
        Some(start) => path.push_bytes(start.trim_end_with(|letter| letter == 'X')),
        None => path.append(&template),
    }
    path.push(Part::Unknown(Unknown::Fresh(call.scene.fresh())));
    end.into_iter().for_each(|end| path.append(&template.skip(end)));
    args.values("--suffix").for_each(|suffix| path.append(suffix));
    // Only BSD's takes a template without them, as the start of a name.
    let lacks_xs = end.is_none() && template.known().is_some() && cfg!(target_os = "linux");
    if lacks_xs && !call.process.on_disk || !args.has("-u") && lacks_folder(call, &path) {
        // It fails, and whatever uses its output gets none.
        return call.prints_lines(&[]);
    }
    match (args.has("-u"), args.has("-d")) {
        (true, _) => {}
        (_, true) => call.emit(Action::MakeFolder(path.clone())),
        _ => call.write(&path, WriteMode::Touch),
    }
    call.prints_lines(&[path]);
}

pub fn ls(call: &mut Call) {
    let operands = call.args.operands.clone();
    operands.iter().for_each(|path| call.emit(Action::Look(path.clone())));
    if call.process.stdout != Output::Captured
        || call.args.has("-l -R -i -s -g -o -n -F --classify -Q -m -C -x")
    {
        return;
    }
    if operands.is_empty() {
        let Some(folder) = call.cwd.to_path() else { return };
        let all = Search::beneath(vec![(PathBuf::from("."), folder)], Filter::Constant(true));
        call.prints_found(Search { min_depth: 1, max_depth: 1, ..all });
    } else if call.args.has("-d") || !operands.iter().any(|path| call.is_folder(path)) {
        // As a search, so that it survives the `grep`, `sort` and `tail` that usually follow.
        let Some(roots) = call.roots(&operands) else { return };
        call.prints_found(Search {
            max_depth: 0,
            ..Search::beneath(roots, Filter::Constant(true))
        });
    } else if matches!(operands.as_slice(), [_]) {
        call.prints_lines(&[Word::unknown(Unknown::Name)]);
    }
}

pub fn which(call: &mut Call) {
    if call.process.stdout != Output::Captured {
        return;
    }
    let folders = call.variable("PATH").unwrap_or_default().split(|byte| byte == b':');
    let locate = |name: &Word| {
        let mut candidates = folders.iter().map(|folder| Word::join([folder, name], b"/"));
        // What is missing now may be installed earlier in the command.
        let installed = || Word::join([&Word::from(Path::new("/usr/bin")), name], b"/");
        candidates
            .find(|path| call.entry(path).is_some_and(|entry| entry.executable))
            .unwrap_or_else(installed)
    };
    call.prints_lines(&call.args.operands.iter().map(locate).collect::<Vec<_>>());
}

/// The programs that print their arguments. Only plain `echo` prints them as they are.
pub fn echo(call: &mut Call) {
    let line = Word::join(&call.words, b" ");
    if call.name == "echo" && call.args.options.is_empty() {
        call.prints_lines(&[line]);
    } else {
        call.emit(Action::Print(line));
    }
}

pub fn whoami(call: &mut Call) {
    call.prints_lines(&[call.variable("USER").unwrap_or(Word::unknown(Unknown::Name))]);
}

pub fn seq(call: &mut Call) {
    let numbers: Option<Vec<i64>> =
        call.words.iter().map(|word| word.as_str()?.parse().ok()).collect();
    match numbers.as_deref().and_then(|numbers| match *numbers {
        [last] => Some((1, last)),
        [first, last] => Some((first, last)),
        _ => None,
    }) {
        Some((first, last)) if last.saturating_sub(first) < MAX_SEQUENCE => {
            let lines: Vec<Word> =
                (first..=last).map(|number| number.to_string().as_str().into()).collect();
            call.prints_lines(&lines);
        }
        _ if call.args.has("-f -s") => call.prints(Printed::Unknown),
        _ => call.prints_lines(&[Word::unknown(Unknown::Name)]),
    }
}
