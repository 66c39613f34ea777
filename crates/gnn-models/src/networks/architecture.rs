use std::fmt;
use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::layers::{GraphLayer, LayerKind};

static REGISTERED: RwLock<Vec<Architecture>> = RwLock::new(Vec::new());

/// What a network learns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Labels of nodes.
    Nodes,
    /// Which pairs of nodes have an edge.
    Links,
    /// Labels of whole graphs.
    Graphs,
}

/// A kind of network. Displays and serialises as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[allow(missing_docs)]
pub enum Architecture {
    Gcn,
    Gat,
    Cheb,
    Ppnp,
    Appnp,
    Sage,
    Gcnii,
    Mlp,
    Gin,
    Deep,
    Rgcn,
    Custom(LayerKind),
}

impl Task {
    /// Its networks, the default first.
    pub fn architectures(self) -> Vec<Architecture> {
        [self.built_in(), &REGISTERED.read().unwrap_or_else(PoisonError::into_inner)].concat()
    }

    fn built_in(self) -> &'static [Architecture] {
        use Architecture::*;
        match self {
            Self::Nodes => &[Gcn, Gat, Cheb, Ppnp, Appnp, Sage, Gcnii, Mlp, Deep, Rgcn],
            Self::Links => &[Gcn, Gat, Cheb, Ppnp, Appnp, Sage, Gcnii, Mlp],
            Self::Graphs => &[Gin, Gcn, Gat, Sage],
        }
    }

    /// The one of that name.
    pub fn architecture(self, name: &str) -> Result<Architecture, Error> {
        let known = self.architectures();
        known.iter().copied().find(|known| known.to_string() == name).ok_or_else(|| {
            let names = Vec::from_iter(known.iter().map(Architecture::to_string)).join(", ");
            Error::setting("model", format!("cannot be {name:?}: choose one of {names}"))
        })
    }
}

impl Architecture {
    /// Whether it is a stack of blocks between two linear maps.
    pub fn is_deep(self) -> bool {
        matches!(self, Self::Deep | Self::Rgcn)
    }

    /// Adds the network of this layer to every task, for the rest of this process.
    pub fn register<L: GraphLayer>() -> Result<(), Error> {
        let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
        let known = [Task::Nodes.built_in(), Task::Graphs.built_in(), &registered].concat();
        if known.iter().any(|known| known.to_string() == L::NAME) {
            return Err(Error::setting("model", format!("{} is the name of another network", L::NAME)));
        }
        registered.push(Self::Custom(LayerKind::of::<L>()));
        Ok(())
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Custom(layer) => formatter.pad(layer.name),
            _ => formatter.pad(&format!("{self:?}").to_lowercase()),
        }
    }
}

impl From<Architecture> for String {
    fn from(architecture: Architecture) -> Self {
        architecture.to_string()
    }
}

impl TryFrom<String> for Architecture {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let found = Task::Nodes.architecture(&name).or_else(|_| Task::Graphs.architecture(&name));
        found.map_err(|_| {
            format!("the network {name:?} is unknown to this program, which has to register its layer")
        })
    }
}
