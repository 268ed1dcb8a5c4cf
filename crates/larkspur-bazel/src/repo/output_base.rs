//! Finds the repositories that Bazel fetched when it last ran in a workspace.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::flags::Settings;
use super::folder::output_base_behind;

/// The `external` folder of the workspace's output base. `root` is the workspace's real path.
pub(super) fn find_external(root: &Path, settings: &Settings) -> Option<PathBuf> {
    // A build leaves links to the output base. A query leaves none, so the default places come next.
    let linked = children(root).filter_map(|link| output_base_behind(&link));
    let user_roots = settings.output_user_root.clone().into_iter().chain(default_user_roots());
    let bases = settings
        .output_base
        .clone()
        .into_iter()
        .chain(linked)
        .chain(user_roots.filter_map(|user| base_in(&user, root)));
    bases.map(|base| base.join("external")).find(|external| external.is_dir())
}

/// The output base of the workspace at `root`, among those of one user.
fn base_in(user_root: &Path, root: &Path) -> Option<PathBuf> {
    if !cfg!(windows) {
        return Some(user_root.join(format!("{:x}", md5::compute(root.as_os_str().as_encoded_bytes()))));
    }
    // There the digest depends on the case in which Bazel spelled the path. Every output base also names its workspace.
    let wanted = larkspur_syntax::path_name(root).to_lowercase();
    children(user_root).find(|base| {
        let note = base.join("DO_NOT_BUILD_HERE");
        note.metadata().is_ok_and(|it| it.is_file() && it.len() < 1 << 16)
            && fs::read_to_string(note).is_ok_and(|named| named.to_lowercase() == wanted)
    })
}

fn default_user_roots() -> impl Iterator<Item = PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let roots = if cfg!(target_os = "macos") {
        [home.join("Library/Caches/bazel"), "/private/var/tmp".into()].to_vec()
    } else if cfg!(windows) {
        env::var_os("HOME").map(PathBuf::from).into_iter().chain([home]).collect()
    } else {
        [home.join(".cache/bazel")].to_vec()
    };
    let chosen = env::var_os("XDG_CACHE_HOME").map(|cache| Path::new(&cache).join("bazel"));
    let is_user_root = |path: &PathBuf| path.file_name().is_some_and(|n| n.as_encoded_bytes().starts_with(b"_bazel_"));
    chosen.into_iter().chain(roots).flat_map(|root| children(&root)).filter(is_user_root)
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
