//! Every way in which a request can fail, with the status and the message that its sender gets.

use axum::extract::rejection::JsonRejection;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("the monitor does not answer to this host name; use the URL that it printed, or add --monitor-host NAME")]
    ForeignHost,
    #[error("the monitor does not answer requests from pages of other origins")]
    ForeignOrigin,
    #[error("the monitor needs its token: send `Authorization: Bearer TOKEN`, with the token from its URL")]
    NoToken,
    #[error("this is not the monitor's token; unless one is set, it makes a new one each time that it starts")]
    WrongToken,
    #[error("the monitor has no such route; its page is at /, and its data at /api/v1/state")]
    NoSuchRoute,
    #[error("this route does not take this method; the Allow header lists those that it takes")]
    WrongMethod,
    #[error("{}", .0.body_text())]
    BadBody(#[from] JsonRejection),
    #[error("{0}")]
    Unprocessable(String),
    #[error("the node has not confirmed the change in time; it may yet take effect")]
    Unconfirmed,
    #[error("the node has too many requests waiting; try again")]
    Busy,
    #[error("the node did not answer")]
    NoAnswer,
    #[error("the monitor could not render its answer; its log says why")]
    RenderingFailed,
}

impl HttpError {
    fn status(&self) -> StatusCode {
        match self {
            Self::ForeignHost | Self::ForeignOrigin => StatusCode::FORBIDDEN,
            Self::NoToken | Self::WrongToken => StatusCode::UNAUTHORIZED,
            Self::NoSuchRoute => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::BadBody(rejection) => rejection.status(),
            Self::Unprocessable(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Unconfirmed | Self::Busy | Self::NoAnswer => StatusCode::SERVICE_UNAVAILABLE,
            Self::RenderingFailed => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        // Anyone can cause a refusal, so logging at a higher level would let anyone flood the log.
        tracing::debug!(refusal = ?self, "the monitor refused a request");
        let mut response = (self.status(), format!("{self}\n")).into_response();
        if response.status() == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
