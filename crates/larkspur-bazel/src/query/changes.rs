//! Reads a list of changed files, as `git diff` prints it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

/// A file that was changed, added or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Its path: absolute, or from the root of the workspace or of the Git repository around that.
    pub path: PathBuf,
    /// Whether the file is known to have been there before and after. A file that appears or disappears affects more.
    pub is_edit: bool,
}

impl Change {
    /// Reads the output of `git diff --name-only`, with or without `-z`, or of `git diff --name-status`.
    pub fn parse_list(text: &[u8]) -> Vec<Self> {
        let change = |path: &[u8], is_edit| Self { path: path.to_path_lossy().into_owned(), is_edit };
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if text.contains(&0) {
            return text.split_str("\0").filter(|path| !path.is_empty()).map(|path| change(path, false)).collect();
        }
        let mut changes = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty()) {
            // Git quotes a path that has a tab, so a bare tab follows a status.
            let (status, paths) = line.split_once_str("\t").unwrap_or((b"", line));
            changes.extend(paths.split_str("\t").map(|path| change(&unquote(path), status == b"M")));
        }
        changes
    }

    /// Where the file is or was. `git_root` is the root of the Git repository that the workspace is in.
    pub(super) fn locate(&self, workspace: &Path, git_root: &Path) -> PathBuf {
        let (from_git, from_workspace) = (git_root.join(&self.path), workspace.join(&self.path));
        let is_from_git = from_git.starts_with(workspace) || from_git.exists();
        let path = if is_from_git { from_git } else { from_workspace };
        // Repositories are known by their real paths. The file itself may be a link, or be gone with its folders.
        let real = path
            .ancestors()
            .skip(1)
            .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
        real.unwrap_or(path)
    }
}

/// Git writes a path with unusual characters as a string of C's.
fn unquote(path: &[u8]) -> Vec<u8> {
    let [b'"', quoted @ .., b'"'] = path else { return path.to_vec() };
    let (mut plain, mut rest) = (Vec::new(), quoted);
    loop {
        let (byte, after) = match rest {
            [] => return plain,
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                ([high, middle, low].iter().fold(0, |byte, &digit| byte * 8 + (digit - b'0')), after)
            }
            [b'\\', letter, after @ ..] => (b"abtnvfr".find_byte(*letter).map_or(*letter, |at| 7 + at as u8), after),
            [byte, after @ ..] => (*byte, after),
        };
        plain.push(byte);
        rest = after;
    }
}
