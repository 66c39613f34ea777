//! Setting a server up, starting it and stopping it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use arc_swap::ArcSwap;
use gnn_data::{Condition, Encoding, ItemOptions};
use gnn_graph::Seed;
use gnn_recommend::{Fallback, Quota};
use tokio::net::TcpSocket;
use tokio::sync::watch;

use crate::files::{Reloader, Role, Rules};
use crate::http::{Access, accept};
use crate::shared::{Observer, Shared};
use crate::signals::Signals;
use crate::{Error, Event, Limits, workers};

/// A server that has yet to start. It reads each of its files again when that changes.
#[must_use]
pub struct Server {
    model: PathBuf,
    texts: Vec<(Role, PathBuf)>,
    rules: Rules,
    settle: Duration,
    address: SocketAddr,
    token: Option<String>,
    is_open: bool,
    hosts: Vec<String>,
    limits: Limits,
    threads: usize,
    stops_on_signals: bool,
    observer: Observer,
}

impl Server {
    /// Where it listens by default: port 8080 of the loopback address.
    pub const ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);

    /// For the model in this file.
    pub fn new(model: impl Into<PathBuf>) -> Self {
        Self {
            model: model.into(),
            texts: Vec::new(),
            rules: Rules::default(),
            settle: Duration::from_secs(1),
            address: Self::ADDRESS,
            token: None,
            is_open: false,
            hosts: Vec::new(),
            limits: Limits::default(),
            threads: thread::available_parallelism().map_or(1, usize::from),
            stops_on_signals: false,
            observer: Box::new(|_| {}),
        }
    }

    /// Where to listen. With port 0 the system chooses one, which [`Running::address`] tells. Any but a loopback address
    /// needs a [token](Self::token), or an [open](Self::open) server.
    pub fn address(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// A table of the items' titles and attributes, which is laid over the model's.
    pub fn catalogue(self, path: impl Into<PathBuf>, options: ItemOptions) -> Self {
        self.file(Role::Items(options), path.into())
    }

    /// Embeddings of new items, for a model that has learnt from such.
    pub fn item_vectors(self, path: impl Into<PathBuf>) -> Self {
        self.file(Role::Vectors, path.into())
    }

    /// A table of the users' attributes, which is laid over the model's.
    pub fn users(self, path: impl Into<PathBuf>, options: ItemOptions) -> Self {
        self.file(Role::Users(options), path.into())
    }

    /// A file of the only items that any list may hold.
    pub fn allow(self, path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Self {
        self.file(Role::Allow(encoding), path.into())
    }

    /// A file of items that no list may hold.
    pub fn deny(self, path: impl Into<PathBuf>, encoding: Option<Encoding>) -> Self {
        self.file(Role::Deny(encoding), path.into())
    }

    /// Where a file that is named `@set` is looked for, if not in the usual folder.
    pub fn data_folder(mut self, folder: gnn_data::DataFolder) -> Self {
        self.rules.data_folder = Some(folder);
        self
    }

    fn file(mut self, role: Role, path: PathBuf) -> Self {
        self.texts.retain(|(other, _)| other.name() != role.name());
        self.texts.push((role, path));
        self
    }

    /// Adds a condition that the items of every list meet.
    pub fn condition(mut self, condition: Condition) -> Self {
        self.rules.conditions.push(condition);
        self
    }

    /// Adds a quota that every list meets, beside those of its request.
    pub fn max_per(mut self, quota: &Quota) -> Self {
        self.rules.defaults.max_per.push(quota.to_string());
        self
    }

    /// The [diversity](gnn_recommend::ListOptions::diversity) of a request that names none.
    pub fn diversity(mut self, diversity: f64) -> Self {
        self.rules.defaults.diversity = Some(diversity);
        self
    }

    /// Likewise, the share of the places for new items.
    pub fn new_share(mut self, share: f64) -> Self {
        self.rules.defaults.new_share = Some(share);
        self
    }

    /// Likewise, the number of users below which an item is new.
    pub fn new_below(mut self, users: usize) -> Self {
        self.rules.defaults.new_below = Some(users);
        self
    }

    /// Likewise, what an unknown user gets.
    pub fn fallback(mut self, fallback: Fallback) -> Self {
        self.rules.defaults.fallback = Some(fallback);
        self
    }

    /// Searches the model's index unless a request says otherwise. A model without one gets it from `seed` when it is read.
    pub fn approximate(mut self, seed: Seed) -> Self {
        self.rules.index = Some(seed);
        self
    }

    /// How long a changed file of text has to stay the same before it is read; a second by default.
    pub fn settle(self, settle: Duration) -> Self {
        Self { settle, ..self }
    }

    /// Asks for this bearer token on every route that tells of the model's data or use.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Whether it may listen without a token on an address that other machines reach. Any of them can then read every user's history.
    pub fn open(self, is_open: bool) -> Self {
        Self { is_open, ..self }
    }

    /// Adds a name that requests may have in their `Host` header, beside `localhost` and any address. A server that is not
    /// on a loopback address, and is given no name, answers to all.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.hosts.push(name.into());
        self
    }

    /// What it allows its clients.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The threads that ask the model; one for each core by default.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: threads.max(1), ..self }
    }

    /// Whether SIGINT and SIGTERM [stop](Running::stop) it. A second signal then gives up the requests under way.
    pub fn stop_on_signals(self, stops_on_signals: bool) -> Self {
        Self { stops_on_signals, ..self }
    }

    /// Who is told of reloads and warnings.
    pub fn observer(self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { observer: Box::new(observer), ..self }
    }

    /// Reads the files and begins to answer, on threads of its own.
    pub fn start(self) -> Result<Running, Error> {
        let Self { address, token, limits, threads, observer, .. } = self;
        if token
            .as_ref()
            .is_some_and(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
        {
            return Err(Error::Token);
        }
        let is_local = address.ip().to_canonical().is_loopback();
        if !is_local && token.is_none() && !self.is_open {
            return Err(Error::Unguarded { address });
        }
        // A port that is taken should fail before a large model is read.
        let socket = bind(address).map_err(|cause| Error::Listen { address, cause })?;
        let (reloader, snapshot, warnings) = Reloader::open(self.model, self.texts, self.rules, self.settle)?;
        warnings.into_iter().for_each(|warning| observer(&Event::Warning(warning)));
        let shared = Arc::new(Shared {
            snapshot: ArcSwap::from_pointee(snapshot),
            stale: Default::default(),
            queue: Default::default(),
            metrics: Default::default(),
            access: Access { token, hosts: (is_local || !self.hosts.is_empty()).then_some(self.hosts) },
            limits,
            observer,
        });
        shared.metrics.serve(&shared.snapshot.load());
        reloader.names().for_each(|file| shared.metrics.watch(file));

        // Speaking HTTP is a small part of a request's work.
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime =
            runtime.worker_threads(threads.div_ceil(3)).thread_name("gnn-http").enable_all().build()?;
        let entered = runtime.enter();
        let listener = socket.listen(1024).map_err(|cause| Error::Listen { address, cause })?;
        let (address, mut signals) = (listener.local_addr()?, Signals::catch(self.stops_on_signals)?);
        drop(entered);

        let helpers = Helpers::start(shared.clone(), threads, reloader)?;
        let (stop, stopped) = watch::channel(false);
        let stopper = stop.clone();
        let serve = async move {
            let obey_signals = async {
                signals.next().await;
                stopper.send_replace(true);
                signals.next().await;
            };
            tokio::select! {
                () = accept(listener, shared, stopped) => {}
                () = obey_signals => {}
            }
            drop(helpers);
        };
        let thread =
            thread::Builder::new().name("gnn-accept".into()).spawn(move || runtime.block_on(serve))?;
        Ok(Running { address, stop, thread: Some(thread) })
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Lets a restart have the port at once. On Windows it would take the port from another program.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address).map(|()| socket)
}

/// The workers and the reloader. They end once this is dropped, but nobody waits for a long reload or a question given up.
struct Helpers {
    shared: Arc<Shared>,
    _reloading: mpsc::Sender<()>,
}

impl Helpers {
    fn start(shared: Arc<Shared>, threads: usize, reloader: Reloader) -> io::Result<Self> {
        let (reloading, stop) = mpsc::channel();
        let helpers = Self { shared: shared.clone(), _reloading: reloading };
        for _ in 0..threads {
            let shared = shared.clone();
            thread::Builder::new().name("gnn-worker".into()).spawn(move || workers::work(&shared))?;
        }
        thread::Builder::new().name("gnn-reload".into()).spawn(move || reloader.run(&shared, &stop))?;
        Ok(helpers)
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        self.shared.queue.close();
    }
}

/// A server at work. Dropping it [stops](Self::stop) it.
#[derive(Debug)]
#[must_use]
pub struct Running {
    address: SocketAddr,
    stop: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

impl Running {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Takes no more connections, and returns when the requests under way have their answers.
    pub fn stop(self) {
        drop(self);
    }

    /// Returns when [a signal](Server::stop_on_signals) has stopped it.
    pub fn wait(mut self) {
        self.join();
    }

    fn join(&mut self) {
        if let Some(thread) = self.thread.take() {
            thread.join().ok();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        self.join();
    }
}
