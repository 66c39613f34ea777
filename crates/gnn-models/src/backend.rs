use std::fmt;
use std::str::FromStr;

use burn::tensor::Device;
use gnn_graph::{Pattern, User};
use gnn_recommend::{DotProduct, Filter, List};

use crate::Error;
#[cfg(feature = "wgpu")]
use crate::ops::gpu;

/// Where tensors live and training runs. Each but `Flex` is a Cargo feature of the same name.
///
/// The default is flex in every build: Cargo unites features, and another crate's choice must not move the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// burn's CPU backend.
    #[default]
    Flex,
    /// burn's older CPU backend, with the same kernels.
    #[cfg(feature = "ndarray")]
    NdArray,
    /// A GPU, through Vulkan, Metal or DirectX 12.
    #[cfg(feature = "wgpu")]
    Wgpu,
}

/// The device behind a GPU backend. Displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Adapter {
    /// What its driver calls it.
    pub name: String,
    /// Such as `vulkan`.
    pub api: String,
    /// Whether it is emulated on the CPU, so that its speed says nothing of a GPU's.
    pub is_software: bool,
    /// Its memory in bytes, if it tells, as on Vulkan and Metal.
    pub memory: Option<u64>,
}

impl Backend {
    /// The backends compiled in.
    pub const ALL: &[Self] = &[
        Self::Flex,
        #[cfg(feature = "ndarray")]
        Self::NdArray,
        #[cfg(feature = "wgpu")]
        Self::Wgpu,
    ];

    pub(crate) fn is_cpu(self) -> bool {
        match self {
            #[cfg(feature = "wgpu")]
            Self::Wgpu => false,
            _ => true,
        }
    }

    /// Opens the backend, and names its adapter if it has one.
    pub fn adapter(self) -> Result<Option<Adapter>, Error> {
        #[cfg(feature = "wgpu")]
        if self == Self::Wgpu {
            return Ok(Some(gpu::adapter::open()?.adapter.clone()));
        }
        Ok(None)
    }

    /// The best `k` unseen items for each of `users`, as [`gnn_recommend::top_k`] gives them, on this backend.
    pub fn top_k(
        self,
        model: &DotProduct,
        seen: &Pattern,
        users: &[User],
        k: usize,
    ) -> Result<Vec<List>, Error> {
        #[cfg(feature = "wgpu")]
        if self == Self::Wgpu && users.iter().all(|user| user.index() < model.user_vectors().rows()) {
            return gpu::top_k::top_k(model, seen, users, k);
        }
        Ok(gnn_recommend::top_k(model, seen, users, k, &Filter::new())?)
    }

    /// The device, without autodiff.
    pub fn device(self) -> Result<Device, Error> {
        match self {
            Self::Flex => Ok(Device::flex()),
            #[cfg(feature = "ndarray")]
            #[allow(deprecated)]
            Self::NdArray => Ok(Device::ndarray()),
            #[cfg(feature = "wgpu")]
            Self::Wgpu => Ok(gpu::adapter::open()?.device.clone()),
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Flex => "flex",
            #[cfg(feature = "ndarray")]
            Self::NdArray => "ndarray",
            #[cfg(feature = "wgpu")]
            Self::Wgpu => "wgpu",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|backend| backend.to_string() == name).ok_or_else(|| {
            let known: Vec<String> = Self::ALL.iter().map(Self::to_string).collect();
            let is_feature = ["ndarray", "wgpu"].contains(&name);
            let remedy = if is_feature { format!("; build with `--features {name}`") } else { String::new() };
            Error::Backend(format!("this build has no backend {name:?}, only {}{remedy}", known.join(", ")))
        })
    }
}

impl fmt::Display for Adapter {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} ({}{})",
            self.name,
            self.api,
            if self.is_software { ", in software" } else { "" }
        )
    }
}
