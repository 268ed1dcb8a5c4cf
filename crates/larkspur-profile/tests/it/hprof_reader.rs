//! A strict reader of HPROF, which refuses whatever is known to upset VisualVM or Eclipse MAT.

use std::collections::{BTreeMap, HashMap, HashSet};

const OBJECT: u8 = 2;

#[derive(Default)]
pub struct Dump {
    names: HashMap<u64, String>,
    classes: HashMap<u64, Class>,
    objects: BTreeMap<u64, Object>,
    pub roots: Vec<u64>,
    /// The function and line of each frame.
    pub frames: Vec<(String, i32)>,
}

#[derive(Default)]
struct Class {
    name: String,
    parent: u64,
    fields: Vec<(String, u8)>,
}

enum Object {
    /// Its class, and the name, type and bits of each field.
    Instance(u64, Vec<(String, u8, u64)>),
    Array(Vec<u64>),
    Bytes(Vec<u8>),
}

struct Input<'i>(&'i [u8]);

impl<'i> Input<'i> {
    fn take(&mut self, len: u64) -> &'i [u8] {
        self.0.split_off(..len as usize).expect("a record is cut short")
    }

    fn number(&mut self, len: u64) -> u64 {
        self.take(len).iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn numbers<const N: usize>(&mut self, lens: [u64; N]) -> [u64; N] {
        lens.map(|len| self.number(len))
    }
}

fn width(of: u8) -> u64 {
    match of {
        4 | 8 => 1,
        10 => 4,
        2 | 7 | 11 => 8,
        _ => panic!("unknown type {of}"),
    }
}

impl Dump {
    pub fn read(bytes: &[u8]) -> Self {
        let mut file = Input(bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08").unwrap());
        file.take(8);
        let (mut dump, mut in_segments) = (Dump::default(), false);
        loop {
            let [tag, _, len] = file.numbers([1, 4, 4]);
            let mut body = Input(file.take(len));
            in_segments |= tag == 0x1c;
            match (tag, in_segments) {
                (1, false) => _ = dump.names.insert(body.number(8), str::from_utf8(body.0).unwrap().to_owned()),
                (2, false) => {
                    let [_, id, _, name] = body.numbers([4, 8, 4, 8]);
                    dump.classes.insert(id, Class { name: dump.names[&name].clone(), ..Class::default() });
                }
                (4, false) => {
                    let [_, function, _, _, _, line] = body.numbers([8, 8, 8, 8, 4, 4]);
                    dump.frames.push((dump.names[&function].clone(), line as i32));
                }
                (5, false) => {}
                (0x1c, _) => {
                    while !body.0.is_empty() {
                        dump.read_sub_record(&mut body);
                    }
                }
                (0x2c, _) => break,
                _ => panic!("record {tag} is out of place"),
            }
        }
        assert!(file.0.is_empty());
        dump.check();
        dump
    }

    fn read_sub_record(&mut self, body: &mut Input<'_>) {
        let [tag, id] = body.numbers([1, 8]);
        let object = match tag {
            0x05 => return,
            0xff | 0x03 | 0x08 => {
                body.take(if tag == 0xff { 0 } else { 8 });
                return self.roots.push(id);
            }
            0x20 => {
                let [_, parent, .., statics] = body.numbers([4, 8, 8, 8, 8, 8, 8, 4, 2, 2]);
                for _ in 0..statics {
                    let [_, of] = body.numbers([8, 1]);
                    let bits = body.number(width(of as u8));
                    self.roots.extend((of as u8 == OBJECT).then_some(bits));
                }
                let fields = (0..body.number(2)).map(|_| (self.names[&body.number(8)].clone(), body.number(1) as u8));
                let class = self.classes.get_mut(&id).unwrap();
                (class.parent, class.fields) = (parent, fields.collect());
                return;
            }
            0x21 => {
                let [_, class, len] = body.numbers([4, 8, 4]);
                let mut values = Input(body.take(len));
                let lineage = std::iter::successors(self.classes.get(&class), |class| self.classes.get(&class.parent));
                let fields = lineage.flat_map(|class| &class.fields);
                let fields = fields.map(|(name, of)| (name.clone(), *of, values.number(width(*of)))).collect();
                assert!(values.0.is_empty());
                Object::Instance(class, fields)
            }
            0x22 => {
                let [_, len, class] = body.numbers([4, 4, 8]);
                assert_eq!(self.classes[&class].name, "[Ljava/lang/Object;");
                Object::Array((0..len).map(|_| body.number(8)).collect())
            }
            0x23 => {
                let [_, len, of] = body.numbers([4, 4, 1]);
                Object::Bytes(body.take(len * width(of as u8)).to_vec())
            }
            _ => panic!("unknown sub-record {tag}"),
        };
        assert!(self.objects.insert(id, object).is_none(), "two objects have the id {id}");
    }

    /// Objects are aligned and apart, all are reachable, and none refers to a root or to nothing.
    fn check(&self) {
        let mut end = 0;
        for (&id, object) in &self.objects {
            assert!(id >= end && id % 8 == 0, "object {id} overlaps another");
            end = id
                + match object {
                    Object::Instance(_, fields) => 16 + fields.iter().map(|field| width(field.1)).sum::<u64>(),
                    Object::Array(ids) => 24 + 8 * ids.len() as u64,
                    Object::Bytes(bytes) => 24 + bytes.len() as u64,
                };
        }
        let roots: HashSet<u64> = self.roots.iter().copied().collect();
        let (mut reached, mut pending) = (roots.clone(), self.roots.clone());
        while let Some(id) = pending.pop() {
            let references = match &self.objects[&id] {
                Object::Instance(_, fields) => fields.iter().filter(|it| it.1 == OBJECT).map(|it| it.2).collect(),
                Object::Array(ids) => ids.clone(),
                Object::Bytes(_) => Vec::new(),
            };
            assert!(!references.iter().any(|id| roots.contains(id)));
            pending.extend(references.into_iter().filter(|&id| id != 0 && reached.insert(id)));
        }
        assert_eq!(reached.len(), self.objects.len());
        assert_eq!(
            HashSet::<&str>::from_iter(self.classes.values().map(|class| &*class.name)).len(),
            self.classes.len()
        );
    }

    fn instance(&self, id: u64) -> (&str, &[(String, u8, u64)]) {
        let Object::Instance(class, fields) = &self.objects[&id] else { panic!("{id} is an array") };
        (self.classes[class].name.trim_start_matches("starlark/"), fields)
    }

    /// The instances of the classes whose names, without the package `starlark`, start with `prefix`.
    pub fn instances(&self, prefix: &str) -> Vec<u64> {
        let instances = self.objects.iter().filter(|(_, object)| matches!(object, Object::Instance(..)));
        instances.map(|(&id, _)| id).filter(|&id| self.instance(id).0.starts_with(prefix)).collect()
    }

    pub fn field(&self, id: u64, name: &str) -> u64 {
        self.instance(id).1.iter().find(|field| field.0 == name).unwrap_or_else(|| panic!("no field {name}")).2
    }

    pub fn array(&self, id: u64) -> &[u64] {
        let Object::Array(ids) = &self.objects[&id] else { panic!("{id} is not an array") };
        ids
    }

    /// The sum of every value's true size.
    pub fn true_size(&self) -> u64 {
        let fields = self.instances("").into_iter().flat_map(|id| self.instance(id).1);
        fields.filter(|field| field.0 == "$size").map(|field| field.2).sum()
    }

    /// An object and all below it, without the fields that lead back or say nothing of the contents.
    pub fn show(&self, id: u64) -> String {
        let list = |parts: Vec<String>| parts.join(", ");
        let (class, fields) = match self.objects.get(&id) {
            None => return "null".to_owned(),
            Some(Object::Array(ids)) => return format!("[{}]", list(ids.iter().map(|&id| self.show(id)).collect())),
            Some(Object::Bytes(bytes)) => return format!("{bytes:?}"),
            Some(Object::Instance(..)) => self.instance(id),
        };
        if class == "java/lang/String" {
            let Object::Bytes(bytes) = &self.objects[&self.field(id, "value")] else { panic!("no text") };
            let units: Vec<u16> = match self.field(id, "coder") {
                0 => bytes.iter().map(|&byte| byte.into()).collect(),
                _ => bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect(),
            };
            return format!("'{}'", String::from_utf16(&units).unwrap());
        }
        let shown = fields.iter().filter(|field| !["$size", "$frozen", "$shape", "$globals"].contains(&&*field.0));
        let shown = shown.map(|&(ref name, of, bits)| match of {
            OBJECT => format!("{name}={}", self.show(bits)),
            7 => format!("{name}={:?}", f64::from_bits(bits)),
            _ => format!("{name}={}", bits as i64),
        });
        format!("{class}{{{}}}", list(shown.collect()))
    }
}
