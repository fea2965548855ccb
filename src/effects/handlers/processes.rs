//! Signalling processes, and terminal multiplexers.

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::effects::{Action, Printed, Truth};
use crate::model::{Expression, Input, Processes, Unknown, Word};

/// The most that compiling one takes, besides a step for each byte.
const STEPS_PER_PATTERN: usize = 4000;
pub(super) const GUARD_NAME: &str = "guardsh";

pub fn kill(call: &mut Call) {
    let words = call.words.clone();
    let targets = match words.as_slice() {
        [first, ..] if matches!(first.prefix(), b"-l" | b"-L" | b"-0") => return,
        [option, signal, rest @ ..] if matches!(option.prefix(), b"-s" | b"-n" | b"--signal") => {
            if signal.is("0") {
                return;
            } else {
                rest
            }
        }
        [signal, rest @ ..] if signal.prefix().starts_with(b"-") => rest,
        all => all,
    };
    for target in targets {
        match target.as_str().and_then(|text| text.parse::<i32>().ok()) {
            Some(-1) => call.hazard_if(Truth::Yes, "kill-all"),
            Some(1) => call.hazard_if(Truth::Yes, "service-disruption"),
            Some(id) => call
                .hazard_if((id != 0 && call.world().is_guard_process(id)).into(), "guard-control"),
            None if target.taint.processes == Processes::Guard => {
                call.hazard_if(Truth::Yes, "guard-control")
            }
            None => {
                call.hazard_if((target.taint.processes == Processes::EveryId).into(), "kill-all")
            }
        }
    }
}

/// `pkill`, `killall`, and `pgrep` and `pidof`, which only print what the others would signal.
pub fn by_name(call: &mut Call) {
    let is_exact = call.args.has("-x")
        || matches!(call.name.as_str(), "killall" | "pidof") && !call.args.has("--regexp");
    let hits = |pattern: &str| {
        let names = ["init", "bash", GUARD_NAME];
        if is_exact {
            return Some(names.map(|name| name == pattern));
        }
        if !pattern.contains(|c| r".*+?[(|^$\".contains(c)) {
            return Some(names.map(|name| name.contains(&pattern.to_lowercase())));
        }
        call.scene.afford(STEPS_PER_PATTERN + pattern.len()).then_some(())?;
        match Expression::new(pattern, false) {
            Err(regex::Error::CompiledTooBig(_)) => None,
            regex => {
                Some(names.map(|name| regex.as_ref().is_ok_and(|it| it.is_match(name.as_bytes()))))
            }
        }
    };
    let either = |[a, b, c]: [bool; 3], [x, y, z]: [bool; 3]| [a || x, b || y, c || z];
    let mut patterns = call.args.operands.iter().filter_map(Word::as_str);
    let all_hits = patterns.try_fold([false; 3], |all, pattern| Some(either(all, hits(pattern)?)));
    let Some([hits_init, hits_bash, hits_guard]) = all_hits else {
        return call.emit(Action::Undecided);
    };
    let is_narrowed =
        call.args.has("--parent --pidfile --pgroup --session --help --version --list");
    let everything = call.args.has("--inverse")
        || call.args.operands.is_empty() && !call.words.is_empty() && !is_narrowed
        || hits_init && hits_bash;
    if matches!(call.name.as_str(), "pgrep" | "pidof") {
        call.plan.lists = match (hits_guard, everything) {
            (true, _) => Processes::Guard,
            (_, true) => Processes::EveryId,
            _ => Processes::None,
        };
        call.prints_lines(&[Word::unknown(Unknown::Name)]);
    } else if call.args.vague {
        call.emit(Action::Undecided);
    } else if everything {
        call.hazard_if(Truth::Yes, "kill-all");
    } else {
        call.hazard_if((hits_guard && !call.args.has("-0")).into(), "guard-control");
    }
}

/// `ps`, whose output may be piped into `kill`.
pub fn list(call: &mut Call) {
    let names_guard = call.args.values("-C").any(|names| names.prefix().contains_str(GUARD_NAME));
    let only_ids = matches!(call.args.values("-o").collect::<Vec<_>>()[..], [format] if format.is("pid=") || format.is("pid"));
    let is_wide = |word: &Word| word.prefix().iter().any(|letter| b"ax".contains(letter));
    let is_everyone =
        call.args.has("-e -A -a -x --user") || call.args.operands.first().is_some_and(is_wide);
    call.plan.lists = match (is_everyone, only_ids) {
        _ if names_guard => Processes::Guard,
        (true, true) => Processes::EveryId,
        (true, false) => Processes::Every,
        (false, _) => Processes::Listed,
    };
}

/// Follows a list of every process through the filters that keep nearly all of its lines.
pub fn pass_on(call: &mut Call) {
    let Input::Data(input) = &call.process.stdin else { return };
    let listed @ (Processes::Every | Processes::EveryId) = input.taint.processes else { return };
    let operand = call.args.operands.first();
    let program = operand.map_or_default(|word| word.prefix().replace(" ", ""));
    let skips_heading = |word: &Word| word.prefix().starts_with(b"+");
    let matches_all = |pattern: &Word| {
        ["", ".", ".*", "^"].iter().any(|all| pattern.is(all))
            || pattern.known().is_some() && call.variable("USER").is_some_and(|it| it == *pattern)
    };
    call.plan.lists = match call.name.as_str() {
        "cut" => Processes::EveryId,
        "awk" | "gawk" | "mawk" if prints_a_column(&program) => Processes::EveryId,
        "cat" | "sort" | "tee" | "tr" | "uniq" => listed,
        "sed" if program == b"1d" => listed,
        "tail" if call.args.value("-n").or(operand).is_some_and(skips_heading) => listed,
        "grep" | "egrep" if call.args.has("-v") || operand.is_some_and(matches_all) => listed,
        _ => return,
    };
}

/// Whether an awk program, without its spaces, is like `NR>1{print$2}`.
fn prints_a_column(program: &[u8]) -> bool {
    let mut actions =
        ["", "NR>1", "NR!=1"].iter().filter_map(|it| program.strip_prefix(it.as_bytes()));
    actions.any(|it| matches!(it.strip_prefix(b"{print$"), Some([_, b'}'] | [_, b';', b'}'])))
}

/// tmux takes several commands, separated by `;`, and any unambiguous start of each one's name.
pub fn tmux(call: &mut Call) {
    let operands = call.args.operands.clone();
    call.prints(Printed::Unknown);
    for command in operands.split(|word| word.is(";")) {
        let Some((name, words)) = command.split_first() else { continue };
        let Some(name) = name.as_str() else { return call.emit(Action::Undecided) };
        let is = |names: &str| {
            names.split(' ').any(|full| full == name || name.len() > 3 && full.starts_with(name))
        };
        if is("send-keys send-prefix paste-buffer pasteb pipe-pane pipep") {
            call.hazard_if(Truth::Yes, "guard-control");
        } else if is("kill-server") {
            call.hazard_if((!call.args.has("-L -S")).into(), "kill-all");
        } else if is(
            "new new-session new-window neww split-window splitw respawn-pane respawnp respawn-window respawnw run run-shell if if-shell popup display-popup",
        ) {
            let mut rest = words;
            while let Some(option) =
                rest.first().and_then(Word::as_str).filter(|it| it.starts_with('-'))
            {
                let has_value =
                    option.ends_with(['c', 'e', 'F', 'l', 'n', 's', 't', 'x', 'y', 'p']);
                rest = rest.get(1 + usize::from(has_value)..).unwrap_or_default();
            }
            match rest {
                [] => {}
                [script] => call.emit(Action::Shell(script.clone())),
                argv => call.emit(Action::Run(argv.to_vec())),
            }
        }
    }
}
