use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use plugsync_workspace_model::Problem;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::{self, Trust};

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];
const DEFAULT_PORT: u16 = 5432;

/// Where a PostgreSQL database is, and how to log in. It is displayed without its password.
#[derive(Clone)]
pub struct Database {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Database {
    /// Whether a text is meant to name a database, even in a form that is not supported, and so may hold a password.
    pub fn is_meant_by(text: &str) -> bool {
        ["://", "postgres:", "postgresql:", "host=", "dbname=", "password="].iter().any(|mark| text.contains(mark))
    }

    /// Reads a URL of libpq's form. `variable` gives `PGPASSWORD`, `PGSSLMODE` and `PGSSLROOTCERT`, for what the URL does
    /// not say. No error quotes any part of the URL that could be its password.
    pub fn new(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Self, Problem> {
        let malformed = || {
            let help = "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full, \
                with any of `@ / ? # %` in the password percent-encoded";
            Problem::new("the database's URL is malformed, or has a parameter that is not supported", help)
        };
        let url = url.trim();
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let rest = SCHEMES.iter().find_map(|scheme| base.strip_prefix(scheme)).ok_or_else(malformed)?;
        // With a stray `@` or `/`, a part of the password would be taken for the host, and so be shown.
        let is_stray = |(login, place): (&str, &str)| login.contains('/') || place.contains('@');
        let has_stray_parameter = rest.split_once('/').is_some_and(|(_, name)| name.contains('='));
        if rest.split_once('@').map_or(query.contains('@'), is_stray) || has_stray_parameter {
            return Err(malformed());
        }
        // The driver knows neither `sslrootcert` nor the modes that verify.
        let (mut mode, mut roots, mut others) = (variable("PGSSLMODE"), variable("PGSSLROOTCERT"), Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value.into()),
                Some(("sslrootcert", value)) => roots = Some(percent_decode_str(value).decode_utf8_lossy().into()),
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| malformed())?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            config.host("localhost");
        }
        if let Some(password) = variable("PGPASSWORD").filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("plugsync");
        }
        let (mode, verifies) = match mode.as_deref().unwrap_or("prefer") {
            "disable" => (SslMode::Disable, false),
            "allow" | "prefer" => (SslMode::Prefer, false),
            "require" => (SslMode::Require, false),
            "verify-ca" | "verify-full" => (SslMode::Require, true),
            _ => {
                return Err(Problem::new("the `sslmode` is unknown", "use disable, prefer, require or verify-full"));
            }
        };
        let trust = match roots.as_deref() {
            Some("system") => Trust::System,
            Some(file) => Trust::File(PathBuf::from(file)),
            None if verifies => Trust::System,
            None => Trust::Anyone,
        };
        // Naming whom to trust would be pointless if a server could decline TLS.
        config.ssl_mode(if roots.is_some() && mode == SslMode::Prefer { SslMode::Require } else { mode });
        Ok(Self { config, tls: tls::connector(&trust)? })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(ToString::to_string).unwrap_or_default(),
        };
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let port = self.config.get_ports().first().unwrap_or(&DEFAULT_PORT);
        write!(f, "postgres://{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}
