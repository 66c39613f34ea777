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

/// Says that more bytes are `needed` than are `available`.
pub fn shortage(needed: f64, available: u64) -> String {
    let size = |bytes: f64| {
        if bytes < 1e9 { format!("{:.0} MB", bytes / 1e6) } else { format!("{:.1} GB", bytes / 1e9) }
    };
    format!(
        "needs about {} of memory, and the machine or this job's limit allows {}",
        size(needed),
        size(available as f64)
    )
}

/// Fails if the process may use fewer than `bytes`.
pub fn check_memory(bytes: f64, remedy: &str) -> Result<(), Error> {
    match machine_memory() {
        Some(available) if bytes > available as f64 => {
            Err(Error::TooLarge(format!("this {}; {remedy}", shortage(bytes, available))))
        }
        _ => Ok(()),
    }
}
