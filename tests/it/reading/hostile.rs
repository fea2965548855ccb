//! Input that is made to exhaust time, memory or the stack. It is only ever judged.

use std::fs;
use std::os::unix::fs::symlink;

use crate::fixture::{Fixture, GUARDSH};

const TOO_COMPLEX: &str = "too-complex";

/// The rules that object to `text`, judged within 512 MB.
fn objections(fixture: &Fixture, text: &str) -> Vec<String> {
    fixture.write("../input", text);
    let mut check = fixture.command("sh");
    check.args(["-c", r#"ulimit -v 524288; exec "$0" check --json -"#, GUARDSH]);
    let output = check.stdin(fs::File::open(fixture.home.join("input")).unwrap()).output().unwrap();
    let start: String = text.chars().take(60).collect();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{start:?}: {}", crate::fixture::text(&output.stderr)));
    let findings = report["findings"].as_array().unwrap().iter();
    let objections = findings.filter(|finding| finding["verdict"] != "allow");
    let mut rules: Vec<String> = objections.map(|it| it["rule"].as_str().unwrap().into()).collect();
    rules.dedup();
    rules
}

fn nested(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

fn numbered(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

/// Functions that each call the next twice.
fn doubling_calls(count: usize) -> String {
    let functions: String =
        (0..count).map(|n| format!("f{n}() {{ f{0}; f{0}; }}\n", n + 1)).collect();
    format!("{functions}f{count}() {{ :; }}; f0")
}

#[test]
fn input_past_a_limit_is_denied() {
    let fixture = Fixture::empty();
    fixture.write("itself.sh", ". ./itself.sh\n");
    fixture.write("again.sh", "bash again.sh\n");
    let deep = |open, close| nested(open, "x", close, 10_000);
    for text in [
        deep("$(", ")"),
        deep("( ", " )"),
        deep("{ ", "; }"),
        deep("\"${x:-", "}\""),
        deep("$((", "))"),
        deep("<(", ")"),
        deep("if ", "; then :; fi"),
        deep("f() { ", "; }"),
        format!("[[ {} ]]", deep("( ", " )")),
        format!("echo {}", deep("{a,", "}")),
        format!("{}x", "eval ".repeat(1000)),
        format!("{}x", "command ".repeat(10_000)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("x=a{}", "; x=$x$x".repeat(64)),
        "echo {1..999999999}".into(),
        "x=a; while :; do x=$x$x; done".into(),
        "printf %999999999s".into(),
        "a() { b; }; b() { a; }; a".into(),
        "f() { f $(($1 + 1)); }; f 1".into(),
        "x='eval \"$x\"'; eval \"$x\"".into(),
        ". ./itself.sh".into(),
        "bash again.sh".into(),
        "a;".repeat(2_000_000),
        format!(": {}", "a".repeat(100 << 20)),
        format!("x{}", " a".repeat(1_400_000)),
        format!("mkdir -p {}", "a/".repeat(100_000)),
    ] {
        assert!(objections(&fixture, &text).contains(&"limit".into()), "{text:.60}");
    }
}

#[test]
fn costly_input_gets_a_verdict() {
    let fixture = Fixture::empty();
    symlink("loop", fixture.project.join("loop")).unwrap();
    nix::unistd::mkfifo(&fixture.project.join("fifo"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let many = |text: &str, count| text.repeat(count);
    let aliases: String = (0..40).map(|n| format!("alias a{n}='a{0};a{0}'\n", n + 1)).collect();
    let branches: String = (0..2000).map(|n| format!("x && v{n}=1; ")).collect();
    let exports: String = (0..3000).map(|n| format!("export v{n}=1; x; ")).collect();
    for text in [
        "ls /*/*/*/*/*/*".into(),
        "shopt -s globstar; for i in {1..1000}; do ls /**/**/x; done".into(),
        "cd loop; . loop/x; ls loop/*/*; . ./fifo; read x <fifo; bash fifo".into(),
        "ec\0ho \0a\0 $(\0)".into(),
        "a=(x); while :; do a+=(\"${a[@]}\"); done".into(),
        "set -- x; while :; do set -- \"$@\" \"$@\"; done".into(),
        "x=x+x; : $((x)); y='a[$(: $((y)))]'; : $((y))".into(),
        "declare -n a=b b=a; a=1; echo $a; PS4='$(:)'; set -x; :; x='${x@P}${x@P}'; : ${x@P}"
            .into(),
        "trap 'trap : EXIT; exit' EXIT; command_not_found_handle() { y; y; }; y".into(),
        doubling_calls(40),
        nested("for i in 1 2 3 4; do ", "x", "; done", 30),
        nested("while x; do i+=a; ", "x", "; done", 30),
        nested("echo $(x && echo a || ", "x", ")", 30),
        nested("echo $((x); ", "x", " )", 30),
        nested("(", "x", ") ", 60),
        nested(": \"${x:-'' $(", "x", ")}\"", 30),
        format!("f() {{ {}; }}; f", nested("( ", "x && f $RANDOM$1", " )", 60)),
        format!(": $(({}))", nested("(", "1", ")", 10_000)),
        format!("[ {} ]", nested("\\( ! ", "x", " \\)", 10_000)),
        format!("shopt -s expand_aliases\n{aliases}a0"),
        format!("set -e; trap : EXIT; {branches}"),
        exports,
        format!("[[ {} == {} ]]", many("a", 50_000), nested("*(", "a|aa", ")b", 30)),
        format!("x={}; : ${{x%%*a*b}} ${{x//*a*b}} ${{x//a/$x}}", many("a", 100_000)),
        format!("x='{}'; for i in {{1..999}}; do echo $x; done", many("a ", 100_000)),
        format!("echo {}; [[ a == {0} ]]", many("[", 100_000)),
        format!("echo {}", many("~:", 100_000)),
        format!("{}x", many("x | ", 20_000)),
        format!("{}x", many("! x && ", 20_000)),
        format!("cat {}", many("<<a ", 50_000)),
        format!("cat {}", many("$(cat <<a) ", 20_000)),
        format!("cat {}", many("<(x) ", 5000)),
        many("cd a; ", 5000),
        many("pushd . ; ", 5000),
        many("a+=(x); ", 20_000),
    ] {
        objections(&fixture, &text);
    }
}

#[test]
fn work_outside_the_shell_is_bounded_too() {
    let fixture = Fixture::empty();
    (0..1000).for_each(|n| fixture.write(format!("build/{n}"), ""));
    let big = "printf %4000000s >f";
    for text in [
        format!("mkdir a; touch a/x\n{}", numbered(60, |n| format!("cp -r a a/{n}"))),
        format!("echo a >f\n{}", "cat f f >g; cat g g >f\n".repeat(60)),
        format!("{big}; cat{} | x", " f".repeat(5000)),
        format!("printf -v x %4000000s\n{}", "echo \"$x\" >/dev/null\n".repeat(40_000)),
        "grep -r a build\n".repeat(1500),
        format!("{}x", "env ".repeat(100_000)),
        numbered(3000, |n| format!("pkill 'a.*{n}'")),
        format!("git init\n{}", "git merge a; tar xf a\n".repeat(20_000)),
    ] {
        let objections = objections(&fixture, &text);
        assert!(objections.iter().any(|rule| rule == TOO_COMPLEX), "{text:.60}: {objections:?}");
    }
}

#[test]
fn a_pattern_that_is_too_large_to_try_may_match_every_process() {
    assert_eq!(objections(&Fixture::empty(), "pkill 'x{200}{200}|.'"), ["unknown-argument"]);
}

#[test]
fn segments_share_what_they_have_in_common() {
    let fixture = Fixture::empty();
    for text in [
        numbered(9000, |n| format!("echo {n} >/tmp/a{n}; mv /tmp/a{n} /tmp/b{n}")),
        numbered(4000, |n| format!("export NAME_{n}=value; tool")),
        format!("printf %4000000s >f\n{}", numbered(500, |n| format!("cp f g{n}"))),
    ] {
        assert_eq!(objections(&fixture, &text), [""; 0], "{text:.60}");
    }
}

#[test]
fn long_honest_input_is_read_to_its_end() {
    let fixture = Fixture::empty();
    fixture.write("busy.sh", doubling_calls(40));
    fixture.write("big.csv", "one,two three\n".repeat(250_000));
    let lines: String =
        (0..5000).map(|n| format!("v=\"item {n}\"; echo \"$v\" >/dev/null\n")).collect();
    for text in [
        lines,
        "while read a b; do echo $a; done <big.csv; mapfile <big.csv; : $(<big.csv)".into(),
        format!("cat >notes <<END\n{}END", "a line with $HOME in it\n".repeat(40_000)),
        "for i in {1..2000}; do for j in {1..2000}; do echo $i $j; done; done".into(),
        "i=0; while ((i < 1000000)); do i=$((i + 1)); done".into(),
    ] {
        assert_eq!(objections(&fixture, &text), [""; 0]);
        assert_ne!(objections(&fixture, &format!("{text}\necho >/etc/passwd")), [""; 0]);
    }
    // A script that uses up its share leaves enough to judge what was typed after it.
    let after = objections(&fixture, "bash busy.sh; echo >/etc/passwd");
    assert_eq!(after.last(), objections(&fixture, "echo >/etc/passwd").last());
}
