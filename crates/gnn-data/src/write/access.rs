//! A file that stands in for another has its owner, group and mode.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// A new file. One that is to [`inherit`] starts out private, since whoever opens it first can read it for good.
pub(super) fn create(path: &Path, will_inherit: bool) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if will_inherit { 0o600 } else { 0o666 });
    #[cfg(not(unix))]
    let _ = will_inherit;
    options.write(true).create_new(true).open(path)
}

/// Fails if the owner or the group cannot be kept and a reader would be locked out for it.
#[cfg(unix)]
pub(super) fn inherit(file: &File, old: &Metadata, folder: &Path) -> io::Result<()> {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

    let new = file.metadata()?;
    let has_group = new.gid() == old.gid() || fchown(file, None, Some(old.gid())).is_ok();
    let has_owner = new.uid() == old.uid() || fchown(file, Some(old.uid()), None).is_ok();
    // Only where a folder hands its group down is the owner known to be in that group.
    let is_of_team =
        has_group && folder.metadata().is_ok_and(|it| it.mode() & 0o2000 != 0 && it.gid() == old.gid());
    let mode = safe_mode(old.mode() & 0o7777, has_owner, has_group, is_of_team).ok_or_else(|| {
        let (what, id) = if has_owner { ("group", old.gid()) } else { ("owner", old.uid()) };
        let problem = format!(
            "its {what} ({id}) cannot be kept and would be locked out; run as root, or name a new file"
        );
        io::Error::new(io::ErrorKind::PermissionDenied, problem)
    })?;
    file.set_permissions(Permissions::from_mode(mode))
}

#[cfg(not(unix))]
pub(super) fn inherit(file: &File, old: &Metadata, _: &Path) -> io::Result<()> {
    file.set_permissions(old.permissions())
}

/// The mode under which every reader stays one and nobody else gains a right, if there is one.
#[cfg(unix)]
fn safe_mode(mode: u32, has_owner: bool, has_group: bool, is_of_team: bool) -> Option<u32> {
    if has_owner && has_group {
        return Some(mode);
    }
    let (group_reads, all_read) = (mode & 0o040 != 0, mode & 0o004 != 0);
    let owner_stays = has_owner || (group_reads && (all_read || is_of_team));
    let group_stays = has_group || group_reads == all_read;
    let group = if has_group { mode & 0o070 } else { mode & ((mode & 0o007) << 3) };
    (owner_stays && group_stays).then_some((mode & 0o707) | group)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_lost_owner_or_group_locks_nobody_out_and_lets_nobody_in() {
        assert_eq!(safe_mode(0o600, true, true, false), Some(0o600));
        assert_eq!(safe_mode(0o664, false, true, false), Some(0o664));
        assert_eq!(safe_mode(0o660, false, true, false), None);
        assert_eq!(safe_mode(0o660, false, true, true), Some(0o660));
        assert_eq!(safe_mode(0o640, true, false, false), None);
        assert_eq!(safe_mode(0o600, true, false, false), Some(0o600));
        assert_eq!(safe_mode(0o664, true, false, false), Some(0o644));
    }
}
