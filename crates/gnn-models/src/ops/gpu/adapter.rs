//! The process's one adapter, and its limits.

use std::sync::LazyLock;

use burn::backend::DispatchDevice;
use burn::backend::wgpu::wgpu::{self, DeviceType};
use burn::tensor::Device;
use burn_cubecl::CubeDevice;

use super::launch::GROUP;
use crate::{Adapter, Error};

/// The most buffers that a kernel binds, beside the one for its scalars.
pub(super) const BINDINGS: u32 = 7;
/// A thread holds two rows, and WebGPU promises it no more than 8 KiB.
const WIDEST_ROW: usize = 512;

pub(crate) struct Opened {
    pub device: Device,
    pub cube: CubeDevice,
    pub adapter: Adapter,
}

pub(crate) fn open() -> Result<&'static Opened, Error> {
    static OPENED: LazyLock<Result<Opened, String>> = LazyLock::new(|| {
        let (device, setup) = Device::wgpu_options().init_with_setup().map_err(|cause| {
            format!(
                "wgpu found no usable adapter ({cause}); install the card's driver, or use `backend=flex`"
            )
        })?;
        let DispatchDevice::Cube(cube) = device.as_dispatch().clone() else {
            unreachable!("wgpu runs on CubeCL")
        };
        let (info, hardware) = (setup.adapter.get_info(), cube.client().properties().hardware.clone());
        if hardware.max_bindings < BINDINGS || (hardware.max_units_per_cube as usize) < GROUP {
            return Err(format!(
                "the adapter {} offers {} storage buffers and {} threads to a workgroup, and gnn needs {} and {GROUP}; use `backend=flex`",
                info.name,
                hardware.max_bindings + 1,
                hardware.max_units_per_cube,
                BINDINGS + 1,
            ));
        }
        let adapter = Adapter {
            name: info.name,
            api: info.backend.to_string(),
            is_software: info.device_type == DeviceType::Cpu,
            memory: memory_of(&setup.adapter),
        };
        Ok(Opened { device, cube, adapter })
    });
    OPENED.as_ref().map_err(|why| Error::Backend(why.clone()))
}

/// The size of the largest heap on the device. WebGPU does not tell it, so it is asked of Vulkan.
#[cfg(any(target_os = "linux", windows))]
#[allow(unsafe_code)]
fn memory_of(adapter: &wgpu::Adapter) -> Option<u64> {
    /// `VK_MEMORY_HEAP_DEVICE_LOCAL_BIT`.
    const ON_DEVICE: u32 = 1;
    // SAFETY: the handles are only read, and their device belongs to their instance.
    let memory = unsafe {
        let adapter = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        adapter
            .shared_instance()
            .raw_instance()
            .get_physical_device_memory_properties(adapter.raw_physical_device())
    };
    let heaps = memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.as_raw() & ON_DEVICE != 0);
    heaps.map(|heap| heap.size).max()
}

/// The working set that Metal advises to stay within.
#[cfg(target_os = "macos")]
#[allow(unsafe_code)]
fn memory_of(adapter: &wgpu::Adapter) -> Option<u64> {
    use objc2_metal::MTLDevice;
    // SAFETY: the handle is only read.
    let adapter = unsafe { adapter.as_hal::<wgpu::hal::api::Metal>() }?;
    Some(adapter.raw_device().recommendedMaxWorkingSetSize())
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn memory_of(_: &wgpu::Adapter) -> Option<u64> {
    None
}

/// Fails if one buffer of this size cannot be bound.
pub(crate) fn check_buffer(what: &str, bytes: u64) -> Result<(), Error> {
    let opened = open()?;
    // The smaller of the adapter's limits on buffers and on bindings; kernels index with 32 bits.
    let limit = opened.cube.client().properties().memory.max_page_size.min(u32::MAX.into());
    let what = format!("{what} would take");
    within(bytes, limit, &what, "for one buffer (max_storage_buffer_binding_size)", opened)
}

/// Fails if the adapter says how much memory it has, and that is less than this.
pub(crate) fn check_total(bytes: u64) -> Result<(), Error> {
    let opened = open()?;
    within(bytes, opened.adapter.memory.unwrap_or(u64::MAX), "training would take about", "of memory", opened)
}

pub(crate) fn check_width(width: usize) -> Result<(), Error> {
    if width <= WIDEST_ROW {
        return Ok(());
    }
    Err(Error::Backend(format!(
        "wgpu handles vectors of up to {WIDEST_ROW} columns; lower `dim`, or use `backend=flex`"
    )))
}

fn within(bytes: u64, limit: u64, what: &str, of_what: &str, opened: &Opened) -> Result<(), Error> {
    if bytes <= limit {
        return Ok(());
    }
    let (needed, limit, name) = (bytes.div_ceil(1 << 20), limit >> 20, &opened.adapter.name);
    Err(Error::Backend(format!(
        "{what} {needed} MiB, and the adapter {name} has a limit of {limit} MiB {of_what}; use fewer columns or rows, or `backend=flex`"
    )))
}
