//! A server with a certificate and a secret of the user's own.

use plugsync::live::{Identity, Invite};

use crate::support::Folder;

const SECRET: &str = "000102030405060708090a0b0c0d0e0f";

/// A certificate and its key, in PEM.
fn certified() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["game.example.org".into()]).unwrap();
    (made.cert.pem(), made.signing_key.serialize_pem())
}

#[test]
fn the_invite_has_the_given_fingerprint_and_secret_and_lets_a_client_in() {
    let (certificate, key) = certified();
    let fingerprint = Identity::from_pem(certificate.as_bytes(), key.as_bytes()).unwrap().fingerprint();
    let folder =
        Folder::new().with("cert.pem", &certificate).with("key.pem", &key).with("both.pem", key + &certificate);
    let folder = folder.with("secret.txt", format!("{SECRET}\r\n"));

    for flags in ["--certificate cert.pem --key key.pem", "--certificate both.pem"] {
        let server = folder.start(&format!("serve avatars.ron {flags} --secret-file secret.txt"));
        let invite: Invite = server.invite().parse().unwrap();
        assert_eq!((invite.fingerprint, hex::encode(invite.secret)), (fingerprint, SECRET.into()));
        folder.join(&server, "");
    }
}

#[test]
fn by_default_each_start_has_a_new_certificate_and_secret() {
    let folder = Folder::new();
    let [first, second] = [(); 2].map(|()| folder.start("serve avatars.ron").invite().parse::<Invite>().unwrap());
    assert!(first.fingerprint != second.fingerprint && first.secret != second.secret);
}

#[test]
fn a_key_for_another_certificate_is_bad_input() {
    let folder = Folder::new().with("cert.pem", certified().0).with("key.pem", certified().1);
    let ended = folder.run("serve avatars.ron --certificate cert.pem --key key.pem");
    ended.failed(2, "cannot use cert.pem and key.pem: the key does not match the certificate");
}
