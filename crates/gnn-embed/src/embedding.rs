use std::cell::{Cell, RefCell};

use gnn_graph::memory::check_memory;
use gnn_graph::{Deadline, Graph, Observer, Seed, Walker, Watch, report_share};
use serde_json::{Map, Value};

use crate::skip_gram::SkipGram;
use crate::{Dense, Error, Method, Walks, factorise};

/// The share of the time left that a method may take. The rest is for whoever writes the vectors.
const BEFORE_WRITING: f64 = 0.9;
/// Short of time, skip-gram raises its default learning rate by up to this factor.
const MOST_HASTE: f64 = 5.0;

/// Declares each setting once: its builder, its default and its range.
macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $range:expr;)*) => {
        /// A method with its settings. The same graph, settings and seed give the same bits at any thread count.
        #[derive(Clone, Debug, PartialEq)]
        #[must_use]
        pub struct Embedding {
            method: Method,
            seed: Seed,
            deadline: Deadline,
            $($name: Option<$type>,)*
        }

        /// The settings, checked and with the defaults filled in.
        struct Chosen {
            $($name: $type,)*
        }

        impl Embedding {
            /// The method with its default settings.
            pub fn new(method: Method) -> Self {
                Self { method, seed: Seed::new(1), deadline: Deadline::default(), $($name: None,)* }
            }

            $(
                $(#[$doc])*
                pub fn $name(self, value: $type) -> Self {
                    Self { $name: Some(value), ..self }
                }
            )*

            /// The settings that the method has, by name, with the defaults filled in.
            pub fn settings(&self) -> Map<String, Value> {
                let all = [$((stringify!($name), Value::from(self.$name.unwrap_or($default))),)*];
                let own = all.into_iter().filter(|(name, _)| self.method.has(name));
                own.map(|(name, value)| (name.into(), value)).collect()
            }

            fn choose(&self) -> Result<Chosen, Error> {
                $(if let Some(value) = self.$name {
                    if !self.method.has(stringify!($name)) {
                        return Err(Error::setting(stringify!($name), format!("is not a setting of the method {}", self.method)));
                    }
                    Error::check_range(stringify!($name), value, $range)?;
                })*
                Ok(Chosen { $($name: self.$name.unwrap_or($default),)* })
            }
        }
    };
}

settings! {
    /// The columns of each vector; 128 by default.
    dim: usize = 128, 1..=1024;
    /// The walks from each node; by default 10, and more where dead ends cut them short.
    walks: usize = 10, Walks::PER_NODE;
    /// The nodes in a walk; 80 by default.
    length: usize = 80, 2..=*Walks::LENGTHS.end();
    /// How many steps apart two nodes still count as near; 10 by default.
    window: usize = 10, 1..=1000;
    /// node2vec's return parameter; 1 by default. A small one keeps a walk going back.
    p: f64 = 1.0, 1e-6..=1e6;
    /// node2vec's in-out parameter; 1 by default. A small one sends a walk outward.
    q: f64 = 1.0, 1e-6..=1e6;
    /// The chance at each step that a walk jumps back to its start; 0 by default.
    restart: f64 = 0.0, 0.0..=1.0;
    /// The negatives for each pair of near nodes; 5 by default.
    negatives: usize = 5, 1..=100;
    /// Negatives are drawn in proportion to this power of the degree; 0.75 by default.
    exponent: f64 = 0.75, -2.0..=2.0;
    /// The first learning rate, which falls in a straight line; 0.025 by default.
    lr: f64 = 0.025, 1e-6..=1.0;
    /// The eigenpairs from which NetMF builds the matrix of a window above 3; 256 by default.
    rank: usize = 256, 1..=1024;
    /// The length of the paths of `distance` and `paths`; 2 by default.
    hops: usize = 2, 1..=8;
}

/// A vector for each node.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Embedded {
    /// Finite numbers, with a row for each node. A node about which nothing was learnt has zeros.
    pub vectors: Dense,
    /// For a factorised similarity S: ‖S − ZZᵀ‖ / ‖S‖, in the Frobenius norm.
    pub residual: Option<f64>,
    /// What the user should know about the result.
    pub notes: Vec<String>,
}

impl From<Dense> for Embedded {
    fn from(vectors: Dense) -> Self {
        Self { vectors, residual: None, notes: Vec::new() }
    }
}

impl Embedding {
    /// Its method.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The source of every random choice.
    pub fn seed(self, seed: Seed) -> Self {
        Self { seed, ..self }
    }

    /// Takes fewer walks, or fewer rounds of a factorisation, if that is needed to end by then. The vectors then depend on the
    /// machine's speed.
    pub fn deadline(self, deadline: Deadline) -> Self {
        Self { deadline, ..self }
    }

    /// Whether the settings belong to the method and lie in their ranges. Running asks too.
    pub fn check(&self) -> Result<(), Error> {
        if self.choose()?.window <= factorise::WIDEST_EXACT_WINDOW && self.rank.is_some() {
            return Err(Error::setting(
                "rank",
                "is a setting of windows above 3, since smaller ones are exact",
            ));
        }
        Ok(())
    }

    /// Embeds a graph.
    pub fn run(&self, graph: &Graph, mut observer: impl Observer) -> Result<Embedded, Error> {
        if self.method.walks() {
            return self.run_walker(Walker::new(graph), observer);
        }
        self.observed(&mut observer, &|watch| self.factorise(graph, watch))
    }

    /// ProNE's vectors in full, for a job that can do without them. Fails with [`Error::TooSlow`] as soon as its pace
    /// shows that it would miss the deadline of the `watch`.
    pub fn prone_or_give_up(graph: &Graph, dim: usize, seed: Seed, watch: Watch) -> Result<Dense, Error> {
        // The first steps say little of the pace.
        const SLACK: f64 = 0.1;
        let deadline = watch.deadline.from_now();
        let progress = |share: f64| match deadline.used() > share + SLACK {
            true => Err(Error::TooSlow),
            false => (watch.progress)(share),
        };
        let embedding = Self::new(Method::ProNe).dim(dim).seed(seed);
        Ok(embedding.factorise(graph, Watch { progress: &progress, ..Watch::default() })?.vectors)
    }

    fn factorise(&self, graph: &Graph, watch: Watch) -> Result<Embedded, Error> {
        let Chosen { dim, window, rank, hops, .. } = self.prepare(graph.nodes())?;
        let mut embedded = match (self.method, self.method.similarity(Some(hops))) {
            (_, Some(similarity)) => factorise::similarity(graph, similarity, dim, self.seed, watch)?,
            (Method::NetMf, _) => {
                factorise::netmf(&*graph.undirected()?, dim, window, rank, self.seed, watch)?.into()
            }
            (Method::ProNe, _) => factorise::prone(&*graph.simple()?, dim, self.seed, watch)?.into(),
            _ => factorise::spectral(&*graph.undirected()?, dim, self.seed, watch)?,
        };
        if graph.is_directed() {
            embedded.notes.push(format!("{} ignores the directions of edges", self.method));
        }
        finished(embedded, "scale the weights nearer to 1")
    }

    /// Embeds by the walks of a walker, such as one that follows a meta-path.
    pub fn run_walker(&self, walker: Walker, mut observer: impl Observer) -> Result<Embedded, Error> {
        if !self.method.walks() {
            return Err(Error::setting("method", format!("{} takes no walks; choose deepwalk", self.method)));
        }
        let Chosen { dim, walks, length, window, p, q, restart, negatives, exponent, lr, .. } =
            self.prepare(walker.nodes())?;
        let walker = if self.p.or(self.q).is_some() { walker.second_order(p, q)? } else { walker };
        let walker = if self.restart.is_some() { walker.restart(restart)? } else { walker };
        let walks = Walks::new(walker, walks, length, self.seed)?;
        let walks = if self.walks.is_some() { walks } else { walks.made_up_for_dead_ends() };
        let most_haste = if self.lr.is_some() { 1.0 } else { MOST_HASTE };
        let training =
            SkipGram { dim, window, negatives, exponent, lr, most_haste, seed: self.seed.named("skip-gram") };
        self.observed(&mut observer, &|watch| finished(training.train(&walks, watch)?, "lower `lr`"))
    }

    /// One vector for a whole graph: that of a virtual node, which has an edge both ways with every other.
    pub fn virtual_node(&self, graph: &Graph, observer: impl Observer) -> Result<Vec<f32>, Error> {
        let (mut edges, extra) = (graph.to_edge_list(), graph.nodes() as u32);
        for node in 0..extra {
            edges.push(extra, node);
            if graph.is_directed() {
                edges.push(node, extra);
            }
        }
        let embedded = self.run(&edges.to_graph(gnn_graph::Parallel::Once)?, observer)?;
        Ok(embedded.vectors.row(graph.nodes()).to_vec())
    }

    fn prepare(&self, nodes: usize) -> Result<Chosen, Error> {
        let chosen = self.check().and_then(|()| self.choose())?;
        if nodes == 0 {
            return Err(Error::Input("the graph has no nodes".into()));
        }
        check_memory(8.0 * nodes as f64 * (chosen.dim + 32) as f64, "lower `dim`")?;
        Ok(chosen)
    }

    /// Runs a job, and passes its progress on.
    fn observed(
        &self,
        observer: &mut dyn Observer,
        job: &dyn Fn(Watch) -> Result<Embedded, Error>,
    ) -> Result<Embedded, Error> {
        let observer = RefCell::new(observer);
        let progress = |share| report_share(*observer.borrow_mut(), "embedding", share);
        let (deadline, is_shortened) = (self.deadline.share(BEFORE_WRITING), Cell::new(false));
        let mut embedded =
            job(Watch { deadline, progress: &progress, shortened: &|| is_shortened.set(true) })?;
        embedded.notes.extend(is_shortened.get().then(|| "`budget` shortened the factorisation".into()));
        progress(1.0).map(|()| embedded)
    }
}

fn finished(mut embedded: Embedded, remedy: &str) -> Result<Embedded, Error> {
    if !embedded.vectors.values().iter().all(|value| value.abs() < 1e18) {
        return Err(Error::Input(format!("the vectors overflow; {remedy}")));
    }
    let zeros = embedded.vectors.iter().filter(|row| row.iter().all(|&value| value == 0.0)).count();
    if zeros > 0 {
        let nodes = embedded.vectors.rows();
        embedded
            .notes
            .push(format!("nothing was learnt about {zeros} of {nodes} nodes, whose vectors are zero"));
    }
    Ok(embedded)
}
