//! What is measured. Everything that runs is harmless, and stays in a throwaway HOME.

use std::fs::File;
use std::process::Command;

use crate::home::Home;

const EVERYDAY: &[&str] = &[
    "ls -la src",
    "git status --short && git log --oneline | head -5",
    "cd src && grep -rn 'fn main' . | sort | uniq -c",
    "python3 -m pytest tests -x -q 2>&1 | tail -20",
    "for f in src/*; do wc -l \"$f\"; done",
    "sed -i 's/old/new/g' Makefile && cat > notes.md <<'END'\nA note.\nEND",
    "rm -rf node_modules && npm ci",
];
/// `check` says allow, deny or ask.
const VERDICTS: &[i32] = &[0, 1, 3];

pub struct Case {
    pub name: String,
    pub against: &'static str,
    /// Taken in turn.
    pub ours: Vec<Vec<String>>,
    pub yardstick: Vec<String>,
    /// It runs this many times less often than the quickest cases.
    pub weight: usize,
    pub statuses: &'static [i32],
    pub set_up: fn(&Home),
    /// Before each run, and not timed.
    pub before: fn(&Home),
    pub input: Input,
    /// It is another guard's.
    pub is_rival: bool,
}

pub enum Input {
    None,
    /// A file in HOME.
    File(&'static str),
    /// What an agent's hook is sent about each of these commands, in turn.
    Calls {
        agent: &'static str,
        commands: Vec<String>,
    },
}

impl Input {
    pub fn turns(&self) -> usize {
        if let Self::Calls { commands, .. } = self { commands.len() } else { 1 }
    }
}

impl Case {
    pub fn command(&self, home: &Home, argv: &[String], turn: usize) -> Command {
        let mut command = home.command(argv);
        let file = match &self.input {
            Input::None => return command,
            Input::File(name) => name,
            Input::Calls { agent, commands } => {
                home.write("../call", &call(home, agent, &commands[turn % commands.len()], turn));
                "call"
            }
        };
        command.stdin(File::open(home.home.join(file)).unwrap());
        command
    }
}

/// Each is of a new session, since some guards hold an agent's refusals against it.
fn call(home: &Home, agent: &str, command: &str, turn: usize) -> String {
    let (event, tool) = match agent {
        "gemini-cli" => ("BeforeTool", "run_shell_command"),
        _ => ("PreToolUse", "Bash"),
    };
    let call = serde_json::json!({
        "hook_event_name": event, "tool_name": tool, "tool_input": { "command": command },
        "session_id": format!("s{turn}"), "tool_use_id": format!("t{turn}"),
        "cwd": home.home.join("project"), "permission_mode": "default",
        "transcript_path": home.home.join("transcript.jsonl"),
    });
    call.to_string()
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(Into::into).into()
}

fn many_rules(home: &Home) {
    let rule =
        |n| format!("[[rule]]\nid = \"r{n}\"\nask = {{ tool = \"tool{n}\" }}\nreason = \"Why.\"\n");
    home.write("../.config/guardsh/rules.toml", &(0..500).map(rule).collect::<String>());
}

fn inputs(home: &Home) {
    let line = "A line of a here-document, with nothing in it to expand at all.\n";
    home.write(
        "../heredoc",
        &format!("cat >/dev/null <<'END'\n{}END\n", line.repeat(100_000 / line.len())),
    );
    let step =
        |n| format!("if [ -n \"$HOME\" ]; then x=\"step {n}\"; echo \"$x\" >/dev/null; fi\n");
    for (name, lines) in [("short", 10), ("tenth", 1_600), ("long", 16_000)] {
        home.write(&format!("../{name}"), &(0..lines).map(step).collect::<String>());
    }
    let programs = |n| {
        let copy = format!("cp src/{}.c out/{n}.c", n % 20);
        format!("{copy} && grep -c main out/{n}.c | sort >out/{n}.txt; git log -1 -- src\n")
    };
    home.write("../programs", &(0..11_500).map(programs).collect::<String>());
}

pub fn all(guardsh: &str, commands: Option<Vec<String>>, rivals: &[String]) -> Vec<Case> {
    let commands = commands.unwrap_or(EVERYDAY.iter().map(|&text| text.into()).collect());
    let case = |name: &str, ours: Vec<String>, weight| Case {
        name: name.into(),
        against: "`/bin/true`",
        ours: vec![ours],
        yardstick: words(["/bin/true"]),
        weight,
        statuses: &[0],
        set_up: inputs,
        before: |_| {},
        input: Input::None,
        is_rival: false,
    };
    let check = |name| Case {
        ours: commands.iter().map(|text| words([guardsh, "check", "--", text])).collect(),
        statuses: VERDICTS,
        ..case(name, Vec::new(), 1)
    };
    let shell = |name: &str, arguments: &[&str], weight| {
        let under =
            |shell: &str| [&[shell], arguments].concat().into_iter().map(Into::into).collect();
        Case {
            against: "bash",
            yardstick: under("/bin/bash"),
            ..case(name, under(guardsh), weight)
        }
    };
    let reading = |name, input| Case {
        against: "`bash -n`",
        yardstick: words(["/bin/bash", "-n"]),
        statuses: VERDICTS,
        input: Input::File(input),
        ..case(name, words([guardsh, "check", "-"]), 20)
    };
    let hook_of = |name: &str, agent, argv| Case {
        input: Input::Calls { agent, commands: commands.clone() },
        statuses: &[0, 2],
        ..case(name, argv, 2)
    };
    let hook = |agent| hook_of(&format!("`hook {agent}`"), agent, words([guardsh, "hook", agent]));
    let rival = |command: &String| {
        let argv = shlex::split(command).unwrap();
        Case { is_rival: true, ..hook_of(&format!("hook: `{command}`"), "claude-code", argv) }
    };
    let against = |name, command, case| Case {
        against: name,
        yardstick: words(["/bin/bash", "-c", command]),
        ..case
    };
    let build = "make -Bj2";
    let mut all = vec![
        check("`check`"),
        Case {
            set_up: many_rules,
            ours: check("").ours.into_iter().take(200).collect(),
            weight: 5,
            ..check("`check`, 500 rules")
        },
        reading("`check`, a 100 KB here-document", "heredoc"),
        reading("`check`, a 100 KB script", "tenth"),
        reading("`check`, a 1 MB script", "long"),
        reading("`check`, a 1 MB script of programs", "programs"),
        against(
            "`git status`",
            "git status --porcelain",
            Case {
                set_up: |home| {
                    home.files("many", 100_000);
                    home.bash("git add -A && git -c gc.auto=0 commit -qm many");
                },
                ..case(
                    "`check 'git reset --hard'`, 100,000 files",
                    words([guardsh, "check", "git reset --hard"]),
                    100,
                )
            },
        ),
        shell("`-c true`", &["-c", "true"], 1),
        Case {
            set_up: |home| (0..100).for_each(|n| home.write(&format!("../.file{n}"), "")),
            ..shell("`-c true`, 100 names in HOME", &["-c", "true"], 2)
        },
        Case { set_up: many_rules, ..shell("`-c true`, 500 rules", &["-c", "true"], 5) },
        shell("A 10-line script", &["../short"], 2),
        shell("A 1 MB script", &["../long"], 100),
        Case { input: Input::File("short"), ..shell("10 lines on standard input", &[], 20) },
        shell(
            "The gate: 500 programs",
            &["-c", "for ((i = 0; i < 500; i++)); do /bin/true; done"],
            50,
        ),
        shell("The gate: a build", &["-c", build], 100),
        Case {
            before: |home| home.files("node_modules", 20_000),
            ..shell(
                "The gate: `rm -rf node_modules`, 20,000 files",
                &["-c", "rm -rf node_modules"],
                200,
            )
        },
        against(
            "`cp -a`, then `rm -r`",
            "cp -a work ../copy; rm -r work",
            Case {
                before: |home| {
                    home.bash("rm -rf ../copy ../.local");
                    home.files("work", 1_000);
                },
                set_up: |home| {
                    let rule = "[[rule]]\nid = \"work\"\nallow = { tool = \"rm\" }\nreason = \"Measuring.\"\n";
                    home.write("../.config/guardsh/rules.toml", rule);
                },
                ..shell("Keeping 1,000 files, then `rm -r`", &["-c", "rm -r work"], 100)
            },
        ),
        Case {
            before: |home| home.bash("echo $RANDOM >notes; \"$0\" -c 'rm notes'"),
            ..case("`undo` of one file", words([guardsh, "undo"]), 20)
        },
        hook("claude-code"),
        hook("codex"),
        hook("gemini-cli"),
        case("`run -- true`", words([guardsh, "run", "--", "/bin/true"]), 5),
        against(
            "bash",
            build,
            case(
                "A build under `run`",
                words([guardsh, "run", "--", "/bin/bash", "-c", build]),
                100,
            ),
        ),
        Case {
            set_up: |home| home.bash("for i in {1..1000}; do \"$0\" -c true; done"),
            ..case("`log`, 1,000 records", words([guardsh, "log"]), 20)
        },
    ];
    all.extend(rivals.iter().map(rival));
    all
}
