//! The secret that every request for data must bear.

use std::io;
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::middleware::Next;
use axum::response::Response;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::MonitorError;
use crate::refusal::Refusal;

pub(crate) const SHORTEST_TOKEN: usize = 16;

/// It is not `Debug`, so that it cannot be logged by accident.
pub(crate) struct Token(String);

impl Token {
    pub(crate) fn random() -> Result<Self, MonitorError> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| MonitorError::NoRandomness(io::Error::other(error.to_string())))?;
        Ok(Self(hex::encode(bytes)))
    }

    pub(crate) fn checked(text: String) -> Result<Self, MonitorError> {
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte)) {
            return Err(MonitorError::TokenNotUrlSafe);
        }
        if text.len() < SHORTEST_TOKEN {
            return Err(MonitorError::ShortToken);
        }
        Ok(Self(text))
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    /// The time that this takes does not tell how much of a guess is right.
    fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

pub(crate) async fn require_token(
    State(token): State<Arc<Token>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let offered = in_header(&request).or_else(|| in_query(&request)).ok_or(Refusal::NoToken)?;
    if token.matches(&offered) { Ok(next.run(request).await) } else { Err(Refusal::WrongToken) }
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
