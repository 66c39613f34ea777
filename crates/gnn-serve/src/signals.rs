//! The system's requests to stop.

use std::io;
use std::task::Poll;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Signal, ctrl_c};

pub struct Signals(Vec<Signal>);

impl Signals {
    /// Catches them from now on, if they are wanted.
    pub fn catch(are_wanted: bool) -> io::Result<Self> {
        if !are_wanted {
            return Ok(Self(Vec::new()));
        }
        #[cfg(unix)]
        let signals = vec![signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        #[cfg(windows)]
        let signals = vec![ctrl_c()?];
        Ok(Self(signals))
    }

    pub async fn next(&mut self) {
        std::future::poll_fn(|context| {
            let has_come = self.0.iter_mut().any(|signal| signal.poll_recv(context).is_ready());
            if has_come { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}
