use plugsync_live::{BadInvite, Invite};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::seeded;

fn invite(address: &str) -> Invite {
    Invite { address: address.to_owned(), fingerprint: [0xab; 32].into(), secret: [0xcd; 16] }
}

#[test]
fn an_invite_is_one_shell_safe_word_that_reads_back() {
    for address in ["example.org:7000", "127.0.0.1:1", "[::1]:7000", "[fe80::1%2]:65535", "[2001:db8::]:7000"] {
        let word = invite(address).to_string();
        assert!(word.chars().all(|c| c.is_ascii_alphanumeric() || ":./%".contains(c)), "{word}");
        assert_eq!(word.parse(), Ok(invite(address)));
    }
}

#[test]
fn what_copying_adds_is_forgiven() {
    let word = invite("[::1]:7000").to_string();
    for text in [
        format!("  {word}\r\n"),
        format!("“{word}”"),
        format!("plugsync join '{word}'"),
        format!("`plugsync join {word}`"),
        format!("{}\n  {}", &word[..50], &word[50..]),
        word.replace("ab", "AB").replace("cd", "Cd"),
        word.replace("::1", "[::1]"),
    ] {
        assert_eq!(text.parse(), Ok(invite("[::1]:7000")), "{text}");
    }
}

#[test]
fn each_mistake_is_named() {
    let word = invite("example.org:7000").to_string();
    for (text, error) in [
        ("example.org:7000".to_owned(), BadInvite::NotAnInvite),
        ("plugsync2:anything".to_owned(), BadInvite::LaterVersion(2)),
        (word[..20].to_owned(), BadInvite::CutShort("address")),
        (word[..50].to_owned(), BadInvite::CutShort("fingerprint")),
        (word[..word.len() - 33].to_owned(), BadInvite::CutShort("secret")),
        (word[..word.len() - 1].to_owned(), BadInvite::CutShort("secret")),
        (word.replace(":7000", ""), BadInvite::Address),
        (word.replace("7000", "70000"), BadInvite::Address),
        (word.replacen("ab", "", 1), BadInvite::Fingerprint),
        (word.replacen("cd", "xx", 1), BadInvite::Secret),
        (format!("{word} --name me"), BadInvite::Secret),
    ] {
        assert_eq!(text.parse::<Invite>(), Err(error), "{text}");
    }
}

#[test]
fn debug_output_hides_the_secret() {
    let shown = format!("{:?}", invite("example.org:7000"));
    assert!(!shown.contains("cd") && !shown.contains("205"), "{shown}");
}

fn mutated_invite() -> impl Strategy<Value = String> {
    let address = prop_oneof![Just("example.org:7000"), Just("[::1]:7000")];
    (address, any::<Index>(), 0..4_usize, "[:/\\[\\]0-9a-f ]{0,3}|.{0,3}").prop_map(|(address, place, cut, added)| {
        let mut word = invite(address).to_string();
        let start = place.index(word.len());
        word.replace_range(start..word.len().min(start + cut), &added);
        word
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_text_is_an_invite_that_reads_back_or_an_error_without_the_secret(
        text in prop_oneof![".*", "plugsync1:.*", mutated_invite()],
    ) {
        match text.parse::<Invite>() {
            Ok(invite) => prop_assert_eq!(invite.to_string().parse(), Ok(invite)),
            Err(error) => prop_assert!(!error.to_string().contains("cdcd")),
        }
    }
}
