//! Who may read and write a file, and how a new file inherits that.

use std::{
    fs::{File, Metadata, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::Path,
};

use rustix::fs::{XattrFlags, fsetxattr, getxattr};

/// The extended attribute that holds a file's access control list, and the most bytes that it has.
const ACL_KEY: &str = "system.posix_acl_access";
const MAX_ACL_LEN: usize = 1 << 16;

#[derive(Debug)]
pub struct Access {
    /// The nine bits of permissions.
    mode: u32,
    owner: u32,
    group: u32,
    /// In a file that has an access control list, the group's bits cap the list's entries instead.
    acl: Option<Vec<u8>>,
}

impl Access {
    pub fn of(path: &Path, metadata: &Metadata) -> Self {
        let mut acl = vec![0; MAX_ACL_LEN];
        let acl = getxattr(path, ACL_KEY, &mut acl[..]).ok().map(|len| acl[..len].to_vec());
        Self { mode: metadata.mode() & 0o777, owner: metadata.uid(), group: metadata.gid(), acl }
    }

    /// Opens a new, private file to those who may use both the file that it replaces and each of
    /// the `sources` of its data. With no such files, it stays as it is.
    ///
    /// The process or the file system may not allow a step. The file is then more private than its
    /// models, and never less.
    pub fn grant(file: &File, replaced: Option<&Self>, sources: &[Self]) -> io::Result<()> {
        let Some(model) = replaced.or(sources.first()) else { return Ok(()) };
        // Where the group makes no difference, a new file keeps the one that its folder gives it.
        if replaced.is_some() || model.group_bits() != model.other_bits() {
            fchown(file, None, Some(model.group)).ok();
        }
        let group = file.metadata()?.gid();
        let set_acl = |acl: &&[u8]| fsetxattr(file, ACL_KEY, acl, XattrFlags::empty()).is_ok();
        let acl = model.acl.as_deref().filter(|_| group == model.group).filter(set_acl);

        let modes = replaced.into_iter().chain(sources).map(|it| it.mode_under(group, acl));
        file.set_permissions(Permissions::from_mode(modes.fold(0o777, |a, b| a & b))).ok();

        if let Some(&Self { owner, .. }) = replaced
            && sources.iter().all(|it| it.owner == owner || it.other_bits() & 0o4 != 0)
        {
            fchown(file, Some(owner), None).ok();
        }
        Ok(())
    }

    /// The widest mode that lets nobody do more than this file does, for a file with `group` and
    /// `acl`.
    fn mode_under(&self, group: u32, acl: Option<&[u8]>) -> u32 {
        if (group, acl) == (self.group, self.acl.as_deref()) {
            return self.mode;
        }
        // The group's bits would be about other people, so everyone gets what both classes had.
        let common = self.group_bits() & self.other_bits();
        self.mode & 0o700 | common << 3 | common
    }

    fn group_bits(&self) -> u32 {
        self.mode >> 3 & 0o7
    }

    fn other_bits(&self) -> u32 {
        self.mode & 0o7
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bits_of_one_group_are_not_given_to_another() {
        for (mode, elsewhere) in [(0o640, 0o600), (0o664, 0o644), (0o604, 0o600), (0o444, 0o444)] {
            let plain = Access { mode, owner: 1, group: 2, acl: None };
            assert_eq!((plain.mode_under(2, None), plain.mode_under(3, None)), (mode, elsewhere));
            let listed = Access { acl: Some(vec![7]), ..plain };
            assert_eq!(listed.mode_under(2, Some(&[7])), mode);
            assert_eq!(listed.mode_under(2, None), elsewhere);
        }
    }
}
