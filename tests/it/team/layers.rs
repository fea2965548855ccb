//! How layers of rules combine.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{RULES, assert_says, assert_verdicts, policy, rule, said};
use crate::fixture::Fixture;

/// Asserts verdicts with `system` as the system's file, which no test may really write.
#[track_caller]
fn assert_with_system(fixture: &Fixture, system: &str, cases: &[(&str, &str)]) {
    let case = |(cmd, expect): &(&str, &str)| {
        format!("{}\n", serde_json::json!({"cmd": cmd, "expect": expect}))
    };
    fixture.write("../system.toml", system);
    fixture.write("../cases.jsonl", cases.iter().map(case).collect::<String>());
    let flags = ["check", "--system", "../system.toml", "--cases", "../cases.jsonl"];
    assert_says(policy(fixture, &flags), 0, &["0 faults"]);
}

#[test]
fn the_last_layer_that_matches_decides() {
    let fixture = Fixture::empty();
    let system = rule("a", "deny = { tool = ['one', 'two'] }")
        + &rule("b", "allow = { tool = ['three', 'curl'] }");
    fixture
        .rules(&(rule("c", "allow = { tool = 'one' }") + &rule("d", "ask = { tool = 'three' }")));
    let cases =
        [("one", "allow"), ("two", "deny"), ("three", "ask"), ("curl https://x.example", "allow")];
    assert_with_system(&fixture, &system, &cases);
}

#[test]
fn within_a_layer_the_strictest_rule_decides() {
    let fixture = Fixture::empty();
    fixture.rules(
        &(rule("a", "allow = { tool = 'x', args = ['go', '**'] }")
            + &rule("b", "deny = { tool = 'x', args = ['go', 'far'] }")
            + &rule("c", "ask = { tool = 'x', args = ['go', 'f*'] }")),
    );
    let cases = [("x go near", "allow a"), ("x go fast", "ask c"), ("x go far", "deny b")];
    assert_verdicts(&fixture, &[], &cases);
}

#[test]
fn no_later_layer_relaxes_a_final_rule() {
    let fixture = Fixture::empty();
    let system = rule("a", "deny = { tool = 'one', args = 'prod' }\nfinal = true")
        + &rule("b", "ask = { tool = ['two', 'three'] }\nfinal = true")
        + &rule("c", "allow = { tool = 'four' }\nrole = 'internal'");
    fixture.rules(
        &(rule("d", "allow = { tool = ['one', 'two', 'four', 'rm'] }")
            + &rule("e", "deny = { tool = 'three' }")),
    );
    let cases = [
        ("one prod", "deny"),
        ("one test", "allow"),
        ("one \"$(other)\"", "ask"),
        ("two", "ask"),
        ("three", "deny"),
        ("four", "deny"),
        ("rm ~/.config/guardsh/rules.toml", "deny"),
    ];
    assert_with_system(&fixture, &system, &cases);
}

#[test]
fn a_project_can_only_tighten() {
    let fixture = Fixture::empty();
    fixture.rules(&(rule("a", "deny = { tool = 'one' }") + &rule("b", "allow = { tool = 'two' }")));
    let loosening = "[hosts]\nlisted = 'x.example'\n[defaults]\nrole = 'admin'\n\
        [places]\ntemporary = '~'\n[tool.curl]\n[rollout]\ncandidate = 'other.toml'\n";
    let rules =
        rule("c", "ask = { tool = ['one', 'two'] }") + &rule("d", "allow = { tool = 'curl' }");
    fixture.write(".guardsh.toml", format!("{loosening}{rules}"));
    let cases = [
        ("one", "deny a"),
        ("two", "ask c"),
        ("curl https://x.example", "ask other-host"),
        ("touch ~/new", "ask"),
        ("echo > .guardsh.toml", "deny own-controls"),
    ];
    assert_verdicts(&fixture, &[], &cases);
    let ignored =
        [".guardsh.toml:1: `hosts` is ignored", ":13: the allow rule `d` is ignored", "6 faults"];
    assert_says(policy(&fixture, &["check"]), 1, &ignored);
}

#[test]
fn an_allow_needs_a_definite_match_and_a_possible_deny_asks() {
    let fixture = Fixture::empty();
    fixture.rules(
        &(rule("a", "deny = { tool = 'x', args = 'prod' }")
            + &rule("b", "allow = { tool = 'curl', host = 'ok.example' }")),
    );
    let cases = [
        ("x test", "allow"),
        ("x prod", "deny a"),
        ("x \"$(other)\"", "ask a"),
        ("curl https://ok.example", "allow b"),
        ("curl \"$(other)\"", "ask"),
    ];
    assert_verdicts(&fixture, &[], &cases);
}

#[test]
fn a_fault_stops_everything_and_names_its_file_and_line() {
    let fixture = Fixture::empty();
    for (file, line, cause) in [
        ("[[rule]]\nid = 'a'\ndeny = { tool = 'x' }\nfinale = true", 4, "finale"),
        ("\n[[rule]]\nid = 'a'\ndeny = { tools = 'x' }", 4, "tools"),
        ("\n[[rules]]\nid = 'a'", 2, "rules"),
        ("\n[audit]\nkeep_day = 3", 3, "keep_day"),
        ("\n\n[[rule]]\nid = 'a'\ndeny = { tool = 'x' }\nrole = 'admn'", 3, "admn"),
        ("[defaults]\nrole = 'user'\nprofile = 'strikt'", 3, "strikt"),
        ("[defaults]\nprofile = 'strict'\n\nrole = 'root'", 4, "root"),
        ("[defaults]\n\nrole = 'internal'", 3, "internal"),
        ("[roles]\nops = 'user'\nsre = 'opps'", 3, "opps"),
        ("\n[profile.a]\nextends = 'a'", 2, "extends itself"),
        ("[profile.a.program.x.arguments]\n1 = { maxlength = 1 }", 2, "maxlength"),
        ("\n[rollout]\ncandidate = '../project/x.toml'", 2, "same folder"),
        ("\n[rollout]\ncandidate = 'x.toml'\nenforce_percent = 101", 2, "0 to 100"),
        ("version = 2", 1, "version 1"),
        ("\n[[rule]]\nid = 'a'\ndeny = { path = 'data[12' }", 2, "`data[12`: unclosed"),
        ("\n[places]\ncredentials = '~/{a,b'", 2, "`~/{a,b`: unclosed"),
    ] {
        fixture.rules(file);
        let place = format!("guardsh/rules.toml:{line}: ");
        assert_says(said(&fixture.guardsh(&["check", "true"])), 2, &[&place, cause]);
        assert_says(policy(&fixture, &["check"]), 1, &[&place, cause]);
    }
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let fixture = Fixture::empty();
    let file =
        format!("\u{feff}# règles\n{}", rule("é", "deny = { tool = 'x', args = '''a\nb''' }"));
    fixture.write(RULES, file.replace('\n', "\r\n"));
    assert_verdicts(&fixture, &[], &[("x 'a\nb'", "deny é")]);
}

fn any_rule() -> impl Strategy<Value = String> {
    let matchers = [
        "tool = 'rm'",
        "tool = 'x', args = ['a', '**']",
        "tool = ['x', 'curl']",
        "effect = 'run'",
        "path = '~/a'",
        "effect = 'delete', place = 'outside'",
        "host = '*.example'",
        "network = 'unlisted'",
    ];
    let extras = ["", "", "final = true", "role = 'admin'", "profile = 'strict'"];
    let pick = |items: &[&'static str]| proptest::sample::select(items.to_vec());
    (pick(&["allow", "ask", "deny"]), pick(&matchers), pick(&extras))
        .prop_filter("an allow cannot be final", |it| it.0 != "allow" || !it.2.contains("final"))
        .prop_map(|(verdict, matcher, extra)| format!("{verdict} = {{ {matcher} }}\n{extra}"))
}

fn rules_and_shuffle() -> impl Strategy<Value = (Vec<String>, Vec<String>)> {
    proptest::collection::vec(any_rule(), 2..8).prop_flat_map(|bodies| {
        let rules = bodies.iter().enumerate().map(|(id, body)| rule(&format!("r{id}"), body));
        let rules: Vec<_> = rules.collect();
        (Just(rules.clone()), Just(rules).prop_shuffle())
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default()
    })]

    #[test]
    fn reordering_rules_changes_nothing(own in rules_and_shuffle(), project in rules_and_shuffle()) {
        let fixture = Fixture::empty();
        let findings = |own: &[String], project: &[String]| {
            fixture.rules(&own.concat());
            fixture.write(".guardsh.toml", project.concat());
            let command = "rm ~/a ~/b; x a b; x \"$(y)\"; curl https://a.example \"$(y)\"; ls";
            let mut findings = fixture.check(command)["findings"].take();
            findings.as_array_mut().unwrap().iter_mut().for_each(|it| drop(it["source"].take()));
            findings
        };
        prop_assert_eq!(findings(&own.0, &project.0), findings(&own.1, &project.1));
    }
}
