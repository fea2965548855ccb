//! Package managers, which install programs and run them.

use crate::effects::call::Call;
use crate::effects::steps::command;
use crate::effects::{Action, Printed, WriteMode};
use crate::model::Word;
use crate::rules::schema::Tool;

/// Runs `COMMAND`, whose first word may be a package with a scope and a version, or a script.
pub fn package_program(call: &mut Call) {
    let mut argv = call.args.operand("COMMAND").to_vec();
    if argv.get(1).is_some_and(|word| word.is("--")) {
        argv.remove(1);
    }
    if let Some(first) = argv.first_mut()
        && let Some(package) = first.as_str()
    {
        if package.ends_with(".py") || package == "-" {
            argv.insert(0, "python3".into());
        } else {
            *first = program_of(package).into();
        }
    }
    run(call, &argv);
}

/// `npm create vite` runs `create-vite`.
pub fn package_creator(call: &mut Call) {
    let Some((name, rest)) = call.args.operand("COMMAND").split_first() else { return };
    let Some(name) = name.as_str() else { return call.emit(Action::Undecided) };
    let words = Vec::from_iter(rest.iter().filter(|word| !word.is("--")).cloned());
    call.hand_over(&format!("create-{}", program_of(name)), &words);
}

/// `prisma` for `prisma@5`, `vsce` for `@vscode/vsce`, and `railway` for `@railway/cli`.
fn program_of(package: &str) -> &str {
    let name = match package.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) if name.split('@').next() == Some("cli") => scope,
        Some((_, name)) => name,
        None if package.contains('/') => return package,
        None => package,
    };
    let name = name.split('@').next().unwrap_or(name);
    name.split("==").next().unwrap_or(name)
}

/// `mise exec node@20 -- COMMAND`.
pub fn versioned_program(call: &mut Call) {
    let operands = call.args.operands.clone();
    match call.args.before_separator {
        Some(tools) => run(call, operands.get(tools..).unwrap_or_default()),
        None => run(call, &call.words.clone()),
    }
}

/// `nix develop -c PROGRAM ARGUMENT...`, or with `nix-shell` shell text.
pub fn nix(call: &mut Call) {
    let Some(at) = call.words.iter().position(|word| word.is("-c") || word.is("--command")) else {
        return;
    };
    let rest = call.words.get(at + 1..).unwrap_or_default().to_vec();
    match rest.first() {
        Some(text) if call.name == "nix-shell" => call.emit(Action::Shell(text.clone())),
        _ => run(call, &rest),
    }
}

fn run(call: &mut Call, argv: &[Word]) {
    if argv.first().is_some_and(|program| !program.prefix().starts_with(b"-")) {
        command(argv).into_iter().for_each(|action| call.emit(action));
        call.prints(Printed::Child);
    }
}

/// pnpm, yarn and bun run an installed program whose name is none of their own verbs. Only clients
/// are followed: `yarn watch` and `pnpm clean` are the project's scripts, whatever else has the name.
pub fn package_script(call: &mut Call) {
    let Some(&(at, _)) = call.args.origins.first() else { return };
    let argv = call.words.get(at..).unwrap_or_default().to_vec();
    let Some(name) = argv.first().and_then(Word::as_str).filter(|_| call.name != "npm") else {
        return;
    };
    let is_client = |tool: &Tool| !tool.verbs.is_empty() || tool.handler.is_some() || tool.routine;
    if [".js", ".mjs", ".cjs", ".ts"].iter().any(|extension| name.ends_with(extension)) {
        call.hand_over("node", &argv);
    } else if !OWN_VERBS.contains(&name)
        && call.scene.rules().tool(name).is_some_and(|tool| is_client(&tool))
    {
        run(call, &argv);
    }
}

/// Verbs and usual scripts of package managers that are also the names of programs.
const OWN_VERBS: &[&str] = &["env", "init", "install", "link", "ls", "migrate", "sync", "which"];

/// The `writes` are needed only with an option that the description also spells `--installs`.
pub fn installer(call: &mut Call, verb: &Tool) {
    if call.harmless || !call.args.has("--installs") {
        call.plan.writes.retain(|place| !verb.writes.contains(place));
    }
}

/// `make install` and its kin fill the prefix, beneath `DESTDIR`, if the command gives either.
pub fn make(call: &mut Call) {
    let installs = |target: &Word| {
        let name = target.prefix();
        let mut words = name.split(|byte| b"-_/".contains(byte));
        !name.contains(&b'=')
            && (target.is_open()
                || words.any(|it| matches!(it, b"install" | b"uninstall" | b"altinstall")))
    };
    if !call.args.operands.iter().any(installs) {
        return;
    }
    let setting = |name: &str| {
        let start = format!("{name}=");
        let given = call.args.operands.iter().rfind(|it| it.prefix().starts_with(start.as_bytes()));
        let given = given.map(|word| word.skip(start.len()));
        given
            .or_else(|| call.process.env.assigned_to(name.as_bytes()).cloned())
            .filter(|it| !it.is_empty())
    };
    let stage = call.args.value("--destdir").cloned().or_else(|| setting("DESTDIR"));
    let named = ["PREFIX", "prefix", "exec_prefix", "BINDIR", "bindir", "LIBDIR", "libdir"];
    let mut folders: Vec<Word> = named.into_iter().filter_map(setting).collect();
    if let Some(stage) = stage {
        folders = folders.iter().map(|folder| Word::join([&stage, folder], b"/")).collect();
        folders.extend(folders.is_empty().then(|| Word::join([&stage, &"usr/local".into()], b"/")));
    }
    folders.iter().for_each(|folder| call.write(folder, WriteMode::Fill));
}
