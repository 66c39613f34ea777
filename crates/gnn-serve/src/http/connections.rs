//! Accepting connections, bounding their number and their time, and ending them.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};

use super::places::{Place, Places};
use super::routes::router;
use super::socket::{Phase, Socket};
use crate::limits::{HEAD_BYTES, IDLE};
use crate::problem::{BUSY, INVALID, LARGE_HEAD, Problem, SLOW_REQUEST};
use crate::shared::Shared;
use crate::{Event, metrics};

/// So many connections past the limit are told so at one time. Any more are closed without a word.
const REFUSALS: usize = 64;
/// Closing a socket with unread bytes resets it, which can destroy the answer on its way. So it is first read for this long.
const LINGER: Duration = Duration::from_secs(1);
/// ENFILE and EMFILE: the system, or this process, may open no more files.
const OUT_OF_FILES: [i32; 2] = [23, 24];

/// Serves until `stop` turns true, and then until the requests under way have their answers.
pub async fn accept(listener: TcpListener, shared: Arc<Shared>, stop: watch::Receiver<bool>) {
    let (router, mut places) = (router(&shared), Places::new(shared.limits.connections));
    let refusals = Arc::new(Semaphore::new(REFUSALS));
    let mut stopping = pin!(stopped(stop.clone()));
    loop {
        let accepted = tokio::select! {
            () = &mut stopping => break,
            accepted = listener.accept() => accepted,
        };
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(error) => {
                // The limit on open files may be lower than that on connections.
                let makes_room =
                    error.raw_os_error().is_some_and(|code| OUT_OF_FILES.contains(&code)) && places.evict();
                sleep(Duration::from_millis(if makes_room { 1 } else { 20 })).await;
                continue;
            }
        };
        let Some(place) = places.take().await else {
            refuse(stream, &refusals, &shared);
            continue;
        };
        let (shared, router, stop, refusals) =
            (shared.clone(), router.clone(), stop.clone(), refusals.clone());
        tokio::spawn(async move {
            shared.metrics.connections.inc();
            if let Some(unanswered) = converse(stream, &place, router, &shared, stop).await {
                refuse(unanswered, &refusals, &shared);
            }
            shared.metrics.connections.dec();
        });
    }
    drop(listener);
    (shared.observer)(&Event::Stopping);
    // Each phase of a connection has its time-out, so this ends.
    places.all_free().await;
}

fn refuse(stream: TcpStream, refusals: &Arc<Semaphore>, shared: &Arc<Shared>) {
    let (Ok(turn), shared) = (refusals.clone().try_acquire_owned(), shared.clone()) else { return };
    tokio::spawn(async move {
        close(stream, Some(BUSY.because("there are too many connections; try again")), &shared).await;
        drop(turn);
    });
}

async fn stopped(mut stop: watch::Receiver<bool>) {
    stop.wait_for(|&stop| stop).await.ok();
}

/// Gives the stream back if it has lost its place and is owed a refusal.
async fn converse(
    stream: TcpStream,
    place: &Place,
    router: Router,
    shared: &Shared,
    stop: watch::Receiver<bool>,
) -> Option<TcpStream> {
    stream.set_nodelay(true).ok();
    let (progress, routes, limit) =
        (&place.progress, TowerToHyperService::new(router), shared.limits.timeout);
    let socket = TokioIo::new(Socket { stream, progress: progress.clone() });
    let noted = progress.clone();
    let service = service_fn(move |request: hyper::Request<Incoming>| {
        noted.enter(Phase::Routed);
        let (response, noted) = (routes.call(request), noted.clone());
        async move { response.await.inspect(|_| noted.enter(Phase::Sending)) }
    });
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .half_close(true)
        .max_header_size(HEAD_BYTES)
        .serve_connection(socket, service);

    let (mut alarm, mut stopping, mut is_stopping) = (pin!(sleep(limit)), pin!(stopped(stop)), false);
    let mut wanted = pin!(place.is_wanted());
    let mut is_leaving = false;
    let problem = loop {
        tokio::select! {
            biased;
            ended = &mut connection => break ended.err().filter(|_| progress.get().0 == Phase::Unparsed).map(unparsed),
            () = &mut stopping, if !is_stopping => {
                is_stopping = true;
                std::pin::Pin::new(&mut connection).graceful_shutdown();
            }
            () = &mut wanted, if !is_leaving => {
                let phase = progress.get().0;
                if phase.awaits_request() {
                    // Clients expect a used connection to be closed, and try again. On a new one they need an answer.
                    let stream = connection.into_parts().io.into_inner().stream;
                    return (phase != Phase::Idle).then_some(stream);
                }
                is_leaving = true;
                std::pin::Pin::new(&mut connection).graceful_shutdown();
            }
            () = &mut alarm => {
                let ((phase, since), now) = (progress.get(), Instant::now());
                let deadline = match phase {
                    Phase::Routed => now + limit,
                    Phase::Idle => since + IDLE.max(limit),
                    _ => since + limit,
                };
                if deadline <= now {
                    let late = || SLOW_REQUEST.because(format_args!("the headers did not arrive within {limit:?}"));
                    break (phase == Phase::Head).then(late);
                }
                // No later phase can end before this, so requests need not touch the timer.
                alarm.as_mut().reset(deadline.min(now + limit));
            }
        }
    };
    tokio::select! {
        biased;
        () = close(connection.into_parts().io.into_inner().stream, problem, shared) => {}
        () = wanted, if !is_leaving => {}
    }
    None
}

fn unparsed(error: hyper::Error) -> Problem {
    if error.is_parse_too_large() {
        LARGE_HEAD
            .because(format_args!("there may be at most 100 headers, and {HEAD_BYTES} bytes with the URL"))
    } else {
        INVALID.because(format_args!(
            "this is not an HTTP/1 request: {error}; in a URL, write < as %3C and > as %3E"
        ))
    }
}

async fn close(mut stream: TcpStream, problem: Option<Problem>, shared: &Shared) {
    let farewell = async {
        if let Some(problem) = problem {
            shared.metrics.count(metrics::NO_ROUTE, problem.status());
            stream.write_all(problem.last_words().as_bytes()).await?;
        }
        stream.shutdown().await?;
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    drop(timeout(LINGER, farewell).await);
}
