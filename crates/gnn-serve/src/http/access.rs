//! Who may ask.

use std::net::IpAddr;

use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, HOST};
use axum::http::uri::Authority;
use subtle::ConstantTimeEq;

use crate::problem::{Problem, UNAUTHORIZED, WRONG_HOST};

pub struct Access {
    pub token: Option<String>,
    /// The names that it answers to, beside `localhost` and addresses; `None` for any.
    pub hosts: Option<Vec<String>>,
}

impl Access {
    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let Some(token) = &self.token else { return Ok(()) };
        let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        match given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, given)) if bool::from(given.trim().as_bytes().ct_eq(token.as_bytes())) => Ok(()),
            Some(_) => Err(UNAUTHORIZED.because("the token is wrong")),
            None => Err(UNAUTHORIZED.because("this server needs the header `Authorization: Bearer TOKEN`")),
        }
    }

    /// A web site can point its own name at the loopback address, and then read the answers in a visitor's browser. That
    /// name is in the header, which a browser always sends.
    pub fn check_host(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let Some((hosts, given)) = self.hosts.as_ref().zip(headers.get(HOST)) else { return Ok(()) };
        let is_ours = |name: &str| {
            name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
                || hosts
                    .iter()
                    .map(String::as_str)
                    .chain(["localhost"])
                    .any(|own| own.eq_ignore_ascii_case(name))
        };
        if Authority::try_from(given.as_bytes()).is_ok_and(|given| is_ours(given.host())) {
            return Ok(());
        }
        Err(WRONG_HOST
            .because(format_args!("this server does not answer to {given:?}; --allow-host adds a name")))
    }
}
