//! A deleted directory, no HOME, closed descriptors and a full disk. Each subcommand works or names
//! the cause, and nothing is lost.

use std::process::Output;

use crate::approval::rig::{ASKS, last, project, reference};
use crate::fixture::{Fixture, GUARDSH, text};

/// No file can grow. Pipes still can.
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 0";
const RULES: &str = "../.config/guardsh/rules.toml";

/// A project in which `kept.txt` has been deleted, and a request has been refused.
struct Scene {
    fixture: Fixture,
    refused: String,
}

impl Scene {
    fn new() -> Self {
        let fixture = project();
        fixture.rules("# mine\n");
        fixture.write("kept.txt", "first\n");
        fixture.write("other.txt", "second\n");
        assert!(fixture.guardsh(&["-c", "rm kept.txt"]).status.success());
        fixture.guardsh(&["-c", ASKS]);
        Self { refused: reference(&last(&fixture)).to_owned(), fixture }
    }

    /// Runs one of the interfaces after `hardship`, which is shell text.
    fn run(&self, hardship: &str, interface: &str) -> Output {
        let call =
            |command| format!(r#"{{"tool_name":"Bash","tool_input":{{"command":"{command}"}}}}"#);
        let line = match interface {
            "-c" => r#""$G" -c "rm '$P/other.txt'""#.to_owned(),
            "check" => r#""$G" check ls"#.to_owned(),
            "hook" => format!(r#"echo '{}' | "$G" hook claude-code"#, call("ls")),
            "refusing hook" => format!(r#"echo '{}' | "$G" hook claude-code"#, call(ASKS)),
            "run" => r#""$G" run -q -- true"#.to_owned(),
            "log" => r#""$G" log"#.to_owned(),
            "undo" => r#""$G" undo last "$P/kept.txt""#.to_owned(),
            "policy allow" => format!(r#""$G" policy allow {}"#, self.refused),
            _ => unreachable!("{interface}"),
        };
        let mut bash = self.fixture.command("bash");
        bash.env("G", GUARDSH).env("P", &self.fixture.project);
        bash.args(["-c", &format!("{hardship}\n{line}")]).output().unwrap()
    }

    #[track_caller]
    fn fails(&self, hardship: &str, interface: &str, cause: &str) {
        let output = self.run(hardship, interface);
        assert_eq!(output.status.code(), Some(2), "{interface}: {output:?}");
        assert!(text(&output.stderr).contains(cause), "{interface}: {output:?}");
    }

    #[track_caller]
    fn everything_works(&self, hardship: &str) {
        for interface in ["-c", "check", "hook", "run", "log", "undo", "policy allow"] {
            let output = self.run(hardship, interface);
            assert!(output.status.success(), "{interface}: {output:?}");
        }
        let fixture = &self.fixture;
        assert_eq!(fixture.read("kept.txt"), "first\n");
        assert!(!fixture.exists("other.txt"));
        assert!(fixture.guardsh(&["undo", "last", "other.txt"]).status.success());
        assert_eq!(fixture.read("other.txt"), "second\n");
        assert_eq!(fixture.check(ASKS)["verdict"], "allow");
        assert!(fixture.guardsh(&["log", "verify"]).status.success());
    }
}

#[test]
fn a_deleted_working_directory_stops_nothing() {
    Scene::new().everything_works("mkdir gone; cd gone; rmdir ../gone");
}

#[test]
fn closed_descriptors_stop_nothing() {
    Scene::new().everything_works("exec <&- >&- 2>&-");
}

#[test]
fn a_hook_whose_refusal_nobody_can_read_still_blocks() {
    let scene = Scene::new();
    for hardship in ["exec >&-", "exec >/dev/null"] {
        scene.fails(hardship, "refusing hook", "needs approval");
    }
}

#[test]
fn without_home_the_other_variables_say_where_things_are() {
    let hardship = "export XDG_STATE_HOME=~/.local/state XDG_CONFIG_HOME=~/.config; unset HOME";
    let scene = Scene::new();
    // The floor would make cache folders in the account's real home.
    scene.fixture.rules("[layers]\nfloor = 'off'\n");
    scene.everything_works(hardship);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    let scene = Scene::new();
    for (interface, cause) in [
        ("-c", "cannot write"),
        ("hook", "cannot write"),
        ("run", "cannot write"),
        ("undo", "could not restore"),
        ("policy allow", "cannot add the rule"),
    ] {
        scene.fails(FULL_DISK, interface, cause);
    }
    for reader in ["check", "log"] {
        assert!(scene.run(FULL_DISK, reader).status.success(), "{reader}");
    }
    assert_eq!(scene.fixture.read(RULES), "# mine\n");
    assert!(!scene.fixture.exists("kept.txt") && !scene.fixture.exists(".guardsh-undo"));
    scene.everything_works("");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_named() {
    let scene = Scene::new();
    for interface in ["log", "undo", "policy allow"] {
        scene.fails("exec >/dev/full", interface, "cannot write to standard output");
    }
}

#[test]
fn a_reset_is_undone_without_a_temporary_folder() {
    let fixture = Fixture::furnished();
    fixture.rules("[[rule]]\nid = 'sweeps'\nallow = { loss = 'sweeping', place = 'workspace' }\n");
    assert!(fixture.guardsh(&["-c", "git reset -q --hard HEAD~1"]).status.success());
    let output = fixture.command(GUARDSH).env("TMPDIR", "/dev/null").arg("undo").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(fixture.read("README.md"), "second\n");
    assert_eq!(fixture.read("src/main.rs"), "an uncommitted edit\n");
}
