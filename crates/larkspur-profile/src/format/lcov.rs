//! LCOV's tracefile, as `geninfo(1)` describes it.

use std::io::{self, Write};

use foldhash::HashMap;

use crate::profile::{Coverage, FileCoverage};

/// Whether a file that starts with these bytes is a tracefile: it has a test's name first, or a source file's.
pub(super) fn is_tracefile(start: &[u8]) -> bool {
    start.starts_with(b"TN:") || start.starts_with(b"SF:")
}

impl Coverage {
    /// Writes the counts as an LCOV tracefile, which `genhtml`, editors and coverage services read.
    pub fn write_lcov(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(b"TN:\n")?;
        // `genhtml` warns of a file without lines.
        for (path, file) in self.files.iter().filter(|(_, file)| !file.lines.is_empty()) {
            // The format cannot quote a line end, which would let a file's name forge records.
            let path = path.as_os_str().as_encoded_bytes().iter();
            let path: Vec<u8> = path.map(|&byte| if matches!(byte, b'\n' | b'\r') { b'?' } else { byte }).collect();
            let mut section = [b"SF:", &*path, b"\n"].concat();
            write_counts(file, &mut section)?;
            out.write_all(&section)?;
        }
        Ok(())
    }
}

fn write_counts(file: &FileCoverage, out: &mut Vec<u8>) -> io::Result<()> {
    let [lines, functions, branches] = file.shares();

    // A name is all that identifies a function, so one that is not unique gets its place.
    let mut uses = HashMap::<&str, usize>::default();
    file.functions.values().for_each(|(name, _)| *uses.entry(name).or_default() += 1);
    let named = file.functions.iter().map(|(&(line, column), (name, calls))| match uses[&**name] {
        1 => (line, name.to_string(), calls),
        _ => (line, format!("{name}:{line}:{column}"), calls),
    });
    named.clone().try_for_each(|(line, name, _)| writeln!(out, "FN:{line},{name}"))?;
    named.clone().try_for_each(|(_, name, calls)| writeln!(out, "FNDA:{calls},{name}"))?;
    writeln!(out, "FNF:{}\nFNH:{}", functions.found, functions.hit)?;

    for (&(line, block), outcomes) in &file.branches {
        for branch in 0..2 {
            match outcomes {
                Some(outcomes) => writeln!(out, "BRDA:{line},{block},{branch},{}", outcomes[branch])?,
                None => writeln!(out, "BRDA:{line},{block},{branch},-")?,
            }
        }
    }
    writeln!(out, "BRF:{}\nBRH:{}", branches.found, branches.hit)?;

    file.lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
    writeln!(out, "LF:{}\nLH:{}\nend_of_record", lines.found, lines.hit)
}
