//! Refusing a job that cannot fit in memory.

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Error;

/// The bytes that this process may use, where the system tells: those of the machine, or the lower limit of a container, a systemd
/// unit or a batch job.
pub fn machine_memory() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, ProcessRefreshKind::nothing());
    let limits = [system.cgroup_limits(), system.process(own).and_then(Process::cgroup_limits)];
    let limits = limits.into_iter().flatten().map(|limits| limits.total_memory);
    limits.chain([system.total_memory()]).filter(|&bytes| bytes > 0).min()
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
