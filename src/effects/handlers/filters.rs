//! Text filters. What matters is which files they change, and whether a secret gets through.

use bstr::ByteSlice;

use super::processes::GUARD_NAME;
use crate::effects::call::Call;
use crate::effects::lines::{LineSearch, Pattern, from_basic, variables_in};
use crate::effects::{Action, Printed, Source, WriteMode, git};
use crate::model::{FileKind, Filter, Input, Part, Processes, Search, Unknown, Word, secret};
use crate::rules::schema::{Language, Prints};

/// The programs given by `-e` and `-f` or else by the first operand, and the other operands.
fn program_and_files(call: &Call) -> (Vec<Source>, Vec<Word>) {
    let texts = call.args.values("-e").cloned().map(Source::Text);
    let mut sources: Vec<_> =
        texts.chain(call.args.values("-f").cloned().map(Source::File)).collect();
    let mut files = call.args.operands.clone();
    if sources.is_empty() && !files.is_empty() {
        sources.push(Source::Text(files.remove(0)));
    }
    (sources, files)
}

/// Reads the files, or standard input if there are none.
fn read(call: &mut Call, files: Vec<Word>, shows_values: bool) {
    let files = if files.is_empty() { vec!["-".into()] } else { files };
    for file in files {
        let is_shown = shows_values || has_bare_secret(&call.scene.contents(&file, call.process));
        call.emit(if is_shown { Action::Read(file) } else { Action::Use(file) });
    }
}

/// Whether a secret is left when all after each line's `=` is hidden, as in a key or in JSON.
fn has_bare_secret(text: &Word) -> bool {
    const KEY_LINE: usize = 40;
    let is_bare = |line: &[u8]| {
        let shown = line.split_str("=").next().unwrap_or_default();
        let is_key = shown == line
            && line.len() >= KEY_LINE
            && line.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte));
        is_key || !secret::find(shown).is_empty()
    };
    text.taint.secret.is_some() && text.to_string().as_bytes().lines().any(is_bare)
}

/// `vim` and its kin, for which an operand that starts with `+` is a command.
pub fn editor(call: &mut Call) {
    let args = call.args.clone();
    let (commands, mut files): (Vec<Word>, Vec<Word>) =
        args.operands.iter().cloned().partition(|operand| operand.prefix().starts_with(b"+"));
    let edits_input = files.iter().any(|file| file.is("-"));
    let commands = commands.iter().map(|it| it.skip(1)).chain(args.values("-c").cloned());
    for source in commands.map(Source::Text).chain((!edits_input).then_some(Source::Stdin)) {
        call.emit(Action::interpret(Language::Ex, source, &files));
    }
    // A screen editor draws the file even where its output is no terminal.
    if !matches!(call.name.as_str(), "ed" | "ex") && !args.has("-e -E --headless") {
        files.iter().for_each(|file| call.emit(Action::Read(file.clone())));
    }
    files.retain(|file| !file.is("-"));
    files.iter().for_each(|file| call.write(file, WriteMode::Edit));
}

pub fn sed(call: &mut Call) {
    // BSD's sed takes the backup suffix as a word of its own: `sed -i '' SCRIPT FILE`.
    if call.args.has("-i") && call.args.operands.first().is_some_and(Word::is_empty) {
        call.args.operands.remove(0);
    }
    let (sources, files) = program_and_files(call);
    let masks =
        matches!(sources.as_slice(), [Source::Text(script)] if masks_values(script.prefix()));
    for source in sources {
        call.emit(Action::interpret(Language::Sed, source, &[]));
    }
    if call.args.has("-i") {
        files.iter().for_each(|file| call.write(file, WriteMode::Edit));
    } else {
        // With a script and a file besides, an unknown word may be `-i`.
        if call.args.operands.len() > 2 && call.args.operands.first() == Some(&Word::any()) {
            call.emit(Action::Undecided);
        }
        read(call, files, !masks);
    }
}

/// Whether a script is like `s/=.*/=hidden/`, which leaves only the names of `NAME=value` lines.
fn masks_values(script: &[u8]) -> bool {
    let [b's', delimiter, rest @ ..] = script else { return false };
    let fields: Vec<&[u8]> = rest.split(|byte| byte == delimiter).collect();
    let [pattern, replacement, b"" | b"g"] = fields.as_slice() else { return false };
    let keeps_only_name = match pattern.trim_suffix(b"$") {
        b"=.*" | b"=.+" | b"=..*" | br"=.\+" => return !replacement.contains(&b'&'),
        other => other.trim_prefix(b"^"),
    };
    let names: [&[u8]; 4] = [br"\([^=]*\)=.*", b"([^=]*)=.*", b"([^=]+)=.*", br"\([^=]*=\).*"];
    names.contains(&keeps_only_name) && !replacement.contains(&b'&')
}

pub fn awk(call: &mut Call) {
    let (sources, files) = program_and_files(call);
    let prints_names = |program: &Word| program.prefix().replace(" ", "").ends_with(b"{print$1}");
    let masks = call.args.value("-F").is_some_and(|separator| separator.is("="))
        && matches!(sources.as_slice(), [Source::Text(program)] if prints_names(program));
    let (mut variables, files): (Vec<Word>, Vec<Word>) =
        files.into_iter().partition(|file| file.prefix().contains(&b'='));
    variables.extend(call.args.values("-v").cloned());
    let picks_guard = |source: &Source| matches!(source, Source::Text(program) if program.prefix().contains_str(GUARD_NAME) && !program.prefix().contains(&b'!'));
    if sources.iter().any(picks_guard) && call.stdin().taint.processes != Processes::None {
        call.plan.lists = Processes::Guard;
    }
    if masks && !has_bare_secret(&call.stdin()) {
        call.emit(Action::SetInput(Word::any()));
    }
    for source in sources {
        call.emit(Action::interpret(Language::Awk, source, &variables));
    }
    if call.args.values("-i").any(|library| library.is("inplace")) {
        files.iter().for_each(|file| call.write(file, WriteMode::Edit));
    } else {
        read(call, files, !masks);
    }
}

pub fn cut(call: &mut Call) {
    let is = |option, text| call.args.value(option).is_some_and(|value: &Word| value.is(text));
    let masks = is("-d", "=") && is("-f", "1") && !call.args.has("--complement");
    read(call, call.args.operands.clone(), !masks);
}

/// Fills in the variables that its operand names, or else all that its input names.
pub fn envsubst(call: &mut Call) {
    let template = call.args.operands.first().cloned().unwrap_or_else(|| call.stdin());
    let mut values =
        variables_in(template.prefix()).filter_map(|name| call.variable(name.to_str().ok()?));
    let secret = values.find(|value| value.taint.secret.is_some());
    call.emit(Action::Read("-".into()));
    secret.into_iter().for_each(|secret| call.emit(Action::Print(secret)));
}

/// `grep`, `rg` and `git grep`.
pub fn grep(call: &mut Call) {
    let args = call.args.clone();
    let is_rg = matches!(call.name.as_str(), "rg" | "ag");
    let lists_only = args.has("--files");
    let (sources, mut paths) =
        if lists_only { (Vec::new(), args.operands.clone()) } else { program_and_files(call) };
    let is_piped = call.process.stdin != Input::Caller;
    let in_git = (call.name == "git-grep").then(|| git::query::grepped(call, &mut paths));
    let recursive = is_rg
        || in_git.is_some()
        || args.has("--recursive")
        || args.values("-d").any(|it| it.is("recurse"));
    if paths.is_empty() {
        paths.push(if recursive && !(is_rg && is_piped && !lists_only) { "." } else { "-" }.into());
    }
    let beneath = in_git.or_else(|| recursive.then(|| searched_files(call, is_rg)));

    if lists_only || args.has("--files-with-matches --files-without-match") {
        let tests = [Filter::Kind(FileKind::File), Filter::Unknown].into_iter().chain(beneath);
        match (call.roots(&paths), paths.as_slice()) {
            (Some(roots), _) => {
                call.prints_found(Search::beneath(roots, Filter::All(tests.collect())))
            }
            (None, [listing]) => call.prints_lines(std::slice::from_ref(listing)),
            (None, _) => call.prints_lines(&[Word::any()]),
        }
    } else if args.has("--count --quiet") {
        call.prints(Printed::Kind(Prints::Name));
    } else {
        let is_basic = !(is_rg
            || call.process.argv.first().is_some_and(|name| name.is("egrep"))
            || args.has("-E -P"));
        let translate = |source: &Source| match source {
            Source::Text(text) if args.has("-F") => Some(regex::escape(text.as_str()?)),
            Source::Text(text) if is_basic => Some(from_basic(text.as_str()?)),
            Source::Text(text) => Some(text.as_str()?.to_owned()),
            _ => None,
        };
        let alternatives: Option<Vec<String>> = sources.iter().map(translate).collect();
        let pattern = Pattern {
            source: alternatives.map(|all| all.join("|").replace('\n', "|")),
            ignore_case: args.has("--ignore-case --smart-case"),
            inverted: args.has("-v"),
            only_matching: args.has("-o"),
            context: args.has("-A -B -C -W -z --null-data --passthru -1 -2 -3 -4 -5 -6 -7 -8 -9"),
            ..Pattern::default()
        };
        if let Some(listing) = sieved_listing(call, &paths, &pattern) {
            call.prints_found(listing);
        } else if !args.has("-o -n") {
            call.prints(Printed::Kind(Prints::Lines));
        }
        return call.emit(Action::Search(Box::new(LineSearch { paths, beneath, pattern })));
    }
    paths.iter().for_each(Word::note_screened);
    paths.into_iter().for_each(|path| call.emit(Action::Look(path)));
}

/// What is left of a listing of files that is piped through a plain `grep`.
fn sieved_listing(call: &Call, paths: &[Word], pattern: &Pattern) -> Option<Search> {
    const MOST_SIEVES: usize = 8;
    let (Input::Data(input), [path]) = (&call.process.stdin, paths) else { return None };
    let [Part::Unknown(Unknown::Paths(search)), Part::Bytes(end)] = input.parts() else {
        return None;
    };
    let is_plain = matches!(call.name.as_str(), "grep" | "egrep")
        && path.is("-")
        && end == b"\n"
        && search.sieves.len() < MOST_SIEVES
        && call.args.options.iter().all(|given| given.is("-e -E -F -i -v"));
    let source = pattern.source.as_ref().filter(|_| is_plain)?;
    let expression = call.scene.expression(source, pattern.ignore_case)?;
    let mut search = Search::clone(search);
    search.sieves.push((expression, !pattern.inverted));
    Some(search)
}

/// Which files a recursive search opens.
fn searched_files(call: &Call, is_rg: bool) -> Filter {
    let name = |pattern: &[u8]| {
        let pattern = pattern.rsplit_str("/").next().unwrap_or_default().to_vec();
        Filter::Name { pattern, ignore_case: false }
    };
    let not = |filter| Filter::Not(Box::new(filter));
    let (mut wanted, mut tests) = (Vec::new(), Vec::new());
    for glob in call.args.values("--include --glob").map(Word::prefix) {
        match glob.strip_prefix(b"!").filter(|_| is_rg) {
            Some(unwanted) if unwanted.contains(&b'/') => {}
            Some(unwanted) => tests.push(not(name(unwanted))),
            None => wanted.push(name(glob)),
        }
    }
    wanted.extend(call.args.values("--type").map(|kind| name(&[b"*.", kind.prefix()].concat())));
    tests.extend(call.args.values("--exclude").map(|glob| not(name(glob.prefix()))));
    let unrestricted = call.args.options.iter().filter(|given| given.is("-u")).count();
    if is_rg && wanted.is_empty() {
        if unrestricted < 2 && !call.args.has("--hidden") {
            tests.push(not(name(b".*")));
        }
        if unrestricted == 0 && !call.args.has("--no-ignore") {
            tests.push(not(Filter::Ignored));
        }
    }
    tests.extend((!wanted.is_empty()).then_some(Filter::Any(wanted)));
    Filter::All(tests)
}
