use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Args;
use gnn_data::Encoding;
use gnn_recommend::Fallback;
use gnn_serve::{Limits, Server};
use serde_json::json;

use crate::UsageError;
use crate::flags::{Common, Filters, check_paths};

const TOKEN_VARIABLE: &str = "GNN_TOKEN";

/// Answer over HTTP with lists, similar items and reasons; files that change are read again
#[derive(Args)]
#[command(after_help = "Example:  gnn serve shop.gnn --port 8080")]
pub struct Serve {
    /// A model from `gnn train --out`
    model: PathBuf,
    /// The address to listen on; one that other machines reach, such as 0.0.0.0, needs a token or --open
    #[arg(long, value_name = "ADDRESS", default_value_t = Server::ADDRESS.ip(), value_parser = address)]
    host: IpAddr,
    /// The port; 0 takes a free one
    #[arg(long, value_name = "N", default_value_t = Server::ADDRESS.port())]
    port: u16,
    /// Ask for this bearer token (default: the variable GNN_TOKEN, which other users of the machine cannot see)
    #[arg(long, value_name = "TEXT")]
    token: Option<String>,
    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "token")]
    token_file: Option<PathBuf>,
    /// Allow any --host without a token; whoever reaches it can read every user's history
    #[arg(long)]
    open: bool,
    /// Also answer to this name in the Host header, as behind a proxy; repeatable
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Search an index unless a request says otherwise; a model without one gets it when it is read
    #[arg(long)]
    approximate: bool,
    /// What an unknown user gets, unless a request says otherwise: popular, or error (the default)
    #[arg(long, value_name = "NAME")]
    fallback: Option<Fallback>,
    /// How long a changed --items, --allow or --deny file must stay the same before it is read (default: 1)
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    settle: Option<Duration>,
    /// The text encoding of --allow and --deny
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    filters: Filters,
}

#[derive(Args)]
#[command(next_help_heading = "Limits")]
struct LimitFlags {
    /// The longest list (default: 1000)
    #[arg(long, value_name = "N", value_parser = count)]
    max_k: Option<usize>,
    /// The most ids in a history (default: 1000)
    #[arg(long, value_name = "N", value_parser = count)]
    max_history: Option<usize>,
    /// The largest body of a request (default: 1048576)
    #[arg(long, value_name = "BYTES", value_parser = count)]
    max_body: Option<usize>,
    /// The most open connections (default: 900)
    #[arg(long, value_name = "N", value_parser = count)]
    max_connections: Option<usize>,
    /// The most questions that wait for one of the --threads (default: 512)
    #[arg(long, value_name = "N", value_parser = count)]
    max_queue: Option<usize>,
    /// The time for each of a request's headers, its body, the answer, and sending that (default: 10)
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

fn address(text: &str) -> Result<IpAddr, &'static str> {
    if text == "localhost" {
        return Ok(Ipv4Addr::LOCALHOST.into());
    }
    text.parse().map_err(|_| "give an address such as 127.0.0.1, ::1 or 0.0.0.0")
}

fn count(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|&count| count > 0).ok_or("give a whole number above 0")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds above 0")
}

impl LimitFlags {
    fn limits(&self) -> Limits {
        let limits = self.max_k.into_iter().fold(Limits::default(), Limits::k);
        let limits = self.max_history.into_iter().fold(limits, Limits::history);
        let limits = self.max_body.into_iter().fold(limits, Limits::body_bytes);
        let limits = self.max_connections.into_iter().fold(limits, Limits::connections);
        let limits = self.max_queue.into_iter().fold(limits, Limits::queue);
        self.timeout.into_iter().fold(limits, Limits::timeout)
    }
}

impl Serve {
    pub fn run(&self, common: &Common) -> Result<()> {
        check_paths(&self.filters.paths(), &[])?;
        let console = common.console();
        let server = Server::new(&self.model)
            .address(SocketAddr::new(self.host, self.port))
            .open(self.open)
            .limits(self.limits.limits())
            .stop_on_signals(true)
            .observer(
                move |event| if event.is_warning() { console.warn(event) } else { console.note(event) },
            );
        let server = self.token()?.into_iter().fold(server, Server::token);
        let server = self.allow_host.iter().fold(server, Server::allow_host);
        let server = self.approximate.then(|| common.seed()).into_iter().fold(server, Server::approximate);
        let server = self.fallback.into_iter().fold(server, Server::fallback);
        let server = self.settle.into_iter().fold(server, Server::settle);
        let server = common.threads.map(usize::from).into_iter().fold(server, Server::threads);
        let running = self.filters.pass_to(server, self.encoding).start().map_err(|error| match error {
            gnn_serve::Error::Token => UsageError(error.to_string()).into(),
            gnn_serve::Error::Unguarded { .. } => {
                UsageError(format!("{error}; set {TOKEN_VARIABLE} or --token-file, or pass --open")).into()
            }
            gnn_serve::Error::Listen { .. } => anyhow!("{error}; choose another with --host and --port"),
            _ => anyhow::Error::from(error),
        })?;
        let url = format!("http://{}", running.address());
        console.note(format_args!("serving {} until Ctrl-C", self.model.display()));
        if common.json {
            console.print_json(&json!({ "url": url, "port": running.address().port() }))?;
        } else {
            console.print(url)?;
        }
        running.wait();
        Ok(())
    }

    /// An empty one is passed on and refused, since it most likely stands for a secret that failed to arrive.
    fn token(&self) -> Result<Option<String>> {
        let read = |path: &PathBuf| {
            std::fs::read_to_string(path).map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))
        };
        let given = self.token.clone().or(self.token_file.as_ref().map(read).transpose()?);
        let token = given.or_else(|| Some(std::env::var_os(TOKEN_VARIABLE)?.to_string_lossy().into()));
        Ok(token.map(|token| token.trim().into()))
    }
}
