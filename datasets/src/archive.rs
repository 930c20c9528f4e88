//! Extracts archives, without ever writing outside the target folder.

use std::{
    fs::{self, File},
    io::{self, BufReader},
    path::{Component, Path},
};

use flate2::read::MultiGzDecoder;
use tar::{Archive, EntryType};
use zip::ZipArchive;

/// Extracts the named files from the folder `root` of a zip archive, directly into `folder`.
pub(crate) fn extract_zip(
    archive: &Path,
    root: &str,
    names: &[&str],
    folder: &Path,
) -> io::Result<()> {
    let mut archive = ZipArchive::new(BufReader::new(File::open(archive)?))?;
    fs::create_dir_all(folder)?;
    for name in names {
        let member = format!("{root}/{name}");
        let mut reader = archive
            .by_name(&member)
            .map_err(|cause| io::Error::other(format!("{member}: {cause}")))?;
        io::copy(&mut reader, &mut File::create(folder.join(name))?)?;
    }
    Ok(())
}

/// Extracts the regular files below `root` of a `.tar.gz` archive, directly into `folder`. A link among
/// them, or any path that leads outside `folder`, is an error.
pub(crate) fn extract_tarball(archive: &Path, root: &str, folder: &Path) -> io::Result<()> {
    let mut archive = Archive::new(MultiGzDecoder::new(File::open(archive)?));
    for member in archive.entries()? {
        let mut member = member?;
        let name = member.path()?.into_owned();
        let refuse = |cause: &str| io::Error::other(format!("{} {cause}", name.display()));
        if !name
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
        {
            return Err(refuse("leads outside the archive's folder"));
        }
        let whole = folder.join(&name);
        let Ok(below_root) = whole.strip_prefix(folder.join(root)) else {
            continue;
        };
        match member.header().entry_type() {
            EntryType::Regular => {
                let path = folder.join(below_root);
                fs::create_dir_all(path.parent().unwrap_or(folder))?;
                // Copying the contents ignores the permissions that the archive records.
                io::copy(&mut member, &mut File::create(path)?)?;
            }
            EntryType::Directory | EntryType::XGlobalHeader => {}
            _ => return Err(refuse("is not a regular file")),
        }
    }
    Ok(())
}
