//! A PostgreSQL server of the test's own, on loopback or on a [`Machine`], with a password and a certificate.

use std::fs::{self, Permissions};
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use super::process::signal;
use super::{Machine, wait_until};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: tempfile::TempDir,
    user: u32,
    machine: Option<Machine>,
    pub address: SocketAddr,
    server: Option<Child>,
}

impl Postgres {
    pub const PASSWORD: &str = "s3cret-of-the-test";

    pub fn start() -> Self {
        Self::start_on(None)
    }

    pub fn start_on(machine: Option<Machine>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let user = Some(folder.path().metadata().unwrap().uid()).filter(|user| *user != 0).unwrap_or(NOBODY);
        // As `openssl req -x509` does, this marks the certificate as an authority's.
        let (mut parameters, key) =
            (rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap(), rcgen::KeyPair::generate().unwrap());
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let files = [
            ("password", Self::PASSWORD.to_owned()),
            ("certificate.pem", parameters.self_signed(&key).unwrap().pem()),
            ("key.pem", key.serialize_pem()),
        ];
        chown(folder.path(), Some(user), None).unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::write(&path, text).and_then(|()| fs::set_permissions(&path, Permissions::from_mode(0o600))).unwrap();
            chown(path, Some(user), None).unwrap();
        }
        let free_address = || TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let address = machine.as_ref().map_or_else(free_address, |machine| (machine.address(), 5432).into());
        let mut postgres = Self { folder, user, machine, address, server: None };
        let arguments = [
            "-D",
            "data",
            "-U",
            "game",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "-E",
            "UTF8",
            "--no-locale",
        ];
        let made = postgres.program("initdb").args(arguments).output().unwrap();
        assert!(made.status.success(), "{made:?}");
        fs::write(postgres.folder.path().join("data/pg_hba.conf"), "host all all samenet scram-sha-256\n").unwrap();
        postgres.restart();
        postgres
    }

    fn program(&self, name: &str) -> Command {
        let folder = Command::new("pg_config").arg("--bindir").output().unwrap().stdout;
        let program = PathBuf::from(String::from_utf8(folder).unwrap().trim()).join(name);
        let mut command =
            self.machine.as_ref().map_or_else(|| Command::new(&program), |it| it.command(&program, self.user));
        if self.machine.is_none() {
            command.uid(self.user);
        }
        command.current_dir(&self.folder);
        command
    }

    pub fn url(&self) -> String {
        Self::url_at(self.address)
    }

    pub fn url_at(address: impl std::fmt::Display) -> String {
        format!("postgres://game:{}@{address}/postgres", Self::PASSWORD)
    }

    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("certificate.pem")
    }

    /// The rows that a statement gives, one on each line. `None` if it fails.
    pub fn query(&self, statement: &str) -> Option<String> {
        let output = self.program("psql").args([&self.url(), "-XAtc", statement]).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().into())
    }

    /// Starts the server on the data that it has, and waits until it answers.
    pub fn restart(&mut self) {
        let settings = format!(
            "--port={} --listen_addresses={} --unix_socket_directories= --ssl=on \
             --ssl_cert_file=../certificate.pem --ssl_key_file=../key.pem",
            self.address.port(),
            self.address.ip()
        );
        wait_until("PostgreSQL answers", || {
            // It refuses to start while the processes of a killed server remain.
            if self.server.as_mut().is_none_or(|server| server.try_wait().unwrap().is_some()) {
                let mut command = self.program("postgres");
                command.args(["-D", "data"]).args(settings.split(' ')).stderr(Stdio::null());
                self.server = Some(command.spawn().unwrap());
            }
            self.query("SELECT 1").is_some()
        });
    }

    pub fn kill(&mut self) {
        self.signal_all("KILL");
        self.server.take().unwrap().wait().unwrap();
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.signal_all(if is_paused { "STOP" } else { "CONT" });
    }

    /// Each of the server's processes leads a process group of its own, so they are signalled one by one.
    fn signal_all(&self, name: &str) {
        let Some(server) = self.server.as_ref().map(|server| server.id().to_string()) else { return };
        signal("STOP", &server);
        let children = Command::new("pgrep").args(["-P", &server]).output().unwrap().stdout;
        for process in String::from_utf8(children).unwrap().lines().chain([server.as_str()]) {
            signal(name, process);
        }
    }
}

impl Drop for Postgres {
    /// SIGQUIT stops the server at once, and lets it free its shared memory.
    fn drop(&mut self) {
        self.set_paused(false);
        if let Some(mut server) = self.server.take() {
            signal("QUIT", &server.id().to_string());
            let _ = server.wait();
        }
    }
}
