//! Reading pprof. The bytes are not trusted: every index is checked, and sizes are bounded.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use flate2::bufread::MultiGzDecoder;
use foldhash::HashMap;
use prost::Message;

use super::outline::GZIP_START;
use super::write::MAPPING_NAME;
use super::{bazel, proto};
use crate::error::Error;
use crate::profile::Profile;
use crate::profile::{
    Fingerprint, Function, Label, LabelValue, Location, LocationId, MAX_FRAMES, Metric, SourceFolder, TRUNCATED,
    check_magnitude,
};

const MAX_BYTES: u64 = 1 << 30;

impl Profile {
    /// Reads a pprof profile, gzipped or not.
    pub fn read_pprof(input: impl Read) -> Result<Profile, Error> {
        let bytes = unpack(BufReader::new(input))?;
        let message = proto::Profile::decode(&bytes[..]);
        let mut message = message.map_err(|_| malformed("it is cut short, or is some other kind of file"))?;
        drop(bytes);
        if message.sample_type.is_empty() || message.string_table.first().is_none_or(|first| !first.is_empty()) {
            return Err(malformed("it is empty, cut short, or some other kind of file"));
        }
        check_magnitude(0, message.sample.iter().flat_map(|sample| &sample.value))?;
        let strings = Strings(message.string_table.drain(..).map(Arc::from).collect());
        let mut profile = header(&message, &strings)?;
        let locations = add_locations(&mut profile, &message, &strings)?;
        for sample in &message.sample {
            add_sample(&mut profile, sample, &locations, &strings)?;
        }
        Ok(profile)
    }
}

fn unpack(mut input: impl BufRead) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if input.fill_buf()?.first() == Some(&GZIP_START) {
        let result = MultiGzDecoder::new(input).take(MAX_BYTES).read_to_end(&mut bytes);
        result.map_err(|error| malformed(format!("it is cut short or damaged ({error})")))?;
    } else {
        input.take(MAX_BYTES).read_to_end(&mut bytes)?;
    }
    if bytes.len() as u64 == MAX_BYTES { Err(malformed("it holds 1 GiB or more")) } else { Ok(bytes) }
}

/// A profile with no stacks yet.
fn header(message: &proto::Profile, strings: &Strings) -> Result<Profile, Error> {
    let metrics = message.sample_type.iter().map(|metric| strings.metric(metric)).collect::<Result<Vec<_>, _>>()?;
    let mut profile = Profile::new(metrics.iter().map(|metric| (&*metric.name, &*metric.unit)));
    if message.default_sample_type != 0 {
        profile.set_default_metric(&strings.get(message.default_sample_type)?)?;
    }
    if let Some(metric) = message.period_type.as_ref().filter(|_| message.period > 0) {
        profile.period = Some((message.period, strings.metric(metric)?));
    }
    let nanos = |nanos: i64| Duration::from_nanos(nanos.try_into().unwrap_or(0));
    profile.start = (message.time_nanos > 0).then(|| UNIX_EPOCH + nanos(message.time_nanos));
    profile.duration = nanos(message.duration_nanos);
    for &note in &message.comment {
        profile.notes.push(strings.get(note)?.to_string());
    }
    for source in &message.source {
        profile.sources.insert(strings.get(source.filename)?, source.text.as_str().into());
    }
    for proto::Fingerprint { filename, digest, line_marks } in message.fingerprint.iter().cloned() {
        profile.fingerprints.insert(strings.get(filename)?, Fingerprint { digest, line_marks });
    }
    for folder in &message.source_folder {
        let (prefix, path) = (strings.get(folder.prefix)?.to_string(), (*strings.get(folder.path)?).into());
        // A profile may come from anyone, and must not send its reader to another machine.
        profile
            .source_folders
            .extend(Some(SourceFolder { prefix, path }).filter(|it| !larkspur_syntax::is_remote(&it.path)));
    }
    let is_ours = |mapping: &proto::Mapping| strings.get(mapping.filename).is_ok_and(|name| &*name == MAPPING_NAME);
    profile.is_foreign = !message.mapping.iter().any(is_ours);
    bazel::add_notes(&mut profile);
    Ok(profile)
}

/// The frames that each of the file's locations stands for, innermost first.
type Locations = HashMap<u64, Vec<LocationId>>;

fn add_locations(profile: &mut Profile, message: &proto::Profile, strings: &Strings) -> Result<Locations, Error> {
    let position = |number: i64| u32::try_from(number).unwrap_or(0);
    let mut functions = HashMap::default();
    for function in &message.function {
        let named = Function {
            name: strings.get(function.name)?,
            file: strings.get(function.filename)?,
            line: position(function.start_line),
            column: position(function.start_column),
        };
        let named = if profile.is_foreign { bazel::translate(named) } else { named.without_suffix() };
        if functions.insert(function.id, profile.add_function(named)).is_some() {
            return Err(malformed(format!("two functions have the id {}", function.id)));
        }
    }
    let mut locations = Locations::default();
    for location in &message.location {
        let mut frames = Vec::new();
        for &proto::Line { function_id, line, column } in &location.line {
            let &function = functions.get(&function_id).ok_or_else(|| missing("function", function_id))?;
            frames.push(profile.add_location(Location { function, line: position(line), column: position(column) }));
        }
        if frames.is_empty() {
            frames.push(profile.add_native("<unknown>"));
        }
        if locations.insert(location.id, frames).is_some() {
            return Err(malformed(format!("two locations have the id {}", location.id)));
        }
    }
    Ok(locations)
}

fn add_sample(
    profile: &mut Profile,
    sample: &proto::Sample,
    locations: &Locations,
    strings: &Strings,
) -> Result<(), Error> {
    let (got, want) = (sample.value.len(), profile.metrics().len());
    if got != want {
        return Err(malformed(format!("a sample has {got} values, want {want}")));
    }
    // Our own stacks have at most one frame over the limit: the mark of their cut.
    let mut frames = Vec::with_capacity(sample.location_id.len().min(MAX_FRAMES));
    for id in &sample.location_id {
        let inlined = locations.get(id).ok_or_else(|| missing("location", id))?;
        frames.extend(inlined.iter().take(MAX_FRAMES + 2 - frames.len()));
    }
    if frames.len() > MAX_FRAMES + 1 {
        frames.truncate(MAX_FRAMES);
        frames.push(profile.add_native(TRUNCATED));
    }
    let stack = profile.add_stack(frames.into_iter().rev());
    let labels = sample.label.iter().map(|label| strings.label(label)).collect::<Result<Vec<_>, _>>()?;
    let labels = profile.add_labels(labels);
    profile.add_sample(stack, labels, &sample.value);
    Ok(())
}

fn malformed(reason: impl Into<String>) -> Error {
    Error::Malformed(reason.into())
}

fn missing(kind: &str, id: impl std::fmt::Display) -> Error {
    malformed(format!("it refers to {kind} {id}, which it does not have"))
}

struct Strings(Vec<Arc<str>>);

impl Strings {
    fn get(&self, index: i64) -> Result<Arc<str>, Error> {
        usize::try_from(index).ok().and_then(|index| self.0.get(index)).cloned().ok_or_else(|| missing("string", index))
    }

    fn metric(&self, metric: &proto::ValueType) -> Result<Metric, Error> {
        Ok(Metric::new(&self.get(metric.r#type)?, &self.get(metric.unit)?))
    }

    fn label(&self, label: &proto::Label) -> Result<Label, Error> {
        let value = match label {
            proto::Label { num: 0, num_unit: 0, .. } => LabelValue::Text(self.get(label.str)?),
            _ => LabelValue::Number(label.num, self.get(label.num_unit)?),
        };
        Ok(Label { key: self.get(label.key)?, value })
    }
}
