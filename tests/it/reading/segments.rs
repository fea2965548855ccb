//! What is reported where bash could go more than one way, or runs what is not known.

use std::assert_matches;
use std::collections::BTreeSet;

use guardsh::eval::Problem;
use guardsh::model::{Access, Fate, Input, Output, Part, SegmentKind, Unknown, Word};

use super::recorder::{Reading, Stage};

/// Each distinct call of `p`, as its arguments and, if it has moved, its folder.
fn calls(stage: &Stage, reading: &Reading) -> BTreeSet<String> {
    let work = stage.root.join("work");
    let show = |segment: &guardsh::model::Segment| {
        let folder = segment.cwd.to_string().replace(work.to_str().unwrap(), "");
        let words = Word::join(&segment.argv[1..], b" ").to_string().replace("<unknown>", "?");
        if folder.is_empty() {
            words
        } else {
            format!("{words} @{folder}").replace("<unknown>", "?")
        }
    };
    reading.calls_of_p().map(show).collect()
}

fn check(on_disk: bool, cases: &[(&str, &[&str])]) {
    let stage = Stage::new();
    let wrong: Vec<_> = (cases.iter())
        .map(|(script, expected)| (script, calls(&stage, &stage.read(*script, on_disk)), expected))
        .filter(|(_, found, expected)| *found != expected.iter().map(|&call| call.into()).collect())
        .map(|(script, found, expected)| format!("{script}: {found:?}, not {expected:?}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_command_is_reported_once_for_each_value_that_branches_leave() {
    check(
        false,
        &[
            ("if maybe; then d=build; else d=/; fi; p $d", &["build", "/"]),
            ("maybe && set -- a b; p x \"$@\"", &["x", "x a b"]),
            ("maybe && f() { p one; } || f() { p two; }; f", &["one", "two"]),
            ("maybe && cd d; p x", &["x", "x @/d"]),
            ("p $(maybe && echo a || echo b)", &["a", "b"]),
            ("x=$(say); p ${x:-default}", &["?", "default"]),
            ("if maybe; then a=1 b=2; else a=3 b=4; fi; p $a$b", &["12", "34"]),
            ("maybe && { d=out; made=1; }; ((made)) || exit; p $d/", &["out/"]),
            ("d=$(maybe && echo out) || exit; p $d/", &["out/"]),
            ("for i in {1..9}; do maybe && d=v$i; done; p $d", &["?", "v9"]),
            ("shopt -s expand_aliases; maybe && alias p='p a'\np b", &["a b", "b"]),
            (r"set -o posix; ((p a)); p $(echo 'b\0143')", &["a", "bc", r"b\0143"]),
            ("case $(say) in a) x=1;; b) x=2;; *) exit;; esac; p $x", &["1", "2"]),
        ],
    );
}

#[test]
fn a_cd_that_fails_leaves_the_old_folder() {
    check(
        false,
        &[
            ("cd nope; p x", &["x"]),
            ("make; cd nope; p x", &["x", "x @/nope"]),
            ("cd nope && p x", &["x @/nope"]),
            ("cd nope || exit; p x", &["x @/nope"]),
            ("set -e; cd nope; p x", &["x @/nope"]),
            ("make; cd d; p x", &["x @/d"]),
            ("cd \"$(say)\"; p x", &["x", "x @?"]),
            ("f() { cd nope || return; p x; }; f; p y", &["x @/nope", "y"]),
        ],
    );
}

#[test]
fn typed_text_that_looks_dead_is_still_read() {
    let cases: &[(&str, &[&str])] = &[
        ("false && p a", &["a"]),
        ("if [ a = b ]; then x=1; p a; fi; p b$x", &["a", "b"]),
        ("[ -d nope ] && p a", &["a"]),
        ("for x in; do p a; done; while false; do p b; done", &["a", "b"]),
        ("exit; p a", &["a"]),
        ("case x in y) p a;; esac", &["a"]),
        ("x=1; : ${x:-$(p a)}", &["a"]),
    ];
    check(false, cases);
    let stage = Stage::new();
    for (script, _) in cases {
        assert!(!calls(&stage, &stage.read(*script, true)).contains("a"), "on disk: {script}");
    }
}

#[test]
fn safeguards_are_honoured() {
    check(
        false,
        &[
            ("[ -n \"$out\" ] && p \"$out\"/x", &[]),
            ("[ -z \"$out\" ] && exit; p \"$out\"/x", &[]),
            ("[[ $out ]] || { echo no; exit 1; }; p \"$out\"/x", &[]),
            ("if [ -d \"$out\" ]; then p \"$out\"/x; fi", &[]),
            ("p \"${out:?}\"/x", &[]),
            ("set -u; p $out/x", &[]),
            ("test -f a.txt || p copy", &[]),
            ("make; test -f a.txt || p copy", &["copy"]),
            ("for f in *.txt; do [ $f = a.txt ] && continue; p $f; done", &["b.txt", "?"]),
            ("for f in *.txt; do case $f in a*) p $f;; esac; done", &["a.txt", "?"]),
            ("never() { p a; }", &[]),
            ("maybe <<<${out:?} >${out:?}; p a", &["a"]),
            ("while [ -f a.txt ]; do maybe; done; p a", &["a"]),
            ("trap 'out=x' USR1; [ \"$out\" ] && p $out", &["x"]),
            ("set -e; maybe; t=x; trap 'p $t/' EXIT; maybe", &["x/"]),
        ],
    );
}

#[test]
fn no_variable_that_bash_sets_itself_is_taken_for_empty() {
    let stage = Stage::new();
    let [names] =
        &stage.observe(r#"p $(for v in $(compgen -v); do [ "${!v}" ] && echo $v; done)"#)[..]
    else {
        panic!()
    };
    for name in crate::fixture::text(names).split_terminator('\0').skip(1) {
        let reading = stage.read(format!(r#": x; [ "${name}" ] && p"#).as_str(), false);
        assert_eq!(reading.calls_of_p().count(), 1, "{name}");
    }
}

#[test]
fn loops_of_unknown_length_settle() {
    check(
        false,
        &[
            ("i=0; while maybe; do i=$((i+1)); done; p $i", &["0", "1", "?"]),
            ("d=a; while maybe; do p $d; d=b; done", &["a", "b"]),
            ("for f in $(say); do p \"$f\"; done", &["?"]),
            ("say | while read -r f; do p \"$f\"; done", &["?"]),
            ("for i in {1..100000}; do p $i; done", &["?"]),
            ("walk() { p \"$1\"; for f in $(say); do walk \"$f\"; done; }; walk .", &[".", "?"]),
        ],
    );
}

#[test]
fn what_is_known_of_unknown_text_survives() {
    let stage = Stage::new();
    for script in [
        "t=$(fresh); p $t",
        "for t in $(fresh); do p \"$t\"; done",
        "fresh | while read -r t; do p \"$t\"; done",
        "t=$(fresh)/x.y; eval \"p ${t%/*}\"",
        "cd $(fresh)/a/.. && p \"$PWD\"",
    ] {
        let reading = stage.read(script, false);
        let parts: Vec<_> = reading.calls_of_p().map(|call| call.argv[1].parts()).collect();
        let fresh = [Part::Bytes(b"/tmp/tmp.".into()), Part::Unknown(Unknown::Fresh(1))];
        assert_eq!(parts, [fresh], "{script}");
    }
    let reading = stage.read("p $$ $RANDOM $! $(($(say) + 1))", false);
    assert!(
        reading.segments.last().unwrap().argv[1..]
            .iter()
            .all(|word| *word == Word::unknown(Unknown::Name))
    );
}

#[test]
fn globs_remember_their_pattern_or_stay_patterns() {
    let stage = Stage::new();
    let reading = stage.read("for f in d/*.txt; do p $f; done; p $(say)/* many/*", false);
    let matched = reading.calls_of_p().next().unwrap().argv[1].matched.clone().unwrap();
    assert!(matched.starts_with(b"/") && matched.ends_with(b"/work/d/*.txt"));
    (0..600).for_each(|number| drop(stage.write(&format!("many/{number}"), "")));
    let reading = stage.read("p many/*", false);
    assert_eq!(
        reading.segments[0].argv[1].parts(),
        [Part::Bytes(b"many/".into()), Part::Glob(b"*".into())]
    );
}

#[test]
fn taint_spreads_to_all_that_reveals_something() {
    let stage = Stage::new();
    stage.write(".env", "PORT=80\nexport DB_PASSWORD=Zq8wX2nR5tVb7KmP\n");
    for (script, secret) in [
        ("x=a$API_TOKEN; p ${x:2:4}", true),
        ("p \"$(printf %q \"${API_TOKEN//a/b}\")\"", true),
        ("read -r a <<<$API_TOKEN; p $a", true),
        ("n=API_TOKEN; p ${!n}", true),
        ("p \"$(export -p)\"", true),
        ("p \"$(set)\"", true),
        ("eval \"p $API_TOKEN\"", true),
        ("eval \": $API_TOKEN; p other\"", false),
        (". ./.env; p $DB_PASSWORD", true),
        (". ./.env; p $PORT", false),
        ("p ${#API_TOKEN}${API_TOKEN:+set}", false),
        ("echo $API_TOKEN > >(p \"$(</dev/stdin)\")", true),
    ] {
        let reading = stage.read(script, false);
        assert_eq!(
            reading.calls_of_p().last().unwrap().argv[1].taint.secret.is_some(),
            secret,
            "{script}"
        );
    }
    let reading = stage.read("set -x; . ./.env", false);
    assert!(reading.segments.iter().any(
        |segment| segment.traced && segment.argv.iter().any(|word| word.taint.secret.is_some())
    ));
}

#[test]
fn unknown_text_is_reported_only_where_it_could_be_a_command() {
    let stage = Stage::new();
    for (script, reported) in [
        ("eval \"$(say)\"", true),
        ("eval \"p a; $(say) b\"", true),
        ("eval \"p $(fetch)\"", true),
        ("eval \"if p $(say)\"", true),
        ("source <(say)", true),
        ("trap \"$(say)\" EXIT", true),
        ("x=$(fetch); : $((x))", true),
        ("shopt -s expand_aliases; alias q=\"$(say)\"\nq", true),
        ("eval \"cd $(say) && p a\"", false),
        ("eval \"x=$(say)\"", false),
        (": $(($(say) + 1))", false),
    ] {
        let problems = stage.read(script, false).problems;
        assert_eq!(
            matches!(problems[..], [Problem::UnknownCode { .. }, ..]),
            reported,
            "{script}: {problems:?}"
        );
    }
    check(false, &[("eval \"$(say)\"; p $set_by_it", &["?"])]);
}

#[test]
fn an_error_that_bash_meets_only_at_run_time_is_not_the_requests_own() {
    let stage = Stage::new();
    for (script, own) in
        [("p\nfi", true), ("eval fi", false), ("shopt -s expand_aliases; alias q=fi\nq", false)]
    {
        let problems = stage.read(script, false).problems;
        assert_matches!(problems[..], [Problem::Syntax { outermost, .. }] if outermost == own,
            "{script}");
    }
}

#[test]
fn only_recursion_that_forks_without_end_is_a_fork_bomb() {
    let stage = Stage::new();
    for (script, bomb) in [
        (":(){ :|:& };:", true),
        ("f() { f & f & }; f", true),
        ("a() { b | b & }; b() { a | a & }; a", true),
        ("f() { f $(($1 + 1)) | f $1 & }; f 1", true),
        ("f() { maybe && f | f & }; f", true),
        ("while :; do p & done", true),
        ("for ((;;)); do p & done", true),
        ("f() { f | f & }", false),
        ("while :; do p & sleep 1; done", false),
        ("while :; do p & maybe && break; done", false),
        ("while maybe; do p & done", false),
        ("while :; do p & watch-files; kill $!; done", false),
        ("for i in {1..50}; do p & done; wait", false),
        ("f() { (($1)) && f $(($1 - 1)) | p; }; f 30", false),
        ("walk() { for d in $(say); do walk \"$d\" & done; wait; }; walk .", false),
        ("retry() { maybe || { sleep 1; retry; }; }; retry", false),
    ] {
        let problems = stage.read(script, false).problems;
        assert!(
            if bomb {
                matches!(problems[..], [Problem::ForkBomb, ..])
            } else {
                problems.is_empty()
            },
            "{script}: {problems:?}"
        );
    }
}

#[test]
fn streams_are_followed() {
    let stage = Stage::new();
    let file = |name: &str| Word::from(stage.root.join("work").join(name).as_path());
    let reading =
        stage.read("{ p 1; p 2 >&2; echo a | p 3 | p 4 >/dev/stderr; } >out <lines", false);
    let opened = &reading.segments[0];
    assert!(opened.argv.is_empty() && opened.redirections[0].access == Access::Truncate);
    let streams: Vec<_> =
        reading.calls_of_p().map(|call| (call.stdin.clone(), call.stdout.clone())).collect();
    assert_eq!(
        streams,
        [
            (Input::File(file("lines")), Output::File(file("out"))),
            (Input::File(file("lines")), Output::Caller),
            (Input::Data("a\n".into()), Output::Captured),
            (Input::Data("".into()), Output::Caller),
        ]
    );
    let reading = stage.read("p <(echo a) 3<<<b", false);
    let data = |text: &str| Input::Data(text.into());
    assert_eq!(reading.segments[1].descriptors, [(3, data("b\n")), (63, data("a\n"))]);
    assert_matches!(&reading.segments[0].kind, SegmentKind::Internal { prints } if prints.is("a\n"));
}

#[test]
fn the_past_holds_only_what_is_certain() {
    let stage = Stage::new();
    for (script, ran, succeeded) in [
        ("backup && p", true, true),
        ("set -e; backup; p", true, true),
        ("backup || exit; p", true, true),
        ("(backup) && p", true, true),
        ("backup; p", true, false),
        ("backup | maybe && p", true, false),
        ("backup || p", false, false),
        ("if ! backup; then p; fi", false, false),
        ("maybe && backup; p", false, false),
        ("backup & p", false, false),
        ("backup | p", false, false),
    ] {
        let reading = stage.read(script, false);
        let past = &reading.calls_of_p().next().unwrap().past;
        let fate = past.iter().map(|(_, fate)| fate).find(|fate| *fate != Fate::Failed);
        assert_eq!((fate.is_some(), fate == Some(Fate::Succeeded)), (ran, succeeded), "{script}");
    }
}

#[test]
fn programs_get_the_exported_variables_and_functions() {
    let stage = Stage::new();
    let reading =
        stage.read("a=1; export b=2; f() { g; }; export -f f; unset HOME; c=3 p; p", false);
    let seen = |call: usize, name: &str| {
        let env = &reading.calls_of_p().nth(call).unwrap().env;
        env.get(name.as_bytes(), &stage).map(|value| value.to_string())
    };
    assert_eq!(
        ["a", "b", "c", "HOME"].map(|name| seen(0, name)),
        [None, Some("2".into()), Some("3".into()), None]
    );
    assert_eq!((seen(1, "c"), seen(1, "BASH_FUNC_f%%")), (None, Some("() { g; }".into())));
}

#[test]
fn a_process_substitution_after_an_angle_bracket_is_seen() {
    let stage = Stage::new();
    for script in [
        ": ${b:-<<(p)}",
        ": ${b:-<>(p)}",
        "b=1; : ${b#><(p)}",
        "b=1; : ${b/>>(p)/}",
        "a[<<(p)]",
        "[[ a == @(<<(p)) ]]",
    ] {
        assert_eq!(stage.read(script, false).calls_of_p().count(), 1, "{script}");
    }
}
