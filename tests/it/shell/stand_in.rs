//! A program that is entitled to more than the running floor gives gets a floor of its own, and
//! whoever started it cannot tell.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::floor::{READ_KEY, furnished};
use super::long_lived::Terminal;
use super::signals::none_is_left;
use super::{BASH, refusals};
use crate::fixture::{Fixture, GUARDSH, text};

/// `~/bin/keyed` is an installed tool that needs `~/.aws`, and then runs its argument as Python.
fn with_tool() -> Option<Fixture> {
    let fixture = furnished()?;
    fixture.write_executable("../bin/keyed", TOOL);
    fixture.rules("[tool.keyed]\ncredentials = \"~/.aws\"\n");
    Some(fixture)
}

const TOOL: &str = "#!/usr/bin/python3\nimport os, signal, sys, time\n\
    open(os.path.expanduser('~/.aws/credentials')).read()\nexec(sys.argv[1])\n";

/// A command in which the judge cannot see `script`.
fn hidden(fixture: &Fixture, script: &str) -> &'static str {
    fixture.write("hidden", script);
    fixture.write("start.py", "import os\nos.execv('/bin/bash', ['bash'])\n");
    "PATH=~/bin:$PATH python3 start.py <hidden"
}

#[test]
fn the_program_inherits_and_ends_as_it_would_without_guardsh() {
    let Some(fixture) = with_tool() else { return };
    let fields = "^(Umask|SigIgn|SigBlk|Cpus_allowed):";
    let report = format!("os.execvp('grep', ['grep', '-E', '{fields}', '/proc/self/status'])");
    for script in [
        "echo in | keyed 'print(input(), sys.argv[2:]); exit(3)' '' 'a b' é; echo $?".into(),
        "cd src; X=$'1\\n2' keyed 'print(os.getcwd(), sorted(os.environ.items()))'".into(),
        "keyed 'os.write(3, b\"3\"); os.write(77, b\"77\"); os.write(2, b\"2\")' 3>&1 77>&1".into(),
        "keyed 'print(os.listdir(\"/proc/self/fd\"))' 5<hidden <&-".into(),
        "keyed 'open(\"/dev/stdout\", \"a\").write(\"a\")' >out; cat out".into(),
        "ulimit -n 99; nice keyed 'print(os.sysconf(\"SC_OPEN_MAX\"), os.nice(0))'".into(),
        format!("umask 027; trap '' HUP CHLD; keyed \"{report}\""),
        "{ keyed 'os.kill(os.getpid(), 15)'; echo $?; } 2>/dev/null".into(),
        "keyed 'signal.signal(13, signal.SIG_DFL)\nwhile 1: print(1)' | head -1".into(),
        "coproc keyed 'print(flush=True); time.sleep(600)'; read <&$COPROC; kill $!; wait $!"
            .into(),
        "mkdir gone; cd gone; rmdir ../gone; keyed 'print(os.listdir())'".into(),
        // The usual way to time a program out. Its child holds the pipe.
        "python3 -c \"import os, subprocess as s\nfor signal in 15, 9:\n \
         p = s.Popen(['keyed', 'os.fork() and print(flush=True); time.sleep(600)'], stdout=-1, \
         start_new_session=True)\n p.stdout.readline(); os.killpg(p.pid, signal)\n \
         print(p.communicate(), p.returncode)\""
            .into(),
        "mkfifo p; keyed 'print(flush=True); time.sleep(600)' >p & read <p; rm p\n\
         { kill -9 $!; wait $!; } 2>/dev/null"
            .to_owned(),
    ] {
        let command = hidden(&fixture, &script);
        let real = fixture.command(BASH).args(["-c", command]).output().unwrap();
        assert!(!text(&real.stderr).contains("Error"), "{script}: {real:?}");
        assert_eq!(fixture.sh(command), real, "{script}");
    }
    none_is_left(&fixture);
}

#[test]
fn it_starts_in_the_background_though_the_command_ends_just_then() {
    let Some(fixture) = with_tool() else { return };
    let command = hidden(&fixture, "keyed 'open(f\"ran-{os.getpid()}\", \"w\")' &");
    for _ in 0..10 {
        let output = fixture.command("setsid").args(["-w", GUARDSH, "-c", command]).output();
        assert_eq!(text(&output.unwrap().stderr), "");
    }
    assert_eq!(fixture.git("status --short").matches("ran-").count(), 10);
}

#[test]
fn what_a_shell_is_sent_first_is_not_granted_to_what_follows() {
    let Some(fixture) = with_tool() else { return };
    fixture.write("read.py", "import os\nopen(os.path.expanduser('~/.aws/credentials'))\n");
    let output = fixture.fed("~/bin/keyed 'print(1)'\npython3 read.py\n");
    assert_eq!((text(&output.stdout), output.status.code()), ("1\n".into(), Some(1)));

    fixture.rules("[layers]\ngate = 'off'\n[tool.keyed]\ncredentials = '~/.aws'\n");
    assert_eq!(text(&fixture.fed("~/bin/keyed 'print(1)'\n").stdout), "1\n");
    let refused = fixture.fed("~/bin/keyed pass >~/.bashrc\npython3 read.py\n");
    assert_eq!((refusals(&refused), refused.status.code()), (1, Some(1)));
}

#[test]
fn run_takes_a_shell_with_no_script_for_a_long_lived_one() {
    let Some(fixture) = with_tool() else { return };
    let input = b"echo a >~/.bashrc\necho $?\n~/bin/keyed 'print(1)'\n";
    let output = super::with_input(fixture.command(GUARDSH).args(["run", "--", "bash"]), input);
    assert_eq!(text(&output.stdout), "126\n1\n");
}

#[test]
fn it_gets_its_own_access_and_no_more_and_stays_behind_a_gate() {
    let Some(fixture) = with_tool() else { return };
    let can = |python: &str| {
        let script = format!("keyed \"h = os.environ['HOME'] + '/'; {python}\"");
        fixture.sh(hidden(&fixture, &script)).status.success()
    };
    assert!(can("pass") && !can(READ_KEY) && !can("open(h + '.bashrc', 'a')"));
    assert!(can("os.system('rm -r ~/Documents')") && fixture.exists("../Documents/thesis.txt"));
    let refused = fixture.logged().into_iter().rfind(|record| record["via"] == "gate").unwrap();
    assert_eq!(refused["chain"][1], "bash");
    assert!(refused["chain"][2].as_str().unwrap().contains("keyed"), "{refused}");

    assert!(can("os.unlink('notes.txt')") && fixture.guardsh(&["undo"]).status.success());
    assert!(fixture.exists("notes.txt"));
    let before = format!("{};", hidden(&fixture, "keyed pass"));
    assert!(!fixture.can(&before, "open(h + '.aws/credentials').read()"));
}

#[test]
fn a_file_that_the_command_could_write_earns_nothing_by_its_name() {
    let Some(fixture) = with_tool() else { return };
    fixture.write_executable("keyed", TOOL);
    let inline = "python3 -c 'import os; os.system(\"keyed pass\"); os.system(\"./key\" + os.sep[1:] + \"ed pass\")'";
    for script in ["./keyed pass", "nice sh -c 'keyed pass; ./keyed pass'", inline] {
        let output = fixture.sh(&format!("{} || :", hidden(&fixture, script)));
        assert!(text(&output.stderr).contains("PermissionError"), "{output:?}");
    }
}

#[test]
fn an_approval_at_the_gate_works_at_once_and_for_nothing_else() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    fixture.write("Makefile", "clean:\n\t@rm -r ~/other-project\n\t@echo a >>~/.bashrc\n");
    assert!(!fixture.can("make clean;", "os.rmdir(h + 'Documents/photos')"));
    assert!(!fixture.exists("../other-project"));
    assert_eq!(fixture.read("../.bashrc"), "# shell set-up\na\n");
    assert_eq!(fixture.asks().len(), 2);
}

#[test]
fn a_process_in_a_sandbox_of_its_own_stays_there_and_the_next_try_has_the_access() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    // A seccomp filter that allows everything.
    fixture.write(
        "confine.py",
        "import ctypes as c, os, struct\n\
         code = c.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))\n\
         assert c.CDLL(None).prctl(22, 2, struct.pack('HP', 1, c.addressof(code))) == 0\n\
         os.execvp('make', ['make'])\n",
    );
    fixture.write("Makefile", "clean:\n\t@rm -r ~/other-project\n");
    assert!(text(&fixture.sh("python3 confine.py").stderr).contains("in a new shell"));
    assert!(!fixture.can("", "os.unlink(h + 'other-project/README.md')"), "another command");
    fixture.prints("python3 confine.py");
    assert!(!fixture.exists("../other-project"));
}

#[test]
fn each_command_of_a_long_lived_shell_has_what_it_would_have_had_alone() {
    let Some(fixture) = with_tool() else { return };
    fixture.answer_with(super::YES, "[tool.keyed]\ncredentials = \"~/.aws\"\n");
    fixture.write_executable("keyed", TOOL);
    fixture.write_executable("../bin/sudo", "#!/bin/sh\ngrep NoNewPrivs /proc/self/status\n");
    fixture.write("read.py", format!("import os\nh = os.environ['HOME'] + '/'\n{READ_KEY}\n"));
    let own = std::fs::read_to_string("/proc/self/status").unwrap();
    let privileges = own.lines().find(|line| line.starts_with("NoNewPrivs")).unwrap();
    let is_root = nix::unistd::geteuid().is_root();

    let mut guardsh = fixture.command(GUARDSH);
    let mut shell = guardsh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(shell.stdout.take().unwrap()).lines();
    for (command, printed) in [
        ("PATH=~/bin:$PATH; echo ready", "ready"),
        ("keyed 'print(1)'", "1"),
        ("./keyed 'print(2)'", "2"),
        ("cp -r docs ~/copy && cat ~/copy/guide.md", "docs/guide.md"),
        ("git config --global user.name Other", ""),
        ("git config user.name", "Other"),
        ("export A=1; b=2; echo set", "set"),
        ("echo \"# $A\" >>~/.bashrc && tail -n 1 ~/.bashrc", "# 1"),
        ("mkdir -p ~/.config/a && cat >~/.config/a/b <<END\n$A\nEND", ""),
        ("cat ~/.config/a/b", "1"),
        // A new shell would have no `b`, and would keep the new folder to itself.
        ("{ echo $b >>~/.bashrc; } 2>/dev/null || tail -n 1 ~/.bashrc", "# 1"),
        ("cd src; { echo >>~/.bashrc; } 2>/dev/null", ""),
        ("echo ${PWD##*/}; cd ..", "src"),
        ("python3 read.py 2>/dev/null; echo $?", "1"),
        ("sudo true", if is_root { "NoNewPrivs:\t1" } else { privileges }),
    ] {
        writeln!(shell.stdin.as_ref().unwrap(), "{command}\necho end").unwrap();
        let output = lines.by_ref().map(Result::unwrap).take_while(|line| line != "end");
        assert_eq!(output.collect::<String>(), printed, "{command}");
    }
    assert_eq!(refusals(&shell.wait_with_output().unwrap()), 0);
}

#[test]
fn on_a_terminal_it_is_a_job_like_any_other() {
    let Some(fixture) = with_tool() else { return };
    let mut terminal = Terminal::open(&fixture);
    let echo = "~/bin/keyed 'os.execvp(\"cat\", [\"cat\", \"-n\", \"/dev/tty\"])'";
    terminal.expect(&format!("{echo}\n"), "tty\"])'\r\n");
    terminal.expect("up\n", "1\tup");
    assert!(terminal.expect("\x1a", "<148>ready ").contains("Stopped"));
    terminal.expect("fg\nagain\n", "2\tagain");
    terminal.expect("\x03", "<130>ready ");
    terminal.expect("~/bin/keyed 'print(6 * 7, flush=True); time.sleep(600)' &\n", "42");
    let shown = terminal.expect("kill %1; wait $!\n", "<143>ready ");
    assert!(!shown.contains("Tell the user"), "{shown}");
    drop(terminal);
    none_is_left(&fixture);
}
