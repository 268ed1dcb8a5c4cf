//! Writing a profile as pprof, in the shape that `go tool pprof` shows without complaint.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use cranelift_entity::EntityRef;
use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;

use super::proto;
use crate::IndexSet;
use crate::profile::Profile;
use crate::profile::{Fingerprint, Label, LabelValue, Metric};

/// Every location points to one mapping that claims to have its symbols. Otherwise pprof looks for a binary.
const MAPPING: u64 = 1;

/// The name of that mapping, which also tells our profiles from those of other tools.
pub(super) const MAPPING_NAME: &str = "starlark";

impl Profile {
    /// Writes the profile as gzipped pprof. Of the source, it has only names, line numbers and hashes.
    pub fn write_pprof(&self, out: impl Write) -> io::Result<()> {
        self.write(out, false)
    }

    /// Writes the profile as gzipped pprof, with the whole text of its [`sources`](Self::sources), so that
    /// reports can quote them on any machine. Share it only with those who may read that text.
    pub fn write_pprof_with_sources(&self, out: impl Write) -> io::Result<()> {
        self.write(out, true)
    }

    fn write(&self, out: impl Write, with_sources: bool) -> io::Result<()> {
        let names = self.unique_names();
        let mut strings = Strings(IndexSet::from_iter([""]));
        let mut out = GzEncoder::new(out, Compression::fast());
        // Each sample lists its whole stack, which all together could be huge. Protocol buffers that follow
        // each other are read as one, so samples can be written a few at a time.
        let mut samples = self.samples().filter(|sample| sample.values.iter().any(|&value| value != 0)).peekable();
        while samples.peek().is_some() {
            let batch = samples.by_ref().take(256).map(|sample| proto::Sample {
                location_id: self.stacks().ancestry(sample.stack).map(|location| id(location.index())).collect(),
                value: sample.values.to_vec(),
                label: self.labels(sample.labels).iter().map(|label| strings.label(label)).collect(),
            });
            out.write_all(&proto::Profile { sample: batch.collect(), ..Default::default() }.encode_to_vec())?;
        }
        out.write_all(&self.tables(&names, strings, with_sources).encode_to_vec())?;
        out.finish()?.flush()
    }

    /// Everything but the samples.
    fn tables<'a>(&'a self, names: &'a [String], mut strings: Strings<'a>, with_sources: bool) -> proto::Profile {
        let nanos = |duration: Duration| i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX);
        proto::Profile {
            sample_type: self.metrics().iter().map(|metric| strings.metric(metric)).collect(),
            default_sample_type: strings.index(&self.metrics()[self.default_metric()].name),
            mapping: vec![proto::Mapping {
                id: MAPPING,
                filename: strings.index(MAPPING_NAME),
                has_functions: true,
                has_filenames: true,
                has_line_numbers: true,
                has_inline_frames: true,
                ..Default::default()
            }],
            location: Vec::from_iter(self.locations().enumerate().map(|(index, location)| proto::Location {
                id: id(index),
                mapping_id: MAPPING,
                line: vec![proto::Line {
                    function_id: id(location.function.index()),
                    line: location.line.into(),
                    column: location.column.into(),
                }],
                ..Default::default()
            })),
            function: Vec::from_iter(self.functions().enumerate().map(|(index, function)| proto::Function {
                id: id(index),
                name: strings.index(&names[index]),
                // With one, pprof would take `<toplevel>` for C++ template arguments and strip it.
                system_name: 0,
                filename: strings.index(&function.file),
                start_line: function.line.into(),
                start_column: function.column.into(),
            })),
            source: Vec::from_iter(
                self.sources
                    .iter()
                    .filter(|_| with_sources)
                    .map(|(file, text)| proto::Source { filename: strings.index(file), text: text.to_string() }),
            ),
            fingerprint: Vec::from_iter(self.known_files().into_iter().filter_map(|file| {
                let Fingerprint { digest, line_marks } = self.fingerprint(file)?.into_owned();
                Some(proto::Fingerprint { filename: strings.index(file), digest, line_marks })
            })),
            source_folder: Vec::from_iter(self.source_folders.iter().filter_map(|folder| {
                let path = strings.index(folder.path.to_str()?);
                Some(proto::SourceFolder { prefix: strings.index(&folder.prefix), path })
            })),
            time_nanos: self.start.and_then(|start| start.duration_since(UNIX_EPOCH).ok()).map_or(0, nanos),
            duration_nanos: nanos(self.duration),
            period_type: self.period.as_ref().map(|(_, metric)| strings.metric(metric)),
            period: self.period.as_ref().map_or(0, |&(period, _)| period),
            comment: self.notes.iter().map(|note| strings.index(note)).collect(),
            string_table: strings.0.iter().map(|&text| text.to_owned()).collect(),
            ..Default::default()
        }
    }
}

/// pprof reserves the id 0.
fn id(index: usize) -> u64 {
    index as u64 + 1
}

struct Strings<'a>(IndexSet<&'a str>);

impl<'a> Strings<'a> {
    fn index(&mut self, text: &'a str) -> i64 {
        self.0.insert_full(text).0 as i64
    }

    fn metric(&mut self, metric: &'a Metric) -> proto::ValueType {
        proto::ValueType { r#type: self.index(&metric.name), unit: self.index(&metric.unit) }
    }

    fn label(&mut self, label: &'a Label) -> proto::Label {
        let key = self.index(&label.key);
        match &label.value {
            LabelValue::Text(text) => proto::Label { key, str: self.index(text), num: 0, num_unit: 0 },
            LabelValue::Number(num, unit) => proto::Label { key, str: 0, num: *num, num_unit: self.index(unit) },
        }
    }
}
