//! Programs that build another program's arguments or environment.

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::effects::steps::command;
use crate::effects::{Action, Printed};
use crate::model::{Part, Word};

/// Past this many runs, the rest of the items are judged as one.
const MAX_RUNS: usize = 256;

pub fn env(call: &mut Call) {
    let args = call.args.clone();
    let dash = args.operands.first().is_some_and(|word| word.is("-"));
    let clears = args.has("-i") || dash;
    if clears {
        call.emit(Action::ClearVariables);
    }
    for name in args.values("-u") {
        call.emit(Action::SetVariable(name.prefix().to_vec(), None));
    }
    let operands = args.operands.get(usize::from(dash)..).unwrap_or_default();
    if let Some(text) = args.value("-S") {
        // Its splitting and quoting are close enough to the shell's to be read by it.
        let script =
            Word::join([&"env".into(), &text.replace(br"\_", &" ".into()), &"\"$@\"".into()], b" ");
        let argv = ["sh".into(), "-c".into(), script, "env".into()];
        call.prints(Printed::Child);
        return call.emit(Action::Run([&argv, operands].concat()));
    }
    let actions = command(operands);
    if matches!(actions.last(), Some(Action::Run(_))) {
        call.prints(Printed::Child);
        actions.into_iter().for_each(|action| call.emit(action));
    } else if !clears && !args.has("--help --version") {
        print_environment(call, |name| !args.values("-u").any(|unset| unset.prefix() == name));
    }
}

pub fn printenv(call: &mut Call) {
    let names = call.args.operands.clone();
    if names.is_empty() || names.iter().any(|name| name.known().is_none()) {
        return print_environment(call, |_| true);
    }
    let values: Vec<Word> = names.iter().filter_map(|name| call.variable(name.as_str()?)).collect();
    call.prints_lines(&values);
}

fn print_environment(call: &mut Call, is_shown: impl Fn(&[u8]) -> bool) {
    let variables =
        call.process.env.all(call.world()).into_iter().filter(|(name, _)| is_shown(name));
    let lines: Vec<Word> =
        variables.map(|(name, value)| Word::join([&name.into(), &value], b"=")).collect();
    call.prints_lines(&lines);
}

pub fn xargs(call: &mut Call) {
    let args = call.args.clone();
    let input = match args.value("-a") {
        Some(file) => call.scene.contents(&call.absolute(file), call.process),
        None => call.stdin(),
    };
    let placeholder = args.value("-I -i").cloned().or_else(|| args.has("-i").then(|| "{}".into()));
    let items = match args.value("-d").map(Word::prefix) {
        Some(br"\n") => lines(&input),
        Some(&[delimiter]) => split(&input, |byte| byte == delimiter),
        // A listing's end is a newline here, even if it will really be a NUL.
        _ if args.has("-0") => {
            split(&input, |byte| byte == 0 || byte == b'\n' && input.known().is_none())
        }
        _ if placeholder.is_some() => lines(&input),
        _ => fields(&input),
    };
    let template =
        if args.operands.is_empty() { vec!["echo".into()] } else { args.operands.clone() };
    let per_run = args.value("-n -L").and_then(|count| count.as_str()?.parse().ok());
    if !args.has("-a") {
        call.emit(Action::SetInput(Word::default()));
    }
    run_with(call, &template, placeholder.as_ref().map(Word::prefix), &items, per_run);
}

/// Each operand is a command for a shell.
pub fn commands(call: &mut Call) {
    call.prints(Printed::Child);
    call.args.operands.clone().into_iter().for_each(|text| call.emit(Action::Shell(text)));
}

/// GNU parallel, which gives its command to a shell.
pub fn parallel(call: &mut Call) {
    let operands = call.args.operands.clone();
    let mut groups = operands.split(|word| word.prefix().starts_with(b":::"));
    let template = Word::join(groups.next().unwrap_or_default(), b" ");
    let mut items: Vec<Word> = groups.flatten().cloned().collect();
    if operands.iter().any(|word| word.is("::::")) {
        items = vec![Word::any()];
    } else if items.is_empty() {
        items = lines(&call.stdin());
    }
    if template.is_empty() {
        return items.into_iter().take(MAX_RUNS).for_each(|item| call.emit(Action::Shell(item)));
    }
    let mut script = template.replace(b"{}", &"\"$1\"".into());
    if script == template {
        script.push_bytes(b" \"$1\"");
    }
    run_with(call, &["sh".into(), "-c".into(), script, "sh".into()], None, &items, Some(1));
}

fn run_with(
    call: &mut Call,
    template: &[Word],
    placeholder: Option<&[u8]>,
    items: &[Word],
    per_run: Option<usize>,
) {
    call.prints(Printed::Child);
    let per_run = if placeholder.is_some() { 1 } else { per_run.unwrap_or(items.len()).max(1) };
    let rest = [Word::any()];
    let mut runs: Vec<&[Word]> = items.chunks(per_run).take(MAX_RUNS + 1).collect();
    if let Some(overflow) = runs.get_mut(MAX_RUNS) {
        *overflow = &rest;
    }
    if runs.is_empty() && placeholder.is_none() && !call.args.has("-r") {
        runs.push(&[]);
    }
    for run in runs {
        let argv = match (placeholder, run) {
            (Some(needle), [item]) => {
                template.iter().map(|word| word.replace(needle, item)).collect()
            }
            _ => [template, run].concat(),
        };
        call.emit(Action::Run(argv));
    }
}

fn split(input: &Word, is_separator: impl Fn(u8) -> bool) -> Vec<Word> {
    input.split(is_separator).into_iter().filter(|item| !item.is_empty()).collect()
}

fn lines(input: &Word) -> Vec<Word> {
    split(input, |byte| byte == b'\n')
}

/// Blank-separated items, with quotes and backslashes.
fn fields(input: &Word) -> Vec<Word> {
    let is_quoted =
        |part: &Part| matches!(part, Part::Bytes(text) if text.find_byteset(br#"'"\"#).is_some());
    if !input.parts().iter().any(is_quoted) {
        return split(input, |byte| byte.is_ascii_whitespace());
    }
    let items = input.known().filter(|text| !text.contains(&b'#')).and_then(shlex::bytes::split);
    let items =
        items.map_or(vec![Word::any()], |items| items.into_iter().map(Word::from).collect());
    items.into_iter().map(|item| item.tainted(&input.taint)).collect()
}
