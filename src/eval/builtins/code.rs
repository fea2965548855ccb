//! Builtins that run other code.

use bstr::ByteSlice;

use super::{Done, Parsed, lines, lookup};
use crate::eval::run::Call;
use crate::eval::state::{ARGUMENTS, Binding, Flags, Flow, Opt, Space, State, Value};
use crate::eval::streams::absolute;
use crate::eval::text::{self, WordExt};
use crate::eval::{Evaluator, Status};
use crate::model::Word;
use crate::syntax::Quoting;

/// The traps that tidy up when a script ends. What they change is not seen by the rest of it.
const ENDINGS: [&[u8]; 14] = [
    b"EXIT", b"ERR", b"HUP", b"INT", b"QUIT", b"ABRT", b"PIPE", b"TERM", b"1", b"2", b"3", b"6",
    b"13", b"15",
];

fn without_dashes(operands: &[Word]) -> &[Word] {
    match operands {
        [first, rest @ ..] if first.is("--") => rest,
        _ => operands,
    }
}

pub fn eval(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let code = Word::join(without_dashes(call.operands()), b" ");
    shell.announce(&mut state, call, Word::default());
    shell.eval(state, &code)
}

pub fn source(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let skipped = call.argv.words.len() - without_dashes(call.operands()).len();
    let (name, arguments) = (call.argv.words.get(skipped).cloned(), call.argv.skip(skipped + 1));
    shell.announce(&mut state, call, Word::default());
    let Some(name) = name else { return state.fail() };
    let on_path = name.known().filter(|name| !name.contains(&b'/'));
    let found = on_path.and_then(|name| shell.search_path(&mut state, name, false));
    let name = found.unwrap_or(name);
    let path = absolute(&shell.folder(&mut state), &name);
    if arguments.words.is_empty() {
        return shell.source(state, &name, &path);
    }
    let outer = state.table(Space::Variable).get(ARGUMENTS).cloned();
    state.bind(Space::Variable, ARGUMENTS, arguments);
    let mut flow = shell.source(state, &name, &path);
    flow.change(|memory| memory.table_mut(Space::Variable).set(ARGUMENTS, outer.clone()));
    flow
}

/// Runs what is left of `call` once the prefix before its `operands` last words is dropped.
fn run_rest(shell: &mut Evaluator, mut state: State, call: &mut Call, operands: usize) -> Flow {
    if operands == 0 {
        shell.announce(&mut state, call, Word::default());
        return state.succeed();
    }
    shell.spend(operands);
    call.skip(call.argv.words.len() - operands);
    let flow = shell.nested(|shell| shell.builtin_or_program(state.clone(), call));
    flow.unwrap_or_else(|| state.end(Status::Unknown))
}

pub fn builtin(shell: &mut Evaluator, state: State, call: &mut Call) -> Flow {
    run_rest(shell, state, call, without_dashes(call.operands()).len())
}

pub fn command(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "");
    if !parsed.has(b'v') && !parsed.has(b'V') {
        let operands = parsed.operands.len();
        return run_rest(shell, state, call, operands);
    }
    let Done { prints, status } = lookup::locate(shell, &mut state, &parsed);
    shell.announce(&mut state, call, prints);
    state.end(status)
}

pub fn exec(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "a");
    let (operands, clears) = (parsed.operands.len(), parsed.has(b'c'));
    call.skip(call.argv.words.len() - operands);
    if operands == 0 {
        call.keeps_descriptors = true;
        shell.announce(&mut state, call, Word::default());
        return state.succeed();
    }
    call.clears_environment = clears;
    let may_go_on = state.options.may(Opt::ExecFail) || state.options.may(Opt::Interactive);
    let flow = shell.program(state, call);
    if may_go_on { flow } else { shell.exit(flow) }
}

pub fn jobs(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "");
    if parsed.has(b'x') {
        let operands = parsed.operands.len();
        return run_rest(shell, state, call, operands);
    }
    let prints = text::line(if parsed.has(b'p') { text::name() } else { Word::any() });
    shell.announce(&mut state, call, prints);
    state.succeed()
}

pub fn compgen(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "oAGWFCXPS");
    let action = |name: &str| parsed.value(b'A').is_some_and(|action| action.is(name));
    let exported = parsed.has(b'e') || action("export");
    let names = if exported || parsed.has(b'v') || action("variable") {
        let mut names = shell.variable_names(&state);
        names.retain(|name| {
            let binding = shell.summary(&state, Space::Variable, name);
            binding.value != Value::Unset && (!exported || binding.flags.has(Flags::EXPORTED))
        });
        Some(names)
    } else {
        action("function").then(|| shell.defined(&state, Space::Function))
    };
    let start = parsed.operands.first().map_or(&[][..], Word::prefix);
    let listed = names.map(|names| {
        lines(names.iter().filter(|name| name.starts_with(start)).map(|name| Word::from(&**name)))
    });
    let prints = listed.unwrap_or_else(|| text::derived(call.operands()));
    if let Some(words) = parsed.value(b'W') {
        let words = shell.holes.encode(words);
        shell.late_text(&mut state, &words, Quoting::Operand);
    }
    let code: Vec<Word> =
        b"CF".iter().filter_map(|&letter| parsed.value(letter).cloned()).collect();
    shell.announce(&mut state, call, prints);
    for code in code {
        let flow = shell.eval(state, &code);
        state = shell.settle(flow);
    }
    state.end(Status::Unknown)
}

/// Traps run when the shell ends, with the variables as they are then. One for a signal also runs
/// when it is replaced, since the signal may have come by then.
pub fn trap(shell: &mut Evaluator, mut state: State, call: &mut Call) -> Flow {
    let parsed = Parsed::new(call.operands(), "");
    if !parsed.letters.is_empty() || parsed.operands.is_empty() {
        let mut listing = Vec::new();
        for signal in shell.defined(&state, Space::Trap) {
            let code = shell.summary(&state, Space::Trap, &signal).value.text().map(text::quote);
            listing.push(Word::join(
                &["trap --".into(), code.unwrap_or_default(), (*signal).into()],
                b" ",
            ));
        }
        shell.announce(&mut state, call, lines(listing));
        return state.succeed();
    }
    let (code, signals) = match parsed.operands {
        [code, signals @ ..] if !signals.is_empty() && code.to_integer().is_none() => {
            (Some(code.clone()), signals.to_vec())
        }
        signals => (None, signals.to_vec()),
    };
    shell.announce(&mut state, call, Word::default());
    let flags = if shell.scope.origin.on_disk { Flags::ON_DISK } else { Flags::default() };
    let code = code.filter(|code| !code.is("-") && !code.is_empty());
    let trap = code.map_or_else(Binding::default, |code| Binding { value: code.into(), flags });
    for signal in &signals {
        let name = match signal.prefix().to_ascii_uppercase().as_bytes() {
            b"0" | b"EXIT" | b"SIGEXIT" => b"EXIT".to_vec(),
            name => name.trim_prefix(b"SIG").to_vec(),
        };
        if name != b"EXIT" && state.table(Space::Trap).get(&name).is_some() {
            shell.subshell(&state, &mut |shell, mut inner| {
                *inner.table_mut(Space::Trap) = state.table(Space::Trap).clone();
                shell.uncertainly(|shell| shell.trap(inner, &name))
            });
        }
        if trap.value != Value::Unset || state.table(Space::Trap).get(&name).is_some() {
            state.bind(Space::Trap, &name, trap.clone());
        }
        if !ENDINGS.contains(&name.as_slice()) && trap.value != Value::Unset && !shell.muted {
            state = shell.maybe_trapped(state, &name);
        }
    }
    state.succeed()
}
