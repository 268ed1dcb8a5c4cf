//! Paths as text, where Windows differs from other systems.

use std::borrow::Cow;
use std::path::Path;

/// The name by which errors and profiles know the file at `path`.
///
/// On Windows it has `/` between its parts, and lacks the `\\?\` of a canonical path. It is still a valid path,
/// and a profile names the same files on every system.
pub fn path_name(path: &Path) -> Cow<'_, str> {
    if cfg!(windows) { windows_name(&path.to_string_lossy()).into() } else { path.to_string_lossy() }
}

/// Whether Windows would take `path` for another machine or a device. Merely asking whether such a file exists
/// connects to that machine as the user, so a path from an untrusted source has to be judged by its text first.
pub fn is_remote(path: &Path) -> bool {
    cfg!(windows) && is_remote_on_windows(&path.to_string_lossy())
}

fn windows_name(path: &str) -> String {
    let plain = match path.strip_prefix(r"\\?\") {
        Some(rest) if rest.starts_with(r"UNC\") => &format!(r"\{}", &rest["UNC".len()..]),
        Some(rest) if rest.get(1..3) == Some(r":\") => rest,
        _ => path,
    };
    plain.replace('\\', "/")
}

fn is_remote_on_windows(path: &str) -> bool {
    let name = windows_name(path);
    name.starts_with("//") || name.starts_with("/??/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_paths_are_named_and_judged_by_their_text() {
        for (path, name, is_remote) in [
            (r"lib\a.star", "lib/a.star", false),
            (r"\lib/a.star", "/lib/a.star", false),
            (r"\\?\C:\ws\BUILD", "C:/ws/BUILD", false),
            (r"\\?\UNC\host\share\a", "//host/share/a", true),
            (r"\\host\share\a", "//host/share/a", true),
            (r"/\host/share", "//host/share", true),
            (r"\\.\pipe\a", "//./pipe/a", true),
            (r"\\?\GLOBALROOT\Device", "//?/GLOBALROOT/Device", true),
            (r"\??\UNC\host\share", "/??/UNC/host/share", true),
        ] {
            assert_eq!((&*windows_name(path), is_remote_on_windows(path)), (name, is_remote), "{path}");
        }
    }
}
