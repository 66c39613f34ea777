//! Refusing a job that cannot fit in memory.

use crate::Error;

/// The bytes of this machine or container, where the system tells.
pub fn machine_memory() -> Option<u64> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_memory();
    Some(system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory))
        .filter(|&bytes| bytes > 0)
}

/// Fails if the machine has fewer than `bytes`.
pub fn check_memory(bytes: f64, remedy: &str) -> Result<(), Error> {
    match machine_memory() {
        Some(available) if bytes > available as f64 => Err(Error::TooLarge(format!(
            "this needs about {:.1} GB of memory and this machine has {:.1} GB; {remedy}",
            bytes / 1e9,
            available as f64 / 1e9
        ))),
        _ => Ok(()),
    }
}
