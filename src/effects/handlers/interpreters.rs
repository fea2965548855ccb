//! Finding the code among the arguments of a shell or an interpreter.

use super::names::last_component;
use crate::effects::call::Call;
use crate::effects::steps::source_of;
use crate::effects::{Action, Printed, Program, Source, WriteMode};
use crate::model::Word;
use crate::rules::schema::Language;

pub fn shell(call: &mut Call) {
    let words = call.words.clone();
    let mut rest = words.as_slice();
    let (mut letters, mut options) = (String::new(), Vec::new());
    while let Some(option) =
        rest.first().and_then(Word::as_str).filter(|it| it.starts_with(['-', '+']))
    {
        rest.split_off_first();
        match option {
            "--" | "-" => break,
            "--version" | "--help" => return,
            "--command" => letters.push('c'),
            "--posix" => options.push("posix".into()),
            "--rcfile" | "--init-file" => {
                let file = rest.split_off_first().cloned().unwrap_or_default();
                call.emit(Action::interpret(Language::Shell, Source::File(file), &[]));
            }
            _ if option.starts_with("--") => {}
            _ => {
                // `+c` is as good as `-c`; any other letter after `+` turns something off.
                let is_on = option.starts_with('-');
                letters.extend(option.chars().filter(|&letter| is_on || letter == 'c'));
                for _ in option.matches(['o', 'O']) {
                    let name = rest.split_off_first().and_then(Word::as_str).filter(|_| is_on);
                    options.extend(name.map(str::to_owned));
                }
            }
        }
    }
    if letters.contains('n') && !letters.contains('i') {
        return;
    }
    let long_names = [
        ('a', "allexport"),
        ('e', "errexit"),
        ('f', "noglob"),
        ('i', "interactive"),
        ('k', "keyword"),
        ('P', "physical"),
        ('u', "nounset"),
        ('x', "xtrace"),
    ];
    let turned_on = long_names.into_iter().filter(|(letter, _)| letters.contains(*letter));
    options.extend(turned_on.map(|(_, name)| name.to_owned()));

    match call.name.as_str() {
        "sh" | "dash" | "ash" => options.push("posix".into()),
        "zsh" | "ksh" | "mksh" => options.push("expand_aliases".into()),
        _ => {}
    }

    let own_name = || call.process.argv.first().cloned().into_iter();
    let (source, arguments) = match rest.split_first() {
        Some((text, [])) if letters.contains('c') => {
            (Source::Text(text.clone()), own_name().collect())
        }
        Some((text, arguments)) if letters.contains('c') => {
            (Source::Text(text.clone()), arguments.to_vec())
        }
        Some((file, _)) if !letters.contains('s') => (Source::File(file.clone()), rest.to_vec()),
        _ => (Source::Stdin, own_name().chain(rest.iter().cloned()).collect()),
    };
    call.prints(Printed::Child);
    let language = Language::Shell;
    call.emit(Action::Interpret(Box::new(Program { language, source, arguments, options })));
}

/// guardsh is a shell, unless it is given one of the operator's subcommands.
pub fn guardsh(call: &mut Call) {
    match call.words.first().and_then(Word::as_str) {
        Some("approve" | "reject" | "clear" | "watch" | "undo" | "policy" | "setup" | "log") => {
            call.emit(Action::hazard(
                "guard-control",
                "It would use one of the operator's own commands.",
            ));
        }
        Some("check" | "doctor" | "completions" | "help" | "hook" | "run") => {}
        _ => shell(call),
    }
}

/// For an interpreter whose description gives inline code the spelling `--eval`, a module
/// `--module`, a loop over input lines `--lines`, editing `--in-place` and a check
/// that runs nothing `--check`.
pub fn interpreter(call: &mut Call, language: Language) {
    let args = call.args.clone();
    if let Some(module) = args.value("--module") {
        match module.as_str() {
            Some(name) => {
                call.plan.module = call.hand_over(name, &args.operands).then(|| name.to_owned());
            }
            None => call.emit(Action::Undecided),
        }
        return;
    }
    if args.has("--check") {
        return args.operands.into_iter().take(1).for_each(|file| call.emit(Action::Use(file)));
    }
    let inline: Vec<&Word> = args.values("--eval").collect();
    let (source, arguments) = match (args.has("--print"), args.operands.split_first()) {
        (true, Some((code, arguments))) if inline.is_empty() => (printing(code), arguments),
        (true, _) => (printing(&Word::join(inline, b"\n")), args.operands.as_slice()),
        _ if !inline.is_empty() => {
            (Source::Text(Word::join(inline, b"\n")), args.operands.as_slice())
        }
        (_, Some((file, arguments))) => (source_of(file.clone()), arguments),
        _ if args.has("--version --help") => return,
        _ => (Source::Stdin, &[][..]),
    };
    call.emit(Action::interpret(language, source.clone(), arguments));
    if args.has("--in-place") {
        arguments.iter().for_each(|file| call.write(file, WriteMode::Edit));
    } else if args.has("--lines") {
        let stdin = arguments.is_empty().then(|| "-".into());
        arguments.iter().cloned().chain(stdin).for_each(|file| call.emit(Action::Read(file)));
    } else if let Source::File(file) = source {
        // Such as `python manage.py flush` and `php artisan db:wipe`.
        match last_component(&file).as_str() {
            Some(name) => drop(call.hand_over(name, arguments)),
            None if file.parts() == Word::any().parts() && !arguments.is_empty() => {
                call.emit(Action::Undecided)
            }
            None => {}
        }
    }
}

/// `node -p` prints the value of its code.
fn printing(code: &Word) -> Source {
    Source::Text(Word::join([&"console.log(".into(), code, &"\n)".into()], b""))
}
