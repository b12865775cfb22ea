//! Decides who gets an answer: only the owner's own pages, at a loopback name, with this run's token.
//!
//! The token travels in a header and never in a cookie, since browsers send a cookie to every port of a
//! host, and other accounts can listen on those. So an address typed into the browser gets a page with
//! nothing in it, whose script asks again with the token that it keeps for this port alone.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use crate::{assets, layout};

const HOSTS: [&str; 2] = ["127.0.0.1", "localhost"];
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
];

pub(crate) struct Guard {
    port: u16,
    /// Random bytes, in a type that compares in constant time.
    token: blake3::Hash,
}

impl Guard {
    pub(crate) fn new(port: u16) -> io::Result<Self> {
        let mut token = [0; blake3::OUT_LEN];
        getrandom::fill(&mut token).map_err(io::Error::other)?;
        Ok(Self { port, token: token.into() })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}:{}/?token={}", HOSTS[0], self.port, self.token)
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = header("host").unwrap_or_default();
        // The port is left open, as a tunnel such as `ssh -L` may change it.
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        if !HOSTS.iter().any(|own| own.eq_ignore_ascii_case(name)) || port.parse::<u16>().is_err() {
            return Some(
                (StatusCode::FORBIDDEN, "annals answers only at 127.0.0.1 and localhost.\n").into_response(),
            );
        }
        let query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let has_token = query.into_iter().any(|(name, value)| name == "token" && self.is_token(&value))
            || header("authorization")
                .and_then(|it| it.strip_prefix("Bearer "))
                .is_some_and(|it| self.is_token(it));
        // The signing-in link may be followed from anywhere.
        let signs_in =
            has_token && request.method().is_safe() && header("sec-fetch-dest") == Some("document");
        let is_foreign = header("origin").is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
            || !signs_in && !matches!(header("sec-fetch-site"), None | Some("none" | "same-origin"));
        if is_foreign {
            Some((StatusCode::FORBIDDEN, Html(layout::from_another_site().into_string())).into_response())
        } else if has_token || request.uri().path().starts_with(assets::FOLDER) {
            None
        } else {
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            Some(
                (StatusCode::UNAUTHORIZED, challenge, Html(layout::signed_out().into_string()))
                    .into_response(),
            )
        }
    }

    fn is_token(&self, text: &str) -> bool {
        blake3::Hash::from_hex(text).is_ok_and(|given| given == self.token)
    }
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    let headers = response.headers_mut();
    for (name, value) in HEADERS {
        headers.insert(name, HeaderValue::from_static(value));
    }
    // The browser's cache would keep a conversation after it has been forgotten.
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
