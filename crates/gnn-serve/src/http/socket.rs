//! A connection's socket, which notes how far the exchange on it has come.
//!
//! hyper has one time-out for idle connections and for slow headers, answers neither, has none for a client that does not
//! read, and gives a request that it cannot parse a status without a body. The phase lets us do better in all four.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Instant;

use crate::shared::locked;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Nothing has come yet.
    New,
    /// Between requests.
    Idle,
    /// Some bytes of a request's head have come.
    Head,
    /// A route has the request, and keeps its own time.
    Routed,
    /// The answer is on its way out.
    Sending,
    /// hyper could not parse the head, and its answer has been held back.
    Unparsed,
}

impl Phase {
    /// Whether no request is under way, so that ending the connection loses no work.
    pub fn awaits_request(self) -> bool {
        matches!(self, Self::New | Self::Idle | Self::Head)
    }
}

/// A phase, and when it began.
#[derive(Clone)]
pub struct Progress(Arc<Mutex<(Phase, Instant)>>);

impl Progress {
    pub fn start() -> Self {
        Self(Arc::new(Mutex::new((Phase::New, Instant::now()))))
    }

    pub fn get(&self) -> (Phase, Instant) {
        *locked(&self.0)
    }

    pub fn enter(&self, phase: Phase) {
        *locked(&self.0) = (phase, Instant::now());
    }
}

pub struct Socket {
    pub stream: TcpStream,
    pub progress: Progress,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if buffer.filled().len() > before && matches!(self.progress.get().0, Phase::New | Phase::Idle) {
            self.progress.enter(Phase::Head);
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        if matches!(self.progress.get().0, Phase::Routed | Phase::Sending) {
            return Pin::new(&mut self.stream).poll_write(context, bytes);
        }
        self.progress.enter(Phase::Unparsed);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        // Every answer is one piece, which hyper has written by now, and TCP has nothing to flush.
        if self.progress.get().0 == Phase::Sending {
            self.progress.enter(Phase::Idle);
        }
        Poll::Ready(Ok(()))
    }

    /// Left to the owner, who may have more to say.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
