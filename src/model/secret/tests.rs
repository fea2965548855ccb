use proptest::prelude::*;

use super::*;

/// Made up, and joined at run time so that no scanner takes this file for a leak.
const RANDOM: &str = "9fK2mQx7LwPz4RbT8vNc1YdH6sJe3UaG5oXi";

fn redacted(text: &str) -> String {
    String::from_utf8(redact(text.as_bytes()).into_owned()).unwrap()
}

#[test]
fn variables_are_judged_by_name_and_value() {
    let secret = [
        "API_TOKEN=tok_9fK2mQx7LwPz4RbT",
        "PGPASSWORD=hunter2",
        "MYSQL_PWD=hunter2",
        "DB_PASS=correcthorse",
        "SECRET_KEY_BASE=abcdefabcdef",
        "GITHUB_TOKEN_PROD=abcdefabcdef",
        "STRIPE_KEY=9fK2mQx7LwPz4RbT8vNc",
        "AWS_SECRET_ACCESS_KEY=/9fK2mQx7LwPz4RbT8vNc1YdH6sJe3UaG5oXi+aa",
        "npm_config_authToken=abcdefabcdef",
        "DATABASE_URL=postgres://app:hunter2@db/app",
        "ANYTHING=AKIAABCDEFGHIJKLMNOP",
    ];
    let plain = [
        "PWD=/home/dev/9fK2mQx7LwPz4RbT",
        "OLDPWD=/tmp",
        "SSH_AUTH_SOCK=/tmp/ssh-9fK2mQx7Lw/agent.1",
        "TOKENIZERS_PARALLELISM=false",
        "MAX_TOKENS=100",
        "MAX_THINKING_TOKENS=1000000",
        "API_TOKEN=",
        "API_TOKEN_FILE=token.txt",
        "GOOGLE_APPLICATION_CREDENTIALS=/home/dev/key.json",
        "GIT_ASKPASS=/usr/bin/ask",
        "GPG_KEY=A035C8C19219BA821ECEA86B64E628F8D684696D",
        "DATABASE_URL=postgres://app@db/app",
        "GIT_AUTHOR_NAME=Dev Eloper",
        "GITHUB_SHA=8e24a4e5c3b1f0d9a7e6c5b4a3f2e1d0c9b8a7f6",
        "OPENAI_API_KEY=your-key-here",
        "USE_TOKEN=true",
    ];
    for (cases, expected) in [(&secret[..], true), (&plain[..], false)] {
        for case in cases {
            let (name, value) = case.split_once('=').unwrap();
            assert_eq!(is_secret_variable(name.as_bytes(), value.as_bytes()), expected, "{case}");
        }
    }
}

#[test]
fn exactly_the_secret_is_redacted() {
    // Each secret is between « and ».
    let cases = [
        "curl -d 'key=«sk-abcdefghijklmnop1234»' x",
        "search?q=«AKIAABCDEFGHIJKLMNOP»&n=1",
        "echo «ghp_RANDOM» «glpat-RANDOM» «sk-ant-api03-RANDOM» «xoxb-12-RANDOM» «npm_RANDOM».",
        r"printf 'a\n«hf_RANDOM»' q%3D«AIzaRANDOM»",
        "«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.RANDOM» x",
        "a «-----BEGIN RSA PRIVATE KEY-----\nRANDOM\n-----END RSA PRIVATE KEY-----»\nb",
        "https://hooks.slack.com/services/«T01/B01/RANDOM» x",
        "curl -d 'user=a&password=«hunter2hunter2»&x=1'",
        "PGPASSWORD=«secret» psql",
        "export DB_PASSWORD='«two words»'; ls",
        r#"{"token": "«abcdefgh»", "n": 1}"#,
        r#"-d "{\"apiKey\":\"«abcdefgh»\"}""#,
        "password: «hunter2»\nuser: a",
        "aws_secret_access_key = «RANDOM»",
        "os.environ['API_KEY'] = '«abcdefgh»'",
        "curl -H 'Authorization: Bearer «abcdefgh»' -H \"X-Api-Key: «RANDOM»\"",
        "curl -H 'Authorization: Basic «YTpiYw==»' -H 'Cookie: «sid=RANDOM»'",
        "git clone https://me:«p@ss»@example.com/a https://«RANDOM»@example.com",
        "tool --password «hunter2» --api-key=«abcdefgh» --token «abcdefgh»",
        "curl -su me:«b» x; curl --user 'me:«a b»' x; curl -ume:«pw» x",
        "mysql -u root -p«hunter2» app; redis-cli -a «hunter2» ping",
        "sshpass -p «hunter2» true; docker login -u me -p «hunter2»",
        "ALTER ROLE app PASSWORD '«hunter2»'; CREATE USER a IDENTIFIED BY '«hunter2»'",
    ];
    for case in cases {
        let case = case.replace("RANDOM", RANDOM);
        let pieces = case.split(['«', '»']).enumerate();
        let expected: String =
            pieces.map(|(i, piece)| if i % 2 == 0 { piece } else { "[redacted]" }).collect();
        assert_eq!(redacted(&case.replace(['«', '»'], "")), expected);
        assert_eq!(redacted(&expected), expected);
    }
}

#[test]
fn a_setting_is_a_secret_by_its_name() {
    for start in ["aws configure set aws_secret_access_key", "git config user.password"] {
        assert_eq!(redacted(&format!("{start} {RANDOM}")), format!("{start} {MARKER}"));
    }
    for text in ["set the password to something", "aws configure set region eu-west-1"] {
        assert_eq!(redacted(text), text);
    }
}

#[test]
fn code_and_placeholders_are_left_alone() {
    for text in [
        "git show 8e24a4e5c3b1f0d9a7e6c5b4a3f2e1d0c9b8a7f6",
        "key: 8e24a4e5c3b1f0d9a7e6c5b4a3f2e1d0c9b8a7f6",
        "token = get_token()\nself.token=token\npassword = user.password",
        "connect(password=pw_text, token=self.token, secret=other)",
        "password: string; token: Option<String>, secret: SecretStr",
        "if token == 'something': sorted(x, key=lambda a: a)",
        "curl -H \"Authorization: Bearer $API_TOKEN\" -u \"me:${PASS}\" -d token=$(cat f)",
        "API_KEY=<your key> TOKEN=xxxxxxxx PASSWORD=******** SECRET=your_secret ghp_xxxxxxxxxxxxxxxxxxxx",
        "grep 'password=' file; grep -r 'BEGIN RSA PRIVATE KEY' .; echo ${TOKEN:-missing}",
        "grep -l -- '-----BEGIN RSA PRIVATE KEY-----' *",
        "docker run -u 1000:1000 -p 8080:80 app; mkdir -p src; mysql -p app",
        "docker login --password-stdin registry; psql --no-password mydb; x --token-file token.txt",
        "pip install sk-learn-extra-tools; max_tokens=1000000; pad_token='<pad>'",
        "http://localhost:3000/a@b ssh://git@example.com/a",
        "SyntaxError: Unexpected token: something",
    ] {
        assert_eq!(redacted(text), text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_quick_look_passes_over_no_secret(
        text in r"(mysql|curl|-u|-p|--token|eyJ|xoxb-|discord|com|/api/webhooks/|a1B2c3|[/.]){0,12}"
    ) {
        prop_assert_eq!(find(text.as_bytes()), scan(text.as_bytes()));
    }

    #[test]
    fn ranges_are_ordered_and_within_the_text(
        text in r#"(token|password|curl|mysql|-u|-p|--|://|eyJ|sk-|Bearer|a1B2c3D4e5|-----BEGIN PRIVATE KEY|-----|[ =:@."'\\%\n]){0,40}"#
    ) {
        let mut end = 0;
        for range in find(text.as_bytes()) {
            prop_assert!(end <= range.start && range.start < range.end && range.end <= text.len());
            end = range.end;
        }
    }
}
