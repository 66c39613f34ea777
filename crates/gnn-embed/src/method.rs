use std::fmt;
use std::str::FromStr;

use crate::Error;

/// A way to give each node a vector. Parses from, and displays as, its name on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Skip-gram on first-order walks (Perozzi, Al-Rfou and Skiena, 2014).
    DeepWalk,
    /// Skip-gram on second-order walks (Grover and Leskovec, 2016).
    Node2Vec,
    /// Factorises the matrix that DeepWalk approaches (Qiu et al., 2018).
    NetMf,
    /// A sparse factorisation, smoothed by a band-pass filter (Zhang et al., 2019).
    ProNe,
    /// The smoothest eigenvectors of the symmetric Laplacian.
    Spectral,
    /// Factorises the adjacency matrix.
    Adjacency,
    /// Factorises whether two nodes are within some hops.
    Distance,
    /// Factorises a power of the adjacency matrix.
    Paths,
    /// Factorises the numbers of common neighbours.
    CommonNeighbours,
    /// Factorises the Jaccard index.
    Jaccard,
    /// Factorises the Adamic-Adar index.
    AdamicAdar,
    /// Factorises the resource-allocation index.
    ResourceAllocation,
}

const NAMES: [(&str, Method); 12] = [
    ("deepwalk", Method::DeepWalk),
    ("node2vec", Method::Node2Vec),
    ("netmf", Method::NetMf),
    ("prone", Method::ProNe),
    ("spectral", Method::Spectral),
    ("adjacency", Method::Adjacency),
    ("distance", Method::Distance),
    ("paths", Method::Paths),
    ("common-neighbors", Method::CommonNeighbours),
    ("jaccard", Method::Jaccard),
    ("adamic-adar", Method::AdamicAdar),
    ("resource-allocation", Method::ResourceAllocation),
];

impl Method {
    /// Every method.
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(_, method)| method)
    }

    /// Whether it learns from walks, which follow directions. The other methods ignore them.
    pub fn walks(self) -> bool {
        matches!(self, Self::DeepWalk | Self::Node2Vec)
    }

    /// The similarity that it factorises, if it is of that kind. `hops` is 2 by default.
    pub fn similarity(self, hops: Option<usize>) -> Option<gnn_graph::Similarity> {
        use gnn_graph::Similarity;
        Some(match self {
            Self::Adjacency => Similarity::Adjacency,
            Self::Distance => Similarity::Distance(hops.unwrap_or(2)),
            Self::Paths => Similarity::Paths(hops.unwrap_or(2)),
            Self::CommonNeighbours => Similarity::CommonNeighbours,
            Self::Jaccard => Similarity::Jaccard,
            Self::AdamicAdar => Similarity::AdamicAdar,
            Self::ResourceAllocation => Similarity::ResourceAllocation,
            _ => return None,
        })
    }

    pub(crate) fn has(self, setting: &str) -> bool {
        match setting {
            "dim" => true,
            "p" | "q" => self == Self::Node2Vec,
            "window" => self.walks() || self == Self::NetMf,
            "rank" => self == Self::NetMf,
            "hops" => matches!(self, Self::Distance | Self::Paths),
            _ => self.walks(),
        }
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        crate::named(&name.replace("neighbours", "neighbors"), &NAMES)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(NAMES[*self as usize].0)
    }
}
