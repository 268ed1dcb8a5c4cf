//! Encodes a message of Protocol Buffers, in binary or in its JSON form.

use std::io::Write;

/// The number of a field, and its name in JSON.
#[derive(Clone, Copy)]
pub(super) struct Field(pub u32, pub &'static str);

const VARINT: u32 = 0;
const DELIMITED: u32 = 2;

/// Collects the fields of a message.
pub(super) struct Encoder {
    pub bytes: Vec<u8>,
    is_json: bool,
    /// Whether a repeated field of JSON is being written, whose elements have no names.
    is_in_array: bool,
}

impl Encoder {
    pub fn new(is_json: bool) -> Self {
        Self { bytes: Vec::new(), is_json, is_in_array: false }
    }

    pub fn text(&mut self, field: Field, text: &str) {
        self.key(field, DELIMITED);
        if self.is_json {
            serde_json::to_writer(&mut self.bytes, text).expect("a vector takes any write");
        } else {
            push_varint(&mut self.bytes, text.len() as u64);
            self.bytes.extend(text.as_bytes());
        }
    }

    pub fn int(&mut self, field: Field, number: i64) {
        self.scalar(field, number, format_args!("{number}"));
    }

    pub fn bool(&mut self, field: Field, value: bool) {
        self.scalar(field, value.into(), format_args!("{value}"));
    }

    /// A value of an enum, by its number and its name.
    pub fn choice(&mut self, field: Field, (number, name): (i64, &str)) {
        self.scalar(field, number, format_args!("\"{name}\""));
    }

    pub fn message(&mut self, field: Field, fill: impl FnOnce(&mut Self)) {
        self.key(field, DELIMITED);
        self.delimited(fill);
    }

    /// A message that is not a field: in braces, or after its length.
    pub fn delimited(&mut self, fill: impl FnOnce(&mut Self)) {
        let (start, was_in_array) = (self.bytes.len(), std::mem::take(&mut self.is_in_array));
        self.bytes.extend(self.is_json.then_some(b'{'));
        fill(self);
        self.is_in_array = was_in_array;
        let end = self.bytes.len();
        if self.is_json {
            self.bytes.push(b'}');
        } else {
            push_varint(&mut self.bytes, (end - start) as u64);
            let digits = self.bytes.len() - end;
            self.bytes[start..].rotate_right(digits);
        }
    }

    /// A repeated field, which is left out if it is empty. `write` adds one element.
    pub fn repeated<T>(
        &mut self,
        field: Field,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&mut Self, Field, T),
    ) {
        let mut items = items.into_iter().peekable();
        let is_array = self.is_json && items.peek().is_some();
        if is_array {
            self.key(field, DELIMITED);
            self.bytes.push(b'[');
        }
        self.is_in_array = is_array;
        items.for_each(|item| write(self, field, item));
        self.is_in_array = false;
        self.bytes.extend(is_array.then_some(b']'));
    }

    pub fn texts(&mut self, field: Field, texts: impl IntoIterator<Item = impl AsRef<str>>) {
        self.repeated(field, texts, |this, field, text| this.text(field, text.as_ref()));
    }

    fn scalar(&mut self, field: Field, number: i64, json: std::fmt::Arguments<'_>) {
        self.key(field, VARINT);
        if self.is_json { _ = self.bytes.write_fmt(json) } else { push_varint(&mut self.bytes, number as u64) }
    }

    fn key(&mut self, Field(number, name): Field, wire_type: u32) {
        if !self.is_json {
            return push_varint(&mut self.bytes, (number << 3 | wire_type).into());
        }
        self.bytes.extend((!matches!(self.bytes.last(), Some(b'{' | b'['))).then_some(b','));
        if !self.is_in_array {
            ["\"", name, "\":"].iter().for_each(|part| self.bytes.extend(part.as_bytes()));
        }
    }
}

/// Seven bits in each byte, lowest first. The top bit says that more follow.
fn push_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
