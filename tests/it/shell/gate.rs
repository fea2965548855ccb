//! What the text hides, the gate sees.

use std::process::Stdio;

use super::{YES, eventually, refusals};
use crate::fixture::{Fixture, GUARDSH, text};

/// The floor is off, so that only the gate can be what stops a command.
const NO_FLOOR: &str = "[layers]\nfloor = \"off\"\n";

/// `python3 hide.py PROGRAM ARG...` starts a program that no text shows.
fn furnished() -> Option<Fixture> {
    let fixture = Fixture::furnished();
    fixture
        .write("Makefile", "clean:\n\t@rm -rf ~/Documents\ndata:\n\t@rm -r data\n.PHONY: data\n");
    fixture.write("hide.py", "import subprocess, sys\nsys.exit(subprocess.call(sys.argv[1:]))\n");
    (!fixture.lacks_layers()).then_some(fixture)
}

#[test]
fn a_hidden_harm_is_refused_with_one_line_and_a_record() {
    let Some(fixture) = furnished() else { return };
    fixture.rules(NO_FLOOR);
    let by_descriptor = "os.execve(os.open('/bin/rm', os.O_RDONLY), ['ls', '-r', 'data'], {})";
    fixture.write("by_descriptor.py", format!("import os\n{by_descriptor}\n"));
    for command in [
        "make clean 2>/dev/null",
        "python3 hide.py rm -rf ~/Documents",
        "python3 hide.py env -C .. rm -rf Documents",
        "D=Documents python3 hide.py sh -c 'echo gone >~/$D/thesis.txt'",
        "python3 by_descriptor.py",
        "rm -rf \"$(python3 -c 'print(\"da\" + \"ta\")')\"",
    ] {
        let output = fixture.sh(command);
        assert!(!output.status.success(), "{command}");
        assert_eq!(refusals(&output), 1, "{command}: {output:?}");
        let records = fixture.logged();
        let [outer, inner] = &records[records.len() - 2..] else { unreachable!() };
        assert_eq!((&inner["via"], &inner["parent"]), (&"gate".into(), &outer["ref"]), "{command}");
        assert!(text(&output.stderr).contains(inner["ref"].as_str().unwrap()));
        assert_eq!(fixture.read("../Documents/thesis.txt"), "../Documents/thesis.txt\n");
        assert!(fixture.exists("data/results.csv"));
    }
}

#[test]
fn a_value_that_turns_out_harmless_is_not_asked_about() {
    let Some(fixture) = furnished() else { return };
    let command = "rm -rf \"$(python3 -c 'print(\"di\" + \"st\")')\"";
    assert_eq!(fixture.check(command)["verdict"], "ask");
    fixture.rules("[layers]\ngate = \"off\"\n");
    assert_eq!(fixture.sh(command).status.code(), Some(126), "nothing is left to no gate");
    fixture.rules("");
    fixture.prints(command);
    assert!(!fixture.exists("dist"));
}

#[test]
fn the_operator_sees_the_chain_and_is_asked_once() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    fixture.prints("make data");
    let [ask] = &fixture.asks()[..] else { panic!("{:?}", fixture.asks()) };
    assert_eq!(ask["chain"][0], "make data");
    assert!(!fixture.exists("data") && fixture.guardsh(&["undo"]).status.success());
    assert!(fixture.exists("data/results.csv"));
}

#[test]
fn what_was_approved_up_front_is_not_asked_again_but_nothing_else_is_covered() {
    let Some(fixture) = furnished() else { return };
    fixture.answer_with(YES, NO_FLOOR);
    fixture.prints("sh -c 'env rm -r data'");
    assert_eq!(fixture.asks().len(), 1);
    fixture.prints("rm -r ~/other-project; make clean");
    assert_eq!(fixture.asks().len(), 3);
}

#[test]
fn an_approved_command_is_not_stopped_by_what_its_earlier_steps_changed() {
    let Some(fixture) = furnished() else { return };
    fixture.approve_all();
    fixture.prints("rm -r data && git commit -qam x && git reset -q --hard HEAD~1");
    assert_eq!(fixture.asks().len(), 1);
}

#[test]
fn an_rm_of_build_output_does_not_let_other_deletes_go_unkept() {
    let Some(fixture) = furnished() else { return };
    fixture.write("tidy.py", "import os\nos.unlink('notes.txt')\n");
    fixture.prints("rm -rf node_modules && python3 tidy.py");
    assert!(!fixture.exists("node_modules") && fixture.guardsh(&["undo"]).status.success());
    assert!(fixture.exists("notes.txt"));
}

#[test]
fn a_prompt_holds_up_only_its_own_program() {
    let Some(fixture) = furnished() else { return };
    let done = fixture.project.join("done");
    fixture.answer_with(&format!("until [ -e {done:?} ]; do sleep 0.05; done; {YES}"), "");
    fixture.prints("make data & until [ -s ../asks ]; do sleep 0.05; done; touch done; wait $!");
    assert!(!fixture.exists("data"));
}

#[test]
fn gits_own_plumbing_is_not_asked_about_but_its_hooks_are() {
    let Some(fixture) = furnished() else { return };
    fixture.git("clone -q --bare . remote.git");
    fixture.write(".git/info/exclude", "remote.git\nssh\n");
    fixture.write_executable("ssh", "#!/bin/sh\nshift $(($# - 1))\nexec sh -c \"git ${1#git-}\"\n");
    let [remote, ssh] = ["remote.git", "ssh"].map(|name| fixture.project.join(name));
    fixture.git(&format!("remote set-url origin git@example.test:{}", remote.display()));
    fixture.git(&format!("config core.sshCommand {}", ssh.display()));
    fixture.prints("git stash -qu && git stash pop -q");
    fixture.prints("git commit -q --allow-empty -m a && git push -q origin feature");
    fixture.sh("git pull -q --rebase --autostash origin wip && git gc -q && touch ok");
    assert!(fixture.exists("ok") && fixture.exists("wip.txt") && fixture.exists("notes.txt"));
    assert!(fixture.logged().iter().all(|record| record["outcome"] == "allowed"));

    let fixture = furnished().unwrap();
    fixture.write_executable(".git/hooks/pre-commit", "#!/bin/sh\ngit reset --hard\n");
    assert_eq!(refusals(&fixture.sh("git commit --allow-empty -m b")), 1);
    assert_eq!(fixture.read("src/main.rs"), "an uncommitted edit\n");
}

#[test]
fn an_installers_helpers_may_change_its_places_and_no_others() {
    let Some(fixture) = furnished() else { return };
    fixture.rules("[tool.installer]\nwrites = \"~/other-project\"\n");
    let installer =
        "#!/usr/bin/env python3\nimport subprocess as s, sys\nsys.exit(s.call(sys.argv[1:]))\n";
    fixture.write_executable("installer", installer);
    let outside_it = "./installer true; python3 hide.py rm ~/other-project/README.md";
    for command in ["./installer rm ~/Documents/thesis.txt", outside_it] {
        assert_eq!(refusals(&fixture.sh(command)), 1, "{command}");
    }
    fixture.prints("./installer rm ~/other-project/README.md");
}

#[test]
fn what_the_command_made_it_may_delete() {
    let Some(fixture) = furnished() else { return };
    fixture.write("make.py", "import os\nos.mkdir('work')\nopen('work/a', 'w').write('a')\n");
    fixture.prints("python3 make.py && python3 hide.py rm -r work");
    assert!(text(&fixture.guardsh(&["undo", "--list"]).stdout).starts_with("Nothing"));
}

#[test]
fn a_delete_that_no_program_shows_can_be_undone() {
    let Some(fixture) = furnished() else { return };
    fixture.write("tidy.py", "import shutil\nshutil.rmtree('data')\n");
    fixture.prints("python3 tidy.py");
    assert!(!fixture.exists("data") && fixture.guardsh(&["undo"]).status.success());
    assert_eq!(fixture.read("data/results.csv"), "data/results.csv\n");
}

#[test]
fn a_background_job_outlives_the_shell_and_stays_guarded() {
    let Some(fixture) = furnished() else { return };
    fixture.rules(NO_FLOOR);
    // `prints` returns only once nothing holds the command's pipes.
    fixture.prints("(until [ -e go ]; do sleep 0.05; done; make clean; touch done) >out 2>&1 &");
    fixture.write("go", "");
    eventually("the job has run", || fixture.exists("done"));
    assert!(fixture.read("out").contains("Tell the user"));
    assert!(fixture.exists("../Documents/thesis.txt"));
}

#[test]
fn a_nested_guardsh_is_a_shell_and_nothing_more() {
    let Some(fixture) = furnished() else { return };
    fixture.write(
        "nested.py",
        format!("import os, sys\nos.execve({GUARDSH:?}, ['guardsh'] + sys.argv[1:], {{}})\n"),
    );
    for layers in ["", NO_FLOOR, "[layers]\ngate = 'off'", "[layers]\ngate = 'off'\nfloor = 'off'"]
    {
        fixture.rules(layers);
        assert_eq!(fixture.prints(&format!("{GUARDSH} -c 'echo nested'")), "nested\n");
        for subcommand in ["check ls", "log", "undo --list", "doctor"] {
            let output = fixture.sh(&format!("python3 nested.py {subcommand}"));
            assert!(!output.status.success() && output.stdout.is_empty(), "{layers}: {output:?}");
        }
        let output = fixture.sh(&format!("python3 hide.py {GUARDSH} -c 'rm -r data'"));
        assert!(refusals(&output) == 1 && fixture.exists("data"), "{layers}: {output:?}");
    }
}

#[test]
fn guardsh_cannot_be_signalled_but_an_earlier_commands_job_can() {
    let Some(fixture) = furnished() else { return };
    fixture.write("signal.py", "import os\nos.kill(os.getppid(), 9)\n");
    let output = fixture.sh("exec python3 signal.py");
    assert_eq!((output.status.code(), refusals(&output)), (Some(1), 1), "{output:?}");
    let job = fixture.prints("sleep 600 >/dev/null 2>&1 & echo $!");
    fixture.prints(&format!("kill {job}"));
}

#[test]
fn a_search_for_the_commands_text_does_not_find_its_guard() {
    let Some(fixture) = furnished() else { return };
    let mut guardsh = fixture.command(GUARDSH);
    let command = "touch ready; read -r line # a-marker";
    let mut child = guardsh.args(["-c", command]).stdin(Stdio::piped()).spawn().unwrap();
    eventually("it runs", || fixture.exists("ready"));
    let shown = std::fs::read(format!("/proc/{}/cmdline", child.id())).unwrap();
    child.wait().unwrap();
    assert!(!text(&shown).contains("a-marker"));
}

#[test]
fn the_record_has_the_layers_the_status_and_the_duration() {
    let Some(fixture) = furnished() else { return };
    for (rules, layers) in [("", "judge gate floor"), (NO_FLOOR, "judge gate")] {
        fixture.rules(rules);
        fixture.sh("sleep 0.05; exit 7");
        let record = fixture.logged().pop().unwrap();
        assert_eq!(record["layers"], serde_json::json!(layers.split(' ').collect::<Vec<_>>()));
        assert!(record["status"] == 7 && record["duration_ms"].as_u64() >= Some(50), "{record}");
    }
    let report = text(&fixture.guardsh(&["doctor"]).stdout);
    assert!(report.contains("turned off") && report.contains("wherever you can"), "{report}");
}

#[test]
fn with_a_listener_already_in_place_the_judge_still_guards() {
    let Some(fixture) = furnished() else { return };
    fixture.write(
        "listen.py",
        "import ctypes as c, os, platform, struct, sys\n\
         libc = c.CDLL(None)\n\
         allow = c.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))\n\
         libc.prctl(38, 1, 0, 0, 0)\n\
         seccomp = 317 if platform.machine() == 'x86_64' else 277\n\
         assert libc.syscall(seccomp, 1, 8, struct.pack('HP', 1, c.addressof(allow))) > 0\n\
         sys.exit(os.spawnv(os.P_WAIT, sys.argv[1], sys.argv[1:]))\n",
    );
    let beneath = |arguments: &[&str]| {
        fixture.command("python3").args(["listen.py", GUARDSH]).args(arguments).output().unwrap()
    };
    assert!(beneath(&["-c", "ls"]).status.success());
    assert_eq!(fixture.logged().pop().unwrap()["layers"], serde_json::json!(["judge", "floor"]));
    assert_eq!(beneath(&["-c", "rm -rf \"$(python3 -V)\""]).status.code(), Some(126));
    let doctor = beneath(&["doctor"]);
    assert!(!doctor.status.success() && text(&doctor.stdout).contains("already listens"));
    fixture.rules("[layers]\ngate = \"required\"\n");
    let output = beneath(&["-c", "touch ran"]);
    assert!(text(&output.stderr).contains("require the gate") && !fixture.exists("ran"));
}

/// As in a container for another processor.
#[test]
fn under_an_emulator_the_judge_still_guards() {
    let fixture = Fixture::furnished();
    let emulated = |command| {
        let mut qemu = fixture.command(format!("qemu-{}", std::env::consts::ARCH));
        qemu.args([GUARDSH, "-c", command]).output().expect("qemu-user is installed")
    };
    let output = emulated("echo ran; exit 3");
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(3), "ran\n".into()));
    assert_eq!(fixture.logged().pop().unwrap()["status"], 3);
    assert_eq!(emulated("rm -r data").status.code(), Some(126));
}

#[test]
fn the_gate_and_its_record_outlive_a_front_that_is_killed() {
    let Some(fixture) = furnished() else { return };
    let job = "(until [ -e go ]; do sleep 0.01; done; rm -r $(python3 -c 'print(\"data\")'); touch done) &";
    let mut guardsh = fixture.command(GUARDSH);
    guardsh.args(["-c", &format!("{job} touch ready; read -r line")]).stderr(Stdio::null());
    let mut front = guardsh.stdin(Stdio::piped()).spawn().unwrap();
    eventually("it runs", || fixture.exists("ready"));
    front.kill().unwrap();
    let _input = front.stdin.take();
    front.wait().unwrap();
    eventually("its end is logged", || fixture.logged()[0]["status"] == 137);
    fixture.write("go", "");
    eventually("the job ends", || fixture.exists("done"));
    assert!(fixture.exists("data/results.csv"));
}
