//! The routes, and the checks that every request passes.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderMap, HeaderValue, Method, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use serde_json::json;

use crate::limits::URL_BYTES;
use crate::problem::{
    INVALID, JSON, LARGE_BODY, LONG_URL, NO_ROUTE, NOT_JSON, Problem, SLOW_REQUEST, WRONG_METHOD,
};
use crate::question::{Endpoint, Question};
use crate::shared::{Shared, locked};
use crate::{metrics, openapi, workers};

/// The page runs only its own script, and speaks only to this server.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// A route that needs no worker, and so answers however busy those are.
pub struct Fixed {
    pub path: &'static str,
    pub about: &'static str,
    pub media_type: &'static str,
    /// The name of its answer's schema.
    pub schema: Option<&'static str>,
    /// Whether it answers without the token.
    pub is_open: bool,
    answer: fn(&Shared, &HeaderMap) -> Body,
}

pub static FIXED: [Fixed; 7] = [
    Fixed {
        path: "/v1/model",
        about: "What is being served",
        media_type: JSON,
        schema: Some("Model"),
        is_open: false,
        answer: |shared, _| shared.snapshot.load().description(&shared.limits).to_string().into(),
    },
    Fixed {
        path: "/healthz",
        about: "Whether it is up, and serves the newest contents of its files",
        media_type: JSON,
        schema: Some("Health"),
        is_open: true,
        answer: health,
    },
    Fixed {
        path: "/metrics",
        about: "Metrics for Prometheus",
        media_type: metrics::MEDIA_TYPE,
        schema: None,
        is_open: false,
        answer: |shared, _| shared.metrics.text(&shared.snapshot.load(), shared.queue.depth()).into(),
    },
    open("/openapi.json", "This description", JSON, |shared, _| {
        openapi::description(shared).to_string().into()
    }),
    open("/", "A page to try the model", "text/html; charset=utf-8", |_, _| {
        include_str!("../page/index.html").into()
    }),
    open("/page.js", "The page's script", "text/javascript; charset=utf-8", |_, _| {
        include_str!("../page/page.js").into()
    }),
    open("/page.css", "The page's style", "text/css; charset=utf-8", |_, _| {
        include_str!("../page/page.css").into()
    }),
];

const fn open(
    path: &'static str,
    about: &'static str,
    media_type: &'static str,
    answer: fn(&Shared, &HeaderMap) -> Body,
) -> Fixed {
    Fixed { path, about, media_type, schema: None, is_open: true, answer }
}

pub fn router(shared: &Arc<Shared>) -> Router {
    let mut router = Router::new();
    for endpoint in Endpoint::ALL {
        let handler =
            move |State(shared): State<Arc<Shared>>, request: Request| ask(shared, endpoint, request);
        router = router.route(endpoint.path(), get(handler).post(handler));
    }
    for route in &FIXED {
        let handler = move |State(shared): State<Arc<Shared>>, headers: HeaderMap| async move {
            (
                [(CONTENT_TYPE, route.media_type), (CONTENT_SECURITY_POLICY, POLICY)],
                (route.answer)(&shared, &headers),
            )
        };
        router = router.route(route.path, get(handler));
    }
    router
        .method_not_allowed_fallback(wrong_method)
        .fallback(no_route)
        .layer(from_fn_with_state(shared.clone(), guard))
        .with_state(shared.clone())
}

async fn wrong_method(method: Method, uri: Uri) -> Problem {
    WRONG_METHOD.because(format_args!("{} does not take {method}", uri.path()))
}

async fn no_route(uri: Uri) -> Problem {
    NO_ROUTE.because(format_args!("there is no route {:?}; /openapi.json lists them", uri.path()))
}

async fn guard(State(shared): State<Arc<Shared>>, request: Request, next: Next) -> Response {
    let (started, (route, is_open)) = (Instant::now(), route_of(request.uri().path()));
    let mut response = match admit(&shared, &request, is_open) {
        Ok(()) => next.run(request).await,
        Err(problem) => problem.into_response(),
    };
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    shared.metrics.count(route, response.status().as_u16());
    shared.metrics.time(route, started.elapsed());
    response
}

/// A path's label in the metrics, and whether it answers without the token.
fn route_of(path: &str) -> (&'static str, bool) {
    let asking = Endpoint::ALL.into_iter().map(|endpoint| (endpoint.path(), false));
    let mut routes = asking.chain(FIXED.iter().map(|route| (route.path, route.is_open)));
    routes.find(|route| route.0 == path).unwrap_or((metrics::NO_ROUTE, false))
}

fn admit(shared: &Shared, request: &Request, is_open: bool) -> Result<(), Problem> {
    shared.access.check_host(request.headers())?;
    if request.uri().path_and_query().is_some_and(|url| url.as_str().len() > URL_BYTES) {
        return Err(
            LONG_URL.because(format_args!("a URL may have at most {URL_BYTES} bytes; POST takes more"))
        );
    }
    if is_open { Ok(()) } else { shared.access.check_token(request.headers()) }
}

async fn ask(shared: Arc<Shared>, endpoint: Endpoint, request: Request) -> Result<Response, Problem> {
    let ((head, body), limits) = (request.into_parts(), shared.limits);
    let query = head.uri.query().unwrap_or_default();
    let question = if head.method == Method::POST {
        let media_type =
            head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(JSON)) {
            return Err(NOT_JSON.because("POST needs the header `Content-Type: application/json`"));
        } else if !query.is_empty() {
            return Err(INVALID.because("with POST, every parameter belongs in the body"));
        }
        let late =
            |_| SLOW_REQUEST.because(format_args!("the body did not arrive within {:?}", limits.timeout));
        let body =
            tokio::time::timeout(limits.timeout, read(body, limits.body_bytes)).await.map_err(late)??;
        Question::from_json(endpoint, &body, &limits)?
    } else {
        Question::from_query(endpoint, query, &limits)?
    };
    let answer = workers::ask(&shared, endpoint, question).await?;
    Ok(([(CONTENT_TYPE, HeaderValue::from_static(JSON))], Body::from(answer)).into_response())
}

async fn read(mut body: Body, most: usize) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    // The hint is what a declared length still promises.
    while body.size_hint().lower().saturating_add(bytes.len() as u64) <= most as u64 {
        let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await else {
            return Ok(bytes);
        };
        let frame = frame.map_err(|cause| INVALID.because(format_args!("the body is broken: {cause}")))?;
        bytes.extend_from_slice(&frame.into_data().unwrap_or_default());
    }
    Err(LARGE_BODY.because(format_args!("a body may have at most {most} bytes")))
}

fn health(shared: &Shared, headers: &HeaderMap) -> Body {
    let (generation, needs_token) =
        (shared.snapshot.load().generation, shared.access.check_token(headers).is_err());
    // A reason names paths, and may quote the file.
    let told = |(file, reason): (&&str, &String)| json!({ "file": file, "reason": (!needs_token).then_some(reason) });
    let stale = Vec::from_iter(locked(&shared.stale).iter().map(told));
    let status = if stale.is_empty() { "ok" } else { "stale" };
    json!({ "status": status, "generation": generation, "stale": stale, "needs_token": needs_token })
        .to_string()
        .into()
}
