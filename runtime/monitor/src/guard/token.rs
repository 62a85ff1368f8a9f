//! The secret that every request for data must carry.

use std::io;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::error::{MIN_TOKEN_LEN, MonitorError};
use crate::http_error::HttpError;

/// The token does not implement `Debug`, so that it cannot be logged by accident.
pub(crate) struct AccessToken(String);

impl AccessToken {
    pub(crate) fn random() -> Result<Self, MonitorError> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| MonitorError::NoRandomness(io::Error::other(error.to_string())))?;
        Ok(Self(hex::encode(bytes)))
    }

    pub(crate) fn checked(text: String) -> Result<Self, MonitorError> {
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)) {
            return Err(MonitorError::TokenNotUrlSafe);
        }
        if text.len() < MIN_TOKEN_LEN {
            return Err(MonitorError::ShortToken);
        }
        Ok(Self(text))
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    /// Compares in constant time, so that timing does not reveal how much of a guess is right.
    fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

pub(crate) async fn require_token(
    State(token): State<Arc<AccessToken>>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let offered = in_header(&request).or_else(|| in_query(&request)).ok_or(HttpError::NoToken)?;
    if token.matches(&offered) { Ok(next.run(request).await) } else { Err(HttpError::WrongToken) }
}

fn in_header(request: &Request) -> Option<String> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then(|| token.trim_start().into())
}

fn in_query(request: &Request) -> Option<String> {
    #[derive(Deserialize)]
    struct Parameters {
        token: String,
    }
    Query::<Parameters>::try_from_uri(request.uri()).ok().map(|Query(parameters)| parameters.token)
}
