//! Every failure of a request, as `{"error": {"code", "message"}}`.

use std::fmt::Display;

use axum::http::header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

pub const JSON: &str = "application/json";

/// A status, and the name that clients tell it by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Code(pub StatusCode, pub &'static str);

macro_rules! codes {
    ($($constant:ident = $status:ident $name:literal,)*) => {
        $(pub const $constant: Code = Code(StatusCode::$status, $name);)*
        pub const CODES: &[Code] = &[$($constant),*];
    };
}

codes! {
    INVALID = BAD_REQUEST "invalid_request",
    UNAUTHORIZED = UNAUTHORIZED "unauthorized",
    WRONG_HOST = FORBIDDEN "wrong_host",
    NO_ROUTE = NOT_FOUND "not_found",
    UNKNOWN_USER = NOT_FOUND "unknown_user",
    UNKNOWN_ITEM = NOT_FOUND "unknown_item",
    WRONG_METHOD = METHOD_NOT_ALLOWED "method_not_allowed",
    SLOW_REQUEST = REQUEST_TIMEOUT "request_timeout",
    LARGE_BODY = PAYLOAD_TOO_LARGE "body_too_large",
    LONG_URL = URI_TOO_LONG "url_too_long",
    NOT_JSON = UNSUPPORTED_MEDIA_TYPE "not_json",
    UNSUPPORTED = UNPROCESSABLE_ENTITY "unsupported",
    LARGE_HEAD = REQUEST_HEADER_FIELDS_TOO_LARGE "headers_too_large",
    INTERNAL = INTERNAL_SERVER_ERROR "internal",
    BUSY = SERVICE_UNAVAILABLE "busy",
    SLOW_ANSWER = SERVICE_UNAVAILABLE "answer_timeout",
}

#[derive(Clone, Debug)]
pub struct Problem {
    code: Code,
    message: String,
}

impl Code {
    pub fn because(self, message: impl Display) -> Problem {
        // A message may quote the request, which may be long.
        let mut message = message.to_string();
        if let Some((cut, _)) = message.char_indices().nth(2000) {
            message.replace_range(cut.., "…");
        }
        Problem { code: self, message }
    }
}

impl Problem {
    pub fn status(&self) -> u16 {
        self.code.0.as_u16()
    }

    fn body(&self) -> String {
        json!({ "error": { "code": self.code.1, "message": self.message } }).to_string()
    }

    /// A whole response that ends its connection, for where there is no request to answer.
    pub fn last_words(&self) -> String {
        let (status, body) = (self.code.0, self.body());
        let (length, retry) = (body.len(), if self.code == BUSY { "retry-after: 1\r\n" } else { "" });
        format!(
            "HTTP/1.1 {status}\r\ncontent-type: {JSON}\r\ncontent-length: {length}\r\n{retry}connection: close\r\n\r\n{body}"
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let mut response = (self.code.0, [(CONTENT_TYPE, JSON)], self.body()).into_response();
        let (name, value) = match self.code.0 {
            StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (RETRY_AFTER, "1"),
            StatusCode::REQUEST_TIMEOUT | StatusCode::PAYLOAD_TOO_LARGE => (CONNECTION, "close"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

impl From<gnn_recommend::Error> for Problem {
    fn from(error: gnn_recommend::Error) -> Self {
        use gnn_recommend::Error;
        let code = match error {
            Error::UnknownUser(_) => UNKNOWN_USER,
            Error::UnknownItem(_) | Error::UndescribedItem(_) => UNKNOWN_ITEM,
            Error::Data(_) | Error::Graph(gnn_graph::Error::Setting { .. }) => INVALID,
            Error::NoVectors(_) | Error::NoReasons(_) | Error::Mismatch(_) => UNSUPPORTED,
            _ => INTERNAL,
        };
        code.because(error)
    }
}
