use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use gnn_data::{Cell, TableWriter};
use gnn_embed::{Dbscan, KMeans, unit_rows};
use gnn_graph::{Communities, Leiden};
use serde_json::json;

use crate::UsageError;
use crate::console::counted;
use crate::flags::{Common, GraphFlags, TextFlags, check_paths, read_vectors};
use crate::output::Rows;

const HEADER: [&str; 2] = ["node", "cluster"];

/// Group vectors by k-means or DBSCAN, or find a graph's communities by Leiden
#[derive(Args)]
#[command(allow_negative_numbers = true)]
#[command(after_help = "Example:  gnn cluster vectors.tsv -k 3")]
pub struct Cluster {
    /// Vectors, as `gnn embed` writes them; for leiden, a graph's edges
    vectors: PathBuf,
    /// dbscan and leiden find the number of clusters themselves, and dbscan gives noise the cluster -1
    #[arg(long, value_name = "NAME", default_value = "kmeans")]
    method: Method,
    /// The number of clusters, for k-means
    #[arg(short, value_name = "N")]
    k: Option<usize>,
    /// The number of k-means starts, of which the best is kept (default: 5)
    #[arg(long, value_name = "N")]
    restarts: Option<usize>,
    /// DBSCAN's radius (default: one that makes half of the points core points)
    #[arg(long, value_name = "X")]
    eps: Option<f64>,
    /// The points within that radius of a core point, itself included (default: 5)
    #[arg(long, value_name = "N")]
    min_points: Option<usize>,
    /// Scale the vectors to unit length first
    #[arg(long)]
    cosine: bool,
    /// Write to a .tsv, .csv or .jsonl file, with or without .gz
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// For leiden: a higher one gives more and smaller communities (default: 1)
    #[arg(long, value_name = "X")]
    resolution: Option<f64>,
    #[command(flatten)]
    text: TextFlags,
    #[command(flatten)]
    graph: GraphFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    #[value(alias = "k-means")]
    Kmeans,
    Dbscan,
    Leiden,
}

impl Cluster {
    pub fn run(&self, common: &Common) -> Result<()> {
        let is_for_vectors =
            self.k.or(self.restarts).or(self.min_points).is_some() || self.eps.is_some() || self.cosine;
        let wrong = match self.method {
            Method::Leiden => is_for_vectors
                .then_some("--method leiden takes a graph's edges, and its only setting is --resolution"),
            _ if self.resolution.is_some() || self.graph.are_given() || self.text.shape_a_table() => {
                Some("--resolution and the flags for reading a graph belong to --method leiden")
            }
            Method::Kmeans if self.eps.is_some() || self.min_points.is_some() => {
                Some("--eps and --min-points are settings of --method dbscan")
            }
            Method::Kmeans if self.k.is_none() => {
                Some("k-means needs the number of clusters, -k N; --method dbscan finds it itself")
            }
            Method::Dbscan if self.k.or(self.restarts).is_some() => {
                Some("-k and --restarts are settings of k-means, not of dbscan")
            }
            _ => None,
        };
        wrong.map_or(Ok(()), |why| Err(UsageError(why.into())))?;
        check_paths(&[Some(&self.vectors), self.graph.nodes.as_ref()], &[self.out.as_ref()])?;
        self.out.iter().try_for_each(|path| TableWriter::check_for(path, &HEADER))?;
        let console = common.console();
        if matches!(self.method, Method::Leiden) {
            return self.communities(common);
        }
        let (ids, mut points) = read_vectors(&self.vectors, self.text.encoding, console)?.into_parts();
        if self.cosine {
            unit_rows(&mut points);
        }
        let clusters = match self.k {
            Some(k) => self
                .restarts
                .into_iter()
                .fold(KMeans::new(k).seed(common.seed()), KMeans::restarts)
                .run(&points)?,
            None => {
                let dbscan = self.eps.into_iter().fold(Dbscan::default(), Dbscan::eps);
                self.min_points.into_iter().fold(dbscan, Dbscan::min_points).run(&points)?
            }
        };

        let (found, noise) =
            (counted(clusters.sizes.len(), "cluster"), ids.len() - clusters.sizes.iter().sum::<usize>());
        match (clusters.inertia, clusters.eps) {
            (Some(inertia), _) => {
                console.note(format_args!("{found}, with an inertia of {}", inertia as f32))
            }
            (_, eps) => console.note(format_args!(
                "{found} and {} of noise, with --eps {}",
                counted(noise, "point"),
                eps.unwrap_or(0.0) as f32
            )),
        }
        let facts = json!({
            "clusters": clusters.sizes.len(), "sizes": clusters.sizes, "noise": noise, "inertia": clusters.inertia, "eps": clusters.eps,
        });
        let mut rows = Rows::open(&HEADER, self.out.as_deref(), common.json, facts)?;
        for (id, cluster) in ids.iter().zip(clusters.of_row) {
            rows.row(&[Cell::Text(id), Cell::Integer(cluster.map_or(-1, i64::from))])?;
        }
        rows.finish()
    }

    fn communities(&self, common: &Common) -> Result<()> {
        let data = self.graph.read(&self.vectors, &self.text, false, common.console())?;
        let leiden =
            self.resolution.into_iter().fold(Leiden::default().seed(common.seed()), Leiden::resolution);
        let Communities { of_node, sizes, modularity, .. } = leiden.run(data.graph())?;
        common
            .console()
            .note(format_args!("{}, with a modularity of {modularity:.4}", counted(sizes.len(), "cluster")));
        let facts = json!({ "clusters": sizes.len(), "sizes": sizes, "noise": 0, "modularity": modularity });
        let mut rows = Rows::open(&HEADER, self.out.as_deref(), common.json, facts)?;
        for (id, community) in data.ids().iter().zip(of_node) {
            rows.row(&[Cell::Text(id), Cell::Integer(community.into())])?;
        }
        rows.finish()
    }
}
